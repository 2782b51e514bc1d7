"""Runs a named cuBLASLt configuration on PyTorch's tensors and current stream, through no code of Warpsmith's."""

import ctypes
import functools
import re
from collections.abc import Callable
from ctypes import byref, c_float, c_int32, c_int64, c_size_t, c_uint16, c_uint64, c_void_p

import torch
from torch_timing import Operands, Rotation

# The numbers are those of cublasLt.h and library_types.h.
DATA_TYPES = {torch.float32: 0, torch.float16: 2, torch.bfloat16: 14}
COMPUTE_32F, TRANSA, TRANSB = 68, 3, 4
#: For each word of a configuration's name, its attribute and that attribute's type.
ATTRIBUTES = {
    "tile": (1, c_int32),
    "split": (2, c_int32),
    "reduction": (3, c_int32),
    "swizzle": (4, c_int32),
    "option": (5, c_int32),
    "stages": (6, c_int32),
    "inner": (7, c_uint16),
    "cluster": (8, c_uint16),
}
WORKSPACE_BYTES = 128 << 20


@functools.cache
def library() -> ctypes.CDLL:
    """The one that PyTorch has loaded."""
    return ctypes.CDLL(f"libcublasLt.so.{torch.version.cuda.split('.')[0]}")


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"cublasLt{name}")(*arguments):
        raise RuntimeError(f"cublasLt{name} returned {status}")


def create(kind: str, *arguments: object) -> c_void_p:
    made = c_void_p()
    call(f"{kind}Create", byref(made), *arguments)
    return made


def layout_of(matrix: torch.Tensor) -> c_void_p:
    """cuBLASLt is column-major, so it sees the transpose of what is stored."""
    columns, rows = (matrix if matrix.is_contiguous() else matrix.mT).shape
    return create("MatrixLayout", DATA_TYPES[matrix.dtype], c_uint64(rows), c_uint64(columns), c_int64(rows))


def cublaslt_rotation(config: str, sets: list[Operands]) -> Rotation:
    """For unbatched operands. It computes the transpose of D, from those of B and A."""
    a, b, d = sets[0]
    f32, stored = DATA_TYPES[torch.float32], DATA_TYPES[a.dtype]
    handle, operation = create(""), create("MatmulDesc", COMPUTE_32F, f32)
    for attribute, operand in (TRANSA, b), (TRANSB, a):
        is_transposed = c_int32(not operand.is_contiguous())
        call("MatmulDescSetAttribute", operation, attribute, byref(is_transposed), c_size_t(4))
    numbers = {word: int(number) for word, number in re.findall(r"([a-z]+)([0-9]+)", config)}
    algorithm = (c_uint64 * 8)()
    call("MatmulAlgoInit", handle, COMPUTE_32F, f32, *[stored] * 4, numbers["algo"], algorithm)
    for word in ATTRIBUTES.keys() & numbers.keys():
        attribute, kind = ATTRIBUTES[word]
        size = c_size_t(ctypes.sizeof(kind))
        call("MatmulAlgoConfigSetAttribute", algorithm, attribute, byref(kind(numbers[word])), size)
    layouts = [layout_of(each) for each in (b, a, d)]
    workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device=d.device)

    def product(a: torch.Tensor, b: torch.Tensor, d: torch.Tensor) -> Callable[[], None]:
        first, second, output = (
            (c_void_p(each.data_ptr()), layout) for each, layout in zip((b, a, d), layouts, strict=True)
        )

        def launch() -> None:
            operands = byref(c_float(1)), *first, *second, byref(c_float(0)), *output, *output
            room = c_void_p(workspace.data_ptr()), c_size_t(WORKSPACE_BYTES)
            stream = c_void_p(torch.cuda.current_stream().cuda_stream)
            call("Matmul", handle, operation, *operands, algorithm, *room, stream)

        return launch

    return [product(*operands) for operands in sets]
