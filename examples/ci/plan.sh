#!/bin/sh
# Checks the manifests in PATH, and writes what they change against BASE to plan.md.
# Fails on an error, on a refusal, when more than LIMIT machines are replaced, and when more than REMOVALS are removed,
# which is 0 unless given. It needs no cluster. FORMAT, if set to github or gitlab, adds remarks for that host.
set -eu
path=${1:?usage: plan.sh PATH BASE LIMIT [REMOVALS]} base=${2:?} limit=${3:?} removals=${4:-0}

plan() {
  kubectl-capx plan -f "$path" --base "$base" --max-replacements "$limit" --max-removals "$removals" "$@"
}

status=0
case ${FORMAT:-} in
github)
  kubectl-capx check -f "$path" -o github || status=$?
  plan -o github 2>/dev/null || true
  ;;
gitlab)
  kubectl-capx check -f "$path" -o gitlab >capx-check.json || status=$?
  plan -o gitlab >capx-plan.json 2>/dev/null || true
  ;;
*) kubectl-capx check -f "$path" || status=$? ;;
esac
plan -o markdown >plan.md || status=$?
exit "$status"
