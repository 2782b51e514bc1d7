"""`warpsmith profile --operators`, on a PyTorch program that knows nothing of it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

SOURCES = Path(__file__).parents[2] / "programs/pytorch"
MODEL = [sys.executable, SOURCES / "model.py"]


@pytest.fixture(scope="module")
def with_nvtx(tmp_path_factory):
    """The words to put before a command, for its PyTorch to have NVTX."""
    if torch.version.cuda:
        return []
    if not os.path.isdir(nvtx := os.environ.get("WARPSMITH_NVTX_INCLUDE", "")):
        pytest.skip("this build has no NVTX")
    library = tmp_path_factory.mktemp("stubs") / "stubs.so"
    own = Path(torch.__file__).parent
    headers = [f"-I{folder}" for folder in (nvtx, own / "include", Path(sys.prefix, "include"))]
    links = [
        f"{flag}{folder}"
        for folder in (own / "lib", Path(sys.prefix, "lib"))
        for flag in ("-L", "-Wl,-rpath,")
    ]
    compiler = ["c++", "-std=c++17", "-shared", "-fPIC", *headers, "-xc++", SOURCES / "nvtx_stubs.cpp.in"]
    subprocess.run([*compiler, *links, "-ltorch_cpu", "-o", library], check=True)
    return ["env", f"LD_PRELOAD={library}"]


def profile(programs, command):
    """The program's output, and the report."""
    words = [programs / "warpsmith", "profile", "--operators", "--report", "report.json", "--", *command]
    run = subprocess.run(words, check=True, capture_output=True, text=True)
    assert "Traceback" not in run.stderr
    assert "Leaked callback" not in run.stderr
    return run.stdout, json.loads(Path("report.json").read_text())


def modules_by_shape(report):
    return {str(op["shapes"]): op["modules"] for op in report["operators"] if op["name"] == "test::touch"}


def test_names_operators_and_modules_forward_backward_and_on_other_threads(programs, with_nvtx):
    _, report = profile(programs, [*with_nvtx, *MODEL, "train", "serve"])
    assert modules_by_shape(report) == {
        "[[2, 4]]": ["Outer > Inner"],
        "[[8]]": ["the backward pass of Outer > Inner"],
        "[[3, 4]]": ["Outer > Inner"],
    }
    (trace,) = Path().glob("*.wstrace")
    stored = subprocess.check_output([programs / "warpsmith", "analyze", trace, "--format", "json"])
    assert json.loads(stored)["operators"] == report["operators"]


def test_leaves_the_compilers_graphs_as_they_were(programs, with_nvtx):
    plain = subprocess.run([*MODEL, "compile_many"], check=True, capture_output=True, text=True).stdout
    output, report = profile(programs, [*with_nvtx, *MODEL, "compile_many"])
    assert len(plain.split()) == 10
    assert output == plain
    assert "[[5, 4]]" in modules_by_shape(report)


def test_gives_way_to_the_programs_own_profiler(programs, with_nvtx):
    output, report = profile(programs, [*with_nvtx, *MODEL, "profile_itself"])
    assert int(output) >= 2
    assert any("profiler of its own" in warning for warning in report["warnings"])


@pytest.mark.skipif(bool(torch.version.cuda or torch.version.hip), reason="needs a PyTorch for the CPU")
def test_a_pytorch_without_nvtx_runs_and_says_so(programs):
    _, report = profile(programs, [*MODEL, "train"])
    assert report["operators"] == []
    assert any("cannot name its operators" in warning for warning in report["warnings"])


@pytest.mark.gpu
def test_kernels_of_a_graph_get_the_operators_that_were_captured(programs):
    program = """
import torch
model = torch.nn.Sequential(torch.nn.Conv2d(64, 64, 3, 2), torch.nn.Softmax(-1)).cuda().half()
x = torch.ones(32, 64, 129, 129, device="cuda", dtype=torch.half)
with torch.no_grad():
    model(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        model(x)
for _ in range(10):
    graph.replay()
    torch.cuda.synchronize()
"""
    _, report = profile(programs, [sys.executable, "-c", program])
    found = {op["name"]: op for op in report["operators"]}
    for name, module in [("aten::convolution", "Conv2d"), ("aten::_softmax", "Softmax")]:
        assert (found[name]["calls"], found[name]["modules"]) == (11, [module])
        assert found[name]["floor_ns"] > 0
