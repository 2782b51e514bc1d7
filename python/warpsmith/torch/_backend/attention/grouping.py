"""Finds the tensors that attention's inputs were copied from, such as K and V before a model repeated their heads."""

from torch.fx import Node

from ..._attention.call import CHANNEL, HEAD
from ..._runtime import ALIGNMENT_BYTES
from .. import nodes
from ..nodes import CAST, RESHAPES, aten, hints, sizes_of, value

CLONE, EXPAND, SUM = aten.clone.default, aten.expand.default, aten.sum.dim_IntList


def _before(node: Node | None, *targets: object) -> Node | None:
    return node.args[0] if node is not None and node.target in targets else None


def _after(node: Node | None, *targets: object) -> Node | None:
    """The node's only user, if that is one of the `targets`."""
    users = list(node.users) if node is not None else []
    return users[0] if len(users) == 1 and users[0].target in targets else None


def _keeps_its_values(node: Node) -> bool:
    """A graph's input that the graph changes no longer has them when the backward pass runs."""
    return not any(map(nodes.is_mutation, nodes.readers(nodes.viewed(node))))


def uncopied(node: Node) -> Node:
    """What it is a copy of, if our kernels can read that in place."""
    source = _before(node, CLONE)
    if source is None or not _keeps_its_values(source) or nodes.misalignment(source):
        return node
    *outer, inner = hints(value(source).stride())
    unit = ALIGNMENT_BYTES // value(source).dtype.itemsize
    return uncopied(source) if inner == 1 and all(each and each % unit == 0 for each in outer) else node


def _other_sizes(node: Node) -> list[object]:
    """All but the number of heads."""
    sizes = sizes_of(node)
    return [sizes[0], *sizes[-2:]]


def unrepeated(node: Node) -> Node | None:
    """The tensor whose heads the node repeats, each several times in a row. It may have another type."""
    repeated = _before(node, CAST) or node
    merged = _before(repeated, *RESHAPES)
    copy = merged or repeated
    source = _before(_before(copy, CLONE) or copy, EXPAND)
    if merged is not None:
        unsqueezed, source = source, _before(source, aten.unsqueeze.default)
        if (
            unsqueezed is None
            or source is None
            or value(merged).dim() != 5
            or unsqueezed.args[1] not in (2, -3)
        ):
            return None
        if sizes_of(merged)[HEAD] != sizes_of(source)[HEAD] or _other_sizes(merged) != _other_sizes(node):
            return None
    if source is None or value(source).dim() != 4 or _other_sizes(source) != _other_sizes(node):
        return None
    return source if value(source).stride(CHANNEL) == 1 and _keeps_its_values(source) else None


def summed(gradient: Node, source: Node) -> Node | None:
    """The sum of a repeated tensor's gradient over each group of heads, if nothing else reads that gradient."""
    last = _after(gradient, CAST) or gradient
    last = _after(last, CLONE) or last
    split = _after(last, *RESHAPES)
    total = _after(split or last, SUM)
    if total is None or total.kwargs or list(total.args[1]) != [HEAD if split is None else HEAD + 1]:
        return None
    if split is not None and (value(split).dim() != 5 or _other_sizes(split) != _other_sizes(source)):
        return None
    if value(total).dim() == 5:
        total = _after(total, aten.squeeze.dim, aten.squeeze.dims, *RESHAPES)
    return total if total is not None and sizes_of(total) == sizes_of(source) else None
