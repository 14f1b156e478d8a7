name: Contract with real Doris

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"
  pull_request:
    paths:
      - .github/workflows/contract.yml
      - docker-compose.yml
      - doris_admin_operator/doris/**
      - doris_admin_operator/plan/**
      - doris_admin_operator/runtime/**
      - sql/**
      - tests/contract/**

permissions:
  contents: read

concurrency:
  group: contract-${{ github.ref }}
  cancel-in-progress: true

jobs:
  contract:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        doris: ["2.1.8", "3.0.8", "4.0.1"]
    env:
      DORIS_VERSION: ${{ matrix.doris }}
      DORIS_CONTRACT_ADDRESS: 127.0.0.1:9030
      DORIS_CONTRACT_FES_RESTART: "true"
      DORIS_CONTRACT_ROWS: "true"
      DORIS_CONTRACT_S3_ENDPOINT: http://172.28.80.30:8333
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -e '.[dev]'
      - name: Give the backends the kernel settings and the free disk that they need
        run: |
          sudo sysctl -w vm.max_map_count=2000000
          sudo swapoff -a
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - run: docker compose up --wait --wait-timeout 900
      - name: Check every statement, and let the operator scale the backends in
        run: pytest tests/contract -v
      - if: failure()
        run: docker compose logs --tail 200
      - if: always()
        run: docker compose down --volumes
