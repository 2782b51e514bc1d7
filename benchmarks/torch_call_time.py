"""Measures the host's time for each product of a compiled graph whose kernels are too short to be the limit."""

import argparse
import statistics
import time
from collections.abc import Callable

import measured
import torch
from torch import Tensor

import warpsmith.torch

LAYERS, SIDE = 60, 64


def layers(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    for _ in range(LAYERS):
        x = torch.addmm(bias, x, weight).relu()
    return x


def layer_us(compiled: Callable[..., Tensor], inputs: list[Tensor]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    compiled(*inputs)
    return (time.perf_counter() - start) * 1e6 / LAYERS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measured.add_values_option(parser)
    options = parser.parse_args()
    inputs = [
        torch.zeros(shape, device="cuda", dtype=torch.bfloat16)
        for shape in ((SIDE, SIDE), (SIDE, SIDE), SIDE)
    ]
    sides = (
        torch.compile(layers),
        torch.compile(layers, backend=warpsmith.torch.backend, options={"warpsmith.race": False}),
    )
    turns = [[layer_us(each, inputs) for each in sides] for _ in range(200)]
    stock_us, ours_us = (statistics.median(each) for each in zip(*turns))
    note = f"A product with a bias and ReLU takes the host {ours_us:.1f} µs, and {stock_us:.1f} µs with Inductor alone."
    print(note)
    measured.record(options.values, call_us=ours_us, call_notes=[note])


if __name__ == "__main__":
    main()
