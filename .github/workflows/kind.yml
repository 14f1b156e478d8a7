name: The chart and the official images on kind

on:
  workflow_dispatch:
  schedule:
    - cron: "47 3 * * 1"
  pull_request:
    paths:
      - .github/kind/**
      - .github/workflows/kind.yml
      - Dockerfile
      - image-requirements.txt
      - charts/**
      - doris_admin_operator/render/**

permissions:
  contents: read

concurrency:
  group: kind-${{ github.ref }}
  cancel-in-progress: true

jobs:
  kind:
    # A public repository's runner: 4 cores and 16 GiB. It comes with Docker, kind, kubectl and Helm.
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        doris: ["2.1.8", "3.0.8", "4.0.1"]
    env:
      DORIS_VERSION: ${{ matrix.doris }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Give the backends the kernel settings and the free disk that they need
        run: |
          sudo sysctl -w vm.max_map_count=2000000
          sudo swapoff -a
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /opt/hostedtoolcache
      - name: Deploy, write rows, scale in, roll, and read the rows back
        run: .github/kind/run.sh
