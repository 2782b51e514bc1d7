"""Takes away an attention mask that is the same in every run, and is causal or hides nothing.

Libraries pass such a mask as a tensor only while they are traced, when they cannot look at its values. Attention then
reads it, and computes the blocks that it hides. This works on Dynamo's graph, since PyTorch chooses its attention
kernel by the mask.
"""

import contextlib
import functools
import re
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node, map_arg
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._python_dispatch import TorchDispatchMode

from .modes import real_tensors
from .options import Options

PARAMETERS = "query", "key", "value", "attn_mask", "dropout_p", "is_causal"
OPERATORS = (torch._ops.OperatorBase, torch._ops.OpOverloadPacket)


class Varies(Exception):
    """The value may be another in the next run."""


class Repeatable(TorchDispatchMode):
    """Refuses random numbers, memory that was never written, and other libraries' operators."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            func.namespace != "aten"
            or torch.Tag.nondeterministic_seeded in func.tags
            or "empty" in func.name()
        ):
            raise Varies
        return func(*args, **(kwargs or {}))


def _example(node: Node) -> Any:
    return node.meta.get("example_value")


def _memory(node: Node) -> list[int]:
    held = torch.utils._pytree.tree_leaves(_example(node))
    return [
        each.untyped_storage()._cdata
        for each in held
        if isinstance(each, Tensor) and torch._C._has_storage(each)
    ]


def _may_change_unseen(user: Node) -> bool:
    """Most of PyTorch's functions count their changes to a tensor, but not those on lists, such as `_foreach_add_`."""
    name = getattr(user.target, "__name__", "")
    return (
        user.op == "call_module" or isinstance(user.target, OPERATORS) or bool(re.fullmatch("_[^_].*_", name))
    )


def _may_change(node: Node) -> bool:
    held = _example(node)
    return (isinstance(held, Tensor) and (held.is_inference() or held._version > 0)) or any(
        map(_may_change_unseen, node.users)
    )


class Constants:
    """Computes the nodes of a graph that depend on none of its inputs."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[Node, Any] = {}

    @functools.cached_property
    def _changed(self) -> set[int]:
        return {memory for node in self._graph.nodes if _may_change(node) for memory in _memory(node)}

    def value(self, node: Node) -> Any:
        if node not in self._known:
            if node.op not in ("call_function", "call_method") or self._changed.intersection(_memory(node)):
                raise Varies
            arguments, keywords = map_arg((node.args, node.kwargs), self.value)
            with Repeatable():
                if node.op == "call_method":
                    found = getattr(arguments[0], node.target)(*arguments[1:], **keywords)
                else:
                    found = node.target(*arguments, **keywords)
            # Autocast would have changed it.
            if isinstance(found, Tensor) and found.dtype != _example(node).dtype:
                raise Varies
            self._known[node] = found
        return self._known[node]


def _is_causal(mask: Tensor, queries: int | None, keys: int | None) -> bool | None:
    """False for a mask that hides nothing, and None for any other."""
    shown = mask if mask.dtype == torch.bool else mask == 0
    if shown.all():
        return False
    if shown.shape[-2:] != (queries, keys):
        return None
    if mask.dtype != torch.bool and not (shown | mask.isneginf()).all():
        return None
    return True if (shown == shown.new_ones(shown.shape[-2:]).tril()).all() else None


def remove_masks(graph: Graph, options: Options) -> int:
    """Returns how many calls of attention have lost theirs."""
    constants, removed = Constants(graph), 0

    @functools.cache
    def verdict(mask: Node, queries: int | None, keys: int | None) -> bool | None:
        # A model that Inductor can compile must still compile, whatever evaluating its mask raises.
        with contextlib.suppress(Exception), real_tensors(_example(mask).device):
            return _is_causal(constants.value(mask), queries, keys)
        return None

    for node in graph.find_nodes(op="call_function", target=scaled_dot_product_attention):
        given = dict(zip(PARAMETERS, node.args)) | node.kwargs
        mask = given.get("attn_mask")
        if (
            not (isinstance(mask, Node) and isinstance(_example(mask), Tensor))
            or given.get("is_causal", False) is not False
        ):
            continue
        if _example(mask).requires_grad or not options.takes(_example(mask).device):
            continue
        lengths = (_example(given[name]).size(-2) for name in ("query", "key"))
        is_causal = verdict(mask, *(each if isinstance(each, int) else None for each in lengths))
        if is_causal is not None:
            given |= {"attn_mask": None, "is_causal": is_causal}
            node.args, node.kwargs = tuple(map(given.pop, PARAMETERS[:3])), given
            removed += 1
    return removed
