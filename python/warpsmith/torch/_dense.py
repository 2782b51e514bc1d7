"""A linear layer on contiguous operands, which is the commonest call, at the least cost to the host.

Its three problems follow from its sizes, so their lines are written once. A kernel needs only addresses, so no
operand is flattened or transposed, and autograd gets one node where PyTorch's own layer has four.
"""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.nn import functional

from . import _eager, _kernels, _operators
from ._choice import choosers
from ._eager import count_dispatch_modes, is_memory
from ._lines import Sizes, type_name
from ._lowering import cast, reshaped
from ._savings import needs_gradients


def fits(input: Tensor, weight: Tensor, a: Tensor, b: Tensor, bias: Tensor | None) -> bool:
    """`a`, `b` and `bias` are the lowered call. A side of 1 leaves the order of a gradient's operands open."""
    is_dense = input.is_contiguous() and weight.is_contiguous() and a.dim() == 2
    return is_dense and (min(*a.shape, *b.shape) > 1 or not needs_gradients(a, b, bias))


class DenseLinear:
    """For calls with one signature, of which `input` and the lowered call are an example."""

    def __init__(self, input: Tensor, a: Tensor, b: Tensor, bias: Tensor | None, *, casts: bool) -> None:
        def line(*sizes_and_strides: Sizes, has_bias: bool = False) -> str:
            gemm = _kernels.gemm_problem(self._type, *sizes_and_strides, has_bias)
            assert gemm is not None
            return gemm[0]

        (m, k), n = a.shape, b.shape[1]
        self._chooser, self._type = choosers[a.device], type_name(a, is_convolution=False)
        self._casts = casts
        self._input_shape, self._weight_shape, self._output_shape = (
            input.shape,
            (n, k),
            (*input.shape[:-1], n),
        )
        self._output_line = line(a.shape, a.stride(), b.shape, b.stride(), has_bias=bias is not None)
        self._input_line = line((m, n), (n, 1), (n, k), (k, 1))
        self._weight_line = line((n, m), (1, n), (m, k), (k, 1))

    def __call__(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self._casts:
            input, weight, bias = cast(input), cast(weight), None if bias is None else cast(bias)
        if needs_gradients(input, weight, bias):
            return _apply(input, weight, bias, self)
        return self.output(input, weight, bias)

    def output(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """It is never a view, which autograd would not let a caller change in place."""
        if count_dispatch_modes():
            return reshaped(_operators.matmul(input.flatten(0, -2), weight.mT, bias), self._output_shape)
        output = self._launch(self._output_line, input, weight, self._output_shape, bias)
        if output is None:
            return reshaped(functional.linear(input, weight, bias), self._output_shape)
        return output

    def gradients(
        self, grad: Tensor, input: Tensor | None, weight: Tensor | None
    ) -> tuple[Tensor | None, Tensor | None]:
        """The input's if the weight is given, and the weight's if the input is."""
        is_plain = not is_dynamo_compiling() and is_memory(grad)
        is_dense = (
            is_plain
            and grad.is_contiguous()
            and not (torch.is_grad_enabled() or count_dispatch_modes())
            and type_name(grad, is_convolution=False) == self._type
        )
        of_input = of_weight = None
        if is_dense and weight is not None:
            of_input = self._launch(self._input_line, grad, weight, self._input_shape)
        if is_dense and input is not None:
            of_weight = self._launch(self._weight_line, grad, input, self._weight_shape)
        lacks_input, lacks_weight = (
            of_input is None and weight is not None,
            of_weight is None and input is not None,
        )
        if lacks_input or lacks_weight:
            n, k = self._weight_shape
            rows = grad.reshape(-1, n)
            product = _eager.matmul if is_plain and not is_dense else _kernels.stock_matmul
            if lacks_input:
                of_input = product(rows, weight, None).view(self._input_shape)
            if lacks_weight:
                of_weight = product(rows.mT, input.view(-1, k), None)  # type: ignore[union-attr]
        return of_input, of_weight

    def _launch(
        self, line: str, a: Tensor, b: Tensor, shape: Sizes, bias: Tensor | None = None
    ) -> Tensor | None:
        """None if the problem is PyTorch's."""
        decision = _kernels.winner(self._chooser, line)
        if decision is None:
            return None
        d = a.new_empty(*shape)
        return d if self._chooser.run(decision, a, b, d, bias) else None


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor | None, layer: DenseLinear) -> Tensor:
        ctx.layer = layer
        ctx.save_for_backward(
            input if weight.requires_grad else None, weight if input.requires_grad else None
        )
        return layer.output(input, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        of_bias = grad.sum(tuple(range(grad.dim() - 1))) if ctx.needs_input_grad[2] else None
        return *ctx.layer.gradients(grad, *ctx.saved_tensors), of_bias, None


_apply = _eager.lean_apply(_Function)
