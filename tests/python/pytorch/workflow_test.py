"""From a trace, through `problems` and `tune`, to a model that runs our kernels."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import torch_models
import torch_small_models
from sections import models
from stand_ins import Literal, OpenCl, install, run_warpsmith, traced_lines
from torch import nn

import warpsmith.torch as ours


def change_winners(assignments):
    with contextlib.closing(sqlite3.connect("tuning.sqlite")) as database, database:
        database.execute(f"UPDATE winners SET {assignments}")
    ours.configure("tuning.sqlite")


def step(model, x):
    output = model(x)
    return output.detach(), torch.autograd.grad(output.float().square().sum(), [x, *model.parameters()])


def tune_and_rig(lines):
    """Returns the lines that got a winner: all, unless the machine is busy. Each is made to beat the vendor."""
    Path("problems.txt").write_text("\n".join(lines))
    quickly = ["--top", 1, "--warm", "--iterations", 1, "--retries", 1, "--no-vendor", "--device", "opencl"]
    results = run_warpsmith("tune", "-c", "problems.txt", "--tuning-db", "tuning.sqlite", *quickly)["results"]
    assert all(result["stored"] or result["status"] == "disturbed" for result in results)
    change_winners("vendor = 'library', heuristic_ns = 1e9, speedup_over_heuristic = 2, beats_heuristic = 1")
    return {result["problem"] for result in results if result["stored"]}


def layers():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(8, 16, 3, (2, 1), 1), nn.Tanh(), nn.Flatten(2), nn.Linear(40, 19))


@pytest.mark.filterwarnings("ignore:the tuning database has no kernel")
def test_our_cpu_kernels_run_every_problem_of_a_traced_model(monkeypatch, skip_only_if_busy):
    inputs = [
        torch.randn(2, 8, 9, 8).contiguous(memory_format=layout).requires_grad_()
        for layout in (torch.contiguous_format, torch.channels_last)
    ]
    stock, expected = layers(), []
    lines = traced_lines(lambda: expected.extend(step(stock, x) for x in inputs))
    won = tune_and_rig(lines) or skip_only_if_busy("every search was disturbed")
    install(monkeypatch, OpenCl, tuning_db="tuning.sqlite")
    model = ours.apply(layers())
    with ours.record() as choices:
        torch.testing.assert_close([step(model, x) for x in inputs], expected, atol=1e-4, rtol=1e-4)
    assert {choice.problem for choice in choices if choice.provider == "warpsmith"} == won
    assert {choice.problem for choice in choices} == set(lines)

    for change, reason in (
        ("beats_heuristic = 0", "no clear win"),
        ("kernel_version = 'older'", "has changed"),
    ):
        change_winners(change)
        with ours.record() as choices:
            for x in inputs:
                step(model, x)
        assert {choice.problem for choice in choices if reason in choice.reason} == won
        assert {choice.provider for choice in choices} == {"pytorch"}


@pytest.mark.parametrize("name", ["gpt2", "resnet50"])
def test_the_benchmark_finds_all_of_its_problems_tuned(monkeypatch, name):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)  # So that it is put back.
    words = [name, "--toy", "--folder", ".", "--rounds", "1", "--steps"]
    assert torch_models.main([*words, "trace"]) == 0
    lines = [entry["line"] for entry in run_warpsmith("problems", "problems.txt")["entries"]]
    Path("tuning.sqlite").touch()
    gpu = Literal(lines)
    install(monkeypatch, lambda _: gpu)
    assert torch_models.main([*words, "measure"]) == 0
    choices = json.loads(Path("report.json").read_text())["choices"]
    # `apply` replaces layers, and the model calls PyTorch's function for its attention.
    assert {(choice["problem"], choice["provider"]) for choice in choices} == {
        (line, "warpsmith") for line in lines if not line.startswith("attention")
    }

    monkeypatch.setattr(
        gpu, "launch", lambda kernel, a, b, d, bias: (Literal.launch(gpu, kernel, a, b, d, bias), d.mul_(1.1))
    )
    assert torch_models.main([*words, "measure"]) == 1


@pytest.mark.parametrize("name", ["mlp", "llama"])
def test_the_small_models_run_on_the_problems_of_their_trace(monkeypatch, name):
    if name == "llama":
        pytest.importorskip("transformers")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    words = ["--models", name, "--toy", "--folder", ".", "--time-scale", "0", "--steps"]
    assert torch_small_models.main([*words, "trace"]) == 0
    Path("tuning.sqlite").touch()
    gpu = Literal(entry["line"] for entry in run_warpsmith("problems", "problems.txt")["entries"])
    install(monkeypatch, lambda _: gpu)
    assert torch_small_models.main([*words, "measure"]) == 0
    report = json.loads(Path("report.json").read_text())
    assert {choice["provider"] for case in report["cases"] for choice in case["choices"]} == {"warpsmith"}
    figures = {figure.key for figure in models.SMALL_MODELS.figures if figure.key.startswith(name)}
    assert figures and figures <= models.small_model_values(report).keys()

    monkeypatch.setattr(
        gpu, "launch", lambda kernel, a, b, d, bias: (Literal.launch(gpu, kernel, a, b, d, bias), d.add_(0.1))
    )
    assert torch_small_models.main([*words, "measure"]) == 1
