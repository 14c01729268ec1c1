name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/capx
          key: sandbox-${{ hashFiles('crates/sandbox/tools/**', 'crates/sandbox/src/programs/**') }}
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: .ci/run
