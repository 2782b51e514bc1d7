#!/usr/bin/env bash
# Runs the Python tests on a wheel for the oldest Python and PyTorch that the docs claim. Takes that Python and the
# build folder.
python=$1
build=$(realpath "$2")
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

"$checkout/scripts/wheel.sh" "$build" "$python" .
"$python" -m pip install --quiet --no-deps --target package ./warpsmith-*.whl
# Only now, since ccache would follow XDG_CACHE_HOME too.
export PYTHONPATH=$PWD/package XDG_CACHE_HOME=$build/test-cache
cd "$checkout"
"$python" -B -m pytest tests/python -m "not gpu"
