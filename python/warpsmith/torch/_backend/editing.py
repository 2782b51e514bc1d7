"""Adds nodes to one of Inductor's graphs, and takes them out."""

import operator
import warnings
from typing import Any

from torch.fx import Graph, Node, map_arg

from .nodes import is_view, value
from .reports import Replacement


def add_node(graph: Graph, fake_mode: Any, target: Any, *arguments: Any, **keywords: Any) -> Node:
    """At the graph's point of insertion, with the value that a compiler expects a node to have."""
    node = graph.call_function(target, arguments, keywords)
    with fake_mode:
        node.meta["val"] = target(*map_arg(arguments, value), **keywords)
    return node


def replace_uses(old: Node, new: Node) -> None:
    """AOTAutograd tells from the nodes' values which of them share memory, so those of the views are made anew."""

    def refresh_views(node: Node) -> None:
        for user in node.users:
            if is_view(user) or user.target is operator.getitem:
                with value(new).fake_mode:
                    user.meta["val"] = user.target(*map_arg(user.args, value), **user.kwargs)
                refresh_views(user)

    old.replace_all_uses_with(new)
    refresh_views(new)


def erase_unused(pending: list[Node]) -> None:
    """Also what only those nodes used."""
    while pending:
        node = pending.pop()
        if node.users or node._erased or node.op != "call_function" or node.is_impure():
            continue
        pending += node.all_input_nodes
        node.graph.erase_node(node)


class Declined(Exception):
    """Says why some work is left to Inductor."""


def left_to_inductor(name: str, error: Exception) -> Replacement:
    """For an error met before the graph was changed. A model that Inductor can compile must still compile."""
    if isinstance(error, Declined):
        return Replacement(name, None, str(error))
    warnings.warn(f"the warpsmith back end leaves work to Inductor: {error!r}", stacklevel=1)
    return Replacement(name, None, repr(error))
