"""Gives aligned rows to a GEMM's operand that Inductor's own kernel writes, such as the gradient of odd logits.

Inductor fuses the padding into that kernel, and ours then reads the operand in place, with no copy. A copy that
Inductor pads for one product anyway serves the others too.
"""

from collections.abc import Callable
from typing import Any

from torch.fx import Node

from .._runtime import ALIGNMENT_BYTES
from . import nodes
from .nodes import aten, value
from .products import is_product

#: A padded row fills whole lines of the cache.
PADDED_BYTES = 128


def _stored(operand: Node) -> Node:
    return (
        operand.args[0]
        if operand.target is aten.permute.default and list(operand.args[1]) == [1, 0]
        else operand
    )


def _padding_of(matrix: Node) -> Node | None:
    """One that is there already, and gives it aligned rows."""
    for user in matrix.users:
        if user.target is aten.constant_pad_nd.default and all(
            isinstance(each, int) for each in user.args[1]
        ):
            before, after, *others = user.args[1]
            is_aligned = (value(matrix).shape[1] + after) * value(
                matrix
            ).dtype.itemsize % ALIGNMENT_BYTES == 0
            if is_aligned and before == 0 and after > 0 and not any(others):
                return user
    return None


def padded_pitch(operand: Node) -> int | None:
    """In elements; None for an operand that is aligned already, or that padding would have to copy."""
    matrix = _stored(operand)
    tensor = value(matrix)
    if (
        tensor.dim() != 2
        or not isinstance(columns := nodes.sizes_of(matrix)[1], int)
        or not nodes.is_dense(matrix)
    ):
        return None
    if (
        columns * tensor.dtype.itemsize % ALIGNMENT_BYTES == 0
        or columns * tensor.dtype.itemsize < 8 * PADDED_BYTES
    ):
        return None
    if padding := _padding_of(matrix):
        return int(value(padding).shape[1])
    source = nodes.viewed(matrix)
    if not nodes.is_generated(source) or not all(
        is_product(each) or nodes.is_generated(each) for each in nodes.readers(source)
    ):
        return None
    unit = PADDED_BYTES // int(tensor.dtype.itemsize)
    return -(-columns // unit) * unit


def padded_strides(operand: Node) -> tuple[int, ...]:
    """Those that our kernel reads it with."""
    pitch = padded_pitch(operand)
    if pitch is None:
        return nodes.hints(value(operand).stride())
    return (pitch, 1) if _stored(operand) is operand else (1, pitch)


def padded(operand: Node, apply: Callable[..., Any]) -> Node:
    """The operand with those strides. `apply` adds a node to the graph."""
    pitch, matrix = padded_pitch(operand), _stored(operand)
    if pitch is None:
        return operand
    columns = nodes.sizes_of(matrix)[1]
    padding = _padding_of(matrix) or apply(aten.constant_pad_nd.default, matrix, [0, pitch - columns])
    matrix.append(padding)  # So that it comes before every product that may share it.
    rows = apply(aten.slice.Tensor, padding, 1, 0, columns)
    return rows if matrix is operand else apply(aten.permute.default, rows, [1, 0])
