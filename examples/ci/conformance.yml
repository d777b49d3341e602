# Copy to .github/workflows/. docs/ci.md says what to change.
name: conformance

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: conformance-${{ github.ref }}
  cancel-in-progress: true

env:
  # Where pip finds lanecheck: a path in this repository, or `lanecheck @ git+URL`.
  LANECHECK: .
  # Whose kernels, and which failures are known: `--impl vllm=. --expect known.yaml`.
  PYTEST_ADDOPTS: --impl bundled
  TRITON_CACHE_DIR: ${{ github.workspace }}/.compiled/triton
  LANECHECK_CACHE_DIR: ${{ github.workspace }}/.compiled/lanecheck

jobs:
  gpu:
    # A pull request's code must not run on machines of your own.
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        card: [mi210, mi355x, h100]
    # Each runner has its card as a label. format() spares actionlint a list of your labels.
    runs-on: [self-hosted, "${{ format('{0}', matrix.card) }}"]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: .compiled
          key: compiled-${{ matrix.card }}-${{ github.sha }}
          restore-keys: compiled-${{ matrix.card }}-
      - name: Install beside the runner's own torch and Triton
        run: |
          python3 -m venv --system-site-packages "$RUNNER_TEMP/env"
          "$RUNNER_TEMP/env/bin/pip" install "$LANECHECK"
          echo "$RUNNER_TEMP/env/bin" >> "$GITHUB_PATH"
      - name: Check on the card
        run: >-
          lanecheck run --hw ${{ matrix.card }} --require hardware --depth ci -n auto
          --results results --junitxml results/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ matrix.card }}
          path: results

  no-gpu:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: .github/workflows/conformance.yml
      - uses: actions/cache@v4
        with:
          path: .compiled
          key: compiled-no-gpu-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: compiled-no-gpu-${{ matrix.shard }}-
      - name: Install
        run: pip install "$LANECHECK" "triton>=3.6,<3.10" "ziglang>=0.17,<0.18"
      - name: Check in the emulator
        run: >-
          lanecheck run --hw mi210,mi355x,h100 -n auto
          --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --results results --junitxml results/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-no-gpu-${{ matrix.shard }}
          path: results

  report:
    needs: [gpu, no-gpu]
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install without torch
        run: pip install jinja2 pyyaml && pip install --no-deps "$LANECHECK"
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: results
      - name: Merge
        run: lanecheck report results --markdown "$GITHUB_STEP_SUMMARY" --html report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
