"""An autotuned Triton GEMM for square f32 matrices whose side is a multiple of 2,048."""

import torch
import triton
import triton.language as tl

#: Rows, columns, depth, warps and stages.
TILES = [
    (128, 128, 32, 8, 3),
    (128, 128, 32, 8, 4),
    (128, 128, 64, 8, 3),
    (128, 64, 32, 4, 4),
    (64, 128, 32, 4, 4),
]
CONFIGS = [
    triton.Config({"M": m, "N": n, "K": k}, num_warps=warps, num_stages=stages)
    for m, n, k, warps, stages in TILES
]


@triton.autotune(CONFIGS, key=["side", "PRECISION"])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def kernel(
    a: tl.tensor,
    b: tl.tensor,
    d: tl.tensor,
    side: tl.constexpr,
    PRECISION: tl.constexpr,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    """`b` is stored transposed. Tiles go down bands of eight, so that neighbours share operands in the L2."""
    band, place = tl.program_id(0) // (8 * side // N), tl.program_id(0) % (8 * side // N)
    rows = (8 * band + place % 8) * M + tl.arange(0, M)
    columns = place // 8 * N + tl.arange(0, N)
    a += rows[:, None] * side + tl.arange(0, K)[None, :]
    b += columns[None, :] * side + tl.arange(0, K)[:, None]
    sums = tl.zeros((M, N), tl.float32)
    for k in range(0, side, K):
        sums = tl.dot(tl.load(a + k), tl.load(b + k), sums, input_precision=PRECISION)
    tl.store(d + rows[:, None] * side + columns[None, :], sums)


def matmul(a: torch.Tensor, b: torch.Tensor, d: torch.Tensor, precision: str) -> None:
    kernel[lambda tile: (d.numel() // (tile["M"] * tile["N"]),)](a, b, d, len(a), precision)
