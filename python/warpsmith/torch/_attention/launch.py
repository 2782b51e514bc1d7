"""Runs a call of attention, with all that depends on its sizes worked out once."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _core
from ..._errors import UnsupportedError
from .._runtime import remember, runtime_of
from .._savings import Strided, strided
from .call import PLACES, STACK, Call, Input, parse

_address_of = Tensor.data_ptr


def is_portable(config: str) -> bool:
    """Such a kernel uses no tensor cores, and on a GPU is far slower than PyTorch's."""
    return config.startswith("tiled_")


def _copy(tensor: Tensor, read: Input) -> Tensor:
    rank = len(read.sizes)
    source = tensor.flatten(rank - 1) if tensor.dim() > rank else tensor[(None,) * (rank - tensor.dim())]
    return tensor.new_empty_strided(read.sizes, read.strides).copy_(source[tuple(map(slice, read.sizes))])


class Launch:
    """For inputs with the `given` sizes and strides, and the type and the device of `like`."""

    def __init__(
        self, call: Call, given: Sequence[Strided], like: Tensor, kernel: _core.Operation | None = None
    ) -> None:
        self._launcher, self._launch, self._allocate = runtime_of(like.device)
        self.kernel = kernel or self._load(call.line(given, like.dtype), call.config)
        self._workspace_bytes, self._alignment_bytes = (
            self.kernel.workspace_bytes,
            self.kernel.alignment_bytes,
        )
        self._inputs = call.inputs(given, like.dtype)
        self._has_copies = any(each.is_copied for each in self._inputs)
        shapes = [each.sizes for each in given]
        self._outputs = [each.allocation(shapes, like.dtype) for each in call.outputs]

        # The addresses are the inputs', the outputs', those of the later tensors of a stack, and a null.
        places = [*call.input_places(), *(each.places[0] for each in call.outputs)]
        self._stacked = []
        for index, output in enumerate(call.outputs, len(given)):
            for number, place in enumerate(output.places[1:], 1):
                self._stacked.append((index, number * output.strides(shapes)[STACK] * like.dtype.itemsize))
                places.append(place)
        self._in_order = operator.itemgetter(
            *(places.index(each) if each in places else -1 for each in PLACES)
        )

    def _load(self, line: str, config: str) -> _core.Operation:
        try:
            return self._launcher.prepare_config(line, config) if config else self._launcher.prepare(line)
        except UnsupportedError:  # Dynamic sizes can leave the range of the kernel that won.
            return self._launcher.prepare(line)

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The tensors' device must be the current one."""
        addresses = [*map(_address_of, inputs)]
        if self._has_copies or functools.reduce(operator.or_, addresses) % self._alignment_bytes:
            inputs = [
                _copy(tensor, read) if read.is_copied or address % self._alignment_bytes else tensor
                for tensor, read, address in zip(inputs, self._inputs, addresses, strict=True)
            ]
            addresses = [*map(_address_of, inputs)]
        outputs = [*itertools.starmap(self._allocate, self._outputs)]
        addresses += map(_address_of, outputs)
        for index, offset_bytes in self._stacked:
            addresses.append(addresses[index] + offset_bytes)
        addresses.append(0)
        self._launch(self.kernel, self._in_order(addresses), self._workspace_bytes)
        return outputs

    def run_on_any_device(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        index = inputs[0].get_device()
        if index < 0 or index == torch._C._cuda_getDevice():
            return self.run(inputs)
        with torch.cuda.device(index):
            return self.run(inputs)


_launches: dict[Any, Launch] = {}


def _add_launch(key: Any, text: str, inputs: list[Tensor]) -> Launch:
    return remember(_launches, key, Launch(parse(text), [*map(strided, inputs)], inputs[0]))


def launch_for(text: str, inputs: list[Tensor]) -> Launch:
    """Takes a `Call` as text."""
    q = inputs[0]
    key = text, q.dtype, q.get_device(), *[(each.shape, each.stride()) for each in inputs]
    return _launches.get(key) or _add_launch(key, text, inputs)


def run(text: str, inputs: list[Tensor]) -> list[Tensor]:
    return launch_for(text, inputs).run_on_any_device(inputs)


def run_static(text: str, inputs: list[Tensor]) -> list[Tensor]:
    """The same on the current device, for a call that has a `site` and always the same sizes."""
    return (_launches.get(text) or _add_launch(text, text, inputs)).run(inputs)


def forget() -> None:
    _launches.clear()
