"""Measures the figures of the README and of docs/reference/figures.md, and sets each beside its target.

FOLDER gets summary.md, a tuning database, and a folder for each section with its log, its raw results and
values.json. Run again, it goes on where it stopped. A case that was wrong or disturbed is a result, and only
--again repeats it. Use a Python that has PyTorch.

Exits with 1 if a target is missed or a figure is left unmeasured, and with 3 if this machine cannot run a
section that was named.
"""

import argparse
import math
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import measured
from sections import attention, compiled, convolution, cpu, f32, gemm, gpu_tests, models, programs, summary
from sections.machine import Machine, use_wheel_libraries
from sections.runner import run_section
from sections.section import Section
from sections.summary import Standing
from sections.workspace import CommandFailed, Workspace, values_path

SECTIONS = {
    section.name: section
    for section in (
        programs.PRODUCTION,
        convolution.SECTION,
        convolution.OTHERS,
        compiled.SECTION,
        attention.SECTION,
        models.PYTORCH,
        models.SMALL_MODELS,
        gemm.SECTION,
        gemm.IN_PROGRAM,
        f32.SECTION,
        models.SUITE,
        programs.EXTRACTION,
        gpu_tests.EDITING,
        gpu_tests.VALIDATION,
        programs.COMPARE,
        convolution.LISTS,
        gpu_tests.SWEEPS,
        programs.TRACING,
        programs.ANALYSIS,
        gpu_tests.TIMER,
        programs.ANALYSIS_CORPUS,
        programs.ANALYSIS_SPEED,
        programs.READERS,
        cpu.GEMM,
        cpu.CONVOLUTION,
    )
}
GPU_SECTIONS = [name for name, section in SECTIONS.items() if "gpu" in section.needs]


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="FOLDER")
    add("sections", nargs="*", metavar="SECTION", help="'gpu' stands for those that need one (default: all)")
    add("--list", action="store_true", help="list the sections, their times and what they lack here")
    add("--build", type=Path, default=measured.ROOT / "build", metavar="DIR", help="where bin/warpsmith is")
    add("--corpus", type=Path, default=os.environ.get("WARPSMITH_CORPUS") or None, metavar="DIR")
    add("--compile", metavar="ARCH", help="only fill the kernel cache for a GPU, such as sm_90, without one")
    add("--again", action="store_true", help="first discard what the sections named have measured")
    add("--time-limit", type=float, default=math.inf, metavar="SECONDS", help="leave the rest to a later run")
    add(
        "--patience", type=float, default=2, help="stop a section a minute after this many times its estimate"
    )
    options = parser.parse_intermixed_args(words)
    options.sections = [
        name for word in options.sections for name in (GPU_SECTIONS if word == "gpu" else [word])
    ]
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    if not options.list and (not options.folder or str(options.folder) in [*SECTIONS, "gpu"]):
        parser.error("name a folder for the results first")
    if options.again and not options.sections:
        parser.error("--again needs the names of sections")
    if options.compile and not (options.compile.startswith("sm_") and options.corpus):
        parser.error("--compile needs the corpus, and an architecture such as sm_90")
    if options.corpus and not (options.corpus / "problems").is_dir():
        parser.error(f"{options.corpus} is not the corpus: it has no folder 'problems'")
    if not (options.build / "bin/warpsmith").exists():
        parser.error(f"{options.build} has no bin/warpsmith; run ./dev build, or give --build")
    return options


class Figures:
    def __init__(self, machine: Machine, folder: Path) -> None:
        self.machine = machine
        self.folder = folder

    def standing(self, section: Section) -> Standing:
        values = measured.read(values_path(self.folder / section.name))
        return Standing(section, values, self.machine.lacks(section.needs))

    def write_summary(self) -> list[Standing]:
        standings = [self.standing(section) for section in SECTIONS.values()]
        (self.folder / "summary.md").write_text(summary.render(standings), encoding="utf-8")
        return standings

    def run(self, section: Section, limit_s: float) -> None:
        print(f"== {section.name}: about {section.estimate_s} s", flush=True)
        workspace = Workspace(
            self.machine, self.machine.device_for(section.needs), self.folder / section.name
        )
        try:
            run_section(section, workspace, self.machine.describe(section.needs), limit_s)
        finally:
            self.write_summary()
        standing = self.standing(section)
        print(summary.render_section(standing), flush=True)
        if not section.is_finished(standing.values):
            log = (workspace.folder / "log.txt").read_text(errors="replace")
            print(f"The end of {workspace.folder / 'log.txt'}:\n{log[-800:]}", flush=True)

    def run_all(self, sections: list[Section], deadline: float, patience: float) -> None:
        """Those that have failed or been stopped come last, so that they cannot starve the others."""
        waiting = [one for one in map(self.standing, sections) if not one.lacking]
        waiting = [one for one in waiting if not one.section.is_finished(one.values)]
        for place, standing in enumerate(sorted(waiting, key=lambda one: one.has_run)):
            section, left_s = standing.section, deadline - time.monotonic()
            if place == 0 or section.estimate_s <= left_s:
                self.run(section, min(left_s, 60 + patience * section.estimate_s))


def compile_kernels(machine: Machine, sections: list[Section], arch: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(machine, {"arch": arch}, Path(folder))
        for section in sections:
            for step in section.steps:
                if step.compile:
                    step.compile(workspace)


def main(words: list[str]) -> int:
    began = time.monotonic()
    options = parse(words)
    use_wheel_libraries()
    machine = Machine(options.build.resolve(), options.corpus and options.corpus.resolve())
    if options.list:
        for section in SECTIONS.values():
            lacking = machine.lacks(section.needs)
            print(
                f"{section.name:18}{section.estimate_s:4} s  {section.about}{lacking and '; needs '}{lacking}"
            )
        return 0

    chosen = [SECTIONS[name] for name in dict.fromkeys(options.sections or SECTIONS)]
    if options.compile:
        compile_kernels(machine, chosen, options.compile)
        return 0

    # A section has a process group of its own, and would outlive a plain SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    figures = Figures(machine, options.folder.resolve())
    figures.folder.mkdir(parents=True, exist_ok=True)
    for section in chosen:
        if options.again and not machine.lacks(section.needs):
            shutil.rmtree(figures.folder / section.name, ignore_errors=True)
    figures.run_all(chosen, began + options.time_limit, options.patience)
    print(f"\n{summary.render_overview(figures.write_summary())}\n\nSee {figures.folder / 'summary.md'}")

    unmet = [one for one in map(figures.standing, chosen) if not one.has_passed]
    if any(one.has_run or not one.lacking for one in unmet):
        return 1
    return 3 if unmet and options.sections else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except CommandFailed as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
