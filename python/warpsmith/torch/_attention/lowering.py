"""Brings the arguments of `scaled_dot_product_attention` into the four dimensions and the one type of a launch."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._lines import TYPES
from .._lowering import cast, reshaped
from .._savings import known, needs_gradients
from .call import (
    CHANNEL,
    HEAD,
    HEADS_INSIDE,
    HEADS_OUTSIDE,
    LSE_OUTPUT,
    OUT,
    Call,
    Output,
    is_scale,
    order_of,
)


def _heads(tensor: Tensor) -> Any:
    return tensor.shape[-3] if tensor.dim() > 2 else 1


def _fit(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> bool:
    return bool(
        q.dim() == k.dim() == v.dim() >= (3 if enable_gqa else 2)
        and all(0 not in known(each.shape) for each in (q, k, v))
        and q.device == k.device == v.device
        and q.shape[:-3] == k.shape[:-3]
        and k.shape[:-1] == v.shape[:-1]
        and q.shape[-1] == k.shape[-1]
        and (_heads(q) % _heads(k) == 0 if enable_gqa else _heads(k) in (_heads(q), 1))
    )


def _mask_fits(mask: Tensor, q: Tensor, k: Tensor) -> bool:
    scores = (*q.shape[:-1], k.shape[-2])
    return (
        2 <= mask.dim() <= q.dim()
        and mask.device == q.device
        and 0 not in known(mask.shape)
        and not (mask.requires_grad and torch.is_grad_enabled())
        and all(size in (1, whole) for size, whole in zip(mask.shape[::-1], scores[::-1], strict=False))
    )


def is_covered(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, is_causal: bool, scale: Any, enable_gqa: bool
) -> bool:
    """False too for an invalid call, for which PyTorch has its own errors."""
    return (
        is_scale(scale)
        and _fit(q, k, v, enable_gqa)
        and (mask is None or (not is_causal and _mask_fits(mask, q, k)))
    )


def distinct(tensor: Tensor) -> Tensor:
    """Without the axes along which it repeats itself."""
    return tensor[tuple(slice(1) if stride == 0 else slice(None) for stride in tensor.stride())]


def _in_four_dimensions(tensor: Tensor, batch: Sequence[Any]) -> Tensor:
    if tensor.dim() < 4:
        return tensor[(None,) * (4 - tensor.dim())]
    return tensor.expand(*batch, -1, -1, -1).flatten(0, -4) if len(batch) > 1 else tensor


def _bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    if mask.dtype != torch.bool:
        return cast(mask)
    shown = distinct(mask)
    return shown.new_full(shown.shape, -math.inf, dtype=dtype).masked_fill_(shown, 0)


def lower(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> list[Tensor] | None:
    """The inputs of a launch, for a call that `is_covered`. None if their types do not suit it."""
    inputs = [cast(query), cast(key), cast(value)]
    dtype = inputs[0].dtype
    if mask is not None:
        inputs.append(_bias(mask, dtype))
    if dtype not in TYPES or any(each.dtype != dtype for each in inputs):
        return None
    return [_in_four_dimensions(each, query.shape[:-3]) for each in inputs]


def forward_call(inputs: Sequence[Tensor], dimensions: int, is_causal: bool, scale: float | None) -> Call:
    """O has the layout that PyTorch's would, for a query of so many `dimensions`."""
    q, k, v = inputs[:3]
    order = order_of(known(q.stride()))
    is_unfused = dimensions != 4 or any(known(each.stride())[CHANNEL] != 1 for each in (q, k, v))
    if is_unfused:
        order = HEADS_OUTSIDE
    elif q.is_cuda and q.dtype == torch.float32:  # Only the memory-efficient kernel takes it, with no groups.
        order = HEADS_INSIDE if q.shape[HEAD] == k.shape[HEAD] else HEADS_OUTSIDE
    outputs = Output((OUT,), order), *[LSE_OUTPUT] * needs_gradients(q, k, v)
    return Call(outputs, len(inputs) > 3, is_causal, scale=scale)


def restore_dimensions(output: Tensor, query: Tensor) -> Tensor:
    return output if query.dim() == 4 else reshaped(output, (*query.shape[:-1], output.shape[-1]))
