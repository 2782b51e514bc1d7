"""The baseline, the trace, and the trial of a candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import torch

from .problem import Problem
from .stage import Stage
from .stopwatch import Stopwatch
from .trial import Trial, WrongError
from .values import difference, leaves, sample

CHECK_SEEDS = range(5)  # These calls are the warm-up too.
LEAST_SAMPLES = 6
MOST_SAMPLES = 100
TRACED_STEPS = 6


def timing_seeds(sample_time_s: float) -> Iterator[int]:
    """An even number. No seed is timed twice, so there is nothing to gain by remembering an answer."""
    end_s = monotonic() + sample_time_s
    for count in range(MOST_SAMPLES):
        if count >= LEAST_SAMPLES and count % 2 == 0 and monotonic() >= end_s:
            return
        yield len(CHECK_SEEDS) + count


def time_baseline(problem: Problem, model: Any, witness: Path, sample_time_s: float) -> list[int]:
    """Leaves in `witness` a sample of the first output, as it is in a process with no candidate."""
    stage = Stage(problem)
    for seed in CHECK_SEEDS:
        output = stage.call(model, problem.inputs(seed), seed)[0]
        if seed == CHECK_SEEDS[0]:
            torch.save(sample(output), witness)
        del output
    stage.rehearse_with(CHECK_SEEDS[0])
    return [stage.call(model, problem.inputs(seed), seed)[1] for seed in timing_seeds(sample_time_s)]


def record_trace(problem: Problem, model: Any, path: Path) -> None:
    activities = [torch.profiler.ProfilerActivity.CPU]
    if problem.device.type == "cuda":
        activities.append(torch.profiler.ProfilerActivity.CUDA)
    inputs = problem.inputs(CHECK_SEEDS[0])
    stopwatch = Stopwatch(problem.device)
    stopwatch.wait()
    with torch.no_grad(), torch.profiler.profile(activities=activities, record_shapes=True) as profiler:
        for _ in range(TRACED_STEPS):
            with torch.profiler.record_function("step"):
                model(*inputs)
        stopwatch.wait()
    profiler.export_chrome_trace(str(path))


@dataclass
class Verdict:
    fault: str = ""  # Empty if the candidate is correct.
    weakness: str = ""  # Why a wrong candidate could have passed too.
    note: str = ""
    samples_ns: list[int] = field(default_factory=list)
    reference_samples_ns: list[int] = field(default_factory=list)  # From the same turns.
    zeros_pass: bool = False  # A candidate that computes nothing would have passed too.


def _require_repeatable(problem: Problem) -> None:
    first = sample(problem.inputs(CHECK_SEEDS[0]))
    if difference(sample(problem.inputs(CHECK_SEEDS[0])), first, 0):
        raise RuntimeError(
            "the problem's get_inputs() ignores the seed; draw from the global generator of torch, NumPy or random"
        )


def _matches_zeros(trial: Trial) -> bool:
    outputs = list(leaves(trial.expected))
    return not difference([_zeros_like(output) for output in outputs], outputs, trial.tolerance)


def _zeros_like(value: object) -> object:
    """A tensor's zeros take no memory, since an output can fill much of the device."""
    if isinstance(value, torch.Tensor):
        return torch.zeros((), dtype=value.dtype, device=value.device).expand(value.shape)
    return type(value)(0) if isinstance(value, int | float) else value


def _check(problem: Problem, trial: Trial, witness: Path) -> tuple[str, bool]:
    """Returns the weakness, if the tolerance cannot tell the answer from others, and whether zeros pass."""
    first, second, *others = CHECK_SEEDS
    trial.turn(first)
    if difference(sample(trial.expected), torch.load(witness, weights_only=True), trial.tolerance):
        _require_repeatable(problem)
        raise WrongError(
            "the reference gives another result beside it than alone; does it change a setting of PyTorch's, "
            "such as allow_tf32?"
        )
    first_is_zero = _matches_zeros(trial)
    earlier = trial.expected
    trial.turn(second)
    weakness = ""
    if not difference(earlier, trial.expected, trial.tolerance):
        weakness = "one input's answer passes for another's"
    # An input whose answer is not near zero is proof enough, so zeros must pass for every one.
    zeros_pass = first_is_zero and _matches_zeros(trial)
    del earlier
    for seed in others:
        trial.turn(seed)
        zeros_pass = zeros_pass and _matches_zeros(trial)
    return "zeros pass for the answer" if zeros_pass else weakness, zeros_pass


def judge_candidate(problem: Problem, candidate: Path, witness: Path, sample_time_s: float) -> Verdict:
    """Every timed call is checked too. The order alternates, since a turn's second call can be the faster."""
    trial = Trial(problem, candidate)
    try:
        weakness, zeros_pass = _check(problem, trial, witness)
        trial.stage.rehearse_with(CHECK_SEEDS[0])
        turns = [trial.turn(seed, candidate_first=seed % 2 == 1) for seed in timing_seeds(sample_time_s)]
    except WrongError as error:
        return Verdict(fault=str(error))
    note = "the reference changes an input that it leaves alone" if trial.skips_a_change else ""
    return Verdict("", weakness, note, [turn[0] for turn in turns], [turn[1] for turn in turns], zeros_pass)
