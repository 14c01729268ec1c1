#!/bin/sh
# Puts the plugin of a release into DIRECTORY. URL is that of the release's files, as GitHub has them under
# REPOSITORY/releases/download/TAG.
set -eu
url=${1:?usage: install.sh URL DIRECTORY} directory=${2:?} archive=capx-linux-amd64.tar.gz

mkdir -p "$directory"
cd "$directory"
curl --fail --silent --show-error --location --remote-name-all "$url/$archive" "$url/checksums.txt"
grep " $archive$" checksums.txt | sha256sum --check --quiet
tar -xzf "$archive" kubectl-capx
