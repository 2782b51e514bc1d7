#!/usr/bin/env python3
"""Measures how often `warpsmith compare` raises a false alarm, and how often it catches an 8% slowdown.

It runs one unchanged 20-case benchmark twice for each comparison, so the comparisons are independent. Both
commands have their default settings. A slowdown is planted by scaling one case's samples in the candidate, so
that the noise is real and the size exact; each case has its turn.
"""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import measured

Document = dict[str, Any]
SLOWDOWN = 1.08


def problem_sizes(unit: int) -> str:
    """Twenty GEMMs, from launch-bound to compute-bound."""
    shapes = [(1, 1), (2, 2), (4, 4), (8, 8), (1, 16)]
    return ",".join(f"{m * unit}x{n * unit}x{k * unit}" for m, n in shapes for k in (1, 2, 4, 8))


def measure(options: argparse.Namespace, path: Path) -> Document:
    """A run that is already in the folder is not repeated."""
    if not path.exists():
        with tempfile.TemporaryDirectory() as data:
            command = [options.warpsmith, "bench", "--size", problem_sizes(options.unit), "-o", str(path)]
            # The data folder has the tuning database and the stored runs.
            environment = os.environ | {"XDG_DATA_HOME": data}
            subprocess.run([*command, *options.bench_options], check=True, env=environment)
    document: Document = json.loads(path.read_text())
    return document


def slowed(run: Document, problem: str) -> Document:
    """The run with our kernel slower on one problem."""
    results = []
    for result in run["results"]:
        factor = SLOWDOWN if result["problem"] == problem and not result["is_baseline"] else 1
        results.append({**result, "samples_ns": [factor * sample for sample in result["samples_ns"]]})
    return {**run, "results": results}


def compare(warpsmith: str, baseline: Document, candidate: Document) -> Document:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(baseline, file)
        file.flush()
        command = [warpsmith, "compare", file.name, "-", "--format", "json"]
        done = subprocess.run(
            command, input=json.dumps(candidate), stdout=subprocess.PIPE, text=True, check=False
        )
    # With 2 and a report, nothing could be judged, which fails a gate too.
    if not done.stdout:
        raise SystemExit(f"compare exited with {done.returncode}")
    report: Document = json.loads(done.stdout)
    return report


def report_rates(warpsmith: str, runs: list[Document]) -> measured.Values:
    problems = list(dict.fromkeys(result["problem"] for result in runs[0]["results"]))
    orders = list(zip(runs[::2], runs[1::2], strict=True))
    alarms = caught = 0
    verdicts: Counter[str] = Counter()
    largest = 0.0
    for (baseline, candidate), problem in zip(orders, itertools.cycle(problems)):
        unchanged = compare(warpsmith, baseline, candidate)
        alarms += not unchanged["passed"]
        verdicts.update(pair["verdict"] for pair in unchanged["pairs"])
        largest = max(
            [largest, *(abs(pair["speedup"] - 1) for pair in unchanged["pairs"] if pair["speedup"])]
        )
        planted = compare(warpsmith, baseline, slowed(candidate, problem))
        caught += any(pair["fails"] for pair in planted["pairs"] if pair["problem"] == problem)
    print(
        f"False alarms {alarms}/{len(orders)}, 8% caught {caught}/{len(orders)}; "
        f"unchanged pairs {dict(verdicts)}, largest change {largest:.1%}"
    )
    return {"false_alarms": [alarms, len(orders)], "caught": [caught, len(orders)], "largest_change": largest}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the runs; with them in it, no device is needed")
    measured.add_options(parser)
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--unit", type=int, default=512, help="the smallest dimension; 32 suits a CPU")
    parser.add_argument("--bench-option", dest="bench_options", action="append", default=[], metavar="WORD")
    options = parser.parse_args()
    if options.comparisons < 1:
        parser.error("--comparisons must be at least 1")

    options.folder.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    runs = [measure(options, options.folder / f"run{i + 1}.json") for i in range(2 * options.comparisons)]
    print(f"{len(runs)} runs on {runs[0]['run']['device']['name']}, in {time.monotonic() - start:.0f} s")
    measured.record(options.values, **report_rates(options.warpsmith, runs))


if __name__ == "__main__":
    main()
