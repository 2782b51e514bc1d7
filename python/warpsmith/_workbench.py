"""The loop from a program to a checked kernel, with the calls of AMD's kerncap."""

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from . import _core
from ._checks import FilePath, at_least, strings
from ._errors import Error, InputError

Command: TypeAlias = str | Sequence[FilePath]


@dataclass(frozen=True)
class KernelStat:
    """One kernel's launches in a profile. A time that was not recorded is NaN."""

    name: str
    calls: int
    total_duration_ns: int
    avg_duration_ns: float
    min_duration_ns: float
    max_duration_ns: float
    stddev_ns: float
    percentage: float
    """Of all kernels' time."""


@dataclass(frozen=True)
class ExtractResult:
    """A reproducer that has been shown to replay."""

    output_dir: str
    capture_dir: str
    language: str
    """`cuda` or `opencl`."""
    has_source: bool
    generated_files: list[str]
    """The paths of the reproducer's files, apart from those in `capture_dir`."""


@dataclass(frozen=True)
class ReplayResult:
    """What `warpsmith replay` would have printed and exited with."""

    returncode: int
    """0, or 1 if the kernel does not match the program."""
    stdout: str
    stderr: str
    """Warnings, and why the kernel does not match."""
    timing_us: float | None
    """The median launch, of the variant if there is one. A wrong kernel has none."""


@dataclass(frozen=True)
class ValidationResult:
    """How a replay compares with what the program itself computed."""

    passed: bool
    details: list[str]
    max_error: float
    """The largest absolute difference; infinite if it cannot be told."""
    conclusive: bool = True
    """False if the check proves nothing. It then does not pass, unless that is accepted."""
    unexamined: list[str] = field(default_factory=list)
    """The kinds of fault that could not be looked for, such as races where their detector is missing."""


@dataclass(frozen=True)
class SwapResult:
    """What became of a kernel's launches. Each is counted as one of checked, replaced and left."""

    returncode: int
    """The program's, or 1 if the variant was never used or a check did not pass."""
    checked: int
    """These ran the original, and the variant was validated on them."""
    replaced: int
    left: int
    left_because: dict[str, int]
    """How many were left for each reason."""
    mismatch: str | None
    """Where the variant was found wrong."""
    messages: list[str]
    """What `warpsmith swap` prints at its end."""


def _words(cmd: Command) -> list[FilePath]:
    words: list[FilePath] = [*_core.split_command(cmd)] if isinstance(cmd, str) else [*cmd]
    if not words:
        raise InputError("cmd is empty; give the program to run")
    # The program shares our streams, so what we have printed must come first.
    for stream in sys.stdout, sys.stderr:
        if stream is not None:
            stream.flush()
    return words


def _either(name: str, value: FilePath | None, alias: str, other: FilePath | None) -> FilePath | None:
    if value is not None and other is not None:
        raise InputError(f"{alias} is another name for {name}; give one of them")
    return other if value is None else value


def _folder(dir: FilePath | None, reproducer_dir: FilePath | None) -> FilePath:
    folder = _either("dir", dir, "reproducer_dir", reproducer_dir)
    if not folder:
        raise InputError("give the reproducer's folder, which extract() returns as output_dir")
    return folder


def _files_outside(folder: str, left_out: str) -> list[str]:
    files: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not os.path.samefile(os.path.join(parent, name), left_out)]
        files += [os.path.join(parent, name) for name in names]
    return sorted(files)


class Workbench:
    """Profiles a program, cuts one of its kernels out, and times and checks edits of that kernel.

    A `cmd` is a list of words, or one string that is split as a shell would but never given to one.
    """

    def profile(
        self,
        cmd: Command,
        output_path: FilePath | None = None,
        *,
        timeout: float | None = None,
        with_arguments: bool = False,
    ) -> list[KernelStat]:
        """Run a program and return its kernels, the costliest first.

        Args:
            cmd: The program and its arguments.
            output_path: Where to keep the trace, for `analyze`; or, if it ends in `.json`, that report.
            timeout: Stop the program after this many seconds.
            with_arguments: Keep the program's arguments, which may hold secrets, in `output_path`.

        Raises:
            Error: The program failed or was stopped. `output_path` has what it had done by then.
        """
        at_least("timeout", timeout, 0.001)
        report = json.loads(_core.profile(_words(cmd), output_path, timeout, with_arguments))
        times = "avg_duration_ns", "min_duration_ns", "max_duration_ns", "stddev_ns"
        return [
            KernelStat(
                name=row["name"],
                calls=row["calls"],
                total_duration_ns=row["total_duration_ns"],
                percentage=row["pct_of_total"],
                **{key: math.nan if row[key] is None else row[key] for key in times},
            )
            for row in report["hotspots"]
        ]

    def extract(
        self,
        kernel_name: str,
        cmd: Command,
        source_dir: FilePath | None = None,
        output: FilePath | None = None,
        language: str | None = None,
        dispatch: int = -1,
        defines: Iterable[str] | None = None,
        timeout: float = 300,
    ) -> ExtractResult:
        """Run a program and write one launch of a kernel, with its memory and source, into a new folder.

        Args:
            kernel_name: A name that `profile` returns, a part of one, or a regular expression.
            cmd: The program and its arguments.
            source_dir: Where to look for the kernel's source.
            output: The folder; `isolated/KERNEL` by default. It must not exist, or be empty.
            language: `cuda`, `triton` or `opencl`. It is detected, and a difference is only a warning.
            dispatch: Which launch, from 0; -1 is the first too.
            defines: Macros for building the source's copy, as `NAME` or `NAME=VALUE`.
            timeout: End the program after this many seconds.

        Raises:
            Error: Among other causes, the replay does not match the program. That folder is kept.
        """
        at_least("dispatch", dispatch, -1)
        at_least("timeout", timeout, 0.001)
        launch = max(dispatch, 0)
        report = json.loads(
            _core.extract(
                kernel_name,
                _words(cmd),
                source_dir,
                output,
                language or "",
                launch,
                strings(defines),
                timeout,
            )
        )
        folder, capture = report["output_dir"], report["capture_dir"]
        if not report["validation"]["passed"]:
            reasons = "; ".join(report["validation"]["details"])
            raise Error(f"{folder} was written, but its replay does not match the program: {reasons}")
        files = _files_outside(folder, capture)
        return ExtractResult(folder, capture, report["language"], report["has_source"], files)

    def swap(
        self,
        dir: FilePath,
        cmd: Command,
        variant: FilePath,
        *,
        grid: str | None = None,
        block: str | None = None,
        any_geometry: bool = False,
        check: bool = True,
        check_time: float | None = None,
        any_value: Iterable[str] | None = None,
        tolerance: float | None = None,
        rtol: float | None = None,
        keep_data: Iterable[str] | None = None,
        accept_inconclusive: bool = False,
    ) -> SwapResult:
        """Run the untouched program with a variant in the place of a reproducer's kernel.

        Args:
            dir: The reproducer's folder.
            cmd: The program and its arguments.
            variant: An edited kernel, as source or a compiled binary.
            grid: The variant's grid: fixed, as in `16x16`, or from the original's, as in `x/2,y`.
            block: The variant's block, as in `256` or `16x16`.
            any_geometry: Also replace launches whose geometry is not the captured one.
            check: Validate the variant on each new launch before replacing it.
            check_time: How many seconds checks may hold up each process; 10 by default.
            any_value: The names or numbers of integer arguments that are no sizes, such as a step counter.
            tolerance: The absolute tolerance of the checks, as for `validate`.
            rtol: Their relative tolerance.
            keep_data: The names or numbers of floating-point buffers that must get no fresh data.
            accept_inconclusive: Let a check that proves nothing pass.
        """
        at_least("check_time", check_time, 0.001)
        at_least("tolerance", tolerance, 0)
        at_least("rtol", rtol, 0)
        report = _core.swap(
            _folder(dir, None),
            _words(cmd),
            variant,
            grid or "",
            block or "",
            any_geometry,
            check,
            check_time,
            strings(any_value),
            tolerance,
            rtol,
            strings(keep_data),
            accept_inconclusive,
        )
        return SwapResult(**json.loads(report))

    def replay(
        self,
        dir: FilePath | None = None,
        iterations: int | None = None,
        variant: FilePath | None = None,
        *,
        dump_output: bool = False,
        keep_data: Iterable[str] | None = None,
        accept_inconclusive: bool = False,
        hsaco: FilePath | None = None,
        reproducer_dir: FilePath | None = None,
    ) -> ReplayResult:
        """Validate and then time a reproducer, or a variant of its kernel.

        Args:
            dir: The reproducer's folder.
            iterations: Take exactly this many samples, and not as many as a tight interval needs.
            variant: An edited kernel, as source or a compiled binary.
            dump_output: Write the buffers that may be outputs into the reproducer's `output` folder.
            keep_data: The names or numbers of floating-point buffers that must get no fresh data.
            accept_inconclusive: Let a check that proves nothing pass.
            hsaco: kerncap's name for `variant`.
            reproducer_dir: kerncap's name for `dir`.
        """
        at_least("iterations", iterations, 1)
        variant = _either("variant", variant, "hsaco", hsaco)
        document, text = _core.replay(
            _folder(dir, reproducer_dir),
            variant,
            iterations,
            dump_output,
            strings(keep_data),
            accept_inconclusive,
        )
        report = json.loads(document)
        passed, timed = report["validation"]["passed"], report["results"][-1]
        notes = report["warnings"] + ([] if timed["status"] == "ok" else [timed["reason"]])
        timing_us = None if timed["median_ns"] is None else timed["median_ns"] / 1e3
        return ReplayResult(0 if passed else 1, text, "".join(f"{note}\n" for note in notes), timing_us)

    def validate(
        self,
        dir: FilePath | None = None,
        tolerance: float | None = None,
        rtol: float | None = None,
        variant: FilePath | None = None,
        *,
        keep_data: Iterable[str] | None = None,
        accept_inconclusive: bool = False,
        hsaco: FilePath | None = None,
        reproducer_dir: FilePath | None = None,
    ) -> ValidationResult:
        """Check a reproducer, or a variant of its kernel, against what the program computed.

        Args:
            dir: The reproducer's folder.
            tolerance: The absolute tolerance. With neither this nor `rtol`, each element has its own.
            rtol: The relative tolerance.
            variant: An edited kernel, as source or a compiled binary.
            keep_data: The names or numbers of floating-point buffers that must get no fresh data.
            accept_inconclusive: Let a check that proves nothing pass.
            hsaco: kerncap's name for `variant`.
            reproducer_dir: kerncap's name for `dir`.
        """
        at_least("tolerance", tolerance, 0)
        at_least("rtol", rtol, 0)
        variant = _either("variant", variant, "hsaco", hsaco)
        folder = _folder(dir, reproducer_dir)
        report = json.loads(
            _core.validate(folder, variant, tolerance, rtol, strings(keep_data), accept_inconclusive)
        )
        error = math.inf if report["max_error"] is None else report["max_error"]
        details = report["details"] + report["warnings"]
        return ValidationResult(report["passed"], details, error, report["conclusive"], report["unexamined"])
