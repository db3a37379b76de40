name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  DVC_NO_ANALYTICS: "1"

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # tests run earlier releases
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install --requirement requirements-extras.txt --editable .
      - run: dvc repro
      - run: pytest tests/test_decode.py tests/test_forms.py tests/test_estimator.py

  pipeline:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha || 'HEAD' }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: make
      - name: Compare with the base commit
        run: |
          . .venv/bin/activate
          {
            echo "## Metrics"
            dvc metrics diff --all --md "$BASE"
            echo
            echo "## Image by image"
            digitlab compare --restore --md "$BASE" || echo "The runs could not be compared: see the log."
          } >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: plots/report.html
