"""The functions that stand in for PyTorch's. An eager call follows its plan, and a compiled one becomes an operator."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.nn import functional

from .. import _core
from . import _lines, _lowering, _operators, _plans, _savings
from ._attention import eager as eager_attention
from ._attention.operators import attention_if_faster
from ._attention.stock import stock_attention
from ._choice import choosers
from ._eager import PLAIN_TYPES
from ._lowering import Pair
from ._plans import CONV2D, LINEAR, MATMUL

Question = TypeVar("Question", bound=Callable[..., Any])


def constant_when_compiled(question: Question) -> Question:
    """What `torch.compiler.assume_constant_result` does, without importing the compiler, which is slow."""
    vars(question)["_dynamo_marked_constant"] = True
    return question


def _digest(grounds: Any) -> str:
    return hashlib.sha256(repr(grounds).encode()).hexdigest()[:16]


def _savings_on(device: torch.device) -> list[tuple[str, float]]:
    chooser = choosers[device]
    return [(line, chooser.weigh(line).saving_ns) for line in chooser.won_lines]


@constant_when_compiled
def _tuning_digest(device: torch.device) -> str:
    """Of all that a compiled call's choice rests on besides its tensors. Empty if PyTorch keeps every call."""
    if device.type not in ("cuda", "cpu") or _plans.is_transformed():
        return ""
    choosers[device].warn_once_if_untuned()
    savings = _savings_on(device)
    grounds = savings, _savings.COMPILED, _lines.is_tf32_forbidden(), _lines.Precision.strict
    return _digest(grounds) if savings else ""


@constant_when_compiled
def _attention_digest(device: torch.device) -> str:
    """The same for attention, which may be ours with no tuning."""
    if device.type not in ("cuda", "cpu") or _plans.is_transformed() or choosers[device].gpu is None:
        return ""
    return _digest((_savings_on(device), _core.build_id()))


def _are_plain(*tensors: Tensor | None, may_be_bool: bool = False) -> bool:
    """As much of `_eager.is_memory` as a compiler can know."""
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in PLAIN_TYPES
            or tensor.layout != torch.strided
            or tensor.is_nested
            or not (tensor.is_floating_point() or (may_be_bool and tensor.dtype == torch.bool))
        ):
            return False
    return True


def _compiled_product(lower: Callable[..., Any], input: Tensor, *others: Tensor | None) -> Tensor | None:
    tuning = _are_plain(input, *others) and _tuning_digest(input.device)
    lowered = lower(input, *others) if tuning else None
    return None if lowered is None else lowered[1](_operators.matmul_if_faster(tuning, *lowered[0]))


def _compiled_conv2d(input: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor | None:
    tuning = _are_plain(input, weight, bias) and _tuning_digest(input.device)
    lowered = _lowering.conv2d(input, weight, bias, *options) if tuning else None
    if lowered is None:
        return None
    (x, w, bias, geometry), finish = lowered
    return finish(_operators.conv2d_if_faster(tuning, x, w, bias, *geometry))


def _compiled_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *options: Any
) -> Tensor | None:
    are_plain = _are_plain(query, key, value) and _are_plain(mask, may_be_bool=True)
    tuning = are_plain and _attention_digest(query.device)
    return attention_if_faster(tuning, query, key, value, mask, *options) if tuning else None


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """As `torch.matmul`."""
    if is_dynamo_compiling():
        output = _compiled_product(_lowering.matmul, input, other, None)
    else:
        output = MATMUL.run(input, other, None)
    return torch.matmul(input, other) if output is None else output


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    if is_dynamo_compiling():
        output = _compiled_product(_lowering.linear, input, weight, bias)
    else:
        output = LINEAR.run(input, weight, bias)
    return functional.linear(input, weight, bias) if output is None else output


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """As `torch.nn.functional.conv2d`."""
    if is_dynamo_compiling():
        output = _compiled_conv2d(input, weight, bias, stride, padding, dilation, groups)
    else:
        output = CONV2D.run(input, weight, bias, (stride, padding, dilation, groups))
    if output is None:
        return functional.conv2d(input, weight, bias, stride, padding, dilation, groups)
    return output


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """As `torch.nn.functional.scaled_dot_product_attention`."""
    output = None
    if dropout_p == 0 and type(is_causal) is bool:
        if not is_dynamo_compiling():
            output = eager_attention.run(query, key, value, attn_mask, is_causal, scale, enable_gqa)
        else:
            output = _compiled_attention(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    if output is None:
        return stock_attention(query, key, value, attn_mask, is_causal, scale, enable_gqa, dropout_p)
    return output
