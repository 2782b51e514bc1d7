"""One pass of attention, with the copies around it that our launch makes needless."""

import dataclasses
from typing import Any

import torch
from torch.fx import Node

from ..._attention.call import (
    CHANNEL,
    GRAD_K,
    GRAD_V,
    GRADIENTS,
    HEAD,
    HEADS_INSIDE,
    LSE_OUTPUT,
    OUT,
    POSITION,
    Call,
    Output,
)
from .. import nodes
from ..editing import Declined
from ..masks import Band, Masks
from ..nodes import hints, size_bytes, sizes_of, value
from . import layouts
from .fused import OPERANDS, Fused, arguments_of, results_of
from .grouping import EXPAND, summed, uncopied, unrepeated
from .layouts import Destination


@dataclasses.dataclass(frozen=True)
class Work:
    fused: Fused
    #: The operator that goes, which is the forward one or the backward one.
    stock: Node
    #: What we read in place of each of its arguments, in the order of a `Call`'s inputs. K and V may need a cast.
    inputs: dict[str, Node]
    destinations: list[Destination]
    #: Given if the mask is constant and is not read.
    band: Band | None

    @property
    def is_backward(self) -> bool:
        return self.stock is self.fused.backward

    @property
    def node(self) -> Node:
        return arguments_of(self.stock)["query"]

    @property
    def dtype(self) -> torch.dtype:
        return value(self.node).dtype

    def outputs(self) -> tuple[Output, ...]:
        found = [each.output for each in self.destinations]
        if not self.is_backward:
            return *found, *[LSE_OUTPUT] * (1 in results_of(self.stock))
        # A kernel writes all three gradients, whichever are used.
        written = {place for each in found for place in each.places}
        return *found, *(Output((place,), HEADS_INSIDE) for place in GRADIENTS if place not in written)

    def call(self) -> Call:
        given, band = arguments_of(self.stock), self.band or Band()
        is_causal = bool(given["is_causal"] or band.is_causal)
        return Call(self.outputs(), "attn_bias" in self.inputs, is_causal, band.window, given["scale"])

    def _repeated(self) -> list[Node]:
        """ATen's K and V, if we read them with fewer heads."""
        given = arguments_of(self.stock)
        return [given[name] for name in OPERANDS[1:] if sizes_of(given[name]) != sizes_of(self.inputs[name])]

    def _copies(self) -> list[Node]:
        return [copy for each in self.destinations for copy in each.copies]

    def operators(self) -> tuple[str, ...]:
        return (
            *["mask"] * (self.band is not None),
            *["sum" if self.is_backward else "repeat"] * len(self._repeated()),
            *(each.target.overloadpacket.__name__ for each in self._copies()),
        )

    def saved_bytes(self) -> int:
        """Inductor writes or sums each repeated tensor, and makes all the copies of one result in one pass."""
        repeated = [each for each in self._repeated() if self.is_backward or all(value(each).stride())]
        copied = [each.node for each in self.destinations if each.copies]
        return sum(map(size_bytes, repeated)) + 2 * sum(map(size_bytes, copied))

    def description(self) -> str:
        """Equal for passes that do the same to tensors of the same sizes, as those of a model's layers do."""

        def kind_of(argument: Any) -> Any:
            if not nodes.is_plain_tensor(argument):
                return None if isinstance(argument, Node) else argument
            return hints(value(argument).shape), hints(value(argument).stride()), nodes.misalignment(argument)

        given = [*arguments_of(self.stock).values(), *self.inputs.values()]
        return repr((str(self.stock.target), [*map(kind_of, given)], self.call(), self.operators()))


def _band(given: dict[str, Any], masks: Masks) -> Band | None:
    if (mask := given.get("attn_bias")) is None:
        return None
    while mask.target is EXPAND:  # Its sizes may be dynamic where the mask's own are not.
        mask = mask.args[0]
    return masks.band(mask, *(value(given[name]).shape[POSITION] for name in OPERANDS[:2]))


def _unrepeated(given: dict[str, Any]) -> dict[str, Node]:
    """K and V, or neither."""
    k, v = (unrepeated(given[name]) for name in OPERANDS[1:])
    return {"key": k, "value": v} if k and v and sizes_of(k)[HEAD] == sizes_of(v)[HEAD] else {}


def _inputs(given: dict[str, Any], sources: dict[str, Node], band: Band | None) -> dict[str, Node]:
    inputs = {name: sources.get(name) or uncopied(given[name]) for name in OPERANDS}
    if band is None and given.get("attn_bias") is not None:
        inputs["attn_bias"] = given["attn_bias"]
    return inputs


def forward_work(fused: Fused, masks: Masks, *, is_backward_ours: bool) -> Work:
    """ATen's backward operators need O as their forward ones lay it out."""
    fused.require_covered(fused.forward)
    given = arguments_of(fused.forward)
    band, may_move = _band(given, masks), is_backward_ours or fused.backward is None
    destination = layouts.alone(OUT, results_of(fused.forward)[0], fused.backward, may_move=may_move)
    return Work(fused, fused.forward, _inputs(given, _unrepeated(given), band), [destination], band)


def backward_work(fused: Fused, masks: Masks) -> Work:
    if fused.backward is None:
        raise Declined("it is not the one backward pass of its forward operator")
    fused.require_covered(fused.backward)
    given = arguments_of(fused.backward)
    gradients = {GRADIENTS[index]: node for index, node in sorted(results_of(fused.backward).items())}
    sources = _unrepeated(given)
    sums = {
        place: summed(gradients[place], sources[name])
        for place, name in ((GRAD_K, "key"), (GRAD_V, "value"))
        if sources and place in gradients
    }
    if all(total and value(total).stride(CHANNEL) == 1 for total in sums.values()):
        gradients |= sums
    else:
        sources = {}

    dtype = value(given["query"]).dtype
    stack = layouts.stacked({place: each for place, each in gradients.items() if value(each).dtype == dtype})
    destinations = [stack] if stack else []
    destinations += (
        layouts.alone(place, each, may_move=value(each).dtype == dtype)
        for place, each in gradients.items()
        if not (stack and place in stack.output.places)
    )
    band = _band(given, masks)
    saved = {"out": given["out"], "logsumexp": given["logsumexp"], "grad_out": uncopied(given["grad_out"])}
    return Work(fused, fused.backward, _inputs(given, sources, band) | saved, destinations, band)
