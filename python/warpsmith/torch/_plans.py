"""Decides whether an eager call takes our path, and remembers the answer for calls like it.

Outside a CUDA graph's capture, it does where our kernels save the GPU more than our path costs the host. During
a capture the host's time is free, and any saving will do.

The answer comes in two steps, so that a call that gains nothing costs next to nothing. The first lookup goes
by the sizes alone, and stops most such calls. The second goes by all else that a call's problems depend on.
"""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor, is_autocast_enabled, is_grad_enabled
from torch.autograd import forward_ad

from . import _dense, _eager, _lines, _lowering, _savings
from ._choice import Chooser, choosers, logs
from ._eager import is_memory
from ._lines import Sizes, allows_tf32
from ._lowering import Lowered, autocast_type, cast
from ._runtime import remember
from ._savings import HostTime, needs_gradients

#: What asking raises if an argument is no tensor, or is nested or sparse, or has symbolic sizes.
UNPLANNABLE = (AttributeError, RuntimeError, TypeError)
PROBLEMS_IN_TRAINING = 3  # The forward pass, and a gradient for each operand.

#: True, False, or a function that says whether a graph is being captured.
Verdict = bool | Callable[[], bool]
Shortcut = Callable[[Tensor, Tensor, Any], Tensor]


class Plan(NamedTuple):
    verdict: Verdict
    shortcut: Shortcut | None = None  # Does what the lowered call would do, in fewer steps.


#: For calls of certain sizes: the best verdict that any can get, the plan of each signature met so far, and
#: whether PyTorch's tf32 setting, which is slow to read, matters to them.
Prospect = tuple[Verdict, dict[Hashable, Plan], bool]


def is_transformed() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def _verdict(chooser: Chooser, saving_ns: float, host_ns: float) -> Verdict:
    if chooser.gpu is None or not saving_ns:
        return False
    return saving_ns > host_ns or chooser.gpu.is_capturing


def can_launch_on(input: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    device = input.device
    return (
        is_memory(input)
        and is_memory(weight)
        and weight.device == device
        and (bias is None or (is_memory(bias) and bias.device == device))
        and (input.is_cuda or input.is_cpu)
        and not (is_transformed() or torch._C._get_tracing_state())
    )


class Planner:
    """For one of `matmul`, `linear` and `conv2d`. The second operand is called the weight in each."""

    is_convolution = False
    lower: Callable[..., Lowered | None]
    run_lowered: Callable[..., Tensor]

    def __init__(self) -> None:
        self.prospects: dict[Hashable, Prospect] = {}

    def size_keys(self, input: Sizes, weight: Sizes) -> set[tuple[int, ...]]:
        """Every one of `_lines.size_keys` that the problems of a call with these shapes can have."""
        raise NotImplementedError

    def least_host_time(self, input: Tensor) -> HostTime:
        return _savings.CONVOLUTION if self.is_convolution else _savings.PRODUCT

    def plan(self, input: Tensor, weight: Tensor, *lowered: Any) -> Plan:
        raise NotImplementedError

    def run(self, input: Tensor, weight: Tensor, bias: Tensor | None, options: Any = ()) -> Tensor | None:
        """None if the call is left to PyTorch. Every nanosecond counts here, and so the steps are inline."""
        try:
            trains = is_grad_enabled() and (weight.requires_grad or input.requires_grad)
            sizes = input.shape, weight.shape, input.get_device(), trains, bias is None, is_autocast_enabled()
            prospect = self.prospects.get(sizes)
        except UNPLANNABLE:
            return None
        verdict, plans, has_f32_win = prospect or self._survey(sizes, input, weight, trains, bias is not None)
        if not (verdict is True or logs or (verdict and verdict())):
            return None

        try:
            signature = (
                input.stride(),
                weight.stride(),
                input.dtype,
                weight.dtype,
                input.requires_grad,
                weight.requires_grad,
                bias is None or (bias.shape, bias.dtype, bias.requires_grad and is_grad_enabled()),
                options and tuple([tuple(each) if type(each) is list else each for each in options]),
                autocast_type(input) or (has_f32_win and allows_tf32(is_convolution=self.is_convolution)),
            )
            plan = plans.get(signature)
        except UNPLANNABLE:
            return None
        pays = plan and (plan[0] is True or (plan[0] and plan[0]()))
        if (plan and not (pays or logs)) or not can_launch_on(input, weight, bias):
            return None

        lowered = None
        if plan is None:
            lowered = self.lower(input, weight, bias, *options) if input.is_floating_point() else None
            plan = plans[signature] = self.plan(input, weight, *lowered[0]) if lowered else Plan(False)
            pays = plan.verdict is True or (plan.verdict and plan.verdict())
            if not (pays or logs):
                return None
        if pays and plan.shortcut:
            return plan.shortcut(input, weight, bias)
        lowered = lowered or self.lower(input, weight, bias, *options)
        return lowered and lowered[1](self.run_lowered(*lowered[0], not pays))

    def _survey(
        self, sizes: Hashable, input: Tensor, weight: Tensor, trains: bool, has_bias: bool
    ) -> Prospect:
        """Also loads the kernels, since the warm-up before a capture may use none of them."""
        if not (input.is_cuda or input.is_cpu) or torch._C._get_tracing_state():
            return False, {}, False
        chooser = choosers[input.device]
        chooser.warn_once_if_untuned()
        keys = self.size_keys(input.shape, weight.shape)
        lines = {line for key in keys for line in chooser.wins(key, has_bias=has_bias)}
        is_capturing = bool(lines and chooser.gpu and chooser.gpu.is_capturing())
        for line in () if is_capturing else sorted(lines):
            chooser.decide(line)
        # Asked again, since a kernel that could not be loaded saves nothing.
        savings = (ns for key in keys for ns in chooser.wins(key, has_bias=has_bias).values())
        most_ns = max(savings, default=0) * (PROBLEMS_IN_TRAINING if trains else 1)
        verdict = _verdict(chooser, most_ns, self.least_host_time(input).of(trains))
        prospect: Prospect = verdict, {}, any(map(_lines.is_f32, lines))
        if not is_capturing:
            remember(self.prospects, sizes, prospect)
        return prospect


class MatmulPlanner(Planner):
    lower = staticmethod(_lowering.matmul)
    run_lowered = staticmethod(_eager.matmul)

    def size_keys(self, input: Sizes, weight: Sizes) -> set[tuple[int, ...]]:
        """Either operand's batch may be folded into the product."""
        if min(len(input), len(weight)) < 2:
            return set()
        m, k, n = *input[-2:], weight[-1]
        sides = (m, n), (m * math.prod(input[:-2]), n), (m, n * math.prod(weight[:-2]))
        return {tuple(sorted((*each, k))) for each in sides}

    def plan(self, input: Tensor, weight: Tensor, *lowered: Any) -> Plan:
        return Plan(self._judge(_savings.PRODUCT, *lowered))

    @staticmethod
    def _judge(host_time: HostTime, a: Tensor, b: Tensor, bias: Tensor | None) -> Verdict:
        host_ns = host_time.of(needs_gradients(a, b, bias))
        return _verdict(choosers[a.device], _savings.of_matmul(a, b, bias), host_ns)


class LinearPlanner(MatmulPlanner):
    lower = staticmethod(_lowering.linear)

    def least_host_time(self, input: Tensor) -> HostTime:
        return _savings.PRODUCT if autocast_type(input) else _savings.DENSE_LINEAR

    def size_keys(self, input: Sizes, weight: Sizes) -> set[tuple[int, ...]]:
        return super().size_keys(input, weight[::-1])

    def plan(self, input: Tensor, weight: Tensor, *lowered: Any) -> Plan:
        if not _dense.fits(input, weight, *lowered):
            return super().plan(input, weight, *lowered)
        casts = autocast_type(input) is not None
        verdict = self._judge(self.least_host_time(input), *lowered)
        return Plan(verdict, _dense.DenseLinear(input, *lowered, casts=casts) if verdict else None)


class Conv2dPlanner(Planner):
    is_convolution = True
    lower = staticmethod(_lowering.conv2d)
    run_lowered = staticmethod(_eager.conv2d)

    def size_keys(self, input: Sizes, weight: Sizes) -> set[tuple[int, ...]]:
        """An uneven "same" padding adds a row or a column to the input."""
        if len(input) not in (3, 4):
            return set()
        n, c, height, width = (1, *input)[-4:]
        return {(n, c, height + rows, width + columns, *weight) for rows in (0, 1) for columns in (0, 1)}

    def plan(self, input: Tensor, weight: Tensor, *lowered: Any) -> Plan:
        x, w, bias, geometry = lowered
        host_ns = _savings.CONVOLUTION.of(needs_gradients(x, w, bias))
        verdict = _verdict(choosers[x.device], _savings.of_conv2d(*lowered), host_ns)

        def convolve(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
            return _eager.conv2d(
                cast(input), cast(weight), None if bias is None else cast(bias), geometry, False
            )

        return Plan(verdict, convolve if x.shape == input.shape else None)


MATMUL, LINEAR, CONV2D = MatmulPlanner(), LinearPlanner(), Conv2dPlanner()


def forget() -> None:
    for planner in MATMUL, LINEAR, CONV2D:
        planner.prospects.clear()
