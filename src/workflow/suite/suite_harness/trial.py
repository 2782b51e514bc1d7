"""One candidate beside its reference, on one input after another."""

from pathlib import Path
from typing import Any

from .lender import Lender
from .problem import Problem
from .stage import Stage
from .stopwatch import NotPlainError
from .values import difference, tensors, tolerance_for


class WrongError(Exception):
    pass


class Trial:
    def __init__(self, problem: Problem, candidate: Path) -> None:
        self._problem = problem
        self.stage = Stage(problem)
        self._reference = problem.reference()
        self._candidate = problem.candidate(candidate)
        self._lender = Lender()
        self.expected: Any = None
        self.tolerance = 0.0
        self.skips_a_change = False  # The reference changed an input that the candidate left alone.

    def turn(self, seed: int, *, candidate_first: bool = True) -> tuple[int, int]:
        """The candidate's nanoseconds and the reference's. Raises `WrongError`.

        Only a candidate that goes first cannot find this input's answer in memory.
        """
        self.expected = None
        inputs = self._problem.inputs(seed)
        lent = self._lender.lend(inputs)
        pairs = list(zip(tensors(lent), tensors(inputs), strict=True))
        if candidate_first:
            actual, candidate_ns = self._call_candidate(lent, seed)
        self.expected, reference_ns = self.stage.call(self._reference, inputs, seed)
        is_random = self._problem.has_drawn_since(seed)
        if not candidate_first:
            actual, candidate_ns = self._call_candidate(lent, seed)
        self.tolerance = tolerance_for([inputs, self.expected])
        if any(difference(copy, original, 0) for copy, original in pairs):
            self._judge_changes(pairs, seed)
        if fault := difference(actual, self.expected, self.tolerance):
            hint = "; it must draw the random numbers that the reference draws" if is_random else ""
            raise WrongError(f"with seed {seed}, {fault}{hint}")
        return candidate_ns, reference_ns

    def _call_candidate(self, inputs: list[Any], seed: int) -> tuple[Any, int]:
        try:
            return self.stage.call(self._candidate, inputs, seed)
        except NotPlainError as error:
            raise WrongError(str(error)) from error

    def _judge_changes(self, pairs: list[tuple[Any, Any]], seed: int) -> None:
        """An input must end as it began, or as the reference leaves it: many work in place only to save memory."""
        drawn = tensors(self._problem.inputs(seed))
        for index, ((copy, original), before) in enumerate(zip(pairs, drawn, strict=True)):
            reference_changes = bool(difference(original, before, 0))
            if not difference(copy, before, 0):
                self.skips_a_change |= reference_changes
            elif not reference_changes:
                raise WrongError(f"it changes input tensor {index}, which the reference does not")
            elif difference(copy, original, self.tolerance):
                raise WrongError(f"it changes input tensor {index}, and not as the reference does")
