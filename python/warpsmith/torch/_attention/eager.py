"""An eager call of attention, at the least cost to the host. All that its signature decides is remembered."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_dynamo_compiling

from .._choice import choosers, logs, note
from .._eager import count_dispatch_modes, is_memory, lean_apply
from .._lowering import autocast_type
from .._plans import UNPLANNABLE, can_launch_on
from .._runtime import remember
from . import launch, lowering, operators
from .call import Call
from .choice import Verdict, choose


class Plan(NamedTuple):
    call: Call
    verdict: Verdict
    #: Whether the caller's tensors are the inputs of the launch as they are.
    is_direct: bool


#: None for a call that has no problem line.
plans: dict[Hashable, Plan | None] = {}


def forget() -> None:
    plans.clear()
    launch.forget()


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Plan, *inputs: Tensor) -> Tensor:
        output, lse = plan.verdict.launches[0].run_on_any_device(inputs)
        ctx.plan, ctx.strides = plan, [each.stride() for each in (*inputs, output, lse, output)]
        ctx.save_for_backward(*inputs, output, lse)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        plan, saved = ctx.plan, ctx.saved_tensors
        if is_dynamo_compiling() or not is_memory(grad):
            return None, *operators.gradients(plan.call, saved, grad, None)
        inputs = *saved, grad
        # A hook on saved tensors may give them back with other strides.
        if is_grad_enabled() or count_dispatch_modes() or [each.stride() for each in inputs] != ctx.strides:
            return None, *operators.gradients(plan.call, saved, grad, operators.attention)
        note(plan.verdict.choices[1])
        return None, *plan.verdict.launches[1].run_on_any_device(inputs), *[None] * plan.call.has_bias


_apply = lean_apply(_Function)


def _plan(
    signature: Hashable, given: Sequence[Any], is_causal: bool, scale: Any, enable_gqa: bool
) -> Plan | None:
    query, key, value, mask = given
    gpu = choosers[query.device].gpu
    is_covered = gpu is not None and lowering.is_covered(
        query, key, value, mask, is_causal, scale, enable_gqa
    )
    inputs = lowering.lower(query, key, value, mask) if is_covered else None
    if gpu is None or inputs is None:
        return remember(plans, signature, None)
    call, is_capturing = lowering.forward_call(inputs, query.dim(), is_causal, scale), gpu.is_capturing()
    is_direct = all(lowered is own for lowered, own in zip(inputs, given, strict=False))
    plan = Plan(call, choose(call, inputs, may_load=not is_capturing), is_direct)
    return plan if is_capturing else remember(plans, signature, plan)


def run(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> Tensor | None:
    """None if the call is left to PyTorch."""
    try:
        trains = is_grad_enabled() and (query.requires_grad or key.requires_grad or value.requires_grad)
        signature = (
            (query.shape, query.stride(), query.dtype, query.get_device()),
            (key.shape, key.stride(), key.dtype),
            (value.shape, value.stride(), value.dtype),
            mask is None
            or (mask.shape, mask.stride(), mask.dtype, mask.device, mask.requires_grad and is_grad_enabled()),
            (is_causal, scale, enable_gqa, trains, autocast_type(query)),
        )
        plan = plans.get(signature)
    except UNPLANNABLE:
        return None
    if plan is None and signature in plans:
        return None
    if not (can_launch_on(query, key, value) and (mask is None or is_memory(mask))):
        return None
    plan = plan or _plan(signature, (query, key, value, mask), is_causal, scale, enable_gqa)
    if plan is None:
        return None
    call, (choices, launches), is_direct = plan
    if not launches:
        for choice in choices:
            note(choice)
        return None

    if is_direct:
        inputs = [query, key, value] if mask is None else [query, key, value, mask]
    else:
        inputs = lowering.lower(query, key, value, mask) or []
    if count_dispatch_modes():
        output = operators.attention(call.text(), inputs)[0]
    else:
        if logs:
            note(choices[0])
        output = _apply(plan, *inputs) if trains else launches[0].run_on_any_device(inputs)[0]
    return output if is_direct else lowering.restore_dimensions(output, query)
