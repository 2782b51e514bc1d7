"""Checks that Warpsmith's cuBLASLt and cuDNN times are as good as PyTorch's on the same card.

The results are JSON from `warpsmith bench`. Each of its dense GEMMs and plain convolutions is timed through
PyTorch as Warpsmith times it: random data, rotating buffers of twice the L2, and CUDA graphs with a small kernel
before each launch. Exits with 1 if our times for a library are more than 5% slower by geometric mean.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import measured
import torch
from torch_timing import (
    EPILOGUE_FLAGS,
    TYPES,
    Rotation,
    added_ns,
    flags_of,
    gemm_operands,
    matmul_rotation,
    set_count,
)

PLAIN_FLAGS = {"-t", "-out_datatype", "-transA", "-transB", "-g", "-m", "-n", "-k"}
VERBS = {"conv": "f32", "convtf32": "tf32", "convfp16": "f16", "convbfp16": "bf16"}
LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}


def gemm_rotation(flags: dict[str, str]) -> Rotation | None:
    if flags["-t"] not in TYPES or not flags.keys() <= PLAIN_FLAGS:
        return None
    torch.backends.cuda.matmul.allow_tf32 = flags["-t"] == "tf32"
    return matmul_rotation(gemm_operands(flags))


def conv_rotation(verb: str, flags: dict[str, str]) -> Rotation | None:
    same_layouts = flags["-I"] == flags["-f"] == flags["-O"]
    if verb not in VERBS or flags["-m"] != "conv" or flags["-I"] not in LAYOUTS or not same_layouts:
        return None
    if flags.keys() & EPILOGUE_FLAGS:
        return None
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = verb == "convtf32"

    def numbers(letters: str) -> list[int]:
        return [int(flags["-" + letter]) for letter in letters]

    def tensor(shape: list[int]) -> torch.Tensor:
        dtype, layout = TYPES[VERBS[verb]], LAYOUTS[flags["-I"]]
        return torch.empty(shape, device="cuda", dtype=dtype, memory_format=layout).uniform_(-1, 1)

    k, c, groups, direction = numbers("kcgF")
    window = (numbers("uv"), numbers("pq"), numbers("lj"), False, [0, 0], groups)
    x, w = tensor(numbers("ncHW")), tensor([k, c // groups, *numbers("yx")])
    first = (x, w, torch.ops.aten.convolution(x, w, None, *window))
    count = set_count(sum(each.nbytes for each in first))
    sets = [[tensor(list(each.shape)) for each in first] for _ in range(count)]
    # PyTorch allocates the outputs, which rotate only if each is kept until its next turn.
    outputs: list[object] = [None] * count

    def launch(i: int) -> Callable[[], None]:
        def convolve() -> None:
            x, w, dy = sets[i]
            outputs[i] = None
            if direction == 1:
                outputs[i] = torch.ops.aten.convolution(x, w, None, *window)
            else:
                wanted = [direction == 2, direction == 4, False]
                outputs[i] = torch.ops.aten.convolution_backward(dy, x, w, None, *window, wanted)

        return convolve

    return [launch(i) for i in range(count)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="time only each Nth case")
    measured.add_values_option(parser)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())["results"]
    timed = [one for one in results if one["provider"] in ("cublaslt", "cudnn") and one["status"] == "ok"]
    ratios: dict[str, list[float]] = {}
    for result in timed[:: options.every]:
        verb, flags = result["problem"].split()[0], flags_of(result["problem"])
        rotation = gemm_rotation(flags) if verb == "gemm" else conv_rotation(verb, flags)
        if rotation is None:
            continue
        ours, (theirs,) = result["median_ns"], added_ns([rotation], rests=True, turns=15)
        ratios.setdefault(result["provider"], []).append(ours / theirs)
        print(f"{result['label']:48} {ours:11.0f} ns, PyTorch {theirs:11.0f} ns, {ours / theirs:.3f}")
    if not ratios:
        print(f"{options.results} has no cuBLASLt or cuDNN time that PyTorch can repeat", file=sys.stderr)
        return 2
    means = {library: statistics.geometric_mean(values) for library, values in ratios.items()}
    for library, mean in means.items():
        print(f"Our {library} time over PyTorch's: {mean:.3f} (geometric mean of {len(ratios[library])})")
        measured.record(options.values, **{f"{library}_over_pytorch": mean})
    return 0 if max(means.values()) <= 1.05 else 1


if __name__ == "__main__":
    sys.exit(main())
