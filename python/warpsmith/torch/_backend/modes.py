"""Lets the back end compute on real tensors while a graph is being compiled."""

import contextlib
from collections.abc import Iterator

import torch


@contextlib.contextmanager
def real_tensors(device: torch.device) -> Iterator[None]:
    """Leaves whatever modes the compiler is in."""
    with (
        torch.utils._python_dispatch._disable_current_modes(),
        torch.no_grad(),
        torch.autocast(device.type, enabled=False),
        torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext(),
    ):
        yield
