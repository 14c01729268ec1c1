#!/bin/sh
# Checks the manifests in PATH, and writes what they change against BASE to plan.md.
# Fails on an error, on a refusal, when more than LIMIT machines are replaced, and when more than REMOVALS are removed,
# which is 0 unless given. It needs no cluster.
set -eu
path=${1:?usage: plan.sh PATH BASE LIMIT [REMOVALS]} base=${2:?} limit=${3:?} removals=${4:-0}

status=0
kubectl capx check -f "$path" || status=$?
kubectl capx plan -f "$path" --base "$base" --max-replacements "$limit" --max-removals "$removals" \
  -o markdown >plan.md || status=$?
exit "$status"
