"""Fused epilogues, and public models under `torch.compile` with our back end."""

from . import ratios
from .section import Figure, Section, Step
from .workspace import Workspace

BARE = "gemm -t bf16 -transA false -transB true -g 1 -m 16384 -n 3072 -k 768"
FUSED = f"{BARE} -epilogue v1=per_column:f32,v2=add:x:v1,store:v2:bf16,v3=gelu:v2"
COMMON = f"{BARE} -bias true -activation gelu_tanh"
VENDORS_SAVING = f"{BARE} -epilogue v1=per_column:bf16,v2=add:x:v1,store:v2:bf16,v3=gelu_tanh:v2"
LINES = [BARE, FUSED, COMMON, VENDORS_SAVING]
TARGETS = {"bert-f32": 2.0, "resnet50-f16": 1.6, "gpt2": 1.35, "resnet50": 1.3, "vit-b": 1.2, "llama": 1.1}


def time_epilogues(workspace: Workspace) -> None:
    problems = workspace.write_list("epilogues", LINES)
    ratios.tune(workspace, problems)
    words = ["-c", problems, "--provider", "warpsmith,vendor", "--tuning-db", workspace.tuning_db]
    cases = ratios.pair_results(workspace.sweep("bench", "epilogues", *words))
    bare, fused = cases[BARE].ours_ns, cases[FUSED].ours_ns
    assert bare and fused, "both must have been timed"
    notes = [
        f"{case.label}: {(case.ours_ns or 0) / 1000:.1f} µs on {case.config}"
        + (f", and cuBLASLt {case.vendor_ns / 1000:.1f} µs." if case.vendor_ns else ".")
        for case in cases.values()
    ]
    workspace.record(gelu_cost=fused / bare, epilogues_notes=notes)


SECTION = Section(
    "compile",
    'Speed-ups of `backend="warpsmith"` over stock `torch.compile`, on unmodified public models',
    ["gpu", "cublaslt", "torch", "triton", "torchvision", "transformers", "timm", "package"],
    650,
    [
        Step(
            "epilogues",
            time_epilogues,
            [
                Figure(
                    "gelu_cost",
                    "Bias and GELU with the pre-activation saved, over the bare product",
                    ("≤", 1.15),
                )
            ],
            ratios.compile_candidates(lambda _: LINES),
        ),
        Step(
            "call",
            lambda workspace: workspace.package_script("torch_call_time.py"),
            [Figure("call_us", "The host's time for a call of a compiled graph", ("<", 10), "{:.1f} µs")],
        ),
        Step(
            "main",
            lambda workspace: workspace.package_script(
                "torch_compile.py",
                "main",
                "--errors",
                "--loss-steps",
                200,
                "--max-autotune",
                "resnet50-f16",
                "vit-b",
            ),
            [
                *(Figure(name, name, ("≥", target)) for name, target in TARGETS.items()),
                Figure("main_compile", "The worst first compile, over stock's", ("≤", 2)),
            ],
        ),
        Step(
            "later",
            lambda workspace: workspace.package_script("torch_compile.py", "main", "--later"),
            [Figure("later_compile", "The worst later compile, over stock's", ("≤", 1.2))],
        ),
        Step(
            "others",
            lambda workspace: workspace.package_script("torch_compile.py", "others"),
            [
                Figure("others_mean", "Ten other models: geometric mean", ("≥", 1.25)),
                Figure("others_worst", "The worst of those", ("≥", 0.99)),
            ],
        ),
    ],
)
