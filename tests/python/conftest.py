"""Keeps the tests out of the user's data, and skips those that need a GPU where there is none."""

import functools
import os
import sys
import time
from pathlib import Path

import pytest

import warpsmith
from warpsmith import _core

# The SDK of MCP needs Python 3.11.
collect_ignore = ["mcp_test.py"] * (sys.version_info < (3, 11))


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def programs():
    """The folder of the build's programs."""
    return Path(os.environ["WARPSMITH_PROGRAMS"])


def core_ticks() -> tuple[int, int]:
    """The idle ticks and all ticks of the cores that this process may use."""
    own = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    counts = [[int(count) for count in row[1:9]] for row in rows if row[0] in own]
    return sum(row[3] + row[4] for row in counts), sum(map(sum, counts))


@pytest.fixture
def skip_only_if_busy():
    """For a test whose timings were disturbed: skips it if other work really uses its cores, and else fails it."""

    def skip(what: str) -> None:
        idle_before, all_before = core_ticks()
        time.sleep(1)
        idle, ticks = core_ticks()
        if idle - idle_before >= 0.9 * (ticks - all_before):
            pytest.fail(f"{what}, although the machine is quiet")
        pytest.skip(f"{what}, and other work uses this test's cores")

    return skip


@functools.cache
def why_no_gpu():
    try:
        _core.Launcher(use_tuning=False)
    except warpsmith.MissingError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := why_no_gpu()):
        (pytest.fail if os.environ.get("WARPSMITH_REQUIRE_GPU") == "1" else pytest.skip)(reason)
