"""Checks that the speed-ups of `warpsmith bench` hold in a PyTorch program.

The results are JSON from `bench` on dense GEMMs, and the database is the one that it used. Each case is timed
again from PyTorch, with our kernel and with `torch.matmul`, in CUDA graphs that have a ReLU before each product.
The GPU gets no rest, as in a program. Exits with 1 if a speed-up differs from `bench`'s by more than 5%.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

import measured
import torch
from torch_timing import Operands, Rotation, added_ns, flags_of, gemm_operands, matmul_rotation

from warpsmith import _core

TOLERANCE = 0.05


def our_rotation(kernel: _core.Operation, sets: list[Operands]) -> Rotation:
    workspace = torch.empty(kernel.workspace_bytes, dtype=torch.uint8, device="cuda")

    def product(a: torch.Tensor, b: torch.Tensor, d: torch.Tensor) -> Callable[[], None]:
        def launch() -> None:
            stream = torch.cuda.current_stream().cuda_stream
            kernel.run(
                a.data_ptr(), b.data_ptr(), 0, d.data_ptr(), workspace.data_ptr(), len(workspace), stream
            )

        return launch

    return [product(*operands) for operands in sets]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("tuning_db", type=Path)
    measured.add_values_option(parser)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())["results"]
    vendor_ns = {one["problem"]: one["median_ns"] for one in results if one["is_baseline"]}
    launcher = _core.Launcher("cuda:0", tuning_db=str(options.tuning_db))
    differences, notes = [], []
    for result in (one for one in results if one["speedup"] and not one["is_baseline"]):
        sets = gemm_operands(flags_of(result["problem"]))
        rotations = [our_rotation(launcher.prepare(result["problem"]), sets), matmul_rotation(sets)]
        ours, theirs = added_ns(rotations, rests=False)
        differences.append(abs(result["speedup"] / (theirs / ours) - 1))
        notes.append(
            f"{result['label']}: bench {result['median_ns']:.0f} and {vendor_ns[result['problem']]:.0f} ns,"
            f" {result['speedup']:.3f}; from PyTorch {ours:.0f} and {theirs:.0f} ns, {theirs / ours:.3f}."
        )
        print(notes[-1])
    if not differences:
        print(f"{options.results} has no speed-up over the vendor", file=sys.stderr)
        return 2
    agreeing = sum(difference <= TOLERANCE for difference in differences)
    measured.record(
        options.values,
        agreeing=[agreeing, len(differences)],
        largest_difference=max(differences),
        agreement_notes=notes,
    )
    return 0 if agreeing == len(differences) else 1


if __name__ == "__main__":
    sys.exit(main())
