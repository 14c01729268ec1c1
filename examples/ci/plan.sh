#!/bin/sh
# Checks the manifests in PATH, and writes what they change against BASE to plan.md.
# Fails on an error, on a refusal, and when more than LIMIT machines are replaced. It needs no cluster.
set -eu
path=${1:?usage: plan.sh PATH BASE LIMIT} base=${2:?} limit=${3:?}

status=0
kubectl capx check -f "$path" || status=$?
kubectl capx plan -f "$path" --base "$base" --max-replacements "$limit" -o markdown >plan.md || status=$?
exit "$status"
