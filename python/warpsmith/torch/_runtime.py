"""Launches a problem's kernel on the addresses of its tensors, in a GPU's memory or through OpenCL in the host's."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .. import _core
from ._choice import choosers

REMEMBERED_SIZES = 16384
ALIGNMENT_BYTES = 16

Known = TypeVar("Known")
#: A shape, strides and a type.
Allocation = tuple[tuple[Any, ...], tuple[Any, ...], torch.dtype]


class Runtime(NamedTuple):
    launcher: _core.Launcher
    #: Takes the operation, the addresses of its tensors, and the bytes of its workspace.
    launch: Callable[[_core.Operation, Sequence[int], int], None]
    #: Takes a shape, strides and a type. Under CUDA, the device must be the current one.
    allocate: Callable[..., Tensor]


@functools.cache
def _open_runtime(device: torch.device, tuning_db: str) -> Runtime:
    guards = torch._C._dynamo.guards
    if device.type == "cpu":
        host = _core.HostRunner(tuning_db)
        return Runtime(
            host.launcher, lambda kernel, addresses, _: host.run(kernel, addresses), guards._empty_strided_cpu
        )
    allocate, stream_of, index = guards._empty_strided_cuda, torch._C._cuda_getCurrentRawStream, device.index

    def launch(kernel: _core.Operation, addresses: Sequence[int], workspace_bytes: int) -> None:
        # PyTorch's allocator keeps the workspace to this stream, or to the graph that is being captured.
        workspace = allocate((workspace_bytes,), (1,), torch.uint8) if workspace_bytes else None
        kernel.run_tensors(
            addresses, 0 if workspace is None else workspace.data_ptr(), workspace_bytes, stream_of(index)
        )

    return Runtime(_core.Launcher(f"cuda:{index}", tuning_db=tuning_db), launch, allocate)


def runtime_of(device: torch.device) -> Runtime:
    """It lives as long as the process, and so do its kernels, which a CUDA graph may replay at any time."""
    return _open_runtime(device, choosers.tuning_db)


def remember(table: dict[Any, Known], key: Any, entry: Known) -> Known:
    """Adds to a table with an entry for each size, which must not grow without end."""
    if len(table) >= REMEMBERED_SIZES:
        table.clear()
    return table.setdefault(key, entry)
