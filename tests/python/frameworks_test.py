"""`extract` on unmodified JAX and CuPy programs. Each needs a GPU, and its framework in this Python."""

import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

JAX_PROGRAM = """
import jax, jax.numpy as jnp, numpy as np
x = jnp.asarray(np.random.default_rng(0).standard_normal((4096, 1024), dtype=np.float32))
step = jax.jit(lambda x: jnp.tanh(x @ x[:1024] / 32) * 2 + x)
for _ in range(5):
    x = step(x)
print(float(jax.jit(lambda x: jnp.cos(x).sum(axis=1))(x)[0]))
"""

CUPY_PROGRAM = """
import cupy
x = cupy.linspace(-1, 1, 1 << 22, dtype=cupy.float32)
y = cupy.empty_like(x)
source = "template <typename T> __global__ void tripled(const T* x, T* y) {"
source += " int i = blockIdx.x * 256 + threadIdx.x; y[i] = 3 * x[i]; }"
module = cupy.RawModule(code=source, name_expressions=["tripled<float>"])
module.get_function("tripled<float>")((1 << 14,), (256,), (x, y))
squared = cupy.ElementwiseKernel("float32 x", "float32 y", "y = 3 * x * x", "squared")
print(float(squared(y).sum()))
"""


def command_for(framework, text):
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"{framework} is not installed")
    Path("program.py").write_text(text)
    return [sys.executable, "program.py"]


@pytest.fixture
def warpsmith(programs):
    """Runs a command, and returns the JSON that ends its output."""

    def run(command, *words, exit_code=0):
        ended = subprocess.run(
            [programs / "warpsmith", command, "--format", "json", *words],
            capture_output=True,
            text=True,
            check=False,
        )
        assert ended.returncode == exit_code, ended.stdout + ended.stderr
        return json.loads(ended.stdout[ended.stdout.index("{") :])

    return run


def test_a_default_jax_program_is_extracted_in_seconds(warpsmith, monkeypatch):
    for variable in "XLA_PYTHON_CLIENT_PREALLOCATE", "XLA_PYTHON_CLIENT_ALLOCATOR":
        monkeypatch.delenv(variable, raising=False)
    program = command_for("jax", JAX_PROGRAM)
    start = time.monotonic()
    kernels = warpsmith("profile", "--", *program)["hotspots"]
    profile_s = time.monotonic() - start
    kernel = next(row["name"] for row in kernels if "fusion" in row["name"])

    start = time.monotonic()
    extracted = warpsmith("extract", kernel, "-o", "repro", "--max-size", "4G", "--", *program)
    extract_s = time.monotonic() - start
    print(f"profile {profile_s:.1f} s, extract {extract_s:.1f} s, {extracted['memory_bytes']} bytes")
    assert extracted["validation"]["passed"]
    assert extract_s < profile_s + 20
    footprint = warpsmith("replay", "repro")["footprint"]
    print(kernel, footprint)
    # No kernel of the program reads more than a few of its 16 MiB arrays.
    assert 0 < footprint["read_bytes"] <= 128 << 20


@pytest.mark.parametrize("kernel", ["tripled", "squared"])
def test_a_cupy_kernel_comes_with_source_that_can_be_edited(warpsmith, monkeypatch, tmp_path, kernel):
    program = command_for("cupy", CUPY_PROGRAM)
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run(program, check=True)  # This fills CuPy's cache.
    extracted = warpsmith("extract", kernel, "-o", "repro", "--", *program)
    assert extracted["has_source"], extracted["source_note"]
    source = Path("repro", extracted["source"])

    timed = warpsmith("replay", "repro", "--variant", source, "--dtype", "f32")
    assert timed["validation"]["bit_exact"]
    assert timed["footprint"]["written_bytes"] == 16 << 20
    original, copy = (row["resources"] for row in timed["results"])
    assert original["registers"] == copy["registers"] > 0
    assert original["local_bytes"] == 0
    assert original["occupancy_limit_pct"] > 0

    source.write_text(source.read_text().replace("3 * x", "4 * x"))
    assert not warpsmith("validate", "repro", "--variant", source, "--dtype", "f32", exit_code=1)["passed"]
