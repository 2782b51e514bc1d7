"""Inputs and outputs, which are tensors and plain values in any nest of lists, tuples and dicts."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

FULL_TOLERANCE = 1e-4
HALF_TOLERANCE = 1e-2
CHUNK_ELEMENTS = 1 << 24  # Compared at a time, so that a huge output needs little more memory.
SAMPLE_ELEMENTS = 1 << 12


def map_tensors(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: map_tensors(change, item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [map_tensors(change, item) for item in value]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        return items if isinstance(value, list) else tuple(items)
    return value


def _walk(value: Any) -> Iterator[Any]:
    """The value, and then all that it holds."""
    yield value
    if isinstance(value, (dict, list, tuple)):
        for item in [value[key] for key in sorted(value, key=str)] if isinstance(value, dict) else value:
            yield from _walk(item)


def leaves(value: Any) -> Iterator[Any]:
    return (part for part in _walk(value) if not isinstance(part, (dict, list, tuple)))


def _keys(value: Any) -> list[str]:
    return [key for part in _walk(value) if isinstance(part, dict) for key in sorted(map(str, part))]


def tensors(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def sample(value: Any) -> list[torch.Tensor]:
    """A few thousand elements from all over each tensor, on the host."""
    flat = [tensor.to_dense().reshape(-1) for tensor in tensors(value)]
    return [each[:: each.numel() // SAMPLE_ELEMENTS | 1].to("cpu", copy=True) for each in flat]


def tolerance_for(value: Any) -> float:
    is_half = any(tensor.is_floating_point() and tensor.element_size() <= 2 for tensor in tensors(value))
    return HALF_TOLERANCE if is_half else FULL_TOLERANCE


def difference(actual: Any, expected: Any, tolerance: float) -> str:
    """Empty if |actual - expected| <= tolerance * (1 + |expected|) everywhere. Integers must be equal."""
    ours, theirs = list(leaves(actual)), list(leaves(expected))
    if len(ours) != len(theirs):
        return f"it gives {len(ours)} values, not {len(theirs)}"
    if _keys(actual) != _keys(expected):
        return f"it gives the keys {_keys(actual)}, not {_keys(expected)}"
    for index, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if fault := _leaf_difference(one, other, tolerance):
            return f"{f'output {index}' if len(ours) > 1 else 'the output'} {fault}"
    return ""


def _leaf_difference(actual: Any, expected: Any, tolerance: float) -> str:
    if not isinstance(expected, torch.Tensor):
        if type(actual) is not type(expected):
            return f"is a {type(actual).__name__}, not a {type(expected).__name__}"
        if isinstance(expected, float):
            one, other = torch.tensor([actual, expected], dtype=torch.float64, device="cpu")
            is_equal = not _leaf_difference(one, other, tolerance)
        else:
            is_equal = actual == expected
        return "" if is_equal else f"is {actual!r}, not {expected!r}"
    if not isinstance(actual, torch.Tensor):
        return f"is a {type(actual).__name__}, not a tensor"
    for what in ("shape", "dtype", "device"):
        if getattr(actual, what) != getattr(expected, what):
            return f"has the {what} {getattr(actual, what)}, not {getattr(expected, what)}"
    if not (expected.is_floating_point() or expected.is_complex()):
        tolerance = 0
    wrong, example = 0, ""
    chunks = (each.to_dense().reshape(-1).split(CHUNK_ELEMENTS) for each in (actual, expected))
    for index, (ours, theirs) in enumerate(zip(*chunks, strict=True)):
        if theirs.is_floating_point() and theirs.element_size() < 4:
            ours, theirs = ours.float(), theirs.float()
        is_wrong = ~torch.isclose(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
        count = int(is_wrong.sum())
        if count and not wrong:
            at = int(is_wrong.to(torch.uint8).argmax())
            example = (
                f"element {index * CHUNK_ELEMENTS + at} is {ours[at].item():.7g}, not {theirs[at].item():.7g}"
            )
        wrong += count
    return f"differs in {wrong} of {expected.numel()} elements: {example}" if wrong else ""
