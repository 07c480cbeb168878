# Builds the wheels and the programs for a version's tag, and keeps them as the run's artifacts.
# It publishes nothing. It has been checked with actionlint, and has not run.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Build the command line
        run: |
          cargo build --locked --release --package maskwright-cli
          target/release/maskwright check grammars/person.json
      - uses: actions/upload-artifact@v4
        with:
          name: maskwright-${{ matrix.target }}
          path: target/release/maskwright${{ matrix.suffix }}
          if-no-files-found: error

      - name: Build the launcher for llama-server
        if: runner.os == 'Linux'
        run: cargo build --locked --release --package maskwright-llama-server
      - uses: actions/upload-artifact@v4
        if: runner.os == 'Linux'
        with:
          name: maskwright-llama-server-${{ matrix.target }}
          path: |
            target/release/maskwright-llama-server
            target/release/libmaskwright_llama_server.so
          if-no-files-found: error

      # One wheel serves Python 3.10 and later, since the package uses the stable ABI.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python -I -c 'import maskwright; maskwright.Grammar.from_regex("a+")'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist/*.tar.gz
          if-no-files-found: error
