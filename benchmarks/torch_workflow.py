"""What the benchmarks of warpsmith.torch share: the steps of docs/reference/pytorch.md, and timing in turns."""

import argparse
import gc
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import torch
from torch import Tensor

STEPS = ["trace", "tune", "measure"]
ERROR_MARGIN = 1.5  # Ours may be this many times as far from the f32 result as stock PyTorch is.

Work = Callable[[], object]


def synchronize() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def device_name() -> str:
    return str(torch.cuda.get_device_name()) if torch.cuda.is_available() else "CPU"


def run_warpsmith(*words: object) -> None:
    """A finding, such as one kernel that failed its check, does not end the benchmark."""
    status = subprocess.call([sys.executable, "-m", "warpsmith", *map(str, words)])
    if status not in (0, 1):
        sys.exit(status)


def write_problems(folder: Path, works: list[Work]) -> None:
    """Runs each once to warm it up, and once more in the trace."""
    for work in works:
        work()
    synchronize()
    with torch.profiler.profile(record_shapes=True) as profiler:
        for work in works:
            work()
        synchronize()
    profiler.export_chrome_trace(str(folder / "trace.json"))
    run_warpsmith("problems", folder / "trace.json", "-o", folder / "problems.txt")


def relative_error(value: Tensor, exact: Tensor) -> float:
    return float((value - exact).norm() / exact.norm().clamp(min=1e-30))


def error_ratio(ours: float, stock: float) -> float:
    return ours / max(stock, 1e-3)


def time_in_turns(
    contenders: Mapping[str, Work], *, calls: int, rounds: int, seconds: float = 0
) -> dict[str, list[float]]:
    """The nanoseconds of one call, in each round. There are `rounds`, and more until `seconds` have passed.

    Every other round is in reverse order, so that neither a drift nor a place in the order favours anyone.
    """
    samples_ns: dict[str, list[float]] = {name: [] for name in contenders}

    def run_round(names: Iterable[str]) -> None:
        for name in names:
            synchronize()
            start_ns = time.perf_counter_ns()
            for _ in range(calls):
                contenders[name]()
            synchronize()
            samples_ns[name].append((time.perf_counter_ns() - start_ns) / calls)

    deadline, done = time.monotonic() + seconds, 0
    gc.disable()  # A full collection takes longer than a turn, and would fall on whoever is running.
    try:
        run_round(contenders)  # To warm up.
        while done < rounds or time.monotonic() < deadline:
            run_round(reversed(list(contenders)) if done % 2 else contenders)
            gc.collect(0)
            done += 1
    finally:
        gc.enable()
    return {name: samples[1:] for name, samples in samples_ns.items()}


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", type=Path, metavar="DIR", help="default: one under build/")
    parser.add_argument("--toy", action="store_true", help="tiny sizes, for a CPU")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    return parser


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """The words after "--" are for `warpsmith tune`."""
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end], argparse.Namespace(words=words[:end], tune_words=words[end + 1 :]))


def run_steps(
    script: str,
    options: argparse.Namespace,
    trace: Callable[[argparse.Namespace], None],
    measure: Callable[[argparse.Namespace], bool],
) -> int:
    """Gives the exit code."""
    options.folder.mkdir(parents=True, exist_ok=True)
    if "trace" in options.steps and "tune" in options.steps:
        # In a process that ends, since tuning stores nothing while another holds the GPU.
        subprocess.run([sys.executable, script, *options.words, "--steps", "trace"], check=True)
    elif "trace" in options.steps:
        trace(options)
    if "tune" in options.steps:
        files = ["-c", options.folder / "problems.txt", "--tuning-db", options.folder / "tuning.sqlite"]
        run_warpsmith("tune", *files, *options.tune_words)
    return 0 if "measure" not in options.steps or measure(options) else 1
