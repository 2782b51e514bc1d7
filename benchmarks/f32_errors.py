"""Measures the errors of our f32 and f16x3 GEMMs beside those of cuBLAS's SGEMM, against f64.

An error is in units of 2^-24 times the element's sum of |a||b|. Our kernels are the cost model's choices.
"""

import argparse
from collections.abc import Callable

import measured
import torch
from torch_products import our_rotation

from warpsmith import _core

SIDE = 1024
DEPTHS = (16, 64, 256, 1024, 4096, 16384, 65536)


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda")


def same_signed(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device="cuda")


def wide(*shape: int) -> torch.Tensor:
    """With exponents spread over plus and minus 30."""
    return torch.ldexp(normal(*shape), torch.randint(-30, 31, shape, device="cuda"))


def our_product(launcher: _core.Launcher, dtype: str, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    line = f"gemm -t {dtype} -transA false -transB false -m {SIDE} -n {SIDE} -k {len(b)}"
    d = torch.full((SIDE, SIDE), torch.nan, device="cuda")
    our_rotation(launcher.prepare(line), [(a, b, d)])[0]()
    return d


def errors(
    launcher: _core.Launcher, draw: Callable[..., torch.Tensor], depth: int
) -> list[tuple[float, float]]:
    """The RMS and the worst error of SGEMM, of our f32 and of f16x3."""
    a, b = draw(SIDE, depth), draw(depth, SIDE)
    exact, unit = a.double() @ b.double(), 2.0**-24 * (a.double().abs() @ b.double().abs())
    products = [a @ b, *(our_product(launcher, dtype, a, b) for dtype in ("f32", "f16x3"))]
    scaled = [(product.double() - exact).abs() / unit for product in products]
    return [(float(error.square().mean().sqrt()), float(error.max())) for error in scaled]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measured.add_values_option(parser)
    options = parser.parse_args()
    torch.manual_seed(1)
    torch.backends.cuda.matmul.fp32_precision = "ieee"
    launcher = _core.Launcher("cuda:0", use_tuning=False)
    rms_ratios, worst_ratios, notes = [], [], []
    for draw in (normal, same_signed, wide):
        for depth in DEPTHS:
            sgemm, ours, f16x3 = errors(launcher, draw, depth)
            rms_ratios.append(ours[0] / sgemm[0])
            worst_ratios.append(ours[1] / sgemm[1])
            cells = (f"{rms:.2f} ({worst:.1f})" for rms, worst in (sgemm, ours, f16x3))
            notes.append("{}, K = {}: SGEMM {}, f32 {}, f16x3 {}.".format(draw.__name__, depth, *cells))
            print(notes[-1])
    # Unlike Python's, PyTorch's maximum keeps a NaN.
    rms_ratio, worst_ratio = torch.tensor([rms_ratios, worst_ratios]).amax(1).tolist()
    measured.record(options.values, rms_ratio=rms_ratio, worst_ratio=worst_ratio, errors_notes=notes)


if __name__ == "__main__":
    main()
