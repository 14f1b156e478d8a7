name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Lua and promtool, without which the tests of the health check and the alerts skip
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends lua5.1 promtool
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag doris-admin-operator:ci .
      - name: Run it as the chart does, with a read-only root and no capabilities
        run: docker run --rm --read-only --cap-drop ALL --network none doris-admin-operator:ci crds > /dev/null
