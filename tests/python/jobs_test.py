import copy
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import warpsmith
from warpsmith import InputError


def gemm(side):
    return f"gemm -t f32 -transA false -transB false -m {side} -n {side} -k {side}"


def test_bench_takes_lines_and_files_and_its_rows_go_into_pandas(caplog):
    caplog.set_level(logging.INFO, "warpsmith")
    Path("list.txt").write_text(f"{gemm(48)}\ngemm -t f32 -m many\n")
    report = warpsmith.bench([gemm(64), "list.txt"], providers="warpsmith", iterations=4)
    frame = pd.DataFrame(report["results"])
    assert list(frame.flops) == [2 * 64**3, 2 * 48**3]
    assert set(frame.provider) == {"warpsmith"} and set(frame.status) <= {"ok", "disturbed"}
    assert "list.txt:2" in caplog.text and "2 of 2" in caplog.text


def test_a_run_that_left_something_out_says_so_and_passes_no_comparison():
    Path("list.txt").write_text(f"{gemm(8)}\ngemm -t f32 -m many\n")
    partial, accepted = (
        warpsmith.bench("list.txt", providers="warpsmith", iterations=2, skip_damaged=skip)
        for skip in (False, True)
    )
    assert (partial["complete"], accepted["complete"]) == (False, True)
    for report in partial, accepted:
        assert [line["line_number"] for line in report["damaged_lines"]] == [2]
        report["results"][0].update(status="ok", samples_ns=[1000.0, 1001.0])
    assert warpsmith.compare(partial, accepted)["passed"]
    refused = warpsmith.compare(accepted, partial)
    assert not refused["passed"] and "1 damaged line" in refused["omissions"][0]
    assert not warpsmith.tune(gemm(8) + " -misspelt 1", tuning_db="mine.sqlite")["complete"]


def test_compare_cuts_traces_to_a_window():
    for name, early_us in ("baseline.json", 100), ("candidate.json", 900):
        times = [(1000 * i, early_us if i < 30 else 100) for i in range(60)]
        events = [
            {"ph": "X", "cat": "kernel", "name": "k", "ts": start, "dur": length} for start, length in times
        ]
        Path(name).write_text(json.dumps({"traceEvents": events}))
    assert warpsmith.compare("baseline.json", "candidate.json", duration=0.02)["geomean_speedup"] < 0.2
    assert warpsmith.compare("baseline.json", "candidate.json", delay=0.035)[
        "geomean_speedup"
    ] == pytest.approx(1)


def test_compare_judges_reports_and_files_alike():
    fast = warpsmith.bench(gemm(64), providers="warpsmith", iterations=20)
    fast["results"][0].update(status="ok", samples_ns=[1000.0 + i for i in range(20)])
    slow = copy.deepcopy(fast)
    slow["results"][0]["samples_ns"] = [2000.0 + 2 * i for i in range(20)]
    Path("slow.json").write_text(json.dumps(slow))

    report = warpsmith.compare(fast, slow)
    assert (report["passed"], report["baseline"]) == (False, "baseline")
    assert report["geomean_speedup"] == pytest.approx(0.5)
    assert list(pd.DataFrame(report["pairs"]).verdict) == ["slower"]
    assert warpsmith.compare(fast, "slow.json")["pairs"] == report["pairs"]
    assert warpsmith.compare(fast, slow, threshold=200)["passed"]


def test_a_tuned_winner_is_used_by_bench_and_the_dispatcher(skip_only_if_busy):
    (winner,) = warpsmith.tune(gemm(96), top=2, tuning_db="mine.sqlite")["results"]
    if winner["status"] == "disturbed":
        skip_only_if_busy("every attempt at the search was disturbed")
    assert winner["stored"] and len(winner["candidates"]) == 2
    (row,) = warpsmith.bench(gemm(96), providers="warpsmith", iterations=1, tuning_db="mine.sqlite")[
        "results"
    ]
    assert (row["config"], row["tuning"]) == (winner["config"], "tuned")
    dispatcher = warpsmith.Dispatcher(warpsmith.KernelConfig("f32"), tuning_db="mine.sqlite")
    assert dispatcher.run(np.ones((96, 96)), np.ones((96, 96))).kernel_name == winner["config"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: warpsmith.bench([]), "found no problems"),
        (
            lambda: warpsmith.bench([gemm(8), "porblems.txt"]),
            "'porblems.txt' is neither a file nor a problem",
        ),
        (lambda: warpsmith.bench(Path("absent.txt")), "cannot read absent.txt"),
        (lambda: warpsmith.bench(gemm(8), providers=["cutlass"]), "cutlass"),
        (lambda: warpsmith.bench(gemm(8), tuning_db="absent"), "no tuning database"),
        (lambda: warpsmith.bench(gemm(8), iterations=0), "at least 1"),
        (lambda: warpsmith.tune(gemm(8), budget=float("nan")), "at least 0"),
        (lambda: warpsmith.analyze("absent\udcff"), r"absent"),
        (lambda: warpsmith.analyze([]), "give a trace"),
        (lambda: warpsmith.compare({}, {}), "not a report"),
        (lambda: warpsmith.compare({"results": 1}, {"results": 1}), "baseline"),
        (lambda: warpsmith.bench([(8, 8, 8)]), "neither text nor a path"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
