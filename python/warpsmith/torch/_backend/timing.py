"""Times our launches in turns with Inductor's way of doing the same work."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

import torch

TURNS = 7
SAMPLE_NS, MOST_LAUNCHES = 3e5, 20
#: The GPU waits so many cycles for each launch of a sample, and the host has then queued them all.
HOST_CYCLES, MOST_HOST_CYCLES = 100_000, 6_400_000
MEMORY_BYTES_PER_NS = 2000


def times_ns(
    library: Callable[[], object],
    saved_bytes: int,
    ours: Iterable[Callable[[], object]],
    device: torch.device,
) -> list[list[float]]:
    """The samples of Inductor's way, and then of each of ours.

    Inductor's is the library's call, and a plain pass over as many bytes as its own kernels would then move
    at the least. Compiling that work alone would flatter us, since in the graph it fuses with its neighbours.
    """
    source, target = torch.zeros(2, max(saved_bytes, 0) // 32 * 4, dtype=torch.float32, device=device)

    def stock() -> None:
        library()
        if saved_bytes > 0:
            torch.neg(source, out=target)

    samples = (_time_on_cuda if device.type == "cuda" else _time_on_host)([stock, *ours])
    samples[0] = [ns + min(saved_bytes, 0) / MEMORY_BYTES_PER_NS for ns in samples[0]]
    return samples


def _time_on_host(runs: Sequence[Callable[[], object]]) -> list[list[float]]:
    def sample(run: Callable[[], object]) -> float:
        start = time.perf_counter_ns()
        run()
        return time.perf_counter_ns() - start

    return [list(each) for each in zip(*([sample(run) for run in runs] for _ in range(TURNS)))]


def _time_on_cuda(runs: Sequence[Callable[[], object]]) -> list[list[float]]:
    """In turns. Each launch follows an ordinary kernel, as it does in a program, whose own time is taken off."""
    ordinary = torch.zeros(32768, dtype=torch.float32, device="cuda")

    def sample(run: Callable[[], object], launches: int, cycles: int = HOST_CYCLES) -> Callable[[], float]:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(cycles * launches)
        start.record()
        for _ in range(launches):
            ordinary.relu_()
            run()
        end.record()
        if start.query() and cycles < MOST_HOST_CYCLES:  # The GPU may have waited for a busy host.
            return sample(run, launches, 4 * cycles)
        return lambda: end.synchronize() or start.elapsed_time(end) * 1e6 / launches

    for run in runs:
        run()
    launches = max(1, min(MOST_LAUNCHES, round(SAMPLE_NS / sample(runs[0], 1)())))
    turns = [[sample(run, launches) for run in (lambda: None, *runs)] for _ in range(TURNS)]
    idle, *samples = ([read() for read in each] for each in zip(*turns))
    return [[ns - statistics.median(idle) for ns in each] for each in samples]
