"""What Inductor's graph says about a node: its sizes, its layout, and whether it will be in memory."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .._runtime import ALIGNMENT_BYTES

aten = torch.ops.aten
CAST = torch.ops.prims.convert_element_type.default
RESHAPES = (aten.reshape.default, aten.view.default, aten._unsafe_view.default)
#: These keep the order of the elements.
REGROUPINGS = (*RESHAPES, aten.unsqueeze.default, aten.squeeze.dim, aten.squeeze.dims, aten.alias.default)
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
FUSED_ATTENTION = "warpsmith::fused_attention"
#: Inductor generates these itself, as it does pointwise operators and reductions.
GENERATED = {
    aten._unsafe_index,
    aten.amax,
    aten.cat,
    aten.constant_pad_nd,
    aten.embedding,
    aten.gather,
    aten.index,
    aten.mean,
    aten.slice_scatter,
    aten.select_scatter,
    aten.sum,
    aten.var_mean,
}
STRIDE_READERS = {
    aten.as_strided,
    aten.as_strided_,
    aten.as_strided_copy,
    aten.as_strided_scatter,
    aten.resize,
    aten.resize_as,
    aten.sym_stride,
    aten.view_as_complex,
}


def value(node: Node) -> Any:
    return node.meta.get("val")


def hint(size: Any) -> Any:
    """The value that a dynamic size is being compiled with, or None. Unlike `int`, it adds no guard."""
    return size.node.hint if isinstance(size, (torch.SymInt, torch.SymFloat)) else size


def hints(sizes: Sequence[Any]) -> tuple[int, ...]:
    return tuple(hint(size) for size in sizes)


def exact(size: Any) -> Any:
    """A number, or a dynamic size's expression. Comparing those adds no guard."""
    expression = size.node.expr if isinstance(size, torch.SymInt) else size
    return int(expression) if getattr(expression, "is_Integer", False) else expression


def sizes_of(node: Node) -> tuple[Any, ...]:
    """Equal only for nodes whose shapes are always equal."""
    return tuple(map(exact, value(node).shape))


def is_plain_tensor(node: Any) -> bool:
    """Whether it is a node that has elements, and sizes that do not depend on data."""
    tensor = value(node) if isinstance(node, Node) else None
    return (
        isinstance(tensor, Tensor)
        and tensor.layout == torch.strided
        and all(size is not None and size > 0 for size in hints(tensor.shape))
    )


def element_count(node: Node) -> int:
    return math.prod(hints(value(node).shape))


def size_bytes(node: Node) -> int:
    return element_count(node) * int(value(node).dtype.itemsize)


def misalignment(node: Node) -> int:
    """The elements by which a view starts after an address that every kernel takes."""
    return int(hint(value(node).storage_offset()) or 0) % (ALIGNMENT_BYTES // int(value(node).dtype.itemsize))


def dense_strides(shape: Sequence[Any], channels_last: bool) -> tuple[Any, ...]:
    strides, inner = [1] * len(shape), 1
    for axis in (1, 3, 2, 0) if channels_last else reversed(range(len(shape))):
        strides[axis], inner = inner, inner * shape[axis]
    return tuple(strides)


def is_dense(node: Node, channels_last: bool = False) -> bool:
    shape, strides = hints(value(node).shape), hints(value(node).stride())
    wanted = dense_strides(shape, channels_last)
    return all(
        size == 1 or stride == dense for size, stride, dense in zip(shape, strides, wanted, strict=True)
    )


def is_view(node: Node) -> bool:
    return node.target in REGROUPINGS or bool(getattr(node.target, "is_view", False))


def is_generated(node: Node) -> bool:
    """Whether Inductor writes the node's code, and fuses it with its neighbours. It stores a pool's input first."""
    if node.target is operator.getitem:
        return is_generated(node.args[0])
    if not isinstance(node.target, torch._ops.OpOverload):
        return False
    return (
        torch.Tag.pointwise in node.target.tags
        or node.target.overloadpacket in GENERATED
        or (node.target.namespace == "prims" and "pool" not in node.target.name())
    )


def readers(node: Node) -> list[Node]:
    """Its users, looking through views."""
    return [reader for user in node.users for reader in (readers(user) if is_view(user) else [user])]


def viewed(node: Node) -> Node:
    """The node whose memory it is."""
    return viewed(node.args[0]) if is_view(node) else node


def is_in_memory(node: Node) -> bool:
    """Whether its elements are stored whatever we do: a library's kernel or the graph's caller has them."""
    return not all(map(is_generated, [viewed(node), *readers(viewed(node))]))


def is_only_gathered(node: Node) -> bool:
    """Whether Inductor computes it only at the elements that a `gather` picks."""
    if node.target is aten.gather.default:
        return True
    is_pointwise = node.target in RESHAPES or torch.Tag.pointwise in getattr(node.target, "tags", ())
    return is_pointwise and all(map(is_only_gathered, node.users))


def is_softmax_statistics(node: Node) -> bool:
    """Inductor's operator for each row's maximum, and the sum of its exponentials once that is subtracted."""
    return str(node.target) == "prims.prepare_softmax_online.default"


def may_read_strides(node: Node) -> bool:
    """Whether a new layout of its input could change what it computes, as it could in a kernel of the user's."""
    if isinstance(node.target, torch._ops.OpOverload):
        return (
            (node.target.namespace not in ("aten", "prims") and node.target.name() != FUSED_ATTENTION)
            or node.target.overloadpacket in STRIDE_READERS
            or node.target is aten.view.dtype
        )
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def is_mutation(node: Node) -> bool:
    """Whether it may change memory that exists already."""
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return isinstance(node.target, torch._ops.HigherOrderOperator)
