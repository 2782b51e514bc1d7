"""Finds the buffer that a graph copies each of attention's results into, so that our kernel can write it there.

It follows a result through views and copies, keeping track of which of its axes make up each dimension.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from torch.fx import Node

from ..._attention.call import CHANNEL, HEADS_OUTSIDE, STACK, Axes, Output, order_of
from .. import nodes
from ..editing import Declined
from ..nodes import REGROUPINGS, aten, hints, sizes_of, value
from .grouping import CLONE

PERMUTE, CAT = aten.permute.default, aten.cat.default
ADD, SCATTER = aten.add.Tensor, aten.select_scatter.default
#: For each dimension of a node, the axes that it is made of, from the outermost.
Dimensions = tuple[Axes, ...]
SEPARATE: Dimensions = tuple((axis,) for axis in HEADS_OUTSIDE)


class Destination(NamedTuple):
    """An output of our launch, and the node that it replaces."""

    output: Output
    node: Node
    #: The permutation that makes the output into that node.
    permutation: Axes = ()
    #: The copies on the way, which go.
    copies: tuple[Node, ...] = ()


class Stage(NamedTuple):
    node: Node
    dimensions: Dimensions
    copies: tuple[Node, ...] = ()


def _regrouped(dimensions: Dimensions, shape: Sequence[Any], sizes: Sequence[Any]) -> Dimensions | None:
    """None if the new shape splits an axis. Axes of one element are left out."""
    pending = [axis for axis in itertools.chain(*dimensions) if sizes[axis] != 1]
    found = []
    for size in shape:
        counts = range(len(pending) + 1)
        count = next((n for n in counts if math.prod(sizes[axis] for axis in pending[:n]) == size), None)
        if count is None:
            return None
        found.append(tuple(pending[:count]))
        del pending[:count]
    return tuple(found)


def _stages(first: Stage, sizes: Sequence[Any] | None, ignored: Node | None = None) -> Iterator[Stage]:
    """Each is the only user of the one before. Without the axes' `sizes`, it stops at a reshape."""
    stage = first
    while True:
        yield stage
        users = [user for user in stage.node.users if user is not ignored]
        if len(users) != 1:
            return
        node, dimensions = users[0], None
        if node.target is CLONE:
            dimensions = stage.dimensions
        elif node.target is PERMUTE:
            dimensions = tuple(stage.dimensions[each] for each in node.args[1])
        elif node.target in REGROUPINGS and sizes:
            dimensions = _regrouped(stage.dimensions, sizes_of(node), sizes)
        if dimensions is None:
            return
        stage = Stage(node, dimensions, stage.copies + (node,) * (node.target is CLONE))


def alone(place: int, result: Node, reader: Node | None = None, *, may_move: bool = True) -> Destination:
    """The last copy of a result, or else the result itself. `reader` is a user that takes any layout."""
    stages = [*_stages(Stage(result, SEPARATE), None, reader)] if may_move else [Stage(result, SEPARATE)]
    for node, dimensions, copies in reversed(stages):
        # The caller may change what the graph returns, while the backward pass still needs it.
        is_returned = reader is not None and any(each.op == "output" for each in nodes.readers(node))
        if node is not result and (node.target is not CLONE or is_returned):
            continue
        permutation = tuple(axis for (axis,) in dimensions)
        strides = dict(zip(permutation, hints(value(node).stride()), strict=True))
        if strides[CHANNEL] == 1:
            order = order_of([strides[axis] for axis in HEADS_OUTSIDE])
            return Destination(Output((place,), order), node, permutation, copies)
    raise Declined("the channels of a result are not adjacent")


class Join(NamedTuple):
    """A node that holds several tensors side by side."""

    node: Node
    parts: list[Node]
    dimension: int
    is_new_dimension: bool


def _terms(total: Node) -> list[Node]:
    """The terms of a sum whose partial sums nothing else reads."""
    if total.target is not ADD or total.kwargs or not all(isinstance(each, Node) for each in total.args):
        return [total]
    return [term for each in total.args for term in (_terms(each) if len(each.users) == 1 else [each])]


def _join_at(user: Node) -> Join | None:
    """A concatenation, or what autograd makes of indexing: a sum of tensors that are zero but for one part each."""
    if user.target is CAT:
        along = user.args[1] if len(user.args) > 1 else user.kwargs.get("dim", 0)
        return Join(user, list(user.args[0]), along % value(user).dim(), False)
    if user.target is not SCATTER:
        return None
    total, along = user, user.args[2]
    while len(total.users) == 1 and next(iter(total.users)).target is ADD:
        (total,) = total.users
    terms = _terms(total)
    parts = {
        each.args[3]: each.args[1]
        for each in terms
        if each.target is SCATTER
        and (len(each.users), each.args[2], sizes_of(each)) == (1, along, sizes_of(total))
        and each.args[0].target is aten.full.default
        and each.args[0].args[1] == 0
    }
    if set(parts) != set(range(len(terms))) or sizes_of(total)[along] != len(terms):
        return None
    return Join(total, [parts[index] for index in range(len(terms))], along % value(total).dim(), True)


def stacked(gradients: Mapping[int, Node]) -> Destination | None:
    """The node that joins some gradients of one shape, as for a packed projection, or its last copy."""
    for gradient in gradients.values():
        sizes = sizes_of(gradient)
        alike = {place: each for place, each in gradients.items() if sizes_of(each) == sizes}
        ends = {place: [*_stages(Stage(each, SEPARATE), sizes)][-1] for place, each in alike.items()}
        places = {end.node: place for place, end in ends.items() if len(end.node.users) == 1}
        for join in filter(None, (_join_at(user) for node in places for user in node.users)):
            parts = {places[each]: ends[places[each]] for each in join.parts if each in places}
            if len(parts) == len(join.parts) > 1 and (found := _stack(join, parts, sizes)):
                return found
    return None


def _stack(join: Join, parts: Mapping[int, Stage], sizes: Sequence[Any]) -> Destination | None:
    own, *others = (each.dimensions for each in parts.values())
    if any(each != own for each in others):
        return None
    before, after = own[: join.dimension], own[join.dimension :]
    dimensions = (
        (*before, (STACK,), *after) if join.is_new_dimension else (*before, (STACK, *after[0]), *after[1:])
    )
    copies = (*itertools.chain(*(each.copies for each in parts.values())), join.node)
    for node, grouped, made in reversed(
        [*_stages(Stage(join.node, dimensions, copies), (*sizes, len(parts)))]
    ):
        order = tuple(itertools.chain(*grouped))
        if node is made[-1] and nodes.is_dense(node) and order[-1] == CHANNEL:
            single = (axis for axis in HEADS_OUTSIDE if axis not in order)
            return Destination(Output(tuple(parts), (*single, *order), grouped), node, (), made)
    return None
