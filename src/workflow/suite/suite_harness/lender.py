"""Gives a candidate its own copies of the inputs."""

from typing import Any

import torch

from .values import map_tensors


class Lender:
    """A copy has its original's strides, offset and aliases, so both sides do the same work.

    It is the last turn's tensor at the last turn's address, so that an answer kept by either shows as wrong.
    """

    def __init__(self) -> None:
        self._storages: list[torch.UntypedStorage] = []
        self._tensors: list[torch.Tensor] = []

    def lend(self, inputs: list[Any]) -> list[Any]:
        spare_storages, spare_tensors = self._storages, self._tensors
        self._storages, self._tensors = [], []
        storages: dict[object, torch.UntypedStorage] = {}
        twins: dict[int, torch.Tensor] = {}

        def copy(tensor: torch.Tensor) -> torch.Tensor:
            if not _is_described_by_strides(tensor):
                return tensor.clone()
            source = tensor.untyped_storage()
            place = source.device, source.data_ptr(), source.nbytes()
            if place not in storages:
                storages[place] = self._copy_storage(source, spare_storages)
            twin = self._blank_like(tensor, spare_tensors)
            twin.set_(storages[place], tensor.storage_offset(), tensor.shape, tensor.stride())
            return twin.requires_grad_(tensor.requires_grad)

        def copy_once(tensor: torch.Tensor) -> torch.Tensor:
            """A model may ask `query is key`."""
            if id(tensor) not in twins:
                twins[id(tensor)] = copy(tensor)
            return twins[id(tensor)]

        with torch.no_grad():
            return [map_tensors(copy_once, value) for value in inputs]

    def _blank_like(self, tensor: torch.Tensor, spare: list[torch.Tensor]) -> torch.Tensor:
        blank = spare.pop(0) if spare else None
        if blank is None or not blank.is_leaf or (blank.dtype, blank.device) != (tensor.dtype, tensor.device):
            blank = tensor.new_empty(0)
        blank.grad = None
        self._tensors.append(blank)
        return blank

    def _copy_storage(self, source: Any, spare: list[Any]) -> Any:
        storage = spare.pop(0) if spare else None
        if storage is None or (storage.nbytes(), storage.device) != (source.nbytes(), source.device):
            storage = source.clone()
        else:
            storage.copy_(source)
        self._storages.append(storage)
        return storage


def _is_described_by_strides(tensor: torch.Tensor) -> bool:
    has_more = tensor.is_nested or tensor.is_quantized or tensor.is_conj() or tensor.is_neg()
    return tensor.layout == torch.strided and not has_more
