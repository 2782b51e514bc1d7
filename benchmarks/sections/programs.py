"""Whole programs: tracing them, analysing them and cutting kernels out of them; and comparing runs."""

from .section import Figure, Section, Step, none_of, share


def script_step(script: str, *words: object, figures: list[Figure]) -> Step:
    return Step(script, lambda workspace: workspace.script(script, *words), figures)


def model_figures(key: str, title: str) -> list[Figure]:
    return [
        share(key, f"The distinct kernels of a {title} training step that validate", ("≥", 0.95)),
        share(f"{key}_bit_exact", "Those that are bit-exact", None),
        none_of(f"{key}_failed", "Those that neither validate nor are refused with a reason"),
    ]


def planted_figures(least_in_range: float, least_named: float | None) -> list[Figure]:
    named = None if least_named is None else ("≥", least_named)
    return [
        share("named", "The first recommendation is the planted cause", named),
        share("in_range", "The measured speed-up is also in its range", ("≥", least_in_range)),
        none_of("false_alarms", "Healthy programs with a false alarm"),
    ]


TRACING = Section(
    "tracing",
    "How much `profile` slows a program",
    ["gpu", "torch", "torchvision"],
    50,
    [
        script_step(
            "profile_overhead.py",
            figures=[
                Figure("launch_bound", "Launch-bound ResNet-50 inference", form="{:+.1%}"),
                Figure("torch_profiler", "The same under torch.profiler, at its cheapest", form="{:+.1%}"),
                Figure("over_torch_profiler", "Our step's time over that", ("<", 1)),
                Figure("gpu_bound", "A GPU-bound program", ("<", 0.02), "{:+.1%}"),
            ],
        )
    ],
)
EXTRACTION = Section(
    "extraction",
    "Kernels of unmodified PyTorch programs",
    ["gpu", "torch", "triton"],
    60,
    [
        script_step(
            "torch_capture.py",
            "kernels",
            "starts",
            figures=[
                share("bit_exact", "Five kinds of kernel under three allocators that are bit-exact"),
                share("starts", "Replays that start and validate"),
            ],
        ),
        script_step(
            "torch_capture.py",
            "cost",
            figures=[
                Figure(
                    "stored_mb", "50 MB from a process that holds 20 GB: written", ("<", 200), "{:.0f} MB"
                ),
                Figure("added_s", "The time that it adds", ("<", 10), "{:.1f} s"),
                Figure("added_mb", "The host memory that it adds", ("<", 1000), "{:.0f} MB"),
            ],
        ),
    ],
)
PRODUCTION = Section(
    "production",
    "CUDA graphs, Triton, a huge allocation, two ranks, and every kernel of two training steps",
    ["gpu", "torch", "triton"],
    240,
    [
        script_step(
            "torch_production.py",
            figures=[
                share("graph", "Kernels from the middle of a decode step's graph that are bit-exact"),
                share("triton", "An edited Triton kernel: checks of the whole loop"),
                share("compiled", "The same for a kernel of `torch.compile`"),
                share("huge", "50 MB read inside one allocation of 20 GB: checks"),
                Figure("huge_mb", "Its reproducer", ("<", 200), "{:.0f} MB"),
                Figure("huge_s", "Its extraction, beside the other work", form="{:.0f} s"),
                share("ranks", "Two ranks of torchrun on one card: checks"),
                *model_figures("resnet50", "ResNet-50"),
                *model_figures("gpt2", "GPT-2"),
            ],
        )
    ],
)
ANALYSIS = Section(
    "analysis",
    "`analyze` on programs with a known fault, recorded here",
    ["gpu", "torch"],
    70,
    [
        Step(
            "planted",
            lambda workspace: workspace.script("planted_faults.py", workspace.folder / "traces"),
            planted_figures(least_in_range=0.75, least_named=None),
        )
    ],
)
ANALYSIS_CORPUS = Section(
    "analysis-corpus",
    "`analyze` on the corpus's traces with a known fault",
    ["corpus"],
    2,
    [
        Step(
            "planted",
            lambda workspace: workspace.script("planted_faults.py", workspace.corpus("planted")),
            planted_figures(least_in_range=7 / 8, least_named=1),
        )
    ],
)
ANALYSIS_SPEED = Section(
    "analysis-speed",
    "`analyze` on large traces",
    [],
    100,
    [
        script_step(
            "analyze_speed.py",
            "--json-load",
            figures=[
                Figure("kineto_s", "A Kineto file of 1 GB", form="{:.1f} s"),
                Figure("kineto_speedup", "Times as fast as Python's `json.load`", ("≥", 3), "{:.1f}"),
                Figure("kineto_mb", "Its peak memory", ("<", 500), "{:.0f} MB"),
                Figure("launches_1000000_s", "A million launches", form="{:.1f} s"),
                Figure("launches_1000000_mb", "Their peak memory", form="{:.0f} MB"),
                Figure("launches_10000000_s", "Ten million", ("<", 20), "{:.1f} s"),
                Figure("launches_10000000_mb", "Their peak memory", form="{:.0f} MB"),
            ],
        )
    ],
)
READERS = Section(
    "readers",
    "How the cost of reading grows from ten copies of each file of the corpus to a hundred",
    ["corpus", "time"],
    400,
    [
        Step(
            "growth",
            lambda workspace: workspace.script("reader_growth.py", workspace.corpus("")),
            [
                Figure("files", "Files", form="{:.0f}"),
                # Sorting and colder caches add to the tenfold; a quadratic reader comes near a hundredfold.
                Figure("time_growth", "The worst growth of time", ("<", 20), "{:.1f}×"),
                Figure("memory_growth", "The worst growth of memory", ("≤", 10), "{:.1f}×"),
            ],
        )
    ],
)
COMPARE = Section(
    "compare",
    "`compare` on 20 pairs of runs of an unchanged benchmark of 20 cases, all with default settings",
    ["gpu", "cublaslt"],
    400,
    [
        Step(
            "rates",
            lambda workspace: workspace.script("compare_errors.py", workspace.folder / "runs"),
            [
                share("false_alarms", "False alarms", ("≤", 1 / 20)),
                share("caught", "A planted slowdown of 8% is caught", ("≥", 19 / 20)),
                Figure("largest_change", "The largest change of an unchanged case", form="{:.1%}"),
            ],
        )
    ],
)
