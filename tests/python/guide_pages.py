"""Runs the shell and Python blocks of a page of docs/guide, in order, in the current folder.

A `text` block is the output of the last block that ran before it. Each of its words must be in the real output,
except those with a digit or fewer than three letters, which are measurements and their units.

An HTML comment on the line above a block, which readers do not see, changes how it is treated:

    <!-- not run: REASON -->      It installs something, or needs a GPU.
    <!-- needs NVRTC -->          It is passed over where NVRTC is missing, unless WARPSMITH_REQUIRE_NVRTC is 1.
    <!-- exits with 0 or 1 -->    The exit codes that are right, if not just 0.
    <!-- saved as NAME -->        It is written to that file, and not run.
    <!-- may lack: WORDS -->      Above an output: the words that depend on the machine or on a timing.
    <!-- depends on timing -->    Above an output: all of its words do.
"""

import os
import re
import subprocess
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GUIDE = ROOT / "docs/guide"
PYTORCH_PAGE = GUIDE / "pytorch-model.md"

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-B", "-c"]}
SHOWN_ONLY = {"cpp", "cmake"}
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MARK = re.compile(r"|not run: .+|needs NVRTC|exits with \d( or \d)*|saved as \S+")
NOTHING_TO_COMPARE, MISSING_FROM_MACHINE = 2, 3


@dataclass
class Step:
    """A block of code, and the words that the page shows it printing."""

    place: str
    mark: str
    language: str
    code: str
    shown_words: set[str] = field(default_factory=set)


def stable_words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text) if re.fullmatch(r"[A-Za-z_]{3,}", word)}


def read_steps(page: Path) -> list[Step]:
    text = page.read_text(encoding="utf-8")
    steps: list[Step] = []
    for block in BLOCK.finditer(text):
        mark, language, code = block.groups("")
        line = text.count("\n", 0, block.start()) + 1
        place = f"{page.name}:{line}"
        if language in INTERPRETERS:
            assert MARK.fullmatch(mark), f"{place}: unknown mark '{mark}'"
            steps.append(Step(place, mark, language, code))
        elif language == "text" and mark == "depends on timing":
            continue
        elif language == "text":
            assert not mark or mark.startswith("may lack: "), f"{place}: unknown mark '{mark}'"
            assert steps and not steps[-1].mark.startswith(("not run", "saved as")), (
                f"{place}: this output has no command that is run"
            )
            steps[-1].shown_words |= stable_words(code) - stable_words(mark.removeprefix("may lack: "))
        else:
            assert language in SHOWN_ONLY, f"{place}: a block in '{language}' would not be tested"
    return steps


def run_step(step: Step, environment: dict[str, str]) -> None:
    ran = subprocess.run(
        [*INTERPRETERS[step.language], step.code],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    may_lack_nvrtc = step.mark == "needs NVRTC" and os.environ.get("WARPSMITH_REQUIRE_NVRTC") != "1"
    if may_lack_nvrtc and ran.returncode == MISSING_FROM_MACHINE:
        warnings.warn(f"{step.place} was passed over: {ran.stdout}", stacklevel=1)
        return

    exit_codes = {int(code) for code in re.findall(r"\d", step.mark)} if "exits with" in step.mark else {0}
    # Other work on the machine replaces times with this word, and can leave `compare` nothing to judge.
    is_disturbed = "disturbed" in ran.stdout
    if is_disturbed and step.code.startswith("warpsmith compare"):
        exit_codes.add(NOTHING_TO_COMPARE)
    assert ran.returncode in exit_codes, f"{step.place} exited with {ran.returncode}:\n{ran.stdout}"

    missing = sorted(step.shown_words - stable_words(ran.stdout))
    if missing and is_disturbed:
        warnings.warn(f"{step.place} was disturbed, and did not print {missing}", stacklevel=1)
    else:
        assert not missing, f"{step.place} did not print {missing}:\n{ran.stdout}"


def run_page(page: Path, programs: Path) -> None:
    environment = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "EXAMPLES": str(ROOT / "examples"),
        # The pages show what a machine with no GPU prints.
        "CUDA_VISIBLE_DEVICES": "-1",
        "HIP_VISIBLE_DEVICES": "-1",
    }
    for step in read_steps(page):
        if step.mark.startswith("saved as "):
            Path(step.mark.removeprefix("saved as ")).write_text(step.code, encoding="utf-8")
        elif not step.mark.startswith("not run"):
            run_step(step, environment)
