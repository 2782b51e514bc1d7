"""Times our untuned attention beside each of PyTorch's fused back ends, in CUDA graphs.

Our results must agree with PyTorch's. With the results of `warpsmith bench` on the same cases, a case's speed-up is
the lower of that over PyTorch's fastest back end and that over cuDNN's fastest plan.
"""

import argparse
import functools
import json
import statistics
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import measured
import torch
from attention_lists import Case, case_lists
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_timing import TYPES, Rotation, added_ns, set_count

from warpsmith import _core

BACK_ENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}
#: Q, K, V and the gradient of O.
Inputs = Sequence[torch.Tensor]
Call = Callable[[], Sequence[torch.Tensor]]


def input_sets(case: Case) -> list[Inputs]:
    layer, dtype = case.layer, TYPES[case.dtype]
    queries = (layer.batch, layer.queries, layer.query_heads, layer.depth)
    keys = (layer.batch, layer.keys, layer.key_heads, layer.depth)

    def inputs() -> Inputs:
        return [
            torch.randn(each, device="cuda", dtype=dtype).transpose(1, 2)
            for each in (queries, keys, keys, queries)
        ]

    first = inputs()
    return [first, *(inputs() for _ in range(set_count(sum(each.nbytes for each in first)) - 1))]


def our_call(launcher: _core.Launcher, case: Case, inputs: Inputs) -> Call:
    def call(line: str, tensors: Sequence[torch.Tensor | None], results: Sequence[torch.Tensor]) -> Call:
        kernel = launcher.prepare(line)
        workspace = torch.empty(kernel.workspace_bytes, dtype=torch.uint8, device="cuda")

        def launch() -> Sequence[torch.Tensor]:
            addresses = [0 if each is None else each.data_ptr() for each in tensors]
            stream = torch.cuda.current_stream().cuda_stream
            kernel.run_tensors(
                addresses + [0] * (11 - len(tensors)), workspace.data_ptr(), len(workspace), stream
            )
            return results

        return launch

    q, k, v, given = inputs
    o, lse = torch.empty_like(given), torch.empty(q.shape[:3], device="cuda")
    if not case.is_backward:
        return call(case.line, [q, k, v, None, None, o], [o])
    call(f"{case._replace(is_backward=False).line} -return_lse true", [q, k, v, None, None, o, lse], [])()
    gradients = [torch.empty_like(each) for each in (q, k, v)]
    return call(case.line, [q, k, v, None, None, o, lse, given, *gradients], gradients)


def pytorchs_call(back_end: SDPBackend, case: Case, inputs: Inputs) -> Call:
    leaves = [each.detach().requires_grad_(case.is_backward) for each in inputs[:3]]

    def forward() -> Sequence[torch.Tensor]:
        layer = case.layer
        with sdpa_kernel(back_end):
            attend = torch.nn.functional.scaled_dot_product_attention
            q, k, v = leaves
            return [
                attend(q, k, v, is_causal=layer.is_causal, enable_gqa=layer.query_heads != layer.key_heads)
            ]

    result = forward()
    return (
        functools.partial(torch.autograd.grad, result, leaves, inputs[3], retain_graph=True)
        if case.is_backward
        else forward
    )


def times_ns(launcher: _core.Launcher, case: Case) -> dict[str, float]:
    sets = input_sets(case)
    ours = [our_call(launcher, case, inputs) for inputs in sets]
    rotations: dict[str, Rotation] = {"ours": ours}
    for name, back_end in BACK_ENDS.items():
        try:
            calls = rotations[name] = [pytorchs_call(back_end, case, inputs) for inputs in sets]
        except RuntimeError as error:
            if "No available kernel" not in str(error):
                raise
            continue
        for own, theirs in zip(ours[0](), calls[0](), strict=True):
            difference = float((own - theirs).float().norm() / theirs.float().norm())
            assert difference < (1e-4 if case.dtype == "f32" else 1e-2), (
                f"{case.line}: {difference} from {name}"
            )
    return dict(zip(rotations, added_ns(list(rotations.values()), rests=False, turns=15), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, metavar="RESULTS", help="the JSON of `warpsmith bench`")
    parser.add_argument("--lists", nargs="+", metavar="KEY", help="only these")
    measured.add_values_option(parser)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module=__name__)
    results = json.loads(options.bench.read_text())["results"] if options.bench else []
    over_cudnn = {
        one["problem"]: one["speedup"] for one in results if one["speedup"] and not one["is_baseline"]
    }
    launcher = _core.Launcher("cuda:0", use_tuning=False)
    # A gradient runs on the stream of its forward pass, and the default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    for key, _, cases, _ in case_lists():
        if options.lists and key not in options.lists:
            continue
        speedups, notes = [], []
        for case in cases:
            times, kernel = times_ns(launcher, case), launcher.prepare(case.line)
            ours = times.pop("ours")
            best = min(times, key=times.__getitem__)
            bench = over_cudnn.get(kernel.problem)
            speedups.append(min(times[best] / ours, bench or float("inf")))
            notes.append(
                f"{case.layer.name}: {ours / 1000:.1f} µs on {kernel.config}; {best} {times[best] / 1000:.1f} µs,"
                f" {times[best] / ours:.3f}" + (f"; `bench` against cuDNN {bench:.3f}." if bench else ".")
            )
            print(key, notes[-1], flush=True)
        values = {"mean": statistics.geometric_mean(speedups), "worst": min(speedups), "notes": notes}
        measured.record(options.values, **{f"{key}_{name}": value for name, value in values.items()})


if __name__ == "__main__":
    main()
