"""The custom operators through which a compiler or a dispatch mode sees our attention.

`attention` runs a `Call` in either direction. Dynamo is given `attention_if_faster`, which becomes either that or
PyTorch's attention when AOTAutograd traces it and the strides are known.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import flop_registry, shape_wrapper

from .. import _operators
from .._choice import Choice, logs, note
from .._lines import Sizes
from .._savings import known
from . import launch, lowering
from .call import CHANNEL, POSITION, Call, fake_outputs, parse
from .choice import choose
from .stock import stock_attention, stock_gradients


def _run(text: str, inputs: list[Tensor]) -> list[Tensor]:
    found = launch.launch_for(text, inputs)
    if logs:
        note(Choice(found.kernel.problem, "warpsmith", "it was chosen for the operator", found.kernel.config))
    return found.run_on_any_device(inputs)


def gradients(
    call: Call, saved: Sequence[Tensor], grad: Tensor, run: Callable[[str, list[Tensor]], list[Tensor]] | None
) -> list[Tensor | None]:
    """One for each input of a forward call. `saved` is its inputs and its outputs. With no `run`, they are PyTorch's."""
    if run is None or torch.is_grad_enabled():
        found = stock_gradients(call, saved, grad)
    else:
        found = [*run(call.gradients([known(each.stride()) for each in saved[:3]]).text(), [*saved, grad])]
    return found + [None] * call.has_bias


def _save(ctx: Any, inputs: tuple[str, list[Tensor]], output: list[Tensor]) -> None:
    ctx.call = parse(inputs[0])
    ctx.save_for_backward(*inputs[1], *output)
    ctx.mark_non_differentiable(*output[1:])


def _attention_if_faster(
    tuning: str, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *options: Any
) -> Tensor:
    is_causal, scale, _ = options
    if lowering.is_covered(query, key, value, mask, *options) and (
        inputs := lowering.lower(query, key, value, mask)
    ):
        for each in query, value:  # Which kernels there are depends on the head sizes, so each gets a guard.
            int(each.shape[-1])
        call = lowering.forward_call(inputs, query.dim(), is_causal, scale)
        if choose(call, inputs).launches:
            return lowering.restore_dimensions(attention(call.text(), inputs)[0], query)
    return stock_attention(query, key, value, mask, *options)


def _flops(text: str, shapes: Sequence[Sizes], **_: Any) -> int:
    """Like PyTorch's count, it includes the pairs that a mask hides."""
    q, k, v = shapes[:3]
    depths = 3 * q[CHANNEL] + 2 * v[CHANNEL] if parse(text).is_backward else q[CHANNEL] + v[CHANNEL]
    return 2 * math.prod(q[:CHANNEL]) * k[POSITION] * depths


attention = _operators.define("attention", _operators.CALL_SIGNATURE, _run, fake_outputs)
attention_if_faster = _operators.define_choice(
    "attention_if_faster",
    "Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float? scale, bool enable_gqa",
    _attention_if_faster,
)
torch.library.register_autograd(
    "warpsmith::attention",
    lambda ctx, grads: (None, gradients(ctx.call, ctx.saved_tensors, grads[0], attention)),
    setup_context=_save,
    lib=_operators.library,
)
flop_registry[torch.ops.warpsmith.attention] = shape_wrapper(_flops)
