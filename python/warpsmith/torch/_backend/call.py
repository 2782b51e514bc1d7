"""One launch of ours in a compiled graph."""

import dataclasses
import functools
import itertools
import json
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _core
from ..._errors import InputError, UnsupportedError
from .._lines import BACKWARD_DATA, BACKWARD_WEIGHTS, FORWARD, Geometry
from .._operators import CALL_SIGNATURE, define
from .._runtime import Allocation, remember, runtime_of
from .nodes import dense_strides

GEMM = 0
TYPE_NAMES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16", torch.bool: "i8"}
DTYPES = {name: dtype for dtype, name in TYPE_NAMES.items()}
#: The kinds of an epilogue's inputs: one with an element for each of D's, and a scalar, a row or a column.
WHOLE, VECTOR = INPUT_KINDS = "whole", "vector"
REDUCTIONS = "column_sums", "row_max", "row_logsumexp"

_address_of = Tensor.data_ptr


@dataclasses.dataclass(frozen=True)
class Call:
    """All but the sizes, as text in the graph, so that a graph from Inductor's cache needs nothing else.

    The inputs are A and B, then the epilogue's, and for a convolution's gradient last the tensor that it is the
    gradient of. The outputs are D, and then the epilogue's.
    """

    direction: int  # GEMM, or a convolution's.
    type: str
    geometry: tuple[Any, ...] = ()
    channels_last: bool = False
    out_type: str = ""
    epilogue: str = ""
    #: For each of the epilogue's tensors in order: one of `INPUT_KINDS` or of `REDUCTIONS`, or the type of a store.
    tensors: tuple[str, ...] = ()
    config: str = ""
    #: Tells one place in a compiled graph from every other, in any graph.
    site: str = ""

    def text(self) -> str:
        return json.dumps(dataclasses.astuple(self))

    def line(self, inputs: Sequence[Tensor]) -> tuple[str, bool, bool]:
        """Also says whether A and B must be copied first."""
        a, b, like = inputs[0], inputs[1], inputs[-1]
        ending = f" -epilogue {self.epilogue}" if self.epilogue else ""
        if self.direction == GEMM:
            line, copies_a, copies_b = _core.matmul_line(
                self.type, a.shape, a.stride(), b.shape, b.stride(), False
            )
            return f"{line} -out_datatype {self.out_type}{ending}", copies_a, copies_b
        x, w = {FORWARD: (a, b), BACKWARD_DATA: (like, b), BACKWARD_WEIGHTS: (b, like)}[self.direction]
        geometry = Geometry(*self.geometry)
        line = _core.conv2d_line(
            self.type, self.direction, self.channels_last, x.shape, w.shape, *geometry, False
        )
        return line + ending, False, False

    def input_strides(self, index: int, shape: Sequence[Any]) -> tuple[Any, ...]:
        """What an input must have, unless it is an operand of a GEMM, which is read as it lies."""
        kinds = WHOLE, WHOLE, *(kind for kind in self.tensors if kind in INPUT_KINDS), WHOLE
        return dense_strides(shape, self.channels_last and kinds[index] == WHOLE)

    def outputs(self, inputs: Sequence[Tensor]) -> list[Allocation]:
        a, b = inputs[0].shape, inputs[1].shape
        if self.direction == GEMM:
            shape = (*a[:-1], b[-1])
        else:
            shape = (
                Geometry(*self.geometry).output_shape(a, b)
                if self.direction == FORWARD
                else tuple(inputs[-1].shape)
            )
        strides = dense_strides(shape, self.channels_last)
        columns = shape[-1 if self.direction == GEMM else 1]

        def allocation(kind: str) -> Allocation:
            if kind not in REDUCTIONS:
                return shape, strides, DTYPES[kind]
            return (columns if kind == "column_sums" else math.prod(shape[:-1]),), (1,), torch.float32

        return [allocation(kind) for kind in (self.out_type, *self.tensors) if kind not in INPUT_KINDS]


@functools.cache
def parse(text: str) -> Call:
    direction, type_, geometry, channels_last, out_type, epilogue, tensors, *rest = json.loads(text)
    return Call(direction, type_, tuple(geometry), channels_last, out_type, epilogue, tuple(tensors), *rest)


class Launch:
    """A call with its sizes and its kernel."""

    def __init__(self, call: Call, inputs: Sequence[Tensor], kernel: _core.Operation | None = None) -> None:
        self._launcher, self._launch, self._allocate = runtime_of(inputs[0].device)
        line, *self._copies = call.line(inputs)
        self._has_copies = any(self._copies)
        self._outputs = call.outputs(inputs)
        self._use(kernel or self._load(line, call.config))
        # The problem's tensors in their order, from among the inputs, the outputs and then a null for C.
        a, b, c, d = 0, 1, -1, len(inputs)
        read, written = itertools.count(b + 1), itertools.count(d + 1)
        places = (next(read if kind in INPUT_KINDS else written) for kind in call.tensors)
        self._in_order = operator.itemgetter(a, b, c, d, *places)

    def _use(self, kernel: _core.Operation) -> None:
        self.kernel, self._workspace_bytes = kernel, kernel.workspace_bytes

    def _load(self, line: str, config: str) -> _core.Operation:
        try:
            return self._launcher.prepare_config(line, config)
        except UnsupportedError:  # Dynamic sizes can leave the range of the kernel that won.
            return self._launcher.prepare(line)

    def run(self, inputs: list[Tensor]) -> list[Tensor]:
        if self._has_copies:
            inputs = [
                each.contiguous() if copies else each for each, copies in zip(inputs, self._copies)
            ] + inputs[2:]
        outputs = [*itertools.starmap(self._allocate, self._outputs)]
        addresses = self._in_order([*map(_address_of, inputs), *map(_address_of, outputs), 0])
        try:
            self._launch(self.kernel, addresses, self._workspace_bytes)
        except InputError:  # A view can start at an address that the kernel does not take.
            self._use(self._launcher.prepare_tensors(self.kernel.problem, addresses))
            self._launch(self.kernel, addresses, self._workspace_bytes)
        return outputs


_launches: dict[Any, Launch] = {}


def _add_launch(key: Any, text: str, inputs: list[Tensor]) -> Launch:
    return remember(_launches, key, Launch(parse(text), inputs))


def run(text: str, inputs: list[Tensor]) -> list[Tensor]:
    """Inductor's code calls this directly, with the tensors' device current. Every tenth of a microsecond counts."""
    a, b = inputs[0], inputs[1]
    key = text, a.shape, a.stride(), b.shape, b.stride(), inputs[-1].shape, a.get_device()
    return (_launches.get(key) or _add_launch(key, text, inputs)).run(inputs)


def run_static(text: str, inputs: list[Tensor]) -> list[Tensor]:
    """The same, for a call that has a `site` and always the same sizes."""
    return (_launches.get(text) or _add_launch(text, text, inputs)).run(inputs)


def _fake_outputs(text: str, inputs: list[Tensor]) -> list[Tensor]:
    return [
        inputs[0].new_empty_strided(shape, strides, dtype=dtype)
        for shape, strides, dtype in parse(text).outputs(inputs)
    ]


OPERATOR = define("fused_product", CALL_SIGNATURE, run, _fake_outputs, torch.Tag.flexible_layout)
