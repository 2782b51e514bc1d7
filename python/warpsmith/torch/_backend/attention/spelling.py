"""Turns attention that a model spells as two products and a softmax into `scaled_dot_product_attention`.

This works on Dynamo's graph, so that autograd derives the backward pass from the fused operator. It takes only what
one of PyTorch's fused kernels can run, since those need not store the scores either.
"""

import contextlib
import dataclasses
import math
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch.fx import Graph, Node, map_arg
from torch.nn.functional import scaled_dot_product_attention

from ..._attention.call import is_scale
from ..._attention.operators import attention_if_faster
from ..._lines import TYPES
from ..constants import Constants, example
from ..masks import HIDING_BIAS, Band, Masks
from ..nodes import exact, hint, hints
from ..options import Options
from .spelt import Masking, Operand, Spelt, spelt_at

#: PyTorch's fused kernels take heads whose channels are a multiple of the first number, up to the second.
CHANNEL_UNIT, MOST_CHANNELS = 8, 256
#: A node that gives none of these is there for its effect, such as turning autocast off.
VALUES = Tensor, tuple, list, torch.SymInt, torch.SymFloat, torch.SymBool


def use_stock_attention(graph: Graph) -> int:
    """Calls of `warpsmith.torch.scaled_dot_product_attention` become PyTorch's, and so are raced like any other."""
    found = graph.find_nodes(op="call_function", target=attention_if_faster)
    for node in found:
        _, *tensors, is_causal, scale, enable_gqa = node.args
        node.target, node.args = scaled_dot_product_attention, tuple(tensors)
        node.kwargs = {"is_causal": is_causal, "scale": scale, "enable_gqa": enable_gqa}
    return len(found)


def _shape(operand: Operand) -> list[Any]:
    return [example(operand.node).shape[axis] for axis in operand.permutation]


def _suits_fused_kernels(spelt: Spelt) -> bool:
    held = map(example, spelt.inputs())
    # A subclass, a nested tensor and one that `torch.func` has wrapped may have no fused kernel.
    if not all(isinstance(each, FakeTensor) and each.layout == torch.strided for each in held):
        return False
    q, k, v = ([*map(exact, _shape(each))] for each in spelt.operands)
    depths = [_shape(each)[-1] for each in spelt.operands]
    return (
        len(q) in (3, 4)
        and all(all(hints(_shape(each))) for each in spelt.operands)  # None is empty or depends on data.
        and q[:-2] == k[:-2]
        and k[:-1] == v[:-1]
        and q[-1] == k[-1]
        and example(spelt.steps[0]).dtype == example(spelt.steps[-1]).dtype in TYPES
        and is_scale(spelt.scale)
        and all(size % CHANNEL_UNIT == 0 and size <= MOST_CHANNELS for size in depths)
    )


def _is_undisturbed(spelt: Spelt, constants: Constants) -> bool:
    """The fused call stands where the last product did, so its inputs and the grad and autocast modes must last."""
    if any(map(constants.may_change, spelt.inputs())):
        return False
    node = spelt.steps[0]
    while (node := node.next) is not spelt.steps[-1]:
        if node.op not in ("placeholder", "get_attr") and not isinstance(example(node), VALUES):
            return False
    return True


def _can_be_bias(masking: Masking, band: Band | None, spelt: Spelt) -> bool:
    """A finite fill gives a query with no key the mean of V, so it is taken only where there is no such query."""
    mask, scores = example(masking.node), example(spelt.steps[0])
    if mask.requires_grad or mask.dim() < 2 or exact(mask.shape[-1]) != exact(scores.shape[-1]):
        return False
    if masking.fill is None:
        return mask.is_floating_point() and (mask.dtype == scores.dtype or band is not None)
    is_only_mask = band is not None and len(spelt.maskings) == 1
    return masking.fill == -math.inf or (masking.fill <= HIDING_BIAS and is_only_mask)


def _with_plain_masks(spelt: Spelt, masks: Masks) -> Spelt | None:
    """Without its masks if they are constant and need no tensor. None if one cannot be an `attn_mask`."""
    queries, keys = (_shape(each)[-2] for each in spelt.operands[:2])
    bands = [masks.band(each.node, queries, keys, each.is_inverted) for each in spelt.maskings]
    if not all(_can_be_bias(*each, spelt) for each in zip(spelt.maskings, bands, strict=True)):
        return None
    if any(band is None or band.window for band in bands):
        return spelt
    return dataclasses.replace(spelt, maskings=[], is_causal=Band(is_causal=True) in bands)


class Builder:
    """Puts the fused call in the place of one match."""

    def __init__(self, spelt: Spelt) -> None:
        self._spelt, self._last = spelt, spelt.steps[-1]
        self._result = example(self._last)
        self._rank = self._result.dim()

    def _apply(self, target: Any, *arguments: Any, **keywords: Any) -> Node:
        """A string names a method."""
        graph, is_method = self._last.graph, isinstance(target, str)
        function = getattr(Tensor, target) if is_method else target
        with self._result.fake_mode:
            traced = function(*map_arg(arguments, example), **keywords)
        with graph.inserting_before(self._last):
            node = (graph.call_method if is_method else graph.call_function)(target, arguments, keywords)
        node.meta = self._last.meta | {"example_value": traced}
        return node

    def _permuted(self, node: Node, permutation: list[int]) -> Node:
        return node if permutation == sorted(permutation) else self._apply("permute", node, permutation)

    def _as_argument(self, node: Node) -> Node:
        """In four dimensions, with adjacent channels."""
        node = self._apply("to", node, self._result.dtype)
        if exact(example(node).stride(-1)) != 1:
            node = self._apply("contiguous", node)
        while example(node).dim() < self._rank:
            node = self._apply("unsqueeze", node, 0)
        return self._apply("unsqueeze", node, 1) if self._rank == 3 else node

    def _bias(self, like: Node) -> Node | None:
        bias = None
        for masking in self._spelt.maskings:
            if masking.fill is None:
                bias = masking.node if bias is None else self._apply("add", bias, masking.node)
                continue
            shown = bias or self._apply("new_zeros", like, ())
            branches = (-math.inf, shown) if masking.is_inverted else (shown, -math.inf)
            bias = self._apply(torch.where, masking.node, *branches)
        return bias and self._as_argument(bias)

    def replace(self) -> None:
        spelt = self._spelt
        q, k, v = (self._as_argument(self._permuted(*each)) for each in spelt.operands)
        settings = {"is_causal": spelt.is_causal, "scale": spelt.scale}
        output = self._apply(scaled_dot_product_attention, q, k, v, self._bias(q), **settings)
        if self._rank == 3:
            output = self._apply("squeeze", output, 1)
        # What follows may view the result or change it, so it gets memory of its own with the product's strides.
        order = sorted(range(self._rank), key=lambda axis: -(hint(self._result.stride(axis)) or 0))
        output = self._permuted(output, [spelt.permutation[axis] for axis in order])
        output = self._apply("clone", output, memory_format=torch.contiguous_format)
        output = self._permuted(output, [order.index(axis) for axis in range(self._rank)])
        output.meta["example_value"] = self._result
        self._last.replace_all_uses_with(output)
        for node in reversed(spelt.steps):
            node.graph.erase_node(node)


def fuse_spelt_attention(graph: Graph, options: Options) -> int:
    """Returns how many it has fused."""
    if graph.find_nodes(op="call_function", target=torch._C._enter_dual_level):
        return 0  # The fused kernels have no forward-mode derivative.
    constants, fused = Constants(graph), 0
    masks = Masks(constants)
    for node in list(graph.nodes):
        spelt = None if node._erased else spelt_at(node, constants)
        if not (spelt and options.takes(example(node).device) and _suits_fused_kernels(spelt)):
            continue
        if _is_undisturbed(spelt, constants) and (spelt := _with_plain_masks(spelt, masks)):
            # PyTorch may refuse the call, as where its kernels are turned off. That leaves only unused nodes.
            with contextlib.suppress(RuntimeError):
                Builder(spelt).replace()
                fused += 1
    return fused
