"""Times Triton's two ways to an accurate f32 GEMM, autotuned, in turns with ours and with cuBLAS's SGEMM."""

import argparse
import functools
import statistics
from pathlib import Path

import measured
import torch
from torch_products import our_rotation
from torch_timing import Rotation, added_ns, flags_of, gemm_operands, matmul_rotation
from triton_matmul import matmul

from warpsmith import _core

SIDES = (2048, 4096, 8192)
PRECISIONS = ("tf32x3", "bf16x6")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuning_db", type=Path)
    measured.add_values_option(parser)
    options = parser.parse_args()
    torch.backends.cuda.matmul.fp32_precision = "ieee"
    launcher = _core.Launcher("cuda:0", tuning_db=str(options.tuning_db))
    leads, notes = [], []
    for side in SIDES:
        # Triton's tf32 products are fastest where both operands lie along K.
        line = f"gemm -t f32 -transA false -transB true -g 1 -m {side} -n {side} -k {side}"
        sets = gemm_operands(flags_of(line))
        theirs: list[Rotation] = [
            [functools.partial(matmul, *each, precision) for each in sets] for precision in PRECISIONS
        ]
        rotations = [our_rotation(launcher.prepare(line), sets), matmul_rotation(sets), *theirs]
        a, b, d = sets[0]
        for rotation in rotations:
            d.fill_(torch.nan)
            rotation[0]()
            torch.testing.assert_close(d, a @ b, rtol=0, atol=0.02)
        times_ns = added_ns(rotations, rests=True, turns=10)
        leads.append(min(times_ns[2:]) / times_ns[0])
        rates = (
            f"{name} {2e-3 * side**3 / ns:.0f}" for name, ns in zip(("ours", "SGEMM", *PRECISIONS), times_ns)
        )
        notes.append(f"{side}³, in TFLOP/s: {', '.join(rates)}.")
        print(notes[-1])
    measured.record(options.values, over_triton=statistics.geometric_mean(leads), triton_notes=notes)


if __name__ == "__main__":
    main()
