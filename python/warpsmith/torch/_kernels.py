"""One product or convolution without autograd: on our kernel if it saves time, and otherwise on ATen's.

ATen gets invalid arguments too, and raises its own errors. With `declined`, everything goes to ATen, and
only the choices are noted.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _lines
from ._choice import Chooser, Decision, choosers, note
from ._lines import BACKWARD_DATA, BACKWARD_WEIGHTS, FORWARD, Geometry, Sizes

REMEMBERED_LINES = 4096


def are_alike(first: Tensor, other: Tensor | None) -> bool:
    return other is None or (other.dtype == first.dtype and other.device == first.device)


def is_fusable(bias: Tensor | None, operand: Tensor, columns: int) -> bool:
    """Whether there is no bias, or one that a line's `-bias` describes."""
    return bias is None or (are_alike(operand, bias) and bias.shape == (columns,))


def winner(chooser: Chooser, line: str, declined: bool = False) -> Decision | None:
    """None, with the choice noted, if the problem is PyTorch's."""
    if declined:
        chooser.decline(line)
        return None
    decision = chooser.decide(line)
    if decision.kernel is None:
        note(decision.choice)
        return None
    return decision


@functools.lru_cache(REMEMBERED_LINES)
def gemm_problem(
    type_: str, a: Sizes, a_strides: Sizes, b: Sizes, b_strides: Sizes, has_bias: bool = False
) -> tuple[str, bool, bool] | None:
    """The line, and whether each operand must be copied first; None if there is no product to compute."""
    if len(a) != len(b) or len(a) not in (2, 3) or a[:-2] != b[:-2] or a[-1] != b[-2] or 0 in (*a, *b):
        return None
    return _core.matmul_line(type_, a, a_strides, b, b_strides, has_bias)


def stock_matmul(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    if a.dim() == 3:
        return torch.bmm(a, b) if bias is None else torch.baddbmm(bias, a, b)
    return torch.mm(a, b) if bias is None else torch.addmm(bias, a, b)


def matmul_output(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    return a.new_empty(*a.shape[:-1], b.shape[-1])


def matmul(a: Tensor, b: Tensor, bias: Tensor | None, declined: bool = False) -> Tensor:
    type_ = _lines.type_name(a, is_convolution=False)
    gemm = gemm_problem(type_, a.shape, a.stride(), b.shape, b.stride(), bias is not None) if type_ else None
    if gemm and are_alike(a, b) and is_fusable(bias, a, b.shape[-1]):
        line, copies_a, copies_b = gemm
        chooser = choosers[a.device]
        if decision := winner(chooser, line, declined):
            d = matmul_output(a, b, bias)
            left, right = a.contiguous() if copies_a else a, b.contiguous() if copies_b else b
            if chooser.run(decision, left, right, d, bias):
                return d
    return stock_matmul(a, b, bias)


@functools.lru_cache(REMEMBERED_LINES)
def conv_problem(
    type_: str,
    direction: int,
    x: Sizes,
    x_strides: Sizes,
    w: Sizes,
    w_strides: Sizes,
    geometry: Geometry,
    has_bias: bool,
) -> tuple[str, torch.memory_format, Sizes] | None:
    """The line, the layout and the shape of y; None if there is no convolution to compute."""
    if not geometry.fits(x, w):
        return None
    layout = _lines.layout_of(x, x_strides, w, w_strides)
    line = _core.conv2d_line(type_, direction, layout == torch.channels_last, x, w, *geometry, has_bias)
    return line, layout, geometry.output_shape(x, w)


def layout_of(x: Tensor, w: Tensor) -> torch.memory_format:
    return _lines.layout_of(x.shape, x.stride(), w.shape, w.stride())


def empty(like: Tensor, shape: Sizes, layout: torch.memory_format) -> Tensor:
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=layout)


def _convolve(
    direction: int,
    x: Tensor,
    w: Tensor,
    dy: Tensor | None,
    geometry: Geometry,
    declined: bool,
    bias: Tensor | None = None,
) -> Tensor | None:
    """The output or one gradient; None if it is left to PyTorch."""
    type_ = _lines.type_name(x, is_convolution=True)
    conv = type_ and conv_problem(
        type_, direction, x.shape, x.stride(), w.shape, w.stride(), geometry, bias is not None
    )
    if not (conv and are_alike(x, w) and are_alike(x, dy) and is_fusable(bias, x, w.shape[0])):
        return None
    line, layout, y_shape = conv
    chooser = choosers[x.device]
    if (dy is not None and dy.shape != y_shape) or not (decision := winner(chooser, line, declined)):
        return None
    a = x if dy is None else dy
    b = x if direction == BACKWARD_WEIGHTS else w
    d = empty(x, y_shape if dy is None else (x if direction == BACKWARD_DATA else w).shape, layout)
    a, b = a.contiguous(memory_format=layout), b.contiguous(memory_format=layout)
    return d if chooser.run(decision, a, b, d, bias) else None


def conv2d(x: Tensor, w: Tensor, bias: Tensor | None, geometry: Geometry, declined: bool = False) -> Tensor:
    y = _convolve(FORWARD, x, w, None, geometry, declined, bias)
    return torch.conv2d(x, w, bias, *geometry) if y is None else y


def stock_conv2d_backward(
    dy: Tensor, x: Tensor, w: Tensor, wanted: Sequence[bool], geometry: Geometry
) -> Any:
    *steps, groups = geometry
    return torch.ops.aten.convolution_backward.default(
        dy, x, w, None, *steps, False, [0, 0], groups, [*wanted, False]
    )[:2]


def conv2d_backward(
    dy: Tensor, x: Tensor, w: Tensor, wanted: Sequence[bool], geometry: Geometry, declined: bool = False
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of x and w, where wanted. Those that are left to PyTorch share one call."""
    dx = _convolve(BACKWARD_DATA, x, w, dy, geometry, declined) if wanted[0] else None
    dw = _convolve(BACKWARD_WEIGHTS, x, w, dy, geometry, declined) if wanted[1] else None
    left = wanted[0] and dx is None, wanted[1] and dw is None
    if not any(left):
        return dx, dw
    stock = stock_conv2d_backward(dy, x, w, left, geometry)
    return stock[0] if left[0] else dx, stock[1] if left[1] else dw
