"""Times models that warpsmith.torch could easily slow down: their kernels are short, or they wait for the host.

Usage: python3 benchmarks/torch_small_models.py [--models mlp llama] [--folder DIR] [--toy] [--steps STEP...]
                                                [-- TUNE_OPTION...]

  mlp    Eight MLPs of 40 blocks of Linear, GELU, Linear and LayerNorm, in bf16 with no bias. Inference, in one
         CUDA graph and eager.
  llama  Hugging Face's LlamaForCausalLM with random weights, 8 layers and a width of 1024. Eager training on
         4x512 tokens under bf16 autocast, and generate() of 32 tokens in bf16. It needs transformers.

It follows docs/reference/pytorch.md, with one trace and one tuning for all. Stock PyTorch and ours share their weights,
and are timed in turns. Everything that it makes is in DIR, so each step can be a command of its own.
Exits with 1 if the results differ.
"""

import argparse
import copy
import functools
import json
import logging
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch_workflow
from torch import Tensor, nn
from torch_workflow import ERROR_MARGIN, Work, error_ratio, relative_error, time_in_turns

import warpsmith.torch

#: Rows, width and hidden width.
MLP_SIZES = [
    (512, 512, 512),
    (768, 640, 1536),
    (1024, 512, 2048),
    (256, 1024, 1024),
    (128, 768, 3072),
    (2048, 768, 768),
    (384, 1280, 2560),
    (1536, 384, 1536),
]
LEAST_ROUNDS = 4


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    model: nn.Module
    #: The work to time, and the output to compare, for that model or a copy. `exact=True` is for one in f32.
    work: Callable[[Any], Any]
    output: Callable[..., Tensor]
    calls: int  # In each turn.
    seconds: float  # For all turns.
    is_captured: bool = False


def run_mlp(x: Tensor, model: nn.Module, *, exact: bool = False) -> Tensor:
    with torch.no_grad():
        return model(x.float() if exact else x)


def mlp_cases(device: torch.device, *, toy: bool) -> Iterator[Case]:
    for rows, width, hidden in [(8, 16, 24), (4, 8, 32)] if toy else MLP_SIZES:
        model = nn.Sequential()
        with device:
            for _ in range(2 if toy else 40):
                model.extend([nn.Linear(width, hidden, bias=False), nn.GELU()])
                model.extend([nn.Linear(hidden, width, bias=False), nn.LayerNorm(width)])
            run = functools.partial(run_mlp, torch.randn(rows, width, dtype=torch.bfloat16))
        name, model = f"MLP {rows}x{width}x{hidden}", model.bfloat16()
        yield Case("mlp_graph", f"{name}, graph", model, run, run, 8, 0.5, is_captured=True)
        yield Case("mlp_eager", f"{name}, eager", model, run, run, 1, 0.5)


def llama_cases(device: torch.device, *, toy: bool) -> Iterator[Case]:
    import transformers

    words, width, hidden, layers, batch, length = (
        (96, 32, 48, 2, 2, 8) if toy else (32000, 1024, 2816, 8, 4, 512)
    )
    config = transformers.LlamaConfig(
        vocab_size=words,
        hidden_size=width,
        intermediate_size=hidden,
        num_hidden_layers=layers,
        num_attention_heads=16,
        num_key_value_heads=4,
        pad_token_id=0,
    )
    with device:
        trained = transformers.LlamaForCausalLM(config)
        tokens = torch.randint(3, words, (batch, length))
    served = copy.deepcopy(trained).bfloat16().eval()
    optimizer = torch.optim.AdamW(trained.parameters(), 1e-5, fused=tokens.is_cuda)
    prompt, new_tokens = tokens[:1, :16], 4 if toy else 32

    def forward(model: Any, *, exact: bool = False) -> Any:
        with torch.autocast(device.type, torch.bfloat16, enabled=not exact):
            return model(tokens, labels=tokens, use_cache=False)

    def train(model: Any) -> None:
        optimizer.zero_grad()
        forward(model).loss.backward()
        optimizer.step()

    def generate(model: Any) -> None:
        lengths = {"min_new_tokens": new_tokens, "max_new_tokens": new_tokens}
        model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, **lengths)

    def training_logits(model: Any, *, exact: bool = False) -> Tensor:
        return forward(model, exact=exact).logits.detach()

    def next_logits(model: Any, *, exact: bool = False) -> Tensor:
        with torch.no_grad():
            return model(prompt[:, :1]).logits

    yield Case("llama_training", "Llama, training", trained, train, training_logits, 1, 8)
    yield Case("llama_generate", "Llama, generate()", served, generate, next_logits, 1, 16)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    for name in options.models:
        yield from {"mlp": mlp_cases, "llama": llama_cases}[name](device, toy=options.toy)


def trace(options: argparse.Namespace) -> None:
    """A graph's problems are those of the eager model."""
    works: list[Work] = [
        functools.partial(one.work, one.model) for one in cases(options) if not one.is_captured
    ]
    torch_workflow.write_problems(options.folder, works)


def capture(work: Work) -> tuple[Work, Any]:
    """Warms up and captures as PyTorch's manual says. Gives the replay, and the output of a first one."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
    with torch.cuda.graph(graph, stream=stream):
        output = work()
    graph.replay()
    return graph.replay, output


def measure_case(case: Case, time_scale: float) -> dict[str, Any]:
    exact = case.output(copy.deepcopy(case.model).float(), exact=True)
    shared_weights = {id(each): each for each in case.model.parameters()}
    applied = warpsmith.torch.apply(copy.deepcopy(case.model, shared_weights))
    stock: Work = functools.partial(case.work, case.model)
    ours: Work = functools.partial(case.work, applied)
    if case.is_captured and exact.is_cuda:
        eager = ours
        (stock, stock_output), (ours, our_output) = capture(stock), capture(eager)
        # The graph that is timed was captured as a program's would be, with nobody recording.
        with warpsmith.torch.record() as choices:
            spare = capture(eager)
        choices = choices[len(choices) // 2 :]  # The first half are the warm-up's.
        torch.cuda.synchronize()
        del spare
    else:
        stock_output, our_output = case.output(case.model), case.output(applied)
        with warpsmith.torch.record() as choices:
            ours()
    errors = relative_error(our_output, exact), relative_error(stock_output, exact)
    samples_ns = time_in_turns(
        {"stock": stock, "warpsmith": ours},
        calls=case.calls,
        rounds=LEAST_ROUNDS,
        seconds=case.seconds * time_scale,
    )
    speedups = [theirs / own for theirs, own in zip(*samples_ns.values(), strict=True)]
    low, median, high = statistics.quantiles(speedups, n=4)
    result = {
        "kind": case.kind,
        "name": case.name,
        "speedup": median,
        "matches": error_ratio(*errors) <= ERROR_MARGIN,
        "errors": {"ours": errors[0], "stock": errors[1]},
        "calls_of_ours": sum(choice.provider == "warpsmith" for choice in choices),
        "choices": [vars(choice) for choice in dict.fromkeys(choices)],
        "samples_ns": samples_ns,
    }
    print(
        f"{case.name:26} stock {statistics.median(samples_ns['stock']) / 1e6:8.3f} ms  {median:.3f}x"
        f"  (quartiles {low:.3f} to {high:.3f} of {len(speedups)} turns)  {result['calls_of_ours']} calls of ours"
        + ("" if result["matches"] else "  RESULTS DIFFER"),
        flush=True,
    )
    return result


def measure(options: argparse.Namespace) -> bool:
    warpsmith.torch.configure(options.folder / "tuning.sqlite")
    # Each model's coverage would list the problems of all the others.
    logging.getLogger("warpsmith.torch").setLevel(logging.ERROR)
    print(f"On {torch_workflow.device_name()}, PyTorch {torch.__version__}")
    results = [measure_case(case, options.time_scale) for case in cases(options)]
    for kind in dict.fromkeys(each["kind"] for each in results):
        speedups = [each["speedup"] for each in results if each["kind"] == kind]
        print(
            f"{kind:15} geometric mean {statistics.geometric_mean(speedups):.3f}x, worst {min(speedups):.3f}x"
        )
    report = {"device": torch_workflow.device_name(), "cases": results}
    (options.folder / "report.json").write_text(json.dumps(report, indent=2))
    return all(each["matches"] for each in results)


def main(words: list[str]) -> int:
    parser = torch_workflow.make_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=["mlp", "llama"], default=["mlp", "llama"])
    parser.add_argument("--time-scale", type=float, default=1, help="scales the 32 s of turns")
    options = torch_workflow.parse(parser, words)
    options.folder = options.folder or Path("build/small-models")
    return torch_workflow.run_steps(__file__, options, trace, measure)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
