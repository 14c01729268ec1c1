# .ci/krew-manifest fills in the variables, and the release workflow attaches the result to the release as capx.yaml.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: capx
spec:
  version: ${TAG}
  homepage: ${REPOSITORY_URL}
  shortDescription: Roll out Cluster API changes from plain manifests
  description: |
    Makes a new machine image, a bastion change or a Kubernetes upgrade one ordinary
    edit of Cluster API manifests. Shows what a change replaces before it is made,
    applies it in a safe order, and shows what is rolling and what waits.
  caveats: |
    For completion, link kubectl-capx as kubectl_complete-capx on your PATH.
  platforms:
  - selector:
      matchLabels: {os: linux, arch: amd64}
    uri: ${REPOSITORY_URL}/releases/download/${TAG}/capx-linux-amd64.tar.gz
    sha256: ${SHA256_LINUX_AMD64}
    bin: kubectl-capx
    files:
    - {from: kubectl-capx, to: .}
    - {from: LICENSE, to: .}
  - selector:
      matchLabels: {os: linux, arch: arm64}
    uri: ${REPOSITORY_URL}/releases/download/${TAG}/capx-linux-arm64.tar.gz
    sha256: ${SHA256_LINUX_ARM64}
    bin: kubectl-capx
    files:
    - {from: kubectl-capx, to: .}
    - {from: LICENSE, to: .}
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    uri: ${REPOSITORY_URL}/releases/download/${TAG}/capx-darwin-amd64.tar.gz
    sha256: ${SHA256_DARWIN_AMD64}
    bin: kubectl-capx
    files:
    - {from: kubectl-capx, to: .}
    - {from: LICENSE, to: .}
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    uri: ${REPOSITORY_URL}/releases/download/${TAG}/capx-darwin-arm64.tar.gz
    sha256: ${SHA256_DARWIN_ARM64}
    bin: kubectl-capx
    files:
    - {from: kubectl-capx, to: .}
    - {from: LICENSE, to: .}
