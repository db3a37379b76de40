name: Pipeline

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  DVC_NO_ANALYTICS: "1"
  BASE: ${{ github.event.pull_request.base.sha || 'HEAD' }}

jobs:
  pipeline:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install --requirement requirements.txt pytest
      # Give this step your remote's credentials, as secrets under `env`.
      - name: Pull the data
        run: |
          if [ -n "$(dvc remote list)" ]; then dvc pull --allow-missing; fi
      - run: dvc repro
      - name: Report the change
        run: |
          {
            echo "## Metrics"
            dvc metrics diff --all --md "$BASE"
            echo
            echo "## Image by image"
            digitlab compare --restore --md "$BASE" || echo "The runs could not be compared: see the log."
          } >> "$GITHUB_STEP_SUMMARY"
      - run: pytest
