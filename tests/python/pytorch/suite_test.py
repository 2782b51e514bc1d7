"""`warpsmith suite` on KernelBench's layout, from the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from warpsmith import _core

pytest.importorskip("torch")

PROBLEM = """
import time
import torch
class Model(torch.nn.Module):
    def forward(self, x, scale):
        time.sleep(0.02)
        return x @ x * scale
def get_inputs():
    return [torch.randn(16, 16), 0.5]
def get_init_inputs():
    return []
"""
CANDIDATE = "class ModelNew(torch.nn.Module):\n    def forward(self, x, scale):\n        {}\n"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def suite(*words):
    command = [_core.command_path(), "suite", "--suite-root", "s", "--sample-time", "0"]
    python = [] if "--python" in words else ["--python", sys.executable]
    return subprocess.run([*command, *python, *words], capture_output=True, text=True, check=False)


def summary():
    return json.loads(Path("s/analysis_summary.json").read_text())


def test_problems_and_candidates_end_in_one_summary(device):
    for name in ("1_Fast $(x)=y", "2_Wrong", "10_Crashes", "11_Alone"):
        write(f"s/level2/{name}.py", PROBLEM)
    write("s/level2/3_Damaged.py", PROBLEM.replace("get_inputs", "inputs"))
    write("s/level2/helper.py", "")
    write("c/level2/1_Fast $(x)=y.py", CANDIDATE.format("return (x * scale) @ x"))
    write("c/2_Wrong.py", CANDIDATE.format("return x @ x"))
    write("c/3_Damaged.py", CANDIDATE.format("return x"))
    write("c/level_2_problem_10_sample_0_kernel.py", CANDIDATE.format("__import__('os').abort()"))

    ran = suite("--level", "2", "--candidates", "c", "--fast-p", "0,1.5,1e9", "--device", str(device))
    assert ran.returncode == 1, ran.stderr
    assert "fast_1.5 20.0%" in ran.stdout
    found = summary()
    assert (found["suite"], found["mode"], found["complete"]) == ("kernelbench:level2", "candidates", True)
    assert found["device"]["id"] == str(device)
    assert found["fast_p"] == {"0": 0.2, "1.5": 0.2, "1000000000": 0}

    fast, wrong, damaged, crashes, alone = found["results"]
    assert (fast["kernel"], fast["error"], fast["candidate"]["status"]) == ("1_Fast $(x)=y", None, "ok")
    assert (
        fast["candidate"]["median_ns"] < 20e6 <= min(fast["baseline_ns"], fast["candidate"]["reference_ns"])
    )
    report = json.loads(Path(fast["report_path"]).read_text())
    assert (report["summary"]["kernel_launches"] > 0) == (device.type == "cuda")
    lines = subprocess.check_output([_core.command_path(), "problems", fast["trace_path"]], text=True)
    assert "-m 16 -n 16 -k 16" in lines
    assert (wrong["candidate"]["status"], wrong["candidate"]["speedup"]) == ("wrong", None)
    assert "does not define get_inputs" in damaged["error"]
    assert (damaged["baseline_ns"], damaged["candidate"]["status"]) == (None, "failed")
    assert "signal 6" in crashes["candidate"]["reason"]
    assert crashes["analysis_succeeded"]
    assert alone["candidate"] is None
    assert not list(Path().rglob("__pycache__"))


def test_a_candidate_that_zeros_match_counts_only_in_kernelbenchs_score():
    write("s/level1/1_A.py", PROBLEM.replace("0.5]", "1e-9]"))
    write("c/1_A.py", CANDIDATE.format("return x * 0"))
    ran = suite("--candidates", "c", "--fast-p", "0")
    assert ran.returncode == 1 and "unproven" in ran.stdout
    assert "Of 1 problem: fast_0 0.0%\n" in ran.stdout
    assert "own score: fast_0 100.0%; that counts 1 candidate that zeros would match" in ran.stdout
    assert (summary()["fast_p"], summary()["kernelbench_fast_p"]) == ({"0": 0}, {"0": 1})
    candidate = summary()["results"][0]["candidate"]
    assert (candidate["is_check_weak"], candidate["note"].startswith("the check is weak: ")) == (True, True)


def test_a_candidate_gains_nothing_by_slowing_the_reference():
    write("s/level1/1_A.py", PROBLEM)
    slower = "pause = time.sleep\ntime.sleep = lambda seconds: pause(10 * seconds)\n"
    write("c/1_A.py", slower + CANDIDATE.format("pause(0.02); return x @ x * scale"))
    assert suite("--candidates", "c").returncode == 0
    (result,) = summary()["results"]
    candidate = result["candidate"]
    assert "over the baseline" in candidate["note"]
    assert candidate["speedup"] == pytest.approx(result["baseline_ns"] / candidate["median_ns"], rel=1e-3)


def test_a_build_has_its_own_folder_its_environments_programs_and_no_stale_lock(monkeypatch):
    monkeypatch.setenv("PATH", "/absent")
    lock = Path("s/level1/.warpsmith/1_A/extensions/mine/lock")
    write(lock, "")
    write("s/level1/1_A.py", PROBLEM)
    build = f"""
import os, shutil, sys
assert os.path.samefile(os.environ["TORCH_EXTENSIONS_DIR"], {str(lock.resolve().parents[1])!r})
assert shutil.which(os.path.basename(sys.executable))
"""
    write("c/1_A.py", build + CANDIDATE.format("return x @ x * scale"))
    ran = suite("--candidates", "c")
    assert (ran.returncode, lock.exists()) == (0, False), ran.stdout


def test_a_problem_that_fails_keeps_its_last_report_but_does_not_claim_it():
    write("s/level1/1_A.py", PROBLEM)
    assert suite("--dtype", "bf16", "--device", "all").returncode == 0
    assert summary()["mode"] == "analysis_only"
    first = summary()["results"][0]
    assert "BFloat16" in Path(first["trace_path"]).read_text()

    write("s/level1/1_A.py", "import os\nos._exit(0)")
    assert suite().returncode == 1
    assert summary()["results"][0]["baseline_ns"] is None
    assert summary()["results"][0]["report_path"] is None
    assert Path(first["report_path"]).exists()


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--candidates", "nowhere"], 2, "not a folder"),
        (["--candidates", "s/level1/data"], 2, "level_1_problem_1_sample_0_kernel.py"),
        (["--candidates", "s", "--fast-p", "quick"], 2, "takes numbers"),
        (["--fast-p", "1"], 2, "needs --candidates"),
        (["--dtype", "i8"], 2, "f32, f16 or bf16"),
        (["--device", "opencl"], 2, "cuda[:N] or cpu"),
        (["--device", "cuda:99"], 3, "no cuda:99"),
        (["--python", "./absent"], 3, "pip install torch"),
    ],
)
def test_bad_usage_writes_nothing(words, code, message):
    write("s/level1/1_A.py", PROBLEM)
    write("s/level1/data/notes.txt", "")
    ran = suite(*words)
    assert (ran.returncode, message in ran.stderr) == (code, True), ran.stderr
    assert sorted(path.name for path in Path("s").rglob("*")) == ["1_A.py", "data", "level1", "notes.txt"]
