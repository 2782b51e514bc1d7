"""The commands that return a report, as functions. A report is the command's JSON document, parsed."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from . import _core
from ._checks import FilePath, at_least, check_tuning, strings
from ._errors import InputError

Report: TypeAlias = dict[str, Any]
OneOrMore: TypeAlias = FilePath | Iterable[FilePath]


def _listed(given: OneOrMore) -> list[FilePath]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"{item!r} is neither text nor a path")
    return items


def _lines_and_files(problems: OneOrMore) -> tuple[list[str], list[FilePath]]:
    lines: list[str] = []
    files: list[FilePath] = []
    for each in _listed(problems):
        if isinstance(each, str) and not os.path.exists(each):
            lines.append(each)
        else:
            files.append(each)
    return lines, files


def _parsed(text: str) -> Report:
    report: Report = json.loads(text)
    return report


@contextlib.contextmanager
def _as_file(run: FilePath | Mapping[str, Any], name: str) -> Iterator[FilePath]:
    if not isinstance(run, Mapping):
        yield run
        return
    if "results" not in run:
        raise InputError(f"the {name} is not a report of bench() or tune(); for a trace, give its path")
    with tempfile.NamedTemporaryFile("w", prefix=f"{name}-", suffix=".json") as file:
        json.dump(dict(run), file)
        file.flush()
        yield file.name


def analyze(path: OneOrMore) -> Report:
    """Say where a trace's time went, and what to fix first, as `warpsmith analyze` does.

    Args:
        path: A trace of Warpsmith, PyTorch, Nsight or ROCm's profilers; a folder; or several, as one run.

    Returns:
        A report with `summary`, `execution_breakdown`, `warnings`, and the rows `hotspots`, `operators`
        and `recommendations`, best first. `complete` is false if the traced program crashed or failed.
    """
    paths = _listed(path)
    if not paths:
        raise InputError("give a trace to analyze")
    return _parsed(_core.analyze(paths))


def bench(
    problems: OneOrMore,
    *,
    device: str | None = None,
    providers: str | Iterable[str] | None = None,
    iterations: int | None = None,
    tuning_db: FilePath | None = None,
    use_tuning: bool = True,
    back_to_back: bool = False,
    skip_damaged: bool = False,
) -> Report:
    """Check and time generated kernels beside the vendor's, as `warpsmith bench` does.

    Args:
        problems: A problem line, the path of a list, log or PyTorch trace, or several of either.
        device: `cuda[:N]`, `opencl[:N]` or `cpu`. The default is the first GPU, else the CPU.
        providers: Of `warpsmith`, `vendor`, `untuned` and libraries' names. The default is the first two.
        iterations: Take exactly this many samples, and not as many as a tight interval needs.
        tuning_db: Use the winners in this database, and not in the default one.
        use_tuning: Whether to use any.
        back_to_back: Time a chain of one kernel, and not what a launch adds after an ordinary kernel.
        skip_damaged: Call the run `complete` although lines of a file are damaged.

    Returns:
        A report whose `results` has a row for each problem and provider. A kernel that is wrong or fails
        raises nothing: its row has that `status`, and no time. `complete` is false if a line is damaged or
        nothing ran, and `omissions` says which.
    """
    at_least("iterations", iterations, 1)
    check_tuning(use_tuning, tuning_db)
    lines, files = _lines_and_files(problems)
    names = [name.strip().lower() for name in strings(providers)]
    return _parsed(
        _core.bench(
            lines, files, device or "", names, iterations, use_tuning, tuning_db, back_to_back, skip_damaged
        )
    )


def tune(
    problems: OneOrMore,
    *,
    device: str | None = None,
    budget: float | None = None,
    top: int | None = None,
    tuning_db: FilePath | None = None,
    back_to_back: bool = False,
    skip_damaged: bool = False,
) -> Report:
    """Find and store each problem's fastest configuration, as `warpsmith tune` does.

    Args:
        problems: As for `bench`.
        device: As for `bench`.
        budget: About how many seconds to search each problem for; 30 by default.
        top: How many of the cost model's best to try; 32 by default.
        tuning_db: Store the winners here, and not in the default database.
        back_to_back: As for `bench`. Only `bench(back_to_back=True)` uses such winners.
        skip_damaged: As for `bench`.

    Returns:
        A report whose `results` has a row for each problem's winner. Each is stored as soon as it is found.
        `complete` and `omissions` are as for `bench`.
    """
    at_least("budget", budget, 0)
    at_least("top", top, 1)
    lines, files = _lines_and_files(problems)
    return _parsed(_core.tune(lines, files, device or "", budget, top, tuning_db, back_to_back, skip_damaged))


def compare(
    baseline: FilePath | Mapping[str, Any],
    candidate: FilePath | Mapping[str, Any],
    *,
    threshold: float = 5,
    providers: str | Iterable[str] | None = None,
    delay: float = 0,
    duration: float | None = None,
    nvtx: str | None = None,
) -> Report:
    """Pair two runs and judge them, as `warpsmith compare` does.

    Args:
        baseline: A report of `bench` or `tune`, or the path of results or a trace.
        candidate: The run to judge, of the same kind.
        threshold: The slowdown, in percent, that is a regression.
        providers: Let only these fail the comparison.
        delay: Leave out this many seconds from the start of both traces.
        duration: End the window this many seconds after the delay.
        nvtx: Keep only what the traces did inside this NVTX range.

    Returns:
        A report with `passed`, `geomean_speedup` and the rows `pairs`. A `speedup` above 1 means that the
        candidate is faster. `passed` is also false if a run is incomplete or nothing could be judged, and
        `omissions` then says why.
    """
    at_least("threshold", threshold, 0)
    at_least("delay", delay, 0)
    at_least("duration", duration, 0.001)
    with _as_file(baseline, "baseline") as first, _as_file(candidate, "candidate") as second:
        report = _parsed(
            _core.compare(first, second, threshold, strings(providers), delay, duration, nvtx or "")
        )
    for name, run in ("baseline", baseline), ("candidate", candidate):
        if isinstance(run, Mapping):
            report[name] = name
    return report
