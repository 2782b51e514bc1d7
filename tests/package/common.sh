# shellcheck shell=bash
# What the tests of an installed Warpsmith share. It moves into a scratch folder, outside the checkout.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export XDG_DATA_HOME=$scratch/data
unset PYTHONPATH VIRTUAL_ENV

# Takes a pattern, then a command that must succeed and print it.
expect() {
  local printed
  printed=$("${@:2}") || { echo "failed: ${*:2}"$'\n'"$printed" >&2 && exit 1; }
  [[ $printed == *"$1"* ]] || { echo "no '$1' from: ${*:2}"$'\n'"$printed" >&2 && exit 1; }
}

# As expect, for a program that uses the dispatcher. It must check its kernel first, and store the verdict.
expect_a_check() {
  XDG_CACHE_HOME=$scratch/cache WARPSMITH_CHECK_KERNELS=always expect "$@"
  expect passed cat "$scratch"/cache/warpsmith/verdicts/*
}

# Takes the command to test, and the example program.
run_the_loop() {
  local warpsmith=$1 program=$2 edit=$checkout/examples/pipeline/blur_rows_fast.cl
  expect '"provider": "warpsmith"' "$warpsmith" bench --dtype f32 --size 64 --iterations 3 --format json
  expect blur_rows "$warpsmith" profile -o run.wstrace -- "$program" 2
  expect PASS "$warpsmith" extract blur_rows -o blur -- "$program" 2
  expect Speed-up "$warpsmith" replay blur --variant "$edit" --iterations 3
  expect PASS "$warpsmith" validate blur --variant "$edit"
}
