"""One device's tuning database and kernels, and launches on PyTorch's memory and current stream."""

from collections.abc import Callable

import torch

from .. import _core
from .._errors import MissingError


class Gpu:
    def __init__(self, device: torch.device, tuning_db: str) -> None:
        self._index = device.index
        #: Whether the current stream is being captured. Many calls ask, so no Python is wrapped around it.
        self.is_capturing: Callable[[], bool] = torch._C._cuda_isCurrentStreamCapturing
        self.launcher = _core.Launcher(f"cuda:{device.index}", tuning_db=tuning_db)

    def launch(
        self,
        kernel: _core.Operation,
        a: torch.Tensor,
        b: torch.Tensor,
        d: torch.Tensor,
        bias: torch.Tensor | None = None,
    ) -> None:
        """The workspace is PyTorch's, whose allocator keeps it to this stream, or to the graph being captured."""
        size = kernel.workspace_bytes
        workspace = d.new_empty(size, dtype=torch.uint8) if size else None
        address = 0 if workspace is None else workspace.data_ptr()
        stream = torch._C._cuda_getCurrentRawStream(self._index)
        if bias is None:
            kernel.run(a.data_ptr(), b.data_ptr(), 0, d.data_ptr(), address, size, stream)
        else:
            kernel.run_tensors(
                [a.data_ptr(), b.data_ptr(), 0, d.data_ptr(), bias.data_ptr()], address, size, stream
            )


def open_gpu(device: torch.device, tuning_db: str) -> Gpu | None:
    if device.type != "cuda":
        return None
    if torch.version.hip:  # PyTorch for ROCm calls its devices "cuda" too.
        raise MissingError("it is an AMD GPU, where 'warpsmith tune' cannot race the vendor's library")
    return Gpu(device, tuning_db)
