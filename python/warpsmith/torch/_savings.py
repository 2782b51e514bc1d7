"""What our kernels save the GPU in one call and its gradients, and what our path costs the host.

The tensors may be a compiler's. A symbolic size then counts as the value that it is being compiled with.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _kernels, _lines
from ._choice import choosers
from ._gradients import is_column_major
from ._lines import BACKWARD_DATA, BACKWARD_WEIGHTS, FORWARD, Geometry


class HostTime(NamedTuple):
    """What a call adds to PyTorch's own time on the host."""

    forward_ns: float
    training_ns: float  # Forward and backward.

    def of(self, needs_gradients: bool) -> float:
        return self.training_ns if needs_gradients else self.forward_ns


# benchmarks/torch_host_time.py measures these. They are constants so that every run makes the same choices.
PRODUCT = HostTime(15_000, 60_000)
#: With nothing to convert and no gradient, a dense linear layer is quicker than PyTorch's own call of cuBLAS.
DENSE_LINEAR = HostTime(0, PRODUCT.training_ns)
CONVOLUTION = HostTime(5_000, 65_000)
COMPILED = HostTime(15_000, 45_000)


class Strided(NamedTuple):
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    def transposed(self) -> "Strided":
        return Strided(*((*each[:-2], each[-1], each[-2]) for each in self))


def known(values: Sequence[Any]) -> tuple[int, ...]:
    """A size that depends on data counts as 0, which no problem has."""
    return tuple(each.node.hint or 0 if isinstance(each, torch.SymInt) else each for each in values)


def strided(tensor: Tensor) -> Strided:
    return Strided(known(tensor.shape), known(tensor.stride()))


def _dense(sizes: tuple[int, ...]) -> Strided:
    return Strided(sizes, tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))))


def needs_gradients(first: Tensor, second: Tensor, bias: Tensor | None) -> bool:
    return torch.is_grad_enabled() and bool(
        first.requires_grad or second.requires_grad or (bias is not None and bias.requires_grad)
    )


def of_matmul(a: Tensor, b: Tensor, bias: Tensor | None) -> float:
    """In the product and its gradients together.

    The incoming gradient does not exist yet, so it counts as dense, in the better of its two orders.
    """
    type_ = _lines.type_name(a, is_convolution=False)
    if not (type_ and _kernels.are_alike(a, b) and _kernels.are_alike(a, bias)):
        return 0

    def saving_ns(left: Strided, right: Strided, *, flipped: bool = False, has_bias: bool = False) -> float:
        if flipped:
            left, right = right.transposed(), left.transposed()
        gemm = _kernels.gemm_problem(type_, *left, *right, has_bias)
        return choosers[a.device].weigh(gemm[0]).saving_ns if gemm else 0

    left, right = strided(a), strided(b)
    output = _dense((*left.sizes[:-1], right.sizes[-1]))
    savings_ns = [saving_ns(left, right, has_bias=bias is not None)]
    grads = output, _dense(output.transposed().sizes).transposed()
    if torch.is_grad_enabled() and a.requires_grad:
        savings_ns.append(
            max(saving_ns(grad, right.transposed(), flipped=is_column_major(*left)) for grad in grads)
        )
    if torch.is_grad_enabled() and b.requires_grad:
        savings_ns.append(
            max(saving_ns(left.transposed(), grad, flipped=is_column_major(*right)) for grad in grads)
        )
    return sum(savings_ns)


def of_conv2d(x: Tensor, w: Tensor, bias: Tensor | None, geometry: Geometry) -> float:
    type_ = _lines.type_name(x, is_convolution=True)
    if not (type_ and _kernels.are_alike(x, w) and _kernels.are_alike(x, bias)):
        return 0
    stride, padding, dilation, (groups,) = map(known, (*geometry[:3], geometry[3:]))
    geometry = Geometry(stride, padding, dilation, groups)
    directions = [FORWARD]
    if torch.is_grad_enabled():
        directions += [BACKWARD_DATA] * x.requires_grad + [BACKWARD_WEIGHTS] * w.requires_grad
    problems = (
        _kernels.conv_problem(
            type_, each, *strided(x), *strided(w), geometry, each == FORWARD and bias is not None
        )
        for each in directions
    )
    return sum(choosers[x.device].weigh(conv[0]).saving_ns for conv in problems if conv)
