"""Convolution on the GPU, beside cuDNN."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from . import ratios
from .gemm import beside_pytorch
from .ratios import Family, Lines
from .section import Figure, Section, Step, share
from .workspace import Document, Workspace

RESNET = "problems/rocmlir-resnet50-miopen-configs.txt"
STEM = "-n 256 -c 3 -H 224 -W 224 -k 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2"
CHECKING_SHARDS = 4


def resnet(*options: str) -> Lines:
    return ratios.from_corpus(RESNET, *options)


def stem(layout: str) -> Lines:
    options = ["--op", "conv", "--dtype", "f16", "--layout", layout]
    return lambda workspace: workspace.problems(workspace.write_list("given", [STEM]), *options)


def flag(line: str, name: str) -> str:
    words = line.split()
    return words[words.index(name) + 1]


def depthwise(workspace: Workspace) -> list[str]:
    lines = workspace.problems(workspace.corpus("problems/miopen-shufflenet-fp16.txt"))
    return [line for line in lines if flag(line, "-g") == flag(line, "-c") != "1"]


#: Together, the cases that perfRunner makes of the list.
PERFRUNNER = [
    Family("nchw", "f16 NCHW", resnet("--dtype", "f16", "--layout", "NCHW"), 1.4),
    Family("nhwc", "f16 NHWC", resnet("--dtype", "f16", "--layout", "NHWC"), 1.00, 0.80),
    Family("i8", "i8 forward", resnet("--dtype", "i8", "--direction", "fwd"), 1.00),
    Family("f32", "Strict f32", resnet("--dtype", "f32"), 2.2, 0.90),
]
SPECIAL = [
    Family("stem_nchw", "The stem, f16 NCHW", stem("NCHW"), 2.0),
    Family("stem_nhwc", "The stem, f16 NHWC", stem("NHWC"), 2.0),
    Family("depthwise", "ShuffleNet's depthwise layers, f16", depthwise, 1.0),
]
TF32 = [Family("tf32", "ResNet-50 in tf32", resnet("--dtype", "tf32"), 1.00)]


def as_perfrunner(workspace: Workspace) -> None:
    """perfRunner's own command line gives the ratios, and is timed."""
    ratios.tune(workspace, ratios.list_families(workspace, "resnet", PERFRUNNER))
    words = [
        "--op",
        "conv",
        "--batch_both",
        "-c",
        workspace.corpus(RESNET),
        "--tuning-db",
        workspace.tuning_db,
    ]
    began = time.monotonic()
    try:
        results = workspace.sweep("bench", "resnet", *words)
    finally:
        # A run that is stopped and resumed counts in full.
        workspace.record(bench_s=workspace.values().get("bench_s", 0) + time.monotonic() - began)
    ratios.record_families(workspace, "resnet", PERFRUNNER, results)
    csv = workspace.folder / "perfrunner.csv"
    workspace.warpsmith("report", workspace.folder / "resnet.json", "--format", "perfrunner", "-o", csv)


def check_lines(workspace: Workspace, name: str, lines: list[str]) -> None:
    """Nothing is timed in earnest, so the shards share the device, each with a lock of its own."""
    problems = workspace.write_list(name, lines)
    workspace.compile(problems, "--no-tuning")
    words = ["-c", problems, "--provider", "warpsmith", "--no-tuning", "--warm"]
    words += ["--iterations", "1", "--warmup", "0", "--retries", "0"]

    def shard(index: int) -> list[Document]:
        with tempfile.TemporaryDirectory() as locks:
            part = ["--shard", f"{index}/{CHECKING_SHARDS}"]
            return workspace.sweep(
                "bench", f"{name}-{index}", *words, *part, settings={"WARPSMITH_LOCK_DIR": locks}
            )

    with ThreadPoolExecutor(CHECKING_SHARDS) as pool:
        results = [result for part in pool.map(shard, range(1, CHECKING_SHARDS + 1)) for result in part]
    wrong = [one for one in results if one["status"] not in ratios.CORRECT]
    notes = [f"{one['problem']} is {one['status']} on {one['config']}: {one['reason']}" for one in wrong]
    workspace.record(**{name: [len(results) - len(wrong), len(lines)], f"{name}_notes": notes})


def miopen_lines(workspace: Workspace) -> list[str]:
    return workspace.problems(*sorted(workspace.corpus("problems").glob("miopen-*.txt")))


def compile_miopen_lists(workspace: Workspace) -> None:
    workspace.compile(workspace.write_list("miopen", miopen_lines(workspace)), "--no-tuning")


def tuned_step(name: str, families: list[Family], sample_s: float) -> Step:
    figures = [*ratios.figures_of(name, families), ratios.tuning_figure(name)]
    return Step(
        name,
        lambda workspace: ratios.measure_tuned(workspace, name, families, sample_s),
        figures,
        ratios.compile_candidates(*(family.lines for family in families)),
    )


SECTION = Section(
    "convolution",
    "Speed-ups of tuned convolutions over cuDNN's best plan, on perfRunner's 308 cases of ResNet-50",
    ["gpu", "cudnn", "corpus", "torch"],
    400,
    [
        Step(
            "resnet",
            as_perfrunner,
            [
                *ratios.figures_of("resnet", PERFRUNNER),
                ratios.tuning_figure("resnet"),
                Figure("bench_s", "`bench --batch_both` with a warm cache", ("<", 300), "{:.0f} s"),
            ],
            ratios.compile_candidates(*(family.lines for family in PERFRUNNER)),
        ),
        Step(
            "baseline",
            beside_pytorch("resnet.json", every=9),
            [Figure("cudnn_over_pytorch", "Our cuDNN times over PyTorch's, every ninth case", ("≤", 1.05))],
        ),
    ],
)
OTHERS = Section(
    "convolution-more",
    "The same for the stem, depthwise layers and tf32",
    ["gpu", "cudnn", "corpus"],
    160,
    [tuned_step("special", SPECIAL, sample_s=0.25), tuned_step("tf32", TF32, sample_s=0.1)],
)
LISTS = Section(
    "convolution-lists",
    "Every 2D convolution of the corpus's MIOpen lists is checked",
    ["gpu", "corpus"],
    50,
    [
        Step(
            "miopen",
            lambda workspace: check_lines(workspace, "miopen", miopen_lines(workspace)),
            [share("miopen", "Correct")],
            compile_miopen_lists,
        )
    ],
)
