"""The derivatives of a product and of a convolution, for the eager functions and the custom operators alike.

They make the calls that ATen's make, and so meet the very problems that a trace of the stock model shows.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _kernels
from ._lines import Geometry, Sizes

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


def is_column_major(sizes: Sizes, strides: Sizes) -> bool:
    return len(sizes) == 2 and bool(strides[0] == 1 and strides[1] == sizes[0])


def save_matmul(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None) -> None:
    ctx.column_major = is_column_major(a.shape, a.stride()), is_column_major(b.shape, b.stride())
    ctx.wants_bias = bias is not None and bias.requires_grad
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)


def of_matmul(ctx: Any, grad: Tensor, matmul: Callable[..., Tensor], *options: Any) -> Gradients:
    """A column-major operand gets a column-major gradient. `options` follow the bias in a call of `matmul`."""
    a, b = ctx.saved_tensors
    grad_a = grad_b = None
    if b is not None:
        is_flipped = ctx.column_major[0]
        grad_a = matmul(b, grad.mT, None, *options).mT if is_flipped else matmul(grad, b.mT, None, *options)
    if a is not None:
        is_flipped = ctx.column_major[1]
        grad_b = matmul(grad.mT, a, None, *options).mT if is_flipped else matmul(a.mT, grad, None, *options)
    return grad_a, grad_b, grad.sum((0, 1)[: grad.dim() - 1]) if ctx.wants_bias else None


def save_conv2d(ctx: Any, x: Tensor, w: Tensor, geometry: Geometry) -> None:
    ctx.geometry = geometry
    ctx.save_for_backward(x, w)


def of_conv2d(ctx: Any, dy: Tensor, conv2d_backward: Callable[..., Any], *options: Any) -> Gradients:
    x, w = ctx.saved_tensors
    wants_x, wants_w, wants_bias = ctx.needs_input_grad[:3]
    if torch.is_grad_enabled():  # The gradients will be differentiated, which ATen's allow.
        dx, dw = _kernels.stock_conv2d_backward(dy, x, w, [wants_x, wants_w], ctx.geometry)
    else:
        dx, dw = conv2d_backward(dy, x, w, [wants_x, wants_w], ctx.geometry, *options)
    return dx if wants_x else None, dw if wants_w else None, dy.sum((0, 2, 3)) if wants_bias else None
