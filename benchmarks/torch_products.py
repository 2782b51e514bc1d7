"""Checks that the speed-ups of `warpsmith bench` hold in a PyTorch program.

The results are JSON from `bench` on dense 16-bit GEMMs, and the database is the one that it used. Each case is
timed again from PyTorch, in CUDA graphs that have a ReLU before each product: with our kernel, with the cuBLASLt
configuration that `bench` raced, and with `torch.matmul`, which takes cuBLAS's first choice. The GPU gets no rest,
as in a program. Exits with 1 if the speed-up over the same configuration differs from `bench`'s by more than 5%, or
if that over `torch.matmul` is more than 5% below it.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

import measured
import torch
from cublaslt_products import cublaslt_rotation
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


def require_products(rotations: list[Rotation], operands: Operands) -> None:
    """The first launch of each rotation must compute the product of `operands`."""
    a, b, d = operands
    for rotation in rotations:
        d.fill_(torch.nan)
        rotation[0]()
        torch.testing.assert_close(d.float(), a.float() @ b.float(), rtol=0.02, atol=0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("tuning_db", type=Path)
    measured.add_values_option(parser)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())["results"]
    vendors = {one["problem"]: one for one in results if one["is_baseline"]}
    launcher = _core.Launcher("cuda:0", tuning_db=str(options.tuning_db))
    over_same, over_matmul, notes = [], [], []  # The program's speed-up over `bench`'s.
    for result in (one for one in results if one["speedup"] and not one["is_baseline"]):
        vendor, sets = vendors[result["problem"]], gemm_operands(flags_of(result["problem"]))
        rotations = [
            our_rotation(launcher.prepare(result["problem"]), sets),
            cublaslt_rotation(vendor["config"], sets),
            matmul_rotation(sets),
        ]
        require_products(rotations, sets[0])
        ours, same, matmul = added_ns(rotations, rests=False)
        over_same.append(same / ours / result["speedup"])
        over_matmul.append(matmul / ours / result["speedup"])
        notes.append(
            f"{result['label']}: bench {result['median_ns']:.0f} and {vendor['median_ns']:.0f} ns,"
            f" {result['speedup']:.3f}; from PyTorch {ours:.0f} and {same:.0f} ns, {same / ours:.3f};"
            f" torch.matmul {matmul:.0f} ns, {matmul / ours:.3f}."
        )
        print(notes[-1])
    if not notes:
        print(f"{options.results} has no speed-up over the vendor", file=sys.stderr)
        return 2
    agreeing = sum(abs(ratio - 1) <= TOLERANCE for ratio in over_same)
    holding = sum(ratio >= 1 - TOLERANCE for ratio in over_matmul)
    measured.record(
        options.values,
        agreeing=[agreeing, len(notes)],
        largest_difference=max(abs(ratio - 1) for ratio in over_same),
        holding=[holding, len(notes)],
        agreeing_with_matmul=[sum(abs(ratio - 1) <= TOLERANCE for ratio in over_matmul), len(notes)],
        agreement_notes=notes,
    )
    return 0 if agreeing == holding == len(notes) else 1


if __name__ == "__main__":
    sys.exit(main())
