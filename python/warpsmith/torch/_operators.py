"""The custom operators in `torch.ops.warpsmith`, through which a compiler or a dispatch mode sees our kernels.

`matmul`, `conv2d` and `conv2d_backward` each stand for one of ATen's, and choose a kernel when they run. They
are opaque to a compiler and cost the host time, so Dynamo is given `matmul_if_faster` and `conv2d_if_faster`.
Those become either our operator or ATen's when AOTAutograd traces them. Only then are the strides known, and
whether Inductor will capture CUDA graphs.
"""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _flops, _gradients, _kernels, _savings
from ._lines import Geometry

MATMUL = "Tensor a, Tensor b, Tensor? bias"
GEOMETRY = "int[2] stride, int[2] padding, int[2] dilation, int groups"
CONV2D = f"Tensor x, Tensor w, Tensor? bias, {GEOMETRY}"
#: Of an operator whose first argument describes its launch.
CALL_SIGNATURE = "(str call, Tensor[] inputs) -> Tensor[]"
#: The strides are part of the problem, so a compiler must not choose others.
KEEPS_STRIDES = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)

library = torch.library.Library("warpsmith", "DEF")


def _geometry(stride: list[int], padding: list[int], dilation: list[int], groups: int) -> Geometry:
    return Geometry(tuple(stride), tuple(padding), tuple(dilation), groups)


def _conv2d_output(x: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    return _kernels.empty(x, _geometry(*geometry).output_shape(x.shape, w.shape), _kernels.layout_of(x, w))


def _conv2d(x: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    y = _kernels.conv2d(x, w, bias, _geometry(*geometry))
    return y.contiguous(memory_format=_kernels.layout_of(x, w))


def _conv2d_backward_outputs(
    dy: Tensor, x: Tensor, w: Tensor, wanted: list[bool], *geometry: Any
) -> tuple[Tensor, ...]:
    layout = _kernels.layout_of(x, w)
    return tuple(
        _kernels.empty(x, like.shape, layout) if wants else x.new_empty(0)
        for like, wants in zip((x, w), wanted, strict=True)
    )


def _conv2d_backward(
    dy: Tensor, x: Tensor, w: Tensor, wanted: list[bool], *geometry: Any
) -> tuple[Tensor, ...]:
    """A gradient that is not wanted is empty."""
    layout = _kernels.layout_of(x, w)
    return tuple(
        x.new_empty(0) if gradient is None else gradient.contiguous(memory_format=layout)
        for gradient in _kernels.conv2d_backward(dy, x, w, wanted, _geometry(*geometry))
    )


def conv2d_backward(dy: Tensor, x: Tensor, w: Tensor, wanted: Sequence[bool], geometry: Geometry) -> Any:
    return torch.ops.warpsmith.conv2d_backward.default(dy, x, w, wanted, *geometry)


def _pays_when_compiled(saving_ns: float, *operands: Any) -> bool:
    inductor = sys.modules.get("torch._inductor.config")
    if inductor and inductor.triton.cudagraphs:
        return saving_ns > 0
    return saving_ns > _savings.COMPILED.of(_savings.needs_gradients(*operands))


def _matmul_if_faster(tuning: str, *operands: Any) -> Tensor:
    pays = _pays_when_compiled(_savings.of_matmul(*operands), *operands)
    return matmul(*operands) if pays else _kernels.stock_matmul(*operands)


def _conv2d_if_faster(tuning: str, x: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    pays = _pays_when_compiled(_savings.of_conv2d(x, w, bias, _geometry(*geometry)), x, w, bias)
    return (conv2d if pays else torch.conv2d)(x, w, bias, *geometry)


def define(name: str, signature: str, kernel: Any, fake: Any, layout_tag: Any = KEEPS_STRIDES) -> Any:
    library.define(name + signature, tags=(layout_tag, torch.Tag.pt2_compliant_tag))
    library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"warpsmith::{name}", fake, lib=library)
    return getattr(torch.ops.warpsmith, name).default


def define_choice(name: str, arguments: str, choose: Any) -> Any:
    """`tuning` is a digest of what the choice rests on, so that no compiler's cache outlives a new tuning."""
    library.define(f"{name}(str tuning, {arguments}) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
    library.impl(name, choose, "CompositeImplicitAutograd")
    return getattr(torch.ops.warpsmith, name).default


matmul = define("matmul", f"({MATMUL}) -> Tensor", _kernels.matmul, _kernels.matmul_output)
conv2d = define("conv2d", f"({CONV2D}) -> Tensor", _conv2d, _conv2d_output)
define(
    "conv2d_backward",
    f"(Tensor dy, Tensor x, Tensor w, bool[2] wanted, {GEOMETRY}) -> (Tensor, Tensor)",
    _conv2d_backward,
    _conv2d_backward_outputs,
)
matmul_if_faster = define_choice("matmul_if_faster", MATMUL, _matmul_if_faster)
conv2d_if_faster = define_choice("conv2d_if_faster", CONV2D, _conv2d_if_faster)
torch.library.register_autograd(
    "warpsmith::matmul",
    lambda ctx, grad: _gradients.of_matmul(ctx, grad, matmul),
    setup_context=lambda ctx, inputs, output: _gradients.save_matmul(ctx, *inputs),
    lib=library,
)
torch.library.register_autograd(
    "warpsmith::conv2d",
    lambda ctx, dy: (*_gradients.of_conv2d(ctx, dy, conv2d_backward), None, None, None, None),
    setup_context=lambda ctx, inputs, output: _gradients.save_conv2d(
        ctx, inputs[0], inputs[1], _geometry(*inputs[3:])
    ),
    lib=library,
)
_flops.register_formulas()
