# A tag such as v0.1.0 publishes the archives, the krew manifest and the install manifests.
# The repository variable IMAGE, as REGISTRY/NAME, adds the image. The secrets REGISTRY_USERNAME and REGISTRY_PASSWORD
# are needed only for a registry that does not take the workflow's own token.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  TAG: ${{ github.ref_name }}
  IMAGE: ${{ vars.IMAGE }}

jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-22.04}
          - {platform: linux-arm64, runner: ubuntu-22.04-arm}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal
          if [[ -n $IMAGE ]]; then export CAPX_IMAGE="$IMAGE:$TAG"; fi
          # Apart, or the plugin would get the sidecar's OpenSSL.
          cargo +1.95 build --release --locked --package kubectl-capx
          cargo +1.95 build --release --locked --package capx-sidecar --features vendored-openssl
      - name: Check that the tag is the workspace's version
        run: test "$(target/release/kubectl-capx --version)" = "kubectl-capx ${TAG#v}"
      - name: Check that the optimized plugin plans an example
        run: |
          cp -R examples/plain "$RUNNER_TEMP/edited"
          sed 's/t3.large/t3.xlarge/' examples/plain/workers.yaml >"$RUNNER_TEMP/edited/workers.yaml"
          plan=$(target/release/kubectl-capx plan -f "$RUNNER_TEMP/edited" --base examples/plain --max-replacements 2)
          grep ' 2 machines replaced' <<<"$plan"
      - name: Pack
        run: .ci/release-archive target/release "capx-$PLATFORM.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: capx-*.tar.gz

  image:
    if: vars.IMAGE != ''
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Build and push
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USERNAME" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --build-arg "CAPX_IMAGE=$IMAGE:$TAG" --tag "$IMAGE:$TAG" .

  publish:
    needs: [binaries, image]
    if: ${{ !cancelled() && needs.binaries.result == 'success' && needs.image.result != 'failure' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Write the manifests
        working-directory: dist
        env:
          REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
        run: |
          sha256sum capx-*.tar.gz >checksums.txt
          ../.ci/krew-manifest "$TAG" "$REPOSITORY_URL" checksums.txt >capx.yaml
          tar -xzf capx-linux-amd64.tar.gz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/kubectl-capx" install >install.yaml
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" dist/* --verify-tag --generate-notes
