name: release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  # The parts that are the same on every platform.
  extensions:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - name: Check that every part has the tag's version
        run: |
          for file in Cargo.toml editors/zed/extension.toml editors/vscode/package.json; do
            grep -qF -e "version = \"${GITHUB_REF_NAME#v}\"" -e "\"version\": \"${GITHUB_REF_NAME#v}\"" "$file" ||
              { echo "::error file=$file::The version is not that of $GITHUB_REF_NAME"; exit 1; }
          done
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 22
      - name: Build the Zed extension
        run: |
          rustup toolchain install stable --profile minimal --target wasm32-unknown-unknown --no-self-update
          RUSTUP_TOOLCHAIN=stable editors/zed/build extensions/zed-extension
      - name: Build the VS Code extension, without a binary
        working-directory: editors/vscode
        run: npm ci && npm run package && mv sidelong.vsix ../../extensions/
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: extensions
          path: extensions
          if-no-files-found: error

  build:
    needs: extensions
    strategy:
      matrix:
        # The older Ubuntu sets the oldest glibc that the binary runs on: 2.35.
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, vscode: linux-x64 }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, vscode: linux-arm64 }
          - { os: macos-15, target: aarch64-apple-darwin, vscode: darwin-arm64 }
          - { os: macos-15-intel, target: x86_64-apple-darwin, vscode: darwin-x64 }
          - { os: windows-2025, target: x86_64-pc-windows-msvc, vscode: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
    env:
      BINARY: target/${{ matrix.target }}/release/sidelong${{ matrix.suffix }}
      TARGET: ${{ matrix.target }}
      VSCODE_TARGET: ${{ matrix.vscode }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 22
      - name: Build the binary
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          cargo +stable build --locked --release --target "$TARGET"
          "$BINARY" --version
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: binary-${{ matrix.target }}
          path: ${{ env.BINARY }}
          if-no-files-found: error
      - name: Build the VS Code extension that carries the binary
        working-directory: editors/vscode
        run: |
          mkdir -p bin ../../release
          cp "../../$BINARY" bin/
          npm ci
          npm run package -- --target "$VSCODE_TARGET"
          mv sidelong.vsix "../../release/sidelong-$GITHUB_REF_NAME-$VSCODE_TARGET.vsix"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: release-${{ matrix.target }}
          path: release
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          path: parts
      - name: Make the packages
        run: |
          mkdir release
          cp parts/release-*/*.vsix release/
          scripts/package release --binary parts/binary-*/* --extensions parts/extensions \
            --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
