#!/usr/bin/env bash
# Runs the fuzzer that ./dev fuzz has built on each target named, or on all. What it learns stays in
# build/fuzz/TARGET, and an input that breaks a parser is left in build/fuzz/findings.
set -euo pipefail
shopt -s nullglob
# Most targets write each input to a file.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm

# Keeps what the agent writes for the example program, if that has been built.
raw_records() {
  # shellcheck disable=SC2016  # The inner shell expands it.
  build/bin/warpsmith profile -o build/fuzz/example.sqlite -- \
    sh -c 'build/bin/pipeline_opencl 1 && cp "${WARPSMITH_AGENT_SETTINGS%/*}"/*.records build/fuzz' &>/dev/null || true
  printf '%s\n' build/fuzz/*.records
}

# Prints the files to start from: our own, and the corpus's if there is one.
seeds_of() {
  local corpus=${WARPSMITH_CORPUS:-/nonexistent}
  case $1 in
    binaries) printf '%s\n' build/bin/*.co build/test-cache/triton/*/*.cubin ;;
    configs | geometry | operators | tools) echo "tests/fuzz/seeds/$1" ;;
    databases) printf '%s\n' tests/stored/trace-* "$corpus"/traces/*/*.{db,rpd,sqlite} ;;
    problems) printf '%s\n' tests/fuzz/seeds/problems "$corpus"/problems/*.txt ;;
    records) raw_records ;;
    results) printf '%s\n' tests/stored/results-* "$corpus"/results/* ;;
    source) printf '%s\n' examples/pipeline/*.c[lu] kernels/portable/* build/compile_commands.json ;;
    traces) printf '%s\n' tests/fuzz/seeds/*.{json,pb} "$corpus"/traces/*/*.{csv,json,json.gz} ;;
    tuning) printf '%s\n' tests/stored/tuning-* ;;
  esac
}

plant_seeds() {
  local target=$1 folder=build/fuzz/$1 file
  mkdir -p "$folder" build/fuzz/findings
  while IFS= read -r file; do
    [[ -f $file ]] || continue
    # The start of a text has all its kinds of lines, and runs far faster. A database must be whole.
    local bytes=6000
    [[ $target != problems ]] || bytes=700
    [[ $file != *.json* && $target != binaries ]] || bytes=40000
    ! cmp -sn 6 <(zcat -f "$file" 2>/dev/null) <(printf SQLite) || bytes=1100000
    head -c "$bytes" < <(zcat -f "$file" 2>/dev/null) >"$folder/seed-${file##*/}"
  done < <(seeds_of "$target")
  [[ $target == reproducer ]] || return 0
  for file in tests/stored/reproducer-*; do
    cat "$file/capture/manifest.json" <(printf '\0') "$file/capture/before.chunks" >"$folder/seed-${file##*/}"
  done
}

fuzz() {
  local target=$1 log=build/fuzz/$1.log
  plant_seeds "$target"
  if WARPSMITH_FUZZ=$target build/fuzz/bin/fuzzer "build/fuzz/$target" -max_total_time="${WARPSMITH_FUZZ_SECONDS:-300}" \
    -timeout=20 -rss_limit_mb=2048 -artifact_prefix="build/fuzz/findings/$target-" >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log")"
  else
    echo "$target FAILED; see $log"
    return 1
  fi
}

if [[ ${1:-} == --one ]]; then
  fuzz "$2"
else
  (($# > 0)) ||
    set -- binaries configs databases geometry operators problems records reproducer results source tools traces tuning
  printf '%s\n' "$@" | xargs -n 1 -P "${JOBS:-1}" "$0" --one
fi
