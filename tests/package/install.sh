#!/usr/bin/env bash
# Installs the build folder given, moves the result, and uses its command, its completion and its library.
build=$(realpath "$1")
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

cmake --install "$build" --prefix "$scratch/first" >/dev/null
prefix="$scratch/moved prefix"
mv first "$prefix"
run_the_loop "$prefix/bin/warpsmith" "$build/bin/pipeline_opencl"

# The agents go into other people's programs, which have no use for our copy of SQLite.
if grep -l 'database disk image is malformed' "$prefix"/lib*/warpsmith/libwarpsmith_*.so; then exit 1; fi

completions() {
  COMP_WORDS=("$prefix/bin/warpsmith" "$@")
  COMP_CWORD=$#
  _warpsmith
  echo "[${COMPREPLY[*]}]"
}
# shellcheck source=scripts/completion.bash
source "$prefix/share/bash-completion/completions/warpsmith"
expect '[compare compile]' completions comp
expect '[bench]' completions ben
expect '[--variant]' completions replay --var
expect '[--hsaco]' completions replay --hs
expect '[]' completions profile -- ls --he

cmake -S "$checkout/tests/package/consumer" -B consumer -G Ninja -D "CMAKE_PREFIX_PATH=$prefix"
cmake --build consumer
expect '7 10 15 22' consumer/consumer
expect_a_check '7 10 15 22' consumer/consumer

# With every system folder hidden, a source build must name all that it needs in one command.
without_packages() {
  ! cmake -S "$checkout" -B bare -G Ninja -D "CMAKE_FIND_ROOT_PATH=$scratch/nothing" \
    -D CMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY 2>&1
}
expect 'apt-get install libboost-dev libcli11-dev libdnnl-dev' without_packages
