#!/usr/bin/env bash
# Builds the wheel, and uses it in a new virtual environment. Takes a Python and the build folder.
python=$1
build=$(realpath "$2")
# shellcheck source=tests/package/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

"$checkout/scripts/wheel.sh" "$build" "$python" .
"$python" -m venv environment
environment/bin/python -m pip install --quiet ./warpsmith-*.whl
run_the_loop environment/bin/warpsmith "$build/bin/pipeline_opencl"
expect 'matches the program: True' environment/bin/python "$checkout/examples/python/isolate_kernel.py" \
  "$build/bin/pipeline_opencl" 2
expect TFLOP/s environment/bin/python "$checkout/examples/python/time_gemm.py" 64
expect_a_check TFLOP/s environment/bin/python "$checkout/examples/python/time_gemm.py" 64

# The server needs its extra, and ends with its input.
{ environment/bin/warpsmith mcp </dev/null 2>&1 || true; } | grep -F "environment/bin/python"
environment/bin/python -m pip install --quiet "$(echo ./warpsmith-*.whl)[mcp]"
environment/bin/warpsmith mcp </dev/null

package=$(echo environment/lib/python3*/site-packages/warpsmith)
ls "$package"/{py.typed,_core.pyi} environment/share/bash-completion/completions/warpsmith
if [[ -e $build/lib/warpsmith/libwarpsmith_cuda.so ]]; then
  ls "$package"/lib/warpsmith/libwarpsmith_{cuda,nvrtc}.so
fi
