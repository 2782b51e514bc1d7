"""Rewrites the gradient of a channels-last max pooling, so that Inductor's kernel for it loads whole vectors.

Inductor's own form finds each element's windows by computed indices, and so loads and compares them one at a time. Here
the image is cut into cells as large as the stride. Every cell then has its windows at the same few distances.
"""

import functools
import itertools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.fx import Node
from torch.nn import functional

from . import nodes
from .nodes import aten, sizes_of

GRADIENT = aten.max_pool2d_with_indices_backward.default
#: The most windows that may overlap a cell, each of which costs two loads.
MOST_WINDOWS = 4


def _distances(size: int, stride: int, padding: int) -> range:
    """From a cell to the windows that overlap it, along one axis."""
    return range(-((size - 1 - padding) // stride), (stride - 1 + padding) // stride + 1)


def gradient(
    given: Tensor, offsets: Tensor, *, window: Sequence[Sequence[int]], image: Sequence[int]
) -> Tensor:
    """`offsets` has the place of each window's maximum within it. `window` has each axis's size, stride and padding."""
    (height, down, top), (width, across, left) = window
    cells = image[0] // down, image[1] // across
    total = None
    for below, beside in itertools.product(*itertools.starmap(_distances, window)):
        row = torch.arange(down, device=given.device).view(-1, 1, 1, 1) + (top - down * below)
        column = torch.arange(across, device=given.device).view(-1, 1) + (left - across * beside)
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        place = torch.where(is_inside, row * width + column, -1).to(offsets.dtype)
        margins = 0, 0, -beside, cells[1] - given.shape[3] + beside, -below, cells[0] - given.shape[2] + below
        values, maxima = (
            functional.pad(each.permute(0, 2, 3, 1), margins)[:, :, None, :, None]
            for each in (given, offsets)
        )
        share = torch.where(maxima == place, values.float(), 0)
        total = share if total is None else total + share
    assert total is not None, "a stride is at least 1"
    return total.to(given.dtype).reshape(-1, *image, given.shape[1]).permute(0, 3, 1, 2)


def replacement(node: Node) -> tuple[functools.partial[Tensor], list[Node]] | None:
    """For a call of `GRADIENT`: a function with its value, and that function's arguments."""
    given, x, *_, indices = node.args
    if str(indices.target) != "prims._low_memory_max_pool_offsets_to_indices.default":
        return None
    offsets, sizes, _, strides, padding, dilation = indices.args
    window, image = list(zip(sizes, strides, padding, strict=True)), sizes_of(x)[2:]
    if (
        not (nodes.is_plain_tensor(node) and len(image) == 2 and nodes.is_dense(node, channels_last=True))
        or nodes.value(node).dtype not in nodes.FLOATS
        or not all(isinstance(each, int) for each in (*image, *sizes, *strides, *padding))
        or list(dilation) != [1, 1]
        or any(length % stride for length, stride in zip(image, strides, strict=True))
        or len(_distances(*window[0])) * len(_distances(*window[1])) > MOST_WINDOWS
    ):
        return None
    return functools.partial(gradient, window=window, image=image), [given, offsets]
