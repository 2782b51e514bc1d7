#!/usr/bin/env python3
"""Measures how often `warpsmith compare` raises a false alarm, and how often it catches an 8% slowdown.

It runs one unchanged 20-case benchmark several times, and compares every run with every other. A slowdown
is planted by scaling one case's samples in the candidate, so that the noise is real and the size exact.
Seven runs give 42 comparisons for the device time of seven; they share runs, and so are not independent.
"""

import argparse
import itertools
import json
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
        with tempfile.TemporaryDirectory() as scratch:
            command = [options.warpsmith, "bench", "--no-tuning", "--size", problem_sizes(options.unit)]
            command += ["--provider", options.provider, "--rounds", str(options.rounds)]
            command += ["--sample-time", str(options.sample_time), "--store", f"{scratch}/run.sqlite"]
            subprocess.run([*command, "-o", str(path), *options.bench_options], check=True)
    document: Document = json.loads(path.read_text())
    return document


def edited(run: Document, rounds: int, slowed_problem: str = "") -> Document:
    """The run's first `rounds` rounds, with our kernel slowed on one problem."""
    results = []
    for result in run["results"]:
        is_slowed = result["problem"] == slowed_problem and not result["is_baseline"]
        samples = [sample * (SLOWDOWN if is_slowed else 1) for sample in result["samples_ns"]]
        if result["round"] <= rounds:
            results.append({**result, "samples_ns": samples})
    return {**run, "results": results}


def compare(warpsmith: str, baseline: Document, candidate: Document) -> Document:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(baseline, file)
        file.flush()
        command = [warpsmith, "compare", file.name, "-", "--format", "json"]
        done = subprocess.run(
            command, input=json.dumps(candidate), stdout=subprocess.PIPE, text=True, check=False
        )
    if done.returncode not in (0, 1):
        raise SystemExit(f"compare exited with {done.returncode}")
    report: Document = json.loads(done.stdout)
    return report


def report_rates(warpsmith: str, runs: list[Document], rounds: int) -> measured.Values:
    problems = list(dict.fromkeys(result["problem"] for result in runs[0]["results"]))
    orders = list(itertools.permutations(runs, 2))
    alarms = caught = 0
    verdicts: Counter[str] = Counter()
    largest = 0.0
    for (first, second), problem in zip(orders, itertools.cycle(problems)):
        baseline = edited(first, rounds)
        unchanged = compare(warpsmith, baseline, edited(second, rounds))
        alarms += not unchanged["passed"]
        verdicts.update(pair["verdict"] for pair in unchanged["pairs"])
        largest = max(
            [largest, *(abs(pair["speedup"] - 1) for pair in unchanged["pairs"] if pair["speedup"])]
        )
        planted = compare(warpsmith, baseline, edited(second, rounds, problem))
        caught += any(pair["fails"] for pair in planted["pairs"] if pair["problem"] == problem)
    print(
        f"rounds {rounds}: false alarms {alarms}/{len(orders)}, 8% caught {caught}/{len(orders)}; "
        f"unchanged pairs {dict(verdicts)}, largest change {largest:.1%}"
    )
    return {"false_alarms": [alarms, len(orders)], "caught": [caught, len(orders)]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the runs; with them in it, no device is needed")
    measured.add_options(parser)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--provider", default="warpsmith")
    parser.add_argument("--sample-time", type=float, default=0.06, help="seconds for each case and round")
    parser.add_argument("--unit", type=int, default=512, help="the smallest dimension; 32 suits a CPU")
    parser.add_argument("--bench-option", dest="bench_options", action="append", default=[], metavar="WORD")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2")

    options.folder.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    runs = [measure(options, options.folder / f"run{i + 1}.json") for i in range(options.runs)]
    print(f"{len(runs)} runs on {runs[0]['run']['device']['name']}, in {time.monotonic() - start:.0f} s")
    most = min(max(result["round"] for result in run["results"]) for run in runs)
    fewer = [rounds for rounds in (1, 3, 5, 8) if rounds < most]
    rates = [report_rates(options.warpsmith, runs, rounds) for rounds in [*fewer, most]]
    measured.record(options.values, **rates[-1])


if __name__ == "__main__":
    main()
