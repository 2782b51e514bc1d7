"""What decides the problem line of a call, and what a line says of the layers that can use it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import torch

TYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
VERBS = {"f32": "conv", "f16x3": "convf16x3", "tf32": "convtf32", "f16": "convfp16", "bf16": "convbfp16"}
FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = 1, 2, 4
GEMM_FLAGS = {"-t", "-transA", "-transB", "-g", "-m", "-n", "-k", "-lda", "-ldb", "-stride_a", "-stride_b"}

Sizes = Sequence[int]


class Precision:
    #: The type of the lines of f32 that PyTorch would compute strictly. `configure` sets it.
    strict = "f32"


class Geometry(NamedTuple):
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int

    def output_shape(self, x: Sizes, w: Sizes) -> tuple[int, ...]:
        sides = (
            (x[2 + i] + 2 * self.padding[i] - self.dilation[i] * (w[2 + i] - 1) - 1) // self.stride[i] + 1
            for i in range(2)
        )
        return (x[0], w[0], *sides)

    def fits(self, x: Sizes, w: Sizes) -> bool:
        """Whether this is a valid 2D convolution with something to compute."""
        return (
            len(x) == len(w) == 4
            and len(self.stride) == len(self.padding) == len(self.dilation) == 2
            and all(size >= 1 for size in (*x, *w, *self.stride, *self.dilation, self.groups))
            and all(pad >= 0 for pad in self.padding)
            and x[1] == w[1] * self.groups
            and w[0] % self.groups == 0
            and all(size >= 1 for size in self.output_shape(x, w))
        )


def allows_tf32(*, is_convolution: bool) -> bool:
    """Whether cuDNN or cuBLAS may compute PyTorch's f32 as tf32.

    PyTorch's settings already reflect TORCH_ALLOW_TF32_CUBLAS_OVERRIDE. NVIDIA's libraries read
    NVIDIA_TF32_OVERRIDE themselves, and a 0 there overrules all of those settings.
    """
    backends = torch.backends
    settings = getattr(backends.cudnn, "conv", backends.cudnn) if is_convolution else backends.cuda.matmul
    # From 2.9 on, reading allow_tf32 is an error once fp32_precision has been set.
    precision = getattr(settings, "fp32_precision", None)
    return bool(settings.allow_tf32 if precision is None else precision == "tf32") and not is_tf32_forbidden()


def is_tf32_forbidden() -> bool:
    return os.environ.get("NVIDIA_TF32_OVERRIDE", "").strip() == "0"


def type_name(tensor: torch.Tensor, *, is_convolution: bool) -> str | None:
    """f32 is "tf32" wherever the vendor's library would use that, and otherwise what the user configured."""
    name = TYPES.get(tensor.dtype)
    if name != "f32":
        return name
    return "tf32" if tensor.is_cuda and allows_tf32(is_convolution=is_convolution) else Precision.strict


def is_channels_last(sizes: Sizes, strides: Sizes) -> bool:
    """Where axes of one element make a tensor fit both layouts, PyTorch takes it as channels-first.

    This is not left to the compiled module, since torch.compile calls it with symbolic sizes.
    """
    inner = strides[1] * sizes[1]
    for axis in (3, 2):
        if strides[axis] < inner:
            return False
        inner = strides[axis] * sizes[axis]
    return bool(strides[1] > 0 and strides[0] >= inner and inner != strides[1])


def layout_of(x: Sizes, x_strides: Sizes, w: Sizes, w_strides: Sizes) -> torch.memory_format:
    is_last = is_channels_last(x, x_strides) or is_channels_last(w, w_strides)
    return torch.channels_last if is_last else torch.contiguous_format


def size_keys(line: str) -> list[tuple[int, ...]]:
    """Sizes that a canonical line shares with the lines of its gradients, and with its weights.

    A GEMM's are its three sizes, sorted, and the shapes that its weight can have in memory: B's, and in a
    weight's gradient D's. A convolution's are the shape of w, and that of x in front of it. A line that no call
    can have, such as one in i8, with a beta or with an activation, has none.
    """
    verb, *words = line.split()
    flags = dict(zip(words[::2], words[1::2], strict=False))
    if verb == "gemm" and flags["-t"] in VERBS and flags.keys() - {"-bias"} <= GEMM_FLAGS:
        m, n, k = (int(flags[name]) for name in ("-m", "-n", "-k"))
        keys = [tuple(sorted((m, n, k))), _matrix_key(*((n, k) if flags["-transB"] == "true" else (k, n)))]
        return [*keys, _matrix_key(m, n)] if flags["-transA"] == "true" else keys
    if verb not in VERBS.values() or flags.keys() & {"-activation", "-epilogue"}:
        return []
    n, c, height, width, k, y, x, groups = (int(flags[f"-{name}"]) for name in "ncHWkyxg")
    return [(k, c // groups, y, x), (n, c, height, width, k, c // groups, y, x)]


def suits_bias(line: str, *, has_bias: bool) -> bool:
    """Whether a layer with a bias, or one without, can have a canonical line among its problems.

    A linear layer with a bias can have a bare product too: PyTorch adds the bias afterwards if the input has a
    batch and is not contiguous.
    """
    if " -bias true" in line:
        return has_bias
    return not (has_bias and f" -F {FORWARD} " in line)


def is_f32(line: str) -> bool:
    """Whether a canonical line's operands are f32 in memory."""
    return any(line.startswith((f"gemm -t {name} ", f"{VERBS[name]} ")) for name in ("f32", "f16x3", "tf32"))


def _matrix_key(rows: int, columns: int) -> tuple[int, ...]:
    """A single row and a single column are the same memory."""
    return (columns, rows) if columns == 1 else (rows, columns)


def weight_key(weight: torch.Tensor) -> tuple[int, ...]:
    """The one among `size_keys` that a layer's problems share with its weight."""
    if weight.dim() != 2:
        return tuple(weight.shape)
    is_column_major = weight.layout == torch.strided and weight.stride(0) == 1
    return _matrix_key(*(weight.shape[::-1] if is_column_major else weight.shape))
