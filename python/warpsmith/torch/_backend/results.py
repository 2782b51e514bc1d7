"""Makes the value of each node that a region replaces from its kernel's outputs.

The graph's rewrite and the check both use this, one with nodes and the other with tensors.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Node

from . import nodes
from .nodes import CAST, RESHAPES, aten, sizes_of, value
from .region import Region

#: Takes an operator and its arguments.
Apply = Callable[..., Any]


def replaced_nodes(region: Region) -> list[Node]:
    pairs = [node for node in region.reductions if node.target is not aten.sum.dim_IntList]
    return [
        *region.stores,
        *(each for node in region.reductions for each in (node.users if node in pairs else [node])),
    ]


def _as(node: Node, result: Any, dtype: torch.dtype, shape: Any, apply: Apply) -> Any:
    reshaped = result if shape is None else apply(aten.reshape.default, result, shape)
    return reshaped if dtype == value(node).dtype else apply(CAST, reshaped, value(node).dtype)


def result_for(node: Node, region: Region, outputs: Sequence[Any], apply: Apply) -> Any:
    """For one of `replaced_nodes`."""
    written = dict(zip(region.outputs, outputs, strict=True))
    if node in region.members:
        output = region.stores[node]
        # A member's shape is the product's, or comes from a reshape, whose sizes may be nodes themselves.
        reshapes = (
            each for each in region.members if each.target in RESHAPES and sizes_of(each) == sizes_of(node)
        )
        shape = None if sizes_of(node) == sizes_of(region.product.node) else next(reshapes).args[1]
        return _as(node, written[output], output.dtype, shape, apply)

    reduction = node if node in region.reductions else node.args[0]
    result, *others = (written[each] for each in region.reduced_for(reduction))
    if nodes.is_softmax_statistics(reduction):
        if node.args[1] == 1:
            result = apply(aten.exp.default, apply(aten.sub.Tensor, others[0], result))
    elif others:
        count = nodes.element_count(reduction.args[0]) // nodes.element_count(node)
        result = apply(aten.div.Tensor, result, count)
        if node.args[1] == 0:
            mean_square = apply(aten.div.Tensor, others[0], count)
            variance = apply(aten.sub.Tensor, mean_square, apply(aten.mul.Tensor, result, result))
            result = apply(aten.clamp_min.default, variance, 0)
    shape = [size if isinstance(size, int) else -1 for size in sizes_of(node)]
    return _as(node, result, torch.float32, shape, apply)
