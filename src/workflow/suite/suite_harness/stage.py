"""Calls any model of a problem with the host in the same state."""

from typing import Any

from .problem import Problem
from .stopwatch import Stopwatch
from .values import tensors

# Past this, the device's time hides the host's, and memory is too scarce for another set of inputs.
MOST_REHEARSED_BYTES = 512 << 20


class Stage:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._stopwatch = Stopwatch(problem.device)
        self._rehearsal_seed: int | None = None

    def rehearse_with(self, seed: int) -> None:
        """From now on, each call follows an untimed one on that seed's inputs.

        Otherwise what ran in between has pushed the model's code out of the host's caches, which can make a
        short call half as long again.
        """
        inputs = tensors(self._problem.inputs(seed))
        if sum(tensor.numel() * tensor.element_size() for tensor in inputs) <= MOST_REHEARSED_BYTES:
            self._rehearsal_seed = seed

    def call(self, model: Any, inputs: list[Any], seed: int) -> tuple[Any, int]:
        """As `Stopwatch.call`."""
        if self._rehearsal_seed is not None:
            self._stopwatch.call(model, self._problem.inputs(self._rehearsal_seed), self._rehearsal_seed)
        return self._stopwatch.call(model, inputs, seed)
