"""Without PyTorch these files skip themselves, unless WARPSMITH_REQUIRE_TORCH is 1."""

import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path

import pytest

if os.environ.get("WARPSMITH_REQUIRE_TORCH") == "1" and not importlib.util.find_spec("torch"):
    raise pytest.UsageError(f"WARPSMITH_REQUIRE_TORCH is 1, but {sys.executable} has no PyTorch")

# With PyTorch 2.4 the back end is plain Inductor, which plain_inductor_test.py checks.
if importlib.util.find_spec("torch") and importlib.metadata.version("torch").startswith("2.4."):
    collect_ignore_glob = ["backend_*"]

ROOT = Path(__file__).resolve().parents[3]
sys.path += [str(ROOT / "src/workflow/suite"), str(ROOT / "benchmarks")]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return pytest.importorskip("torch").device(request.param, 0 if request.param == "cuda" else None)


@pytest.fixture
def examples():
    return ROOT / "examples"


@pytest.fixture
def tuned(monkeypatch):
    """A stock model, the same with our layers, an input, and a device on which all its problems are won."""
    import stand_ins
    import torch

    import warpsmith.torch

    stock, x = stand_ins.small_model(), torch.randn(5, 3, 6, 6)
    gpu = stand_ins.Literal(stand_ins.traced_lines(lambda: stand_ins.results(stock, x)))
    stand_ins.install(monkeypatch, lambda _: gpu)
    return stock, warpsmith.torch.apply(stand_ins.small_model()), x, gpu


@pytest.fixture(autouse=True)
def no_earlier_choices():
    if ours := sys.modules.get("warpsmith.torch"):
        ours._layers._models.clear()  # Those that the garbage collector has not reached yet would be logged.
        ours.configure()
