"""PyTorch models: training steps on our kernels, and a KernelBench level."""

import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import measured
from measured import Values

from .ratios import TUNED_CANDIDATES
from .section import Figure, Section, Step, none_of, share
from .workspace import Document, Workspace


def training_values(model: str, report: Document) -> Values:
    """From the report of torch_models.py, whose contenders are stock PyTorch, ours and the usual remedy."""
    stock, ours, remedy = report["samples_ns"].values()

    def speedup(samples: list[float]) -> float:
        return float(statistics.median(theirs / own for theirs, own in zip(stock, samples, strict=True)))

    return {
        f"{model}_stock_ms": statistics.median(stock) / 1e6,
        f"{model}_speedup": speedup(ours),
        f"{model}_remedy": speedup(remedy),
        f"{model}_matches": [int(report["matches"]), 1],
        f"{model}_calls": report["calls_of_ours"],
    }


def train(workspace: Workspace, model: str, *options: str) -> None:
    folder = workspace.folder / model
    search_path = [*(workspace.machine.package_path() or []), os.environ.get("PYTHONPATH", "")]
    settings = {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}

    def run(*words: object) -> None:
        workspace.python("torch_models.py", model, "--folder", folder, *options, *words, settings=settings)

    if not (folder / "problems.txt").exists():
        run("--steps", "trace")
        (folder / "trace.json").unlink()
    workspace.compile(folder / "problems.txt", "--top", TUNED_CANDIDATES)
    # The database is the one that torch_models.py reads.
    workspace.sweep(
        "tune", f"{model}-tune", "-c", folder / "problems.txt", "--tuning-db", folder / "tuning.sqlite"
    )
    run("--steps", "measure")
    workspace.record(**training_values(model, json.loads((folder / "report.json").read_text())))


def training_step(model: str, title: str, least_speedup: float, remedy: str) -> Step:
    figures = [
        Figure(f"{model}_stock_ms", f"{title}: a stock step", form="{:.1f} ms"),
        Figure(f"{model}_speedup", "The speed-up with `warpsmith.torch`", ("≥", least_speedup)),
        Figure(f"{model}_remedy", f"The speed-up with {remedy} instead"),
        share(f"{model}_matches", "Logits and gradients match"),
        Figure(f"{model}_calls", "Calls of our kernels in a step", ("≥", 1), "{:.0f}"),
    ]
    return Step(model, lambda workspace: train(workspace, model), figures)


def suite_values(summary: Document) -> Values:
    results = summary["results"]
    candidates = {one["kernel"]: one["candidate"] for one in results if one["candidate"]}
    notes = [f"{one['kernel']}: {one['error']}" for one in results if one["error"]]
    notes += [f"{name}'s candidate: {one['reason']}" for name, one in candidates.items() if one["reason"]]
    return {
        "analysed": sum(bool(one["baseline_ns"] and one["analysis_succeeded"]) for one in results),
        "errors": sum(bool(one["error"]) for one in results),
        "candidates": [sum(one["status"] == "ok" for one in candidates.values()), len(candidates)],
        "suite_notes": [*notes, f"fast_p is {summary['fast_p']}."],
    }


def run_suite(workspace: Workspace, *options: str) -> None:
    """On a copy, since `suite` writes into its root."""
    output = workspace.folder / "suite.json"
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(measured.ROOT / "examples/kernelbench", Path(scratch, "kernelbench"))
        words = ["--suite-root", root, "--candidates", root / "candidates", "--python", sys.executable]
        words += ["--store", Path(scratch, "suite.sqlite"), "--sample-time", "0.25", "--timeout", "60"]
        workspace.warpsmith("suite", *words, *options, "-o", output)
    workspace.record(**suite_values(json.loads(output.read_text())))


PYTORCH = Section(
    "pytorch",
    "Training steps, from a trace through `problems` and `tune` to `warpsmith.torch.apply`",
    ["gpu", "cublaslt", "cudnn", "torch", "package"],
    170,
    [
        training_step("gpt2", "GPT-2, bf16, 16×1024 tokens", 1.20, "a padded vocabulary"),
        training_step("resnet50", "ResNet-50, f16 NCHW, batch 256", 1.08, "`channels_last`"),
    ],
)
SUITE = Section(
    "suite",
    "`suite` on the example KernelBench level",
    ["gpu", "torch"],
    130,
    [
        Step(
            "level",
            run_suite,
            [
                Figure("analysed", "Problems with a baseline and an analysis", ("≥", 10), "{:.0f}"),
                none_of("errors", "Problems with an error"),
                share("candidates", "Example candidates that are correct", None),
            ],
        )
    ],
)
