"""Times single calls of a model, with everything that they start on the device."""

from time import perf_counter_ns
from typing import Any

import torch

from .problem import seed_all
from .values import map_tensors


class NotPlainError(Exception):
    """An output that could put off its work until it is read."""


def choose_device(request: str) -> torch.device:
    """`request` is "cpu", "cuda[:N]", or empty for the first GPU if there is one."""
    device = torch.device(request or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "cpu":
        return device
    index = device.index or 0
    if index >= torch.cuda.device_count():
        raise RuntimeError(
            f"PyTorch {torch.__version__} sees {torch.cuda.device_count()} GPUs, so no {device}"
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def device_name(device: torch.device) -> str:
    if device.type == "cpu":
        return f"CPU, {torch.get_num_threads()} threads"
    return str(torch.cuda.get_device_name(device))


def _copy_of(tensor: torch.Tensor) -> torch.Tensor:
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise NotPlainError(f"it returns a {type(tensor).__name__}, not a plain tensor")
    return tensor.detach().clone()


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._synchronize = torch.cuda.synchronize  # Taken before a candidate can replace it.
        self._evictor = None
        if device.type == "cuda":
            cache_bytes = torch.cuda.get_device_properties(device).L2_cache_size
            self._evictor = torch.empty(2 * cache_bytes, dtype=torch.uint8, device=device)

    def wait(self) -> None:
        """For every stream of the device: events on one would miss the work of the others."""
        if self._device.type == "cuda":
            self._synchronize(self._device)

    def call(self, model: Any, inputs: list[Any], seed: int) -> tuple[Any, int]:
        """The output as it was when the clock stopped, and the nanoseconds. Later work cannot mend it."""
        seed_all(seed)  # For dropout.
        if self._evictor is not None:
            self._evictor.zero_()
        with torch.no_grad():
            self.wait()
            start_ns = perf_counter_ns()
            output = model(*inputs)
            self.wait()
            duration_ns = perf_counter_ns() - start_ns
            copy = map_tensors(_copy_of, output)
        self.wait()
        return copy, duration_ns
