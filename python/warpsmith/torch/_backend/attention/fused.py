"""ATen's fused attention operators, each with its backward operator and its own form of the log-sum-exp."""

import dataclasses
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from ..._attention.call import CHANNEL, POSITION, is_scale
from ..._lines import TYPES
from ..editing import Declined
from ..nodes import aten, is_plain_tensor, sizes_of, value

CUDNN = aten._scaled_dot_product_cudnn_attention.default
FLASH = aten._scaled_dot_product_flash_attention.default
EFFICIENT = aten._scaled_dot_product_efficient_attention.default
BACKWARD_OF = {
    CUDNN: aten._scaled_dot_product_cudnn_attention_backward.default,
    FLASH: aten._scaled_dot_product_flash_attention_backward.default,
    EFFICIENT: aten._scaled_dot_product_efficient_attention_backward.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default: (
        aten._scaled_dot_product_flash_attention_for_cpu_backward.default
    ),
}
OPERANDS = "query", "key", "value"
#: The names that some operators have for an argument, with the one that is used here.
SYNONYMS = {"attn_mask": "attn_bias", "grad_out_": "grad_out"}
#: The memory-efficient kernel pads the rows of its log-sum-exp to a multiple of this, with infinity.
EFFICIENT_LSE_UNIT = 32
#: The most channels in a head that our fast kernels take, forward and backward.
MOST_CHANNELS = 512, 256


def arguments_of(node: Node) -> dict[str, Any]:
    """By their names, defaults included."""
    found = {}
    for index, each in enumerate(node.target._schema.arguments):
        given = node.args[index] if index < len(node.args) else node.kwargs.get(each.name, each.default_value)
        found[SYNONYMS.get(each.name, each.name)] = given
    return found


def call_operator(node: Node, arguments: dict[str, Any]) -> Any:
    names = (each.name for each in node.target._schema.arguments)
    return node.target(**{name: arguments[SYNONYMS.get(name, name)] for name in names})


def results_of(node: Node) -> dict[int, Node]:
    """Those that are used, by their index."""
    used = [user for user in node.users if user.users or user.target is not operator.getitem]
    found = {user.args[1]: user for user in used if user.target is operator.getitem}
    if len(found) != len(used):
        raise Declined("its results are not taken one by one")
    return found


@dataclasses.dataclass(frozen=True)
class Fused:
    forward: Node
    backward: Node | None

    def require_covered(self, node: Node) -> None:
        """For either pass. A dynamic head size gets a guard."""
        given = arguments_of(self.forward)
        q, k, v = operands = [given[name] for name in OPERANDS]
        tensors = [*operands, *filter(None, [given.get("attn_bias")])]
        if given["dropout_p"] != 0:
            raise Declined("it has dropout")
        if not all(map(is_plain_tensor, tensors)):
            raise Declined("a tensor is empty, or its size depends on data")
        if value(q).dtype not in TYPES or any(value(each).dtype != value(q).dtype for each in tensors):
            raise Declined("only tensors and a mask that are all f32, all f16 or all bf16 are taken")
        if not is_scale(given["scale"]):
            raise Declined("its scale is dynamic, or is not above 0")
        if sizes_of(k)[:CHANNEL] != sizes_of(v)[:CHANNEL] or sizes_of(q)[0] != sizes_of(k)[0]:
            raise Declined("Q, K and V are broadcast against each other")
        if (
            self.forward.target is FLASH
            and given["is_causal"]
            and sizes_of(q)[POSITION] != sizes_of(k)[POSITION]
        ):
            raise Declined("its causal mask is aligned with the last key")
        most = MOST_CHANNELS[node is self.backward]
        if any(value(each).shape[CHANNEL] > most for each in (q, v)):
            raise Declined(f"its heads have more than {most} channels")
        if node is self.backward:
            if len(operands) in results_of(node):
                raise Declined("its mask needs a gradient")
        elif 0 not in (results := results_of(node)) or any(
            set(each.users) != {self.backward} for index, each in results.items() if index > 0
        ):
            raise Declined(
                "the graph reads its log-sum-exp, or another result that only PyTorch's kernel defines"
            )

    def stock_lse(self, lse: Node, apply: Callable[..., Node]) -> Node:
        """Ours, as ATen's backward operator takes it. Minus infinity would give NaNs there, and 0 gives zeros."""
        if arguments_of(self.forward).get("attn_bias") is not None:
            zero = apply(aten.full.default, [], 0, dtype=torch.float32, device=value(lse).device)
            lse = apply(aten.where.self, apply(aten.eq.Scalar, lse, -math.inf), zero, lse)
        if self.forward.target is EFFICIENT:
            length = size_of(lse, POSITION, apply)
            if isinstance(length, int):
                padding = -length % EFFICIENT_LSE_UNIT
            else:  # The same remainder, with no negative number, whose remainder differs among languages.
                multiple = apply(operator.mul, length, EFFICIENT_LSE_UNIT - 1)
                padding = apply(operator.mod, multiple, EFFICIENT_LSE_UNIT)
            return apply(aten.constant_pad_nd.default, lse, [0, padding], math.inf)
        is_column = value(results_of(self.forward)[1]).dim() == 4
        return apply(aten.unsqueeze.default, lse, -1) if is_column else lse


def size_of(node: Node, axis: int, apply: Callable[..., Node]) -> Any:
    """A number, or a node for a dynamic size."""
    size = sizes_of(node)[axis]
    return size if isinstance(size, int) else apply(aten.sym_size.int, node, axis)


def fused_at(forward: Node) -> Fused:
    """Its backward operator is the one that reads the same tensors with the same settings, if there is just one."""
    given, results = arguments_of(forward), results_of(forward)
    given |= {"out": results.get(0), "logsumexp": results.get(1)}
    shared = *OPERANDS, "attn_bias", "out", "logsumexp", "dropout_p", "is_causal", "scale"
    found = [
        user
        for user in (results[1].users if 1 in results else ())
        if user.target is BACKWARD_OF[forward.target]
        and all(arguments_of(user).get(name) == given.get(name) for name in shared)
    ]
    return Fused(forward, found[0] if len(found) == 1 else None)
