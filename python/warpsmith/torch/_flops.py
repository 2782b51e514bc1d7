"""Tells `FlopCounterMode` what our operators cost, which it would otherwise count as nothing."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.flop_counter import flop_registry, shape_wrapper

Shape = Sequence[int]


def _convolution(y: Shape, w: Shape) -> int:
    return 2 * math.prod(y) * math.prod(w[1:])


def _matmul(a: Shape, b: Shape, *_: Any, **__: Any) -> int:
    return 2 * math.prod(a) * b[-1]


def _conv2d(x: Shape, w: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    return _convolution(out_shape, w)


def _conv2d_backward(dy: Shape, x: Shape, w: Shape, wanted: list[bool], *_: Any, **__: Any) -> int:
    return sum(wanted) * _convolution(dy, w)


def register_formulas() -> None:
    """The operators must be defined by now. PyTorch 2.4's `register_flop_formula` would misfile them."""
    operators = torch.ops.warpsmith
    formulas = {
        operators.matmul: _matmul,
        operators.conv2d: _conv2d,
        operators.conv2d_backward: _conv2d_backward,
    }
    flop_registry.update({operator: shape_wrapper(formula) for operator, formula in formulas.items()})
