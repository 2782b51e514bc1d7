"""Times a training step of GPT-2 or ResNet-50 in stock PyTorch and with warpsmith.torch.

Usage: python3 benchmarks/torch_models.py gpt2|resnet50 [--folder DIR] [--toy] [--steps STEP...] [-- TUNE_OPTION...]

It follows docs/reference/pytorch.md: it traces a stock step, lists the trace's problems, tunes them and applies the
winners. Then it compares logits and gradients, and times stock PyTorch, ours and the usual remedy (a padded
vocabulary, or channels_last) in turns. Weights are f32 under autocast, unless --pure makes them 16-bit.
Everything that it makes is in DIR, so each step can be a command of its own.
Exits with 1 if the results differ, or if none of our kernels ran on a GPU.
"""

import argparse
import collections
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import torch
import torch_workflow
from torch import Tensor
from torch_training import Training, make_training
from torch_workflow import ERROR_MARGIN, error_ratio, relative_error, time_in_turns

import warpsmith.torch


def training_for(options: argparse.Namespace, **variation: bool) -> Training:
    return make_training(options.model, toy=options.toy, pure=options.pure, **variation)


def trace(options: argparse.Namespace) -> None:
    training = training_for(options)
    training.step()
    torch_workflow.write_problems(options.folder, [training.step])


def results_of(training: Training) -> dict[str, Tensor]:
    logits = training.gradients()
    return {"logits": logits} | {name: each.grad for name, each in training.model.named_parameters()}


def errors_of(training: Training, exact: dict[str, Tensor]) -> dict[str, float]:
    """For the logits and each gradient."""
    return {name: relative_error(value, exact[name]) for name, value in results_of(training).items()}


def compare(options: argparse.Namespace, stock: Training, ours: Training) -> dict[str, Any]:
    """16-bit steps differ by their rounding, so each is measured against the same step in f32."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
        exact = results_of(training_for(options, exact=True))
    stock_errors = errors_of(stock, exact)
    with warpsmith.torch.record() as choices:
        our_errors = errors_of(ours, exact)
    counts = collections.Counter(choices)
    for choice, count in counts.items():
        print(f"{count:3} x {choice.problem}\n      {choice.config or choice.provider}: {choice.reason}")
    ratios = {name: error_ratio(our_errors[name], stock_errors[name]) for name in exact}
    worst = max(ratios, key=lambda name: ratios[name])
    for name in dict.fromkeys(["logits", worst]):
        print(f"Error of {name} against f32: stock {stock_errors[name]:.2e}, ours {our_errors[name]:.2e}")
    return {
        "matches": all(ratio <= ERROR_MARGIN for ratio in ratios.values()),
        "calls_of_ours": sum(choice.provider == "warpsmith" for choice in choices),
        "choices": [vars(choice) | {"calls": count} for choice, count in counts.items()],
        "errors": {"stock": stock_errors, "ours": our_errors},
    }


def measure(options: argparse.Namespace) -> bool:
    warpsmith.torch.configure(options.folder / "tuning.sqlite")
    stock, ours = training_for(options), training_for(options)
    warpsmith.torch.apply(ours.model)
    report = compare(options, stock, ours)
    remedy = "padded vocabulary" if options.model == "gpt2" else "channels_last"
    contenders = {"stock": stock, "warpsmith": ours, remedy: training_for(options, remedy=True)}
    steps = {name: training.step for name, training in contenders.items()}
    samples_ns = report["samples_ns"] = time_in_turns(steps, calls=3, rounds=options.rounds)
    report["device"] = torch_workflow.device_name()
    print(f"\n{options.model} on {report['device']}, PyTorch {torch.__version__}")
    for name, samples in samples_ns.items():
        speedups = [theirs / own for theirs, own in zip(samples_ns["stock"], samples, strict=True)]
        print(
            f"{name:18} {statistics.median(samples) / 1e6:8.2f} ms  {statistics.median(speedups):.3f}x"
            f"  ({min(speedups):.3f} to {max(speedups):.3f})"
        )
    print(f"Our kernels took {report['calls_of_ours']} calls a step. Results match: {report['matches']}")
    (options.folder / "report.json").write_text(json.dumps(report, indent=2))
    return bool(report["matches"] and (report["calls_of_ours"] > 0 or not ours.inputs.is_cuda))


def main(words: list[str]) -> int:
    parser = torch_workflow.make_parser(__doc__)
    parser.add_argument("model", choices=["gpt2", "resnet50"])
    parser.add_argument("--pure", action="store_true", help="16-bit weights and no autocast")
    parser.add_argument("--rounds", type=int, default=9, help="turns of three steps each")
    options = torch_workflow.parse(parser, words)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.folder = options.folder or Path("build", options.model)
    torch.backends.cudnn.benchmark = True
    return torch_workflow.run_steps(__file__, options, trace, measure)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
