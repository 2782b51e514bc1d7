"""Times work from PyTorch as a program runs it: in a CUDA graph, on rotating operands, between other kernels."""

import math
import statistics
import time
from collections.abc import Callable, Sequence

import torch

TYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
EPILOGUE_FLAGS = {"-bias", "-activation", "-epilogue"}
SAMPLE_NS = 1.5e6

#: One launch on each set of operands.
Rotation = Sequence[Callable[[], object]]
Operands = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def flags_of(line: str) -> dict[str, str]:
    words = line.split()[1:]
    return dict(zip(words[::2], words[1::2]))


def set_count(set_bytes: int) -> int:
    """Enough to fill the L2 twice."""
    return min(256, math.ceil(2 * int(torch.cuda.get_device_properties(0).L2_cache_size) / set_bytes))


def gemm_operands(flags: dict[str, str]) -> list[Operands]:
    if flags.keys() & EPILOGUE_FLAGS:
        raise ValueError("only bare products are timed from PyTorch, and this line has an epilogue")
    batch, m, n, k = (int(flags[name]) for name in ("-g", "-m", "-n", "-k"))
    dtype = TYPES[flags["-t"]]

    def operand(rows: int, columns: int, transposed: bool) -> torch.Tensor:
        shape = (batch, columns, rows) if transposed else (batch, rows, columns)
        tensor = torch.empty(shape, device="cuda", dtype=dtype).uniform_(-1, 1)
        return (tensor.mT if transposed else tensor).squeeze(0)

    trans_a, trans_b = (flags[name] == "true" for name in ("-transA", "-transB"))
    count = set_count(batch * (m * k + k * n + m * n) * dtype.itemsize)
    return [(operand(m, k, trans_a), operand(k, n, trans_b), operand(m, n, False)) for _ in range(count)]


def matmul_rotation(sets: list[Operands]) -> Rotation:
    def product(a: torch.Tensor, b: torch.Tensor, d: torch.Tensor) -> Callable[[], object]:
        return lambda: torch.matmul(a, b, out=d)

    return [product(*operands) for operands in sets]


class Sampler:
    """A graph of whole passes over a rotation, with an in-place ReLU of 65,536 elements before each launch."""

    def __init__(self, rotation: Rotation, passes: int) -> None:
        self._activation = torch.zeros(65536, device="cuda", dtype=torch.bfloat16).relu_()
        self._events = [torch.cuda.Event(enable_timing=True, external=True) for _ in range(2)]
        self._graph = torch.cuda.CUDAGraph()
        self.launches = passes * len(rotation)
        current = torch.cuda.current_stream()
        with torch.cuda.graph(
            self._graph, stream=None if current == torch.cuda.default_stream() else current
        ):
            self._events[0].record()
            for launch in list(rotation) * passes:
                self._activation.relu_()
                launch()
            self._events[1].record()

    def sample_ns(self) -> float:
        """Of one launch and its ReLU."""
        self._graph.replay()
        torch.cuda.synchronize()
        return float(self._events[0].elapsed_time(self._events[1])) * 1e6 / self.launches


def added_ns(rotations: Sequence[Rotation], *, rests: bool, turns: int = 30) -> list[float]:
    """What a launch of each adds to the ReLUs alone, timed in turns. With `rests` the GPU idles half of the time."""
    samplers = []
    for rotation in [[lambda: None], *rotations]:
        for launch in rotation:
            launch()
        probe = Sampler(rotation, 1)
        pass_ns = min(probe.sample_ns(), probe.sample_ns()) * probe.launches
        samplers.append(Sampler(rotation, math.ceil(SAMPLE_NS / pass_ns)))
    samples: list[list[float]] = [[] for _ in samplers]
    for _ in range(turns):
        for sampler, own in zip(samplers, samples, strict=True):
            own.append(sampler.sample_ns())
            if rests:
                time.sleep(1e-9 * own[-1] * sampler.launches)
    alone, *others = (statistics.median(own[turns // 5 :]) for own in samples)
    return [each - alone for each in others]
