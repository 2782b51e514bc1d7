"""Finds the products and convolutions of a graph, by ATen's operators."""

import dataclasses
import enum
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .. import _lines
from .._lines import BACKWARD_DATA, BACKWARD_WEIGHTS, FORWARD
from .call import GEMM, Call
from .editing import Declined
from .nodes import aten, hints, is_plain_tensor, value


class Layouts(enum.Enum):
    """Which layout the result of a convolution gets."""

    AS_RECORDED = enum.auto()
    #: Channels last, if the result or any operand has that.
    AS_OPERANDS = enum.auto()
    #: The same, but channels last for every forward convolution, as Inductor would convert them.
    CHANNELS_LAST = enum.auto()


@dataclasses.dataclass(frozen=True)
class Product:
    node: Node  # Its result.
    call: Call  # With no epilogue yet.
    #: A, B, and for a convolution's gradient the tensor that it is the gradient of.
    operands: tuple[Node, ...]
    bias: Node | None = None

    @property
    def is_gemm(self) -> bool:
        return self.call.direction == GEMM

    def stock(self, operands: Sequence[Tensor], bias: Tensor | None = None) -> Tensor:
        """The library's call that Inductor makes. It adds a convolution's bias in a kernel of its own."""
        a, b, like = operands[0], operands[1], operands[-1]
        direction = self.call.direction
        if direction == GEMM:
            return torch.matmul(a, b) if bias is None else torch.addmm(bias, a, b)
        *steps, groups = self.call.geometry
        if direction == FORWARD:
            return torch.conv2d(a, b, None, *steps, groups)
        is_data = direction == BACKWARD_DATA
        x, w = (like, b) if is_data else (b, like)
        wanted = [is_data, not is_data, False]
        return aten.convolution_backward.default(a, x, w, None, *steps, False, [0, 0], groups, wanted)[
            not is_data
        ]


def is_product(node: Node) -> bool:
    if node.target is operator.getitem:
        return node.args[0].target is aten.convolution_backward.default and node.args[1] < 2
    return node.target in (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.convolution.default)


def _call(direction: int, operands: Sequence[Node], **fields: Any) -> Call:
    if not all(map(is_plain_tensor, operands)):
        raise Declined("an operand is empty, or its size depends on data")
    first = value(operands[0])
    type_ = _lines.type_name(first, is_convolution=direction != GEMM)
    if type_ is None or any(value(each).dtype != first.dtype for each in operands):
        raise Declined("only operands that are all f32, all f16 or all bf16 are taken")
    return Call(direction, type_, out_type=_lines.TYPES[first.dtype], **fields)


def _convolution(
    result: Node,
    direction: int,
    operands: tuple[Node, ...],
    settings: Sequence[Any],
    layouts: Layouts,
) -> Product:
    stride, padding, dilation, is_transposed, _, groups = settings
    if is_transposed or value(result).dim() != 4:
        raise Declined("only 2D convolutions that are not transposed are taken")
    pairs = [tuple(each) * (2 // len(each)) for each in (stride, padding, dilation)]
    if not all(isinstance(number, int) for pair in pairs for number in (*pair, groups)):
        raise Declined("its stride, padding or groups are dynamic")
    channels_last = (layouts is Layouts.CHANNELS_LAST and direction == FORWARD) or any(
        is_plain_tensor(each)
        and _lines.is_channels_last(hints(value(each).shape), hints(value(each).stride()))
        for each in (result, *(() if layouts is Layouts.AS_RECORDED else operands))
    )
    return Product(
        result, _call(direction, operands, geometry=(*pairs, groups), channels_last=channels_last), operands
    )


def product_at(node: Node, layouts: Layouts) -> Product:
    """For a node that `is_product`."""
    if node.target is operator.getitem:
        dy, x, w, _, *settings, _ = node.args[0].args
        if node.args[1] == 0:
            return _convolution(node, BACKWARD_DATA, (dy, w, x), settings, layouts)
        return _convolution(node, BACKWARD_WEIGHTS, (dy, x, w), settings, layouts)
    if node.target is aten.convolution.default:
        x, w, bias, *settings = node.args
        return dataclasses.replace(_convolution(node, FORWARD, (x, w), settings, layouts), bias=bias)
    if any(factor != 1 for factor in node.kwargs.values()):
        raise Declined("it has an alpha or a beta")
    *bias, a, b = node.args
    return Product(node, _call(GEMM, (a, b)), (a, b), *bias)
