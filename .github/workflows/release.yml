name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Its glibc is 2.28, so that the program runs on any Linux since 2018.
          - { system: ubuntu-latest, target: x86_64-unknown-linux-gnu, container: "almalinux:8" }
          - { system: windows-latest, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
          - { system: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.system }}
    container: ${{ matrix.container }}
    env:
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - name: Install what the container lacks
        if: matrix.container
        run: |
          dnf install --assumeyes gcc git python3.12
          ln --symbolic /usr/bin/python3.12 /usr/local/bin/python
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: dtolnay/rust-toolchain@stable
      - run: python scripts/release.py ${{ matrix.target }}
      - name: Upscale a picture
        run: target/${{ matrix.target }}/release/vkupscale assets/guitar.png -o target/guitar.png
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" vkupscale* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
