"""Computes the nodes of a graph that have the same value in every run."""

import functools
import re
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node, map_arg
from torch.utils._python_dispatch import TorchDispatchMode

OPERATORS = (torch._ops.OperatorBase, torch._ops.OpOverloadPacket)
REPEATABLE_PRIMITIVES = "prims::iota", "prims::convert_element_type"


class Varies(Exception):
    """The value may be another in the next run."""


class Repeatable(TorchDispatchMode):
    """Refuses random numbers, memory that was never written, and other libraries' operators."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            (func.namespace != "aten" and func.name() not in REPEATABLE_PRIMITIVES)
            or torch.Tag.nondeterministic_seeded in func.tags
            or "empty" in func.name()
        ):
            raise Varies
        return func(*args, **(kwargs or {}))


def example(node: Node) -> Any:
    """The value that Dynamo or AOTAutograd traced the node with."""
    return node.meta.get("example_value", node.meta.get("val"))


def _memory(node: Node) -> list[int]:
    held = torch.utils._pytree.tree_leaves(example(node))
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
    held = example(node)
    return (isinstance(held, Tensor) and (held.is_inference() or held._version > 0)) or any(
        map(_may_change_unseen, node.users)
    )


class Constants:
    """Computes the nodes of a graph that depend on none of its inputs."""

    def __init__(self, graph: Graph, *, is_functional: bool = False) -> None:
        """Unlike Dynamo's graphs, AOTAutograd's change no tensor that they have made."""
        self._nodes = () if is_functional else graph.nodes
        self._known: dict[Node, Any] = {}

    @functools.cached_property
    def _changed(self) -> set[int]:
        return {memory for node in self._nodes if _may_change(node) for memory in _memory(node)}

    def may_change(self, node: Node) -> bool:
        """Whether the graph may write to the node's memory."""
        return not self._changed.isdisjoint(_memory(node))

    def value(self, node: Node) -> Any:
        if node not in self._known:
            if node.op not in ("call_function", "call_method") or self.may_change(node):
                raise Varies
            arguments, keywords = map_arg((node.args, node.kwargs), self.value)
            with Repeatable():
                if node.op == "call_method":
                    found = getattr(arguments[0], node.target)(*arguments[1:], **keywords)
                else:
                    found = node.target(*arguments, **keywords)
            # Autocast would have changed it.
            if isinstance(found, Tensor) and found.dtype != example(node).dtype:
                raise Varies
            self._known[node] = found
        return self._known[node]
