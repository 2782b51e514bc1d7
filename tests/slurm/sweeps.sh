#!/usr/bin/env bash
# Tests --slurm, under cluster.sh. Takes the warpsmith to test.
set -euo pipefail
warpsmith=$1
export XDG_DATA_HOME=$PWD/data WARPSMITH_LOCK_DIR=$PWD

fail() {
  echo "FAILED: $*" >&2
  tail -n 30 log ./*.shards/*.log >&2
  exit 1
}
expect() { [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: '$1' is not '$2'"; }
expect_said() { grep -qF -- "$1" log || fail "line ${BASH_LINENO[0]}: it did not say '$1'"; }
await() {
  for _ in {1..1200}; do
    "$@" && return
    sleep 0.1
  done
  fail "it never came true that $*"
}
# These set `code`.
run() { "$warpsmith" "$@" 2>log && code=0 || code=$?; }
await_exit() { wait "$1" 2>/dev/null && code=0 || code=$?; }
is_queue_empty() { [[ -z $(squeue --noheader) ]]; }
count() { grep -c -- "$1" "$2" || true; }

# Takes a suite, a problem's name and what it does. Each of its runs is noted.
add_problem() {
  mkdir -p "$1/level1/$2"
  printf 'echo %s >>../../runs\n%s\necho median_ns: 5\n' "$2" "${3:-}" >"$1/level1/$2/run.sh"
  printf 'Name,Calls,TotalDurationNs\nk,2,100\n' >"$1/level1/$2/rocprof.db"
}

# shellcheck disable=SC2016
odd='a b%j $(touch hit) `touch hit` '\''";x'
mkdir "$odd"
cd "$odd"

echo "Winners reach the user's database"
run tune --device opencl --size 8,16 --top 1 --no-vendor --warm --retries 0 --slurm 2 --tuning-db winners -o tuned.json
expect "$code" 0
expect "$(count '"search_ns"' tuned.json)" 2
run merge winners -o copy
expect_said "warpsmith: $(count '"stored": true' tuned.json) winner"

echo "A list's damaged lines reach the joined results"
printf 'gemm -t f32 -transA false -transB true -m 8 -n 8 -k %s\n' 8 77x >damaged.txt
run bench -c damaged.txt --device opencl --provider warpsmith --warm --iterations 2 --retries 0 --slurm 2 -o damaged.json
expect "$code $(count '"line": .*77x' damaged.json)" "1 1"

echo "A shard that is killed is submitted again; paths stay text, and the list can be a pipe"
# While this holds the device's lock, no shard can finish.
locks=(../*.lock)
exec 9<"${locks[0]}"
flock 9
for m in {8..47}; do echo "gemm -t f32 -transA false -transB true -m $m -n 16 -k 8"; done |
  "$warpsmith" bench -c - --device opencl --provider warpsmith --warm --iterations 5 --warmup 0 --retries 0 \
    --slurm 2 "--sbatch-arg=--comment=$odd" --store "$odd" -o "$odd.json" 2>log &
submitter=$!
await grep -qs "waiting for another" "$odd.shards/2.log"
expect "$(squeue --noheader --format=%k | sort -u)" "$odd"
scancel --batch --signal=KILL "$(squeue --noheader --format=%F | sort -u)_2"
await grep -q "shard 2/2 ended unfinished" log
flock --unlock 9
await_exit $submitter
expect "$code" 0
expect "$(count '"problem"' "$odd.json") $(grep '"problem"' "$odd.json" | sort -u | wc -l)" "40 40"
"$warpsmith" report "$odd" --format json | cmp - "$odd.json" || fail "the store is not the report"
expect "$(find .. -name hit)" ""
[[ -s $odd.shards/2.tuning.sqlite ]] || fail "a shard was not handed the tuned winners"

echo "Ctrl-C cancels; after kill -9 the jobs are found; --resume runs only the rest"
add_problem slow a
# A user's own filters must hide no job from a listing or a cancellation.
filters=(SQUEUE_PARTITION=none SQUEUE_ACCOUNT=none SCANCEL_STATE=SUSPENDED SBATCH_WAIT=1)
add_problem slow b 'touch ../../waiting; until test -e ../../go; do sleep 0.1; done'
for signal in INT KILL; do
  rm -f slow/waiting
  env --default-signal=INT "${filters[@]}" "$warpsmith" suite --suite-root slow --slurm 1 --resume 2>log &
  submitter=$!
  await test -e slow/waiting
  kill -s $signal $submitter
  await_exit $submitter
  [[ $signal == KILL ]] && continue
  expect "$code" 130
  await is_queue_empty
done
rm log
env "${filters[@]}" "$warpsmith" suite --suite-root slow --slurm 1 --resume >/dev/null 2>log &
submitter=$!
await grep -qs submitted log
touch slow/go
await_exit $submitter
expect "$code" 0
expect_said "cancelling the jobs that an earlier run"
expect "$(count a slow/runs) $(count b slow/runs)" "1 3"
expect "$(count '"complete": true' slow/analysis_summary.json)" 1

echo "A shard goes on from where it was killed; one that never gets further is given up, and named"
add_problem deadly a
# shellcheck disable=SC2016
add_problem deadly b 'kill -9 $PPID'
# shellcheck disable=SC2016
add_problem deadly c 'test -e once || { touch once; kill -9 $PPID; }'
run suite --suite-root deadly --slurm 2 -o part.json
expect "$code" 1
expect_said "shard 2/2 is missing"
expect "$(sort deadly/runs | xargs), $(count '"kernel"' part.json)" "a b b b c c, 2"

echo "A rerun repeats each case once, however often its shard is submitted"
add_problem again a 'exit 1'
# shellcheck disable=SC2016
add_problem again b 'test -e ../../mended || exit 1; test -e once || { touch once; kill -9 $PPID; }'
run suite --suite-root again --slurm 1 --store again.sqlite
touch again/mended
run suite --suite-root again --store again.sqlite --rerun-failed
expect "$code" 2
run suite --suite-root again --slurm 1 --store again.sqlite --rerun-failed
expect "$(xargs <again/runs), $(count '"error": null' again/analysis_summary.json)" "a b a b b, 1"

echo "What sbatch or a shard refuses is not tried again"
run bench --size 8 --slurm 2 --sbatch-arg=--partition=absent --store refused
expect "$code" 2
expect_said "invalid partition"
[[ ! -e refused.shards ]] || fail "a sweep that never started left its folder"
run bench --size 8 --slurm 1 --candidate absent.cl --store refused
expect "$code $(count submitted log)" "2 1"
expect_said "absent.cl"
run bench --size 8 --slurm 2 --store refused --resume
expect "$code" 2
expect_said "another list or number of shards"
await is_queue_empty
