"""Decides between our kernel and PyTorch's, once for each problem, and tells what it decided."""

import dataclasses
import functools
import warnings
from typing import NamedTuple

import torch

from .. import _core
from .._errors import Error, MissingError
from . import _gpu
from ._lines import size_keys, suits_bias


@dataclasses.dataclass(frozen=True)
class Choice:
    """What one product, convolution or attention ran on."""

    problem: str
    """Its line, as `warpsmith tune` takes it."""
    provider: str
    """"warpsmith" or "pytorch"."""
    reason: str
    config: str | None = None
    """Our kernel, if it ran."""


class Finding(NamedTuple):
    saving_ns: float  # On the GPU, in each call. It is 0 wherever our kernel must not be used.
    reason: str


@dataclasses.dataclass(frozen=True, slots=True)
class Decision:
    choice: Choice
    kernel: _core.Operation | None = None


def _pytorch(line: str, reason: str) -> Decision:
    return Decision(Choice(line, "pytorch", reason))


class Chooser:
    """For one device."""

    def __init__(self, device: torch.device, tuning_db: str, min_saving_ns: float) -> None:
        self._device = device
        self._min_saving_ns = min_saving_ns
        self._absence = f"the tensors are on the {device.type}"
        self._decisions: dict[str, Decision] = {}
        self._unusable: dict[str, str] = {}  # Winners that could not be loaded, with the reason.
        self.weigh = functools.lru_cache(None)(self._weigh)
        self.gpu = None
        try:
            self.gpu = _gpu.open_gpu(device, tuning_db)
        except MissingError as error:
            self._absence = str(error)
            warnings.warn(f"warpsmith.torch leaves {device} to PyTorch: {error}", stacklevel=2)
        self.won_lines = self.gpu.launcher.won_problems() if self.gpu else []
        self._must_warn = bool(self.gpu and not self.won_lines)
        self._lines_by_sizes: dict[tuple[int, ...], list[str]] = {}
        for line in self.won_lines:
            for key in set(size_keys(line)):
                self._lines_by_sizes.setdefault(key, []).append(line)

    def wins(self, sizes: tuple[int, ...], *, has_bias: bool | None = None) -> dict[str, float]:
        """The problems that have `sizes` among their `size_keys`, and on which our kernel saves time, with that time.

        `has_bias`, where it is known, leaves out those that such a layer cannot have.
        """
        savings = (
            (line, self.weigh(line).saving_ns)
            for line in self._lines_by_sizes.get(sizes, ())
            if has_bias is None or suits_bias(line, has_bias=has_bias)
        )
        return {line: saving_ns for line, saving_ns in savings if saving_ns}

    def why_unused(self, line: str) -> str:
        """For one of `won_lines` that is among the `wins` of no changed layer."""
        saving_ns, reason = self.weigh(line)
        if saving_ns and line.startswith("attention "):
            return "only warpsmith.torch.scaled_dot_product_attention and the back end run attention"
        return "no changed layer has its sizes, type and epilogue" if saving_ns else reason

    def warn_once_if_untuned(self) -> None:
        if self._must_warn:
            self._must_warn = False
            warnings.warn(
                f"the tuning database has no kernel that beat the vendor's on {self._device}, so "
                "warpsmith.torch leaves everything to PyTorch; run 'warpsmith tune' on the model's problems",
                stacklevel=2,
            )

    def decide(self, line: str) -> Decision:
        """Loads our kernel, if it saves time."""
        decision = self._decisions.get(line)
        if decision is not None:
            return decision
        saving_ns, reason = self.weigh(line)
        if not saving_ns:
            decision = _pytorch(line, reason)
        elif self.gpu and self.gpu.is_capturing():
            return _pytorch(line, "its first call is inside a graph's capture, where no kernel is loaded")
        else:
            decision = self._load(line, reason)
        return self._decisions.setdefault(line, decision)

    def decline(self, line: str) -> None:
        """Notes a problem of an eager call whose kernels save less than our path costs the host."""
        saving_ns, reason = self.weigh(line)
        if saving_ns:
            reason += f", but outside a CUDA graph {saving_ns / 1000:.1f} µs do not pay for the host's time"
        note(Choice(line, "pytorch", reason))

    def run(
        self,
        decision: Decision,
        a: torch.Tensor,
        b: torch.Tensor,
        d: torch.Tensor,
        bias: torch.Tensor | None = None,
    ) -> bool:
        """False, with nothing done, if the decision's kernel cannot take these addresses.

        `bias` is given if and only if the decision's problem has one.
        """
        kernel, choice = decision.kernel, decision.choice
        assert self.gpu is not None and kernel is not None
        address_bits = a.data_ptr() | b.data_ptr() | d.data_ptr()
        if bias is not None:
            bias = bias.contiguous()
            address_bits |= bias.data_ptr()
        is_aligned = address_bits % kernel.alignment_bytes == 0
        if is_aligned:
            self.gpu.launch(kernel, a, b, d, bias)
        else:
            reason = f"{kernel.config} needs operands on multiples of {kernel.alignment_bytes} bytes"
            choice = Choice(choice.problem, "pytorch", reason)
        if logs:
            note(choice)
        return bool(is_aligned)

    def _weigh(self, line: str) -> Finding:
        if self.gpu is None:
            return Finding(0, self._absence)
        if line in self._unusable:
            return Finding(0, self._unusable[line])
        tuned = self.gpu.launcher.tuning(line)
        if not tuned.config:
            return Finding(0, tuned.note or "it has not been tuned")
        if not tuned.vendor:
            return Finding(0, "tuning did not time the vendor's library")
        finding = f"tuning found ours {tuned.speedup_over_heuristic:.2f}x as fast as {tuned.vendor}"
        if not tuned.beats_heuristic:
            return Finding(0, f"{finding}, which is no clear win")
        saving_ns = tuned.heuristic_ns * (1 - 1 / tuned.speedup_over_heuristic)
        if saving_ns < self._min_saving_ns:
            return Finding(0, f"{finding}, which saves less than min_saving_ns")
        return Finding(saving_ns, finding)

    def _load(self, line: str, reason: str) -> Decision:
        assert self.gpu is not None
        try:
            kernel = self.gpu.launcher.prepare(line)
        except Error as error:
            return self._give_up(line, f"our kernel could not be loaded: {error}")
        if kernel.note:  # The winner failed its check, or could not be checked.
            return self._give_up(line, kernel.note)
        _loaded.append(kernel)
        return Decision(Choice(line, "warpsmith", reason, kernel.config), kernel)

    def _give_up(self, line: str, reason: str) -> Decision:
        self._unusable[line] = reason
        self.weigh.cache_clear()
        warnings.warn(f"warpsmith.torch leaves '{line}' to PyTorch: {reason}", stacklevel=2)
        return _pytorch(line, reason)


class Choosers(dict[torch.device, Chooser]):
    tuning_db = ""
    min_saving_ns = 0.0

    def __missing__(self, device: torch.device) -> Chooser:
        return self.setdefault(device, Chooser(device, self.tuning_db, self.min_saving_ns))


choosers = Choosers()
logs: dict[int, list[Choice]] = {}  # Not for each thread, since autograd has threads of its own.
_loaded: list[_core.Operation] = []  # A graph may replay a kernel at any later time.


def note(choice: Choice) -> None:
    if logs:
        for log in list(logs.values()):
            log.append(choice)
