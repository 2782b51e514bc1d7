"""Measures the microseconds that each path through warpsmith.torch adds to a call on the host.

Usage: python3 benchmarks/torch_host_time.py

The constants in warpsmith/torch/_savings.py must be no less than these. The sizes are tiny, so the host is the
limit, and a stand-in for the tuning database claims whatever saving leads down each path. On a GPU our real
kernels are launched. On a CPU a launch does nothing, so there only the rows that run no kernel of ours mean much.
"""

import functools
import logging
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch_workflow import Work, device_name, time_in_turns

import warpsmith.torch as ours
from warpsmith.torch import _gpu

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
DTYPE = torch.bfloat16 if DEVICE.type == "cuda" else torch.float32
UNRELATED = "gemm -t f16 -transA false -transB false -g 1 -m 1 -n 1 -k 1"
REPEATS = 16  # Calls in one forward pass, among which the fixed cost of a backward pass is shared.


def claim(lines: list[str], saving_ns: float) -> None:
    """Makes `lines` count as won."""
    if DEVICE.type == "cuda":
        gpu: Any = _gpu.Gpu(DEVICE, "")
    else:
        kernel = SimpleNamespace(config="none", note="", alignment_bytes=1)
        gpu = SimpleNamespace(launch=lambda *_: None, is_capturing=bool)
        gpu.launcher = SimpleNamespace(prepare=lambda _: kernel)
    prepare = gpu.launcher.prepare
    won = {
        "vendor": "claim",
        "heuristic_ns": 2 * saving_ns,
        "speedup_over_heuristic": 2,
        "beats_heuristic": True,
    }
    gpu.launcher = SimpleNamespace(
        won_problems=lambda: lines,
        tuning=lambda line: SimpleNamespace(config="claim" if line in lines else "", note="", **won),
        prepare=prepare,
    )
    vars(_gpu)["open_gpu"] = lambda *_: gpu
    ours.configure()


def chain(call: Callable[[Tensor], Tensor], x: Tensor, *, trains: bool) -> None:
    with torch.set_grad_enabled(trains):
        y = x
        for _ in range(REPEATS):
            y = call(y)
        if trains:
            y.backward(x.detach())


def added_us(stock: Work, own: Work) -> str:
    samples_ns = time_in_turns({"stock": stock, "ours": own}, calls=1, rounds=20, seconds=0.15)
    # The least time is the one that nothing else on the machine added to.
    stock_us, own_us = (min(samples) / REPEATS / 1000 for samples in samples_ns.values())
    return f"{own_us - stock_us:+6.2f} to {stock_us:5.1f}"


def report(name: str, stock: Callable[[Tensor], Tensor], own: Callable[[Tensor], Tensor], x: Tensor) -> None:
    forward, training = (
        [functools.partial(chain, each, x, trains=trains) for each in (stock, own)]
        for trains in (False, True)
    )
    claim([UNRELATED], 1)
    with ours.record() as choices:
        training[1]()
    lines = list(dict.fromkeys(choice.problem for choice in choices))
    other_type = [re.sub(r"^conv\w*", "convfp16", re.sub(r"-t (f32|bf16)", "-t f16", line)) for line in lines]
    paths = {
        "sizes won nothing": ([UNRELATED], 1e9),
        "a slight win": (lines, 1),
        "won the first problem": (lines[:1], 1e9),
        "won in another type": (other_type, 1e9),
        "our kernels": (lines, 1e9),
    }
    for path, claimed in paths.items():
        claim(*claimed)
        print(f"{name:20}{path:22}{added_us(*forward):>18}{added_us(*training):>18}", flush=True)


def main() -> None:
    logging.getLogger("warpsmith.torch").setLevel(logging.ERROR)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    side = 64 if DEVICE.type == "cuda" else 4
    place: dict[str, Any] = {"device": DEVICE, "dtype": DTYPE}
    rows = torch.randn(2, 2 * side, side, **place, requires_grad=True)
    matrix = rows[0].detach().requires_grad_()
    image = torch.randn(2, side, 4, 4, **place).contiguous(memory_format=torch.channels_last).requires_grad_()
    weight = torch.randn(side, side, **place, requires_grad=True)
    print(f"Microseconds added to a stock call, on {device_name()} with PyTorch {torch.__version__}")
    print(f"{'':42}{'Forward':>18}{'With backward':>18}")
    for name, bias in ("Linear", False), ("Linear with a bias", True):
        report(name, *(kind(side, side, bias, **place) for kind in (nn.Linear, ours.Linear)), rows)  # type: ignore[call-arg]
    stock, own = (kind(side, side, 3, 1, 1, bias=False, **place) for kind in (nn.Conv2d, ours.Conv2d))
    report("Conv2d", *(each.to(memory_format=torch.channels_last) for each in (stock, own)), image)  # type: ignore[call-arg]
    report("linear()", lambda x: nn.functional.linear(x, weight), lambda x: ours.linear(x, weight), rows)
    report("matmul()", lambda x: torch.matmul(x, weight), lambda x: ours.matmul(x, weight), rows)
    # A compiled graph calls one operator for each problem, with no autograd around it.
    with ours.record() as choices:
        ours.matmul(matrix, weight)
    claim([choices[0].problem], 1e9)
    operator = torch.ops.warpsmith.matmul.default
    calls = (lambda x: torch.mm(x, weight)), (lambda x: operator(x, weight, None))
    plain, compiled = (functools.partial(chain, call, matrix, trains=False) for call in calls)
    print(f"{'Compiled':20}{'one operator':22}{added_us(plain, compiled):>18}")


if __name__ == "__main__":
    main()
