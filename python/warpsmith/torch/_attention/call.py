"""One launch of attention, forward or backward: where its tensors lie, and its problem line."""

import dataclasses
import functools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._lines import TYPES, Sizes
from .._runtime import ALIGNMENT_BYTES, Allocation
from .._savings import Strided

#: The places of a problem's tensors.
Q, K, V, BIAS, LENGTHS, OUT, LSE, GRAD_OUT, GRAD_Q, GRAD_K, GRAD_V = PLACES = range(11)
GRADIENTS = GRAD_Q, GRAD_K, GRAD_V
STRIDE_FLAGS = {Q: "q", K: "k", V: "v", BIAS: "bias", OUT: "o", GRAD_OUT: "grad_o"} | {
    place: f"grad_{letter}" for place, letter in zip(GRADIENTS, "qkv", strict=True)
}
#: A tensor's axes, and one more along which several tensors are stacked.
BATCH, HEAD, POSITION, CHANNEL, STACK = range(5)
HEADS_OUTSIDE, HEADS_INSIDE = (BATCH, HEAD, POSITION, CHANNEL), (BATCH, POSITION, HEAD, CHANNEL)

Axes = tuple[int, ...]


def order_of(strides: Sizes) -> Axes:
    """The axes from the outermost in memory to the channels."""
    return (*sorted((BATCH, HEAD, POSITION), key=lambda axis: -strides[axis]), CHANNEL)


def is_scale(scale: Any) -> bool:
    """Whether a line can have it. None stands for 1/√d."""
    limits = torch.finfo(torch.float32)
    return scale is None or (type(scale) in (int, float) and limits.tiny < scale < limits.max)


def shape_of(place: int, shapes: Sequence[Sizes]) -> tuple[Any, ...]:
    """`shapes` starts with those of Q, K and V."""
    q, k, v = shapes[:3]
    if place in (OUT, GRAD_OUT, BIAS):
        return (*q[:CHANNEL], k[POSITION] if place == BIAS else v[CHANNEL])
    return tuple({Q: q, K: k, V: v, GRAD_Q: q, GRAD_K: k, GRAD_V: v, LSE: q[:CHANNEL]}[place])


def _strides_in(order: Axes, shape: Sequence[Any]) -> tuple[Any, ...]:
    strides, inner = [1] * len(order), 1
    for axis in reversed(order):
        strides[axis], inner = inner, inner * shape[axis]
    return tuple(strides)


class Output(NamedTuple):
    """A dense buffer that holds one of the problem's tensors, or a stack of gradients that have one shape."""

    places: Axes
    #: The axes from the outermost in memory.
    order: Axes
    #: For a stack, the axes that make up each dimension of the buffer, which is contiguous.
    dimensions: tuple[Axes, ...] = ()

    def _shape(self, shapes: Sequence[Sizes]) -> tuple[Any, ...]:
        return (*shape_of(self.places[0], shapes), len(self.places))

    def strides(self, shapes: Sequence[Sizes]) -> tuple[Any, ...]:
        """Of the tensor's own axes, and then for a stack of `STACK`."""
        return _strides_in(self.order, self._shape(shapes))

    def allocation(self, shapes: Sequence[Sizes], dtype: torch.dtype) -> Allocation:
        shape = self._shape(shapes)
        if not self.dimensions:
            return shape[:-1], self.strides(shapes), torch.float32 if self.places == (LSE,) else dtype
        merged = tuple(math.prod(shape[axis] for axis in axes) for axes in self.dimensions)
        return merged, _strides_in(tuple(range(len(merged))), merged), dtype


LSE_OUTPUT = Output((LSE,), (BATCH, HEAD, POSITION))


def _overlaps(sizes: Sizes, strides: Sizes) -> bool:
    span = 1
    for stride, size in sorted(zip(strides, sizes, strict=True)):
        if size > 1 and stride < span:
            return True
        span += (size - 1) * stride
    return False


class Input(NamedTuple):
    """A tensor as the kernel reads it. A bias has a size of 1 and a stride of 0 wherever it is broadcast."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    is_copied: bool


def _input(place: int, given: Strided, shape: Sizes, itemsize: int) -> Input:
    if place == LSE:  # Some of PyTorch's kernels pad it, or give it a fourth dimension.
        dense = _strides_in(LSE_OUTPUT.order, shape)
        is_dense = all(size == 1 or a == b for size, a, b in zip(shape, given.strides, dense, strict=False))
        return Input(tuple(shape), dense, not is_dense)
    missing = len(shape) - len(given.sizes)
    sizes, strides = (1,) * missing + given.sizes, (0,) * missing + given.strides
    has_rows = sizes[CHANNEL] == shape[CHANNEL] and (sizes[CHANNEL] == 1 or strides[CHANNEL] == 1)
    if place == BIAS:
        sizes = (*(sizes[axis] if strides[axis] else 1 for axis in range(CHANNEL)), shape[CHANNEL])
    unit = ALIGNMENT_BYTES // itemsize
    # A copy aligns a bias, whose rows it pads, and any other tensor whose rows are whole vectors.
    needs_aligning = (place == BIAS or sizes[CHANNEL] % unit == 0) and any(
        sizes[axis] > 1 and strides[axis] % unit for axis in range(CHANNEL)
    )
    is_copied = not has_rows or needs_aligning or _overlaps(sizes, strides)
    if is_copied:
        pitch = sizes[CHANNEL] + (-sizes[CHANNEL] % unit if place == BIAS else 0)
        strides = _strides_in(HEADS_OUTSIDE, (*sizes[:CHANNEL], pitch))
    return Input(sizes, (*(strides[axis] * (sizes[axis] > 1) for axis in range(CHANNEL)), 1), is_copied)


@dataclasses.dataclass(frozen=True)
class Call:
    """All but the sizes and the inputs' strides, so that it can be text in a compiled graph.

    The inputs are Q, K, V and any bias, and for the backward pass then O, the log-sum-exp and the gradient of O.
    """

    outputs: tuple[Output, ...]
    has_bias: bool = False
    is_causal: bool = False
    window: int = 0
    scale: float | None = None
    #: Empty for the dispatcher's choice.
    config: str = ""
    #: Tells one place in a compiled graph from every other, in any graph.
    site: str = ""

    @property
    def is_backward(self) -> bool:
        return self.outputs[0].places[0] in GRADIENTS

    def text(self) -> str:
        return json.dumps(dataclasses.astuple(self))

    def input_places(self) -> Axes:
        return (Q, K, V, *[BIAS] * self.has_bias, *[OUT, LSE, GRAD_OUT] * self.is_backward)

    def inputs(self, given: Sequence[Strided], dtype: torch.dtype) -> list[Input]:
        shapes = [each.sizes for each in given]
        return [
            _input(place, each, shape_of(place, shapes), dtype.itemsize)
            for place, each in zip(self.input_places(), given, strict=True)
        ]

    def line(self, given: Sequence[Strided], dtype: torch.dtype) -> str:
        q, k, v = shapes = [each.sizes for each in given[:3]]
        strides = {place: each.strides for place, each in zip(self.input_places(), self.inputs(given, dtype))}
        strides |= {place: each.strides(shapes) for each in self.outputs for place in each.places}
        flags = {
            "t": TYPES[dtype],
            "transK": True,
            "layout": "bshd" if strides[OUT][HEAD] < strides[OUT][POSITION] else "bhsd",
            "g": q[BATCH],
            "num_heads_q": q[HEAD],
            "num_heads_kv": k[HEAD],
            "seq_len_q": q[POSITION],
            "seq_len_k": k[POSITION],
            "head_dim_qk": q[CHANNEL],
            "head_dim_v": v[CHANNEL],
            "scale": q[CHANNEL] ** -0.5 if self.scale is None else self.scale,
            "causal": self.is_causal,
            "window": self.window,
            "with-attn-bias": self.has_bias,
            "return_lse": LSE_OUTPUT in self.outputs,
            "backward": self.is_backward,
        }
        for place in sorted(strides.keys() - {LSE}):
            flags[f"strides_{STRIDE_FLAGS[place]}"] = ",".join(map(str, strides[place][:CHANNEL]))
        return " ".join(["attention", *(f"-{name} {str(value).lower()}" for name, value in flags.items())])

    def gradients(self, strides: Sequence[Sizes]) -> "Call":
        """The backward pass of this forward one. Each gradient has the order that its tensor's `strides` have."""
        outputs = (Output((place,), order_of(each)) for place, each in zip(GRADIENTS, strides, strict=False))
        return dataclasses.replace(self, outputs=tuple(outputs), config="")


def _as_tuples(item: Any) -> Any:
    return tuple(map(_as_tuples, item)) if isinstance(item, list) else item


@functools.cache
def parse(text: str) -> Call:
    outputs, *rest = _as_tuples(json.loads(text))
    return Call(tuple(Output(*each) for each in outputs), *rest)


def fake_outputs(text: str, inputs: list[Tensor]) -> list[Tensor]:
    q, shapes = inputs[0], [each.shape for each in inputs]
    allocations = (each.allocation(shapes, q.dtype) for each in parse(text).outputs)
    return [q.new_empty_strided(shape, strides, dtype=dtype) for shape, strides, dtype in allocations]
