"""Attention, untuned, beside cuDNN and PyTorch's fused back ends."""

from attention_lists import case_lists

from . import ratios
from .gpu_tests import sweep_step
from .section import Figure, Section, Step, share
from .workspace import Workspace

SWEEP = ("generate_test", "Gpu/FlashAttention.IsRightInASeededSweep/*")
LINES = [case.line for listed in case_lists() for case in listed.cases]
#: The sweep runs this many sizes on each of its kernels.
SIZES = 8


def compile_lists(workspace: Workspace) -> None:
    workspace.compile(workspace.write_list("attention", LINES), "--no-tuning")


def time_lists(workspace: Workspace) -> None:
    compile_lists(workspace)
    problems = workspace.write_list("attention", LINES)
    words = ["-c", problems, "--provider", "warpsmith,vendor", "--no-tuning", "--sample-time", 0.2]
    cases = ratios.pair_results(workspace.sweep("bench", "attention", *words))
    workspace.record(**ratios.soundness_values("attention", list(cases.values())))
    workspace.package_script("torch_attention.py", "--bench", workspace.folder / "attention.json")


def check_rocmlirs_list(workspace: Workspace) -> None:
    lines = workspace.problems(
        workspace.corpus("problems/rocmlir-tier1-attention-configs.txt"), "--op", "attention"
    )
    problems = workspace.write_list("tier1", lines)
    workspace.compile(problems, "--no-tuning")
    words = ["-c", problems, "--provider", "warpsmith", "--no-tuning", "--warmup", 0, "--iterations", 3]
    results = workspace.sweep("bench", "tier1", *words)
    workspace.record(tier1_correct=[sum(one["status"] in ratios.CORRECT for one in results), len(results)])


SECTION = Section(
    "attention",
    "Speed-ups of untuned attention over the faster of cuDNN and PyTorch's fused back ends",
    ["gpu", "cudnn", "torch", "package", "corpus", "generate_test", "compute-sanitizer"],
    400,
    [
        Step(
            "lists",
            time_lists,
            [
                *(
                    figure
                    for key, title, _, least_mean in case_lists()
                    for figure in (
                        Figure(f"{key}_mean", f"{title}: geometric mean", ("≥", least_mean)),
                        Figure(f"{key}_worst", "The worst of those", ("≥", 0.93)),
                    )
                ),
                *ratios.figures_of("attention", []),
            ],
            compile_lists,
        ),
        Step("tier1", check_rocmlirs_list, [share("tier1_correct", "rocMLIR's lines that are correct")]),
        sweep_step("attention_sweep", "1,000 problems", SWEEP, 1000 // SIZES),
        sweep_step("attention_sanitized", "96 under compute-sanitizer", SWEEP, 96 // SIZES, sanitized=True),
    ],
)
