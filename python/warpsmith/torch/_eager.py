"""A product and a convolution with autograd, at less cost to the host than a custom operator has.

These launch on addresses, unseen by PyTorch's dispatcher. So whatever watches the dispatcher gets the custom
operators, and a tensor that is more than its memory gets ATen's.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import _gradients, _kernels, _operators
from ._lines import Geometry
from ._savings import needs_gradients

PLAIN_TYPES = (Tensor, torch.nn.Parameter)

_has_storage = torch._C._has_storage
#: `FlopCounterMode` is one.
count_dispatch_modes = torch._C._len_torch_dispatch_stack


def is_memory(tensor: Tensor) -> bool:
    """Whether its values are simply those at its address: it is not sparse, batched or lazily negated."""
    return (
        type(tensor) in PLAIN_TYPES
        and _has_storage(tensor)
        and not (tensor.is_nested or tensor.is_neg() or tensor._is_zerotensor())
    )


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, declined: bool) -> Tensor:
        ctx.declined = declined
        _gradients.save_matmul(ctx, a, b, bias)
        return _kernels.matmul(a, b, bias, declined)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if is_dynamo_compiling() or not is_memory(grad):
            return *_gradients.of_matmul(ctx, grad, _kernels.stock_matmul), None
        return *_gradients.of_matmul(ctx, grad, matmul, ctx.declined), None


class _Conv2d(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, w: Tensor, bias: Tensor | None, geometry: Geometry, declined: bool
    ) -> Tensor:
        ctx.declined = declined
        _gradients.save_conv2d(ctx, x, w, geometry)
        return _kernels.conv2d(x, w, bias, geometry, declined)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        if is_dynamo_compiling() or not is_memory(dy):
            return *_gradients.of_conv2d(ctx, dy, _kernels.stock_conv2d_backward), None, None
        return *_gradients.of_conv2d(ctx, dy, _conv2d_backward, ctx.declined), None, None


def lean_apply(function: Any) -> Any:
    """`Function.apply` without its slow preparations for `torch.func`, which never gets here."""
    return super(torch.autograd.Function, function).apply


_apply_matmul, _apply_conv2d = lean_apply(_Matmul), lean_apply(_Conv2d)


def matmul(a: Tensor, b: Tensor, bias: Tensor | None, declined: bool = False) -> Tensor:
    if count_dispatch_modes() and not declined:
        return _operators.matmul(a, b, bias)
    return (_apply_matmul if needs_gradients(a, b, bias) else _kernels.matmul)(a, b, bias, declined)


def conv2d(x: Tensor, w: Tensor, bias: Tensor | None, geometry: Geometry, declined: bool) -> Tensor:
    if count_dispatch_modes() and not declined:
        return _operators.conv2d(x, w, bias, *geometry)
    return (_apply_conv2d if needs_gradients(x, w, bias) else _kernels.conv2d)(x, w, bias, geometry, declined)


def _conv2d_backward(
    dy: Tensor, x: Tensor, w: Tensor, wanted: Sequence[bool], geometry: Geometry, declined: bool
) -> Any:
    if count_dispatch_modes() and not declined:
        return _operators.conv2d_backward(dy, x, w, wanted, geometry)
    return _kernels.conv2d_backward(dy, x, w, wanted, geometry, declined)
