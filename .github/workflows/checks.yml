name: checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run

  # The oldest Python gets the pinned versions, and the newest the latest that the ranges allow.
  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        exclude:
          - { os: ubuntu-latest, python: "3.11" } # the job above
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the files' line ends on Windows
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: |
            constraints.txt
            pyproject.toml
      - name: Install the OpenMP runtime for LightGBM
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install
        run: >-
          python -m pip install --editable '.[dev]'
          ${{ matrix.python == '3.11' && '--constraint constraints.txt' || '' }}
      - name: Run the main job
        run: bench run --models all --dataset sp500 --out "$RUNNER_TEMP/sp500"
      - name: Test
        run: python -m pytest --numprocesses 2 --ignore tests/test_main_job.py
