"""PyTorch models: large and small ones on our kernels, and a KernelBench level."""

import json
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


def speedup(stock: list[float], samples: list[float]) -> float:
    return float(statistics.median(theirs / own for theirs, own in zip(stock, samples, strict=True)))


def training_values(model: str, report: Document) -> Values:
    """From the report of torch_models.py, whose contenders are stock PyTorch, ours and the usual remedy."""
    stock, ours, remedy = report["samples_ns"].values()
    return {
        f"{model}_stock_ms": statistics.median(stock) / 1e6,
        f"{model}_speedup": speedup(stock, ours),
        f"{model}_remedy": speedup(stock, remedy),
        f"{model}_matches": [int(report["matches"]), 1],
        f"{model}_calls": report["calls_of_ours"],
    }


def follow_manual(workspace: Workspace, name: str, script: str, *options: str) -> Document:
    """Runs the steps of a script that is built on torch_workflow.py, and gives its report."""
    folder = workspace.folder / name

    def run(*words: object) -> None:
        workspace.python(script, *options, "--folder", folder, *words, settings=workspace.package_settings())

    if not (folder / "problems.txt").exists():
        run("--steps", "trace")
        (folder / "trace.json").unlink()
    workspace.compile(folder / "problems.txt", "--top", TUNED_CANDIDATES)
    # The database is the one that the script reads.
    workspace.sweep(
        "tune", f"{name}-tune", "-c", folder / "problems.txt", "--tuning-db", folder / "tuning.sqlite"
    )
    run("--steps", "measure")
    report: Document = json.loads((folder / "report.json").read_text())
    return report


def train(workspace: Workspace, model: str, *options: str) -> None:
    report = follow_manual(workspace, model, "torch_models.py", model, *options)
    workspace.record(**training_values(model, report))


def training_step(model: str, title: str, least_speedup: float, remedy: str) -> Step:
    figures = [
        Figure(f"{model}_stock_ms", f"{title}: a stock step", form="{:.1f} ms"),
        Figure(f"{model}_speedup", "The speed-up with `warpsmith.torch`", ("≥", least_speedup)),
        Figure(f"{model}_remedy", f"The speed-up with {remedy} instead"),
        share(f"{model}_matches", "Logits and gradients match"),
        Figure(f"{model}_calls", "Calls of our kernels in a step", ("≥", 1), "{:.0f}"),
    ]
    return Step(model, lambda workspace: train(workspace, model), figures)


def small_model_values(report: Document) -> Values:
    """From the report of torch_small_models.py."""
    cases = report["cases"]
    values: Values = {"small_matches": [sum(case["matches"] for case in cases), len(cases)]}
    for kind in dict.fromkeys(case["kind"] for case in cases):
        speedups = [case["speedup"] for case in cases if case["kind"] == kind]
        values |= {f"{kind}_worst": min(speedups), f"{kind}_mean": statistics.geometric_mean(speedups)}
    values["small_notes"] = [
        f"{case['name']}: {case['speedup']:.3f}×, with {case['calls_of_ours']} calls of our kernels."
        for case in cases
    ]
    return values


def run_small_models(workspace: Workspace, *options: str) -> None:
    workspace.record(**small_model_values(follow_manual(workspace, "all", "torch_small_models.py", *options)))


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
SMALL_MODELS = Section(
    "small-models",
    "Models whose kernels are short or whose host is the limit, which `warpsmith.torch.apply` must not slow",
    ["gpu", "cublaslt", "torch", "transformers", "package"],
    200,
    [
        Step(
            "all",
            run_small_models,
            [
                Figure(
                    "mlp_graph_mean", "Eight MLPs in CUDA graphs: the geometric mean speed-up", ("≥", 1.02)
                ),
                Figure("mlp_graph_worst", "The worst of them", ("≥", 0.99)),
                Figure("mlp_eager_mean", "The same MLPs, eager: the geometric mean speed-up"),
                Figure("mlp_eager_worst", "The worst of them"),
                Figure("llama_training_worst", "A small Llama's eager training: the speed-up", ("≥", 0.98)),
                Figure("llama_generate_worst", "Its `generate()` of 32 tokens", ("≥", 0.98)),
                share("small_matches", "Outputs match"),
            ],
        )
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
