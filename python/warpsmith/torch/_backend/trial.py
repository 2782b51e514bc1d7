"""Checks a replacement against the graph's own operators, and times it against what Inductor would run."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node, map_arg

from ... import _core
from .._attention.lowering import distinct
from .._lines import BACKWARD_WEIGHTS
from . import nodes, padding, results, timing
from .call import Launch
from .nodes import CAST, hints, value
from .region import Region

#: The products in a sum that are not zero, on average. So few small multiples of `UNIT` add up exactly in 16 bits.
NONZERO_PRODUCTS, UNIT = 24, 0.25


def empty_like_node(node: Node, strides: tuple[int, ...], device: Any) -> Tensor:
    """As far from an aligned address as the node is."""
    shape, offset = hints(value(node).shape), nodes.misalignment(node)
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return torch.empty(offset + span, dtype=value(node).dtype, device=device).as_strided(
        shape, strides, offset
    )


def empty_inputs(region: Region, device: Any) -> list[Tensor]:
    """As our kernel gets them."""
    call = region.call()

    def strides(index: int, node: Node) -> tuple[int, ...]:
        if region.product.is_gemm and index < 2:
            return padding.padded_strides(node)
        return call.input_strides(index, hints(value(node).shape))

    return [empty_like_node(node, strides(index, node), device) for index, node in enumerate(region.inputs())]


class Trial:
    """Holds random tensors for one region. The program's own random numbers are not touched."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._device = value(region.product.node).device
        self._random = torch.Generator(self._device).manual_seed(1)
        self.inputs = empty_inputs(region, self._device)

    @staticmethod
    def line(region: Region) -> str:
        return region.call().line(empty_inputs(region, "meta"))[0]

    @staticmethod
    def worth_racing(configs: list[str], device: torch.device) -> list[str]:
        return configs

    def launch(self, kernel: _core.Operation) -> Launch:
        return Launch(self._region.call(), self.inputs, kernel)

    def failure(self, config: str) -> str | None:
        """The kernel is checked going down the rows and going up, since the graph may use either."""
        call, expected = self._region.call(), self.expected()
        for each in dict.fromkeys([config, _core.upward_config(config)]):
            launch = Launch(dataclasses.replace(call, config=each), self.inputs)
            if fault := self.fault(launch, expected):
                return f"{each} failed its check: {fault}"
        return None

    def _library_operands(self) -> list[Tensor]:
        """The same as ours, but for one that only we get padded."""
        operands = list(self.inputs)
        for index, node in enumerate(self._region.product.operands if self._region.product.is_gemm else ()):
            if (strides := hints(value(node).stride())) != operands[index].stride():
                operands[index] = empty_like_node(node, strides, self._device)
                distinct(operands[index]).normal_(generator=self._random)
        return operands

    def _fill(self, draw_operand: Callable[[Tensor], Any]) -> None:
        for tensor in self.inputs[:2]:
            draw_operand(distinct(tensor))
        for tensor in self.inputs[2:]:
            if tensor.dtype == torch.bool:
                tensor.random_(0, 2, generator=self._random)
            else:  # Odd multiples of an eighth, which are exact and never zero.
                tensor.random_(-4, 4, generator=self._random).add_(0.5).mul_(UNIT)

    def _depth(self) -> int:
        """The most products in a sum."""
        a, b = self.inputs[0].shape, self.inputs[1].shape
        if self._region.product.is_gemm:
            return int(a[-1])
        return int(
            math.prod(a) // a[1]
            if self._region.product.call.direction == BACKWARD_WEIGHTS
            else math.prod(b) // b[0]
        )

    def expected(self) -> dict[Node, Tensor]:
        """Fills the inputs so that the product is exact, and evaluates the graph's nodes on them in f32.

        Both sides then start from the same sums, so that no comparison can go one way in one and not the other.
        """
        density = min(1.0, math.sqrt(NONZERO_PRODUCTS / self._depth()))

        def sparse(tensor: Tensor) -> None:
            signs = torch.empty_like(tensor).random_(0, 2, generator=self._random).sub_(0.5)
            # Not in place, since the rows of an operand may overlap.
            tensor.copy_(torch.empty_like(signs).bernoulli_(density, generator=self._random).mul_(signs))

        self._fill(sparse)
        product = self._region.product
        known = {
            node: each if each.dtype == torch.bool else each.float()
            for node, each in zip(self._region.leaves(), self.inputs[2:])
        }

        def evaluate(node: Node) -> Any:
            if node not in known:
                if not isinstance(value(node), (Tensor, tuple, list)):
                    return nodes.hint(value(node))
                arguments, keywords = map_arg(node.args, evaluate), map_arg(node.kwargs, evaluate)
                known[node] = (
                    arguments[0].float() if node.target is CAST else node.target(*arguments, **keywords)
                )
            return known[node]

        # A library's transforms are not exact, but are far closer than a unit.
        sums = product.stock(self.inputs).float().div_(UNIT).round_().mul_(UNIT)
        if product.bias:
            sums.add_(evaluate(product.bias) if product.is_gemm else evaluate(product.bias).view(-1, 1, 1))
        known[product.node] = sums
        return {node: evaluate(node) for node in results.replaced_nodes(self._region)}

    def fault(self, launch: Launch, expected: dict[Node, Tensor]) -> str | None:
        """Every element must be within its type's rounding, and a little of a typical element."""
        outputs = launch.run(self.inputs)

        def apply(target: Any, *arguments: Any) -> Any:
            return target(*map_arg(arguments, lambda size: nodes.hint(value(size))))

        for node, right in expected.items():
            ours = results.result_for(node, self._region, outputs, apply)
            if ours.dtype == torch.bool:
                wrong = ours != right
            else:
                # A store may be narrower than the node that it stands for.
                dtype = self._region.stores[node].dtype if node in self._region.members else ours.dtype
                typical = float(right.flatten()[: 1 << 20].nan_to_num(0, 0, 0).abs().mean())
                wrong = ~_is_close(ours, right, torch.finfo(dtype).eps, typical / 1024)
            if count := int(wrong.count_nonzero()):
                return f"{count} of the {wrong.numel()} elements of {node.name} are wrong"
        return None

    def times_ns(self, launches: Sequence[Launch]) -> list[list[float]]:
        """The samples of Inductor's way, and then of each launch."""
        self._fill(lambda tensor: tensor.normal_(generator=self._random))
        product = self._region.product
        bias = (
            self.inputs[0].new_zeros(hints(value(product.bias).shape))
            if product.is_gemm and product.bias
            else None
        )
        library = functools.partial(product.stock, self._library_operands(), bias)
        ours = (functools.partial(launch.run, self.inputs) for launch in launches)
        return timing.times_ns(library, self._region.saved_bytes(), ours, self._device)


def _is_close(ours: Tensor, right: Tensor, relative: float, absolute: float) -> Tensor:
    """In pieces, since the temporaries of a whole tensor of logits might not fit."""
    pieces = (
        zip(*(each.chunk(max(1, ours.numel() >> 26)) for each in (ours, right)), strict=True)
        if ours.dim()
        else [(ours, right)]
    )
    return torch.cat(
        [
            torch.isclose(
                mine.float(), true.to(mine.dtype).float(), relative, absolute, equal_nan=True
            ).flatten()
            for mine, true in pieces
        ]
    )
