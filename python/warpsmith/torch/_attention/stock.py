"""PyTorch's own attention, for whatever our kernels do not take."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .call import HEAD, Call


def stock_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    dropout_p: float = 0.0,
) -> Tensor:
    grouping = {"enable_gqa": enable_gqa} if enable_gqa else {}  # PyTorch 2.4 has no such argument.
    return functional.scaled_dot_product_attention(
        query, key, value, mask, dropout_p, is_causal, scale=scale, **grouping
    )


def stock_gradients(call: Call, inputs: Sequence[Tensor], grad: Tensor) -> list[Tensor | None]:
    """Those of Q, K and V, from PyTorch's unfused attention, which can be differentiated again and batched."""
    creates_graph = torch.is_grad_enabled()
    with (
        torch.enable_grad(),
        torch.autocast(grad.device.type, enabled=False),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        # Views keep the gradients apart where Q, K and V are one tensor.
        q, k, v = operands = [each.view_as(each) for each in inputs[:3]]
        bias = inputs[3] if call.has_bias else None
        k, v = (each.repeat_interleave(q.shape[HEAD] // each.shape[HEAD], HEAD) for each in (k, v))
        output = stock_attention(q, k, v, bias, call.is_causal, call.scale, enable_gqa=False)
        wanted = [each for each in operands if each.requires_grad]
        found = iter(torch.autograd.grad(output, wanted, grad, create_graph=creates_graph))
    return [next(found) if each.requires_grad else None for each in operands]
