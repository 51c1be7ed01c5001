---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # New releases of ansible-core and the SDKs arrive without a commit.

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.targets }} on Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", targets: lint test demo }
          - { python: "3.11", targets: test-oldest }
          - { python: "3.15", targets: test-newest }
          - { python: "3.12", targets: galaxy-check }
          - { python: "3.12", targets: site }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make --keep-going ${{ matrix.targets }}

  sanity:
    name: All sanity tests on ansible-core ${{ matrix.core }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        core: ["2.15", "2.16", "2.17", "2.18", "2.19"]
        python: ["3.11"]
        include:
          - { core: "2.20", python: "3.13" }
          - { core: "2.21", python: "3.13" }
          - { core: "2.22", python: "3.13" }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "ansible-core==${{ matrix.core }}.*" antsibull-docs
      - run: bash tools/check-installed.sh networked
