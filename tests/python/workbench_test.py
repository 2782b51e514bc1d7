import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import warpsmith
from warpsmith import InputError, Workbench


@pytest.fixture(scope="module")
def program(programs):
    return [str(programs / "pipeline_opencl"), "3"]


@pytest.fixture(scope="module")
def reproducer(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extracted") / "a $name with blanks"
    return Workbench().extract("blur_rows", shlex.join(program), output=folder, dispatch=1)


@pytest.fixture
def edit(examples):
    return examples / "pipeline/blur_rows_fast.cl"


def test_a_profile_goes_into_pandas_and_its_trace_into_analyze(program):
    frame = pd.DataFrame(Workbench().profile(program, output_path="run.wstrace"))
    assert frame.total_duration_ns.is_monotonic_decreasing
    assert frame.percentage.sum() == pytest.approx(100)
    blur = frame.set_index("name").loc["blur_rows"]
    assert blur.calls == 3
    assert 0 < blur.min_duration_ns <= blur.avg_duration_ns <= blur.max_duration_ns

    report = warpsmith.analyze("run.wstrace")
    assert list(pd.DataFrame(report["hotspots"]).name) == list(frame.name)
    command = [sys.executable, "-m", "warpsmith", "analyze", "run.wstrace", "--format", "json"]
    assert report == json.loads(subprocess.check_output(command))
    assert warpsmith.compare("run.wstrace", Path("run.wstrace"))["geomean_speedup"] == pytest.approx(1)


def test_a_program_that_fails_raises_and_its_work_is_kept(program):
    with pytest.raises(warpsmith.Error, match="exited with code 7"):
        Workbench().profile(["sh", "-c", '"$@"; exit 7', "sh", *program], "report.json")
    assert json.loads(Path("report.json").read_text())["summary"]["kernel_launches"] > 0


def test_a_program_with_no_kernels_warns_and_replaces_nothing(caplog):
    Path("old.wstrace").write_text("old")
    assert Workbench().profile(["true"], "old.wstrace") == []
    assert Path("old.wstrace").read_text() == "old"
    assert "no CUDA, HIP or OpenCL work" in caplog.text


def test_a_program_gets_its_words_as_they_are_and_the_usual_signals():
    word = os.fsdecode(b"$(touch made) \xff")
    script = 'printf %s "$1" >word; grep SigIgn /proc/self/status >ignored'
    Workbench().profile(["sh", "-c", script, "sh", word])
    assert Path("word").read_bytes() == os.fsencode(word)
    assert not Path("made").exists()
    assert not int(Path("ignored").read_text().split()[1], 16) & (1 << 12)  # SIGPIPE


def test_an_extraction_lists_its_files(reproducer):
    assert (reproducer.language, reproducer.has_source) == ("opencl", True)
    assert Path(reproducer.capture_dir).parent == Path(reproducer.output_dir)
    assert all(Path(file).is_file() for file in reproducer.generated_files)
    assert {".cl", ".md"} <= {Path(file).suffix for file in reproducer.generated_files}


def test_a_reproducers_makefile_calls_the_command_and_not_python(reproducer):
    makefile = Path(reproducer.output_dir, "Makefile").read_text()
    assert "bin/warpsmith" in makefile


def test_a_correct_edit_passes_and_is_timed(reproducer, edit):
    check = Workbench().validate(reproducer_dir=reproducer.output_dir, hsaco=edit)
    assert (check.passed, check.max_error) == (True, 0)
    replay = Workbench().replay(reproducer.output_dir, iterations=3, variant=edit)
    assert replay.returncode == 0 and replay.timing_us > 0
    assert "PASS" in replay.stdout


def test_a_wrong_edit_has_no_time_and_passes_only_a_looser_tolerance(reproducer, edit):
    Path("wrong.cl").write_text(edit.read_text().replace("output[i] = sum;", "output[i] = sum + 0.01f;"))
    check = Workbench().validate(reproducer.output_dir, variant="wrong.cl")
    assert not check.passed and check.details
    assert check.max_error == pytest.approx(0.01, rel=0.01)
    replay = Workbench().replay(reproducer.output_dir, variant="wrong.cl")
    assert (replay.returncode, replay.timing_us) == (1, None)
    assert check.details[0] in replay.stderr
    assert Workbench().validate(reproducer.output_dir, tolerance=0.02, variant="wrong.cl").passed


def test_a_buffer_can_keep_its_data(reproducer, edit):
    with pytest.raises(InputError, match="names no buffer"):
        Workbench().validate(reproducer.output_dir, variant=edit, keep_data=["absent"])
    check = Workbench().validate(reproducer.output_dir, variant=edit, keep_data=["0"])
    assert (check.passed, check.conclusive, check.unexamined) == (True, True, [])
    assert not any("fresh data in argument 0" in detail for detail in check.details)


def test_bad_arguments_are_refused(program, reproducer):
    workbench = Workbench()
    for call, message in [
        (lambda: workbench.profile([]), "cmd is empty"),
        (lambda: workbench.profile(["no-such-program"]), "cannot run no-such-program"),
        (lambda: workbench.profile("true | cat"), "shell"),
        (lambda: workbench.profile(program, "no/folder/trace"), "no/folder"),
        (lambda: workbench.extract("", program), "name a kernel"),
        (lambda: workbench.extract("blur_rows", program, source_dir="absent"), "absent does not exist"),
        (lambda: workbench.extract("blur_rows", program, output=reproducer.output_dir), "exists already"),
        (lambda: workbench.replay("absent"), "absent"),
        (lambda: workbench.replay(reproducer.output_dir, iterations=0), "at least 1"),
        (lambda: workbench.validate(reproducer.output_dir, variant="a", hsaco="b"), "give one"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("pipeline_opencl", "blur_rows_fast.cl"),
        pytest.param("pipeline_cuda", "blur_rows_fast.cu", marks=pytest.mark.gpu),
    ],
)
def test_the_example(examples, programs, name, variant):
    script, edit = examples / "python/isolate_kernel.py", examples / "pipeline" / variant
    printed = subprocess.check_output([sys.executable, script, "--variant", edit, programs / name], text=True)
    assert "matches the program: True" in printed
    assert "variant: " in printed


def test_a_profile_does_not_replace_its_program():
    Path("run.sh").write_text("true")
    with pytest.raises(warpsmith.InputError, match="replace the input"):
        Workbench().profile(["sh", "run.sh"], output_path="run.sh")


def test_a_failure_is_seen_although_the_script_ignores_its_children():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with pytest.raises(warpsmith.Error, match="exited with code 7"):
            warpsmith.Workbench().profile(["sh", "-c", "exit 7"])
        (ignored,) = (line for line in Path("/proc/self/status").read_text().splitlines() if "SigIgn" in line)
        assert int(ignored.split()[1], 16) >> (signal.SIGCHLD - 1) & 1, "the script's choice is put back"
    finally:
        signal.signal(signal.SIGCHLD, previous)


@pytest.mark.parametrize("output", ["run.wstrace", "report.json"])
def test_a_profile_keeps_the_arguments_only_if_asked(programs, output):
    command = [programs / "traced_opencl", "a", "--token=s3cret"]
    for is_asked in False, True:
        warpsmith.Workbench().profile(command, output, with_arguments=is_asked)
        assert (b"s3cret" in Path(output).read_bytes()) == is_asked


def test_a_swap_checks_by_default_and_counts_every_launch(reproducer, program, edit):
    folder = reproducer.output_dir
    swapped = Workbench().swap(folder, program, edit, grid="x,y")
    assert (swapped.returncode, swapped.checked, swapped.replaced, swapped.left) == (0, 1, 2, 0)
    assert Workbench().swap(folder, program, edit, check=False).replaced == 3

    stopped = Workbench().swap(folder, program, edit, grid="x/2")
    assert (stopped.returncode, stopped.checked, stopped.replaced) == (1, 1, 0)
    assert stopped.left_because == {"after_mismatch": 2}
    assert stopped.mismatch.startswith("launch 0")
    with pytest.raises(InputError, match="products and quotients"):
        Workbench().swap(folder, program, edit, grid="x+1")
