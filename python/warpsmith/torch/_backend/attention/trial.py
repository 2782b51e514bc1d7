"""Checks a pass of our attention against ATen's operator in the graph, and times the two."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .... import _core
from ...._errors import UnsupportedError
from ..._attention.call import CHANNEL, GRADIENTS, HEAD, LSE, OUT, POSITION, shape_of
from ..._attention.launch import Launch, is_portable
from ..._attention.lowering import distinct
from ..._savings import strided
from .. import timing
from ..masks import band_pattern
from ..nodes import hint, hints, value
from ..trial import empty_like_node
from .fused import OPERANDS, arguments_of, call_operator
from .work import Work

NAMES = dict(zip((OUT, LSE, *GRADIENTS), ("O", "the log-sum-exp", "grad_Q", "grad_K", "grad_V"), strict=True))
#: Two kernels may differ by so many roundings of a row's largest element, and in f32 by the second share of it.
ROUNDINGS, F32_TOLERANCE = 8, 1e-4


def _empty(node: Node, device: Any) -> Tensor:
    return empty_like_node(node, hints(value(node).stride()), device)


def _wrong_count(ours: Tensor, right: Tensor, tolerance: float) -> int:
    """A row can be all cancellation, so each is also allowed a share of a typical element."""
    right = right.float()
    bound = tolerance * (right.abs().amax(-1, keepdim=True) + right.abs().mean()) + F32_TOLERANCE / 8
    return int((~((ours - right).abs_() <= bound)).count_nonzero())


class Trial:
    """Holds random tensors for one pass. The program's own random numbers are not touched."""

    def __init__(self, work: Work) -> None:
        self._work, self._device = work, value(work.node).device
        self._random = torch.Generator(self._device).manual_seed(1)
        self._given = arguments_of(work.stock)
        #: What we read and what ATen reads, by the names of its arguments.
        self._ours = self._empty_inputs(work, self._device)
        self._theirs: dict[str, Any] = {}

    @staticmethod
    def _empty_inputs(work: Work, device: Any) -> dict[str, Tensor]:
        empty = {name: _empty(node, device) for name, node in work.inputs.items()}
        return {name: each.to(work.dtype) if name in OPERANDS else each for name, each in empty.items()}

    @staticmethod
    def line(work: Work) -> str:
        return work.call().line([*map(strided, Trial._empty_inputs(work, "meta").values())], work.dtype)

    @staticmethod
    def worth_racing(configs: list[str], device: torch.device) -> list[str]:
        fast = [each for each in configs if device.type == "cpu" or not is_portable(each)]
        if not fast:
            raise UnsupportedError("only our portable kernel covers it")
        return fast

    def _fill(self) -> None:
        """The scores have a standard deviation of 1. The backward pass goes on from ATen's forward results."""
        if self._theirs:
            return
        depth, scale = self._ours["query"].shape[CHANNEL], self._given["scale"]
        for name, tensor in self._ours.items():
            deviation = 1 / (scale * math.sqrt(depth)) if name == "query" and scale else 1
            drawn = torch.empty_like(distinct(tensor)).normal_(0, deviation, generator=self._random)
            distinct(tensor).copy_(drawn)  # Not in place, since rows may overlap.
        forward = self._work.fused.forward
        self._theirs = {name: self._argument(name, each, ()) for name, each in arguments_of(forward).items()}
        if self._work.is_backward:
            results = call_operator(forward, self._theirs)
            self._ours["out"].copy_(results[0])
            self._ours["logsumexp"].copy_(results[1].view_as(self._ours["logsumexp"]))
            self._theirs = {
                name: self._theirs[name] if name in self._theirs else self._argument(name, each, results)
                for name, each in self._given.items()
            }

    def _argument(self, name: str, given: Any, forward_results: Sequence[Any]) -> Any:
        if not isinstance(given, Node):
            return given
        if name == "grad_out":
            # PyTorch remembers cuDNN's plans without this tensor's strides, and would misread a second layout.
            return torch.empty_like(forward_results[0]).copy_(self._ours[name])
        if given.args[:1] == (self._work.fused.forward,):
            return forward_results[given.args[1]]
        if not isinstance(value(given), Tensor):
            return hint(value(given))
        if self._work.inputs.get(name) is given:
            return self._ours[name]
        tensor = _empty(given, self._device)
        if name == "attn_bias":
            assert self._work.band is not None
            lengths = [self._ours[each].shape[POSITION] for each in OPERANDS[:2]]
            values = torch.where(band_pattern(self._work.band, lengths, self._device), 0, -math.inf)
        else:
            values = self._ours[name].repeat_interleave(
                tensor.shape[HEAD] // self._ours[name].shape[HEAD], HEAD
            )
        written = distinct(tensor)
        written.copy_(values[(..., *map(slice, written.shape[-values.dim() :]))])
        return tensor

    def _inputs(self) -> list[Tensor]:
        return list(self._ours.values())

    def launch(self, kernel: _core.Operation | None = None, config: str = "") -> Launch:
        call, inputs = dataclasses.replace(self._work.call(), config=config), self._inputs()
        return Launch(call, [*map(strided, inputs)], inputs[0], kernel)

    def times_ns(self, launches: Sequence[Launch]) -> list[list[float]]:
        """The samples of Inductor's way, and then of each launch."""
        self._fill()
        ours = [functools.partial(each.run, self._inputs()) for each in launches]
        library = functools.partial(call_operator, self._work.stock, self._theirs)
        return timing.times_ns(library, self._work.saved_bytes(), ours, self._device)

    def expected(self) -> dict[int, Tensor]:
        """ATen's results in our shapes, by their places."""
        self._fill()
        shapes = [each.shape for each in self._inputs()]
        results = call_operator(self._work.stock, self._theirs)
        if self._work.is_backward:
            used = {place for each in self._work.destinations for place in each.output.places}
            return {
                place: each.unflatten(HEAD, (shape_of(place, shapes)[HEAD], -1)).sum(
                    HEAD + 1, dtype=torch.float32
                )
                for place, each in zip(GRADIENTS, results, strict=False)
                if place in used
            }
        if len(self._work.outputs()) == 1:
            return {OUT: results[0]}
        return {OUT: results[0], LSE: results[1].flatten(POSITION)[..., : shapes[0][POSITION]]}

    def failure(self, config: str) -> str | None:
        expected, shapes = self.expected(), [each.shape for each in self._inputs()]
        tolerance = max(ROUNDINGS * torch.finfo(self._work.dtype).eps, F32_TOLERANCE)
        buffers = self.launch(config=config).run(self._inputs())
        for output, buffer in zip(self._work.outputs(), buffers, strict=True):
            strides = output.strides(shapes)
            for number, place in enumerate(output.places):
                if (right := expected.get(place)) is None:
                    continue
                ours = buffer.as_strided(right.shape, strides[: right.dim()], number * strides[-1])
                if count := _wrong_count(ours, right, tolerance / (ROUNDINGS if place == LSE else 1)):
                    wrong = f"{count} of the {right.numel()} elements of {NAMES[place]} are wrong"
                    return f"{config} failed its check: {wrong}"
        return None
