"""Lowers a call of `matmul`, `linear` or `conv2d` to one product or convolution, in PyTorch's own steps.

Each gives that operation's arguments, and the function that makes its result into the call's. It gives None
for a call that is left to PyTorch, such as an invalid one.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.nn import functional

from ._lines import Geometry

Pair = int | Sequence[int]
Lowered = tuple[tuple[Any, ...], Callable[[Tensor], Tensor]]

CASTABLE_TYPES = (torch.float32, torch.float16, torch.bfloat16)

# Autograd does not take the result for a view, so an in-place operation on it costs no copy of its gradient.
reshaped = torch.ops.aten._unsafe_view.default
_einsum = torch._VF.einsum


def autocast_type(tensor: Tensor) -> torch.dtype | None:
    if tensor.is_cuda:  # With no argument the question is about CUDA, and is answered sooner.
        return torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled() else None
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None


def cast(tensor: Tensor) -> Tensor:
    """As autocast does for the operators that it runs in lower precision."""
    dtype = autocast_type(tensor)
    if dtype is None or tensor.dtype == dtype or tensor.dtype not in CASTABLE_TYPES:
        return tensor
    if not is_dynamo_compiling() and tensor.is_cuda and tensor.requires_grad and tensor.is_leaf:
        # Autocast's cache of converted weights has no interface. But it serves einsum, which here only
        # returns a view of its converted operand.
        return _einsum("...", (tensor,))
    return tensor.to(dtype)


def _unchanged(result: Tensor) -> Tensor:
    return result


def _folds(batch: Tensor) -> bool:
    """Whether all axes but the last can be viewed as one."""
    return all(batch.stride(i) == batch.stride(i + 1) * batch.shape[i + 1] for i in range(batch.dim() - 2))


def _folded(batch: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Lowered:
    if batch.dim() == 2:
        return (batch, matrix, bias), _unchanged
    shape = (*batch.shape[:-1], matrix.shape[1])
    return (batch.flatten(0, -2), matrix, bias), (
        lambda product: reshaped(product, shape) if bias is None else product.view(shape)
    )


def _matmul(a: Tensor, b: Tensor) -> Lowered:
    if b.dim() == 2 and (b.requires_grad or _folds(a)):
        return _folded(a, b)
    if a.dim() == 2 and a.requires_grad:
        operands, unfold = _folded(b.mT, a.mT)
        return operands, lambda product: unfold(product).mT.contiguous()
    if a.dim() == b.dim() == 3 and a.shape[0] != b.shape[0]:
        if a.shape[0] == 1 and a.requires_grad:
            return _matmul(a.squeeze(0), b)
        if b.shape[0] == 1 and b.requires_grad:
            return _matmul(a, b.squeeze(0))
    batch = (
        a.shape[:-2] if a.shape[:-2] == b.shape[:-2] else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    )
    a, b = (each.expand(*batch, *each.shape[-2:]).flatten(0, -3) for each in (a, b))
    shape = (*batch, a.shape[1], b.shape[2])
    return (a, b, None), lambda product: reshaped(product, shape)


def matmul(input: Tensor, other: Tensor, bias: Tensor | None, /) -> Lowered | None:
    if min(input.dim(), other.dim()) < 2 or input.shape[-1] != other.shape[-2]:
        return None
    return _matmul(cast(input), cast(other))


def linear(input: Tensor, weight: Tensor, bias: Tensor | None, /) -> Lowered | None:
    if not (
        input.dim() >= weight.dim() == 2
        and input.shape[-1] == weight.shape[1]
        and (bias is None or bias.shape == weight.shape[:1])
    ):
        return None
    input, weight = cast(input), cast(weight)
    if bias is None:
        return _matmul(input, weight.mT)
    addend = cast(bias)
    if input.dim() == 2 or input.is_contiguous():
        return _folded(input, weight.mT, addend)
    operands, unfold = _matmul(input, weight.mT)
    return operands, lambda product: unfold(product).add_(addend)


def _pair(value: Pair) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,)
    return values * 2 if len(values) == 1 else values


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Pair,
    padding: Pair | str,
    dilation: Pair,
    groups: int,
) -> Lowered | None:
    if weight.dim() != 4:
        return None
    x = input.unsqueeze(0) if input.dim() == 3 else input
    x, geometry = _explicit(x, weight, _pair(stride), padding, _pair(dilation), groups)
    if not geometry.fits(x.shape, weight.shape):
        return None
    arguments = cast(x), cast(weight), None if bias is None else cast(bias), geometry
    return arguments, (lambda y: y.squeeze(0)) if input.dim() == 3 else _unchanged


def _explicit(
    x: Tensor,
    weight: Tensor,
    stride: tuple[int, ...],
    padding: Pair | str,
    dilation: tuple[int, ...],
    groups: int,
) -> tuple[Tensor, Geometry]:
    """Resolves padding that is given by name. A name that is not valid here gives a geometry that fits nothing."""
    pads: tuple[int, ...] = ()
    if not isinstance(padding, str):
        pads = _pair(padding)
    elif padding == "valid":
        pads = (0, 0)
    elif padding == "same" and stride == (1, 1) and len(dilation) == 2:
        rows, columns = (dilation[i] * (weight.shape[2 + i] - 1) for i in range(2))
        pads = (rows // 2, columns // 2)
        if rows % 2 or columns % 2:
            x = functional.pad(x, (0, columns % 2, 0, rows % 2))
    return x, Geometry(stride, pads, dilation, groups)
