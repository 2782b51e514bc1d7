"""GEMM on the GPU, beside cuBLASLt."""

import statistics
from collections.abc import Callable

import gemm_lists

from . import ratios
from .ratios import Family, Lines
from .section import Figure, Section, Step, share
from .workspace import Workspace, values_path

ROCMLIR = "problems/rocmlir-gemm-configs.txt"
DEFAULT_SIZES = [(512,) * 3, (1024,) * 3, (2048,) * 3, (4096,) * 3, (1024, 2048, 512), (2048, 1024, 2048)]


def canonical(workspace: Workspace, gemms: list[gemm_lists.Gemm]) -> list[str]:
    return workspace.problems(workspace.write_list("given", [gemm.line() for gemm in gemms]))


def sized(sizes: list[tuple[int, int, int]], *types: str) -> Lines:
    gemms = [gemm_lists.Gemm(dtype, "NN", 1, *size) for dtype in types for size in sizes]
    return lambda workspace: canonical(workspace, gemms)


def listed(name: str) -> Lines:
    return lambda workspace: canonical(workspace, list(gemm_lists.LISTS[name]()))


def rocmlir(dtype: str) -> Lines:
    return ratios.from_corpus(ROCMLIR, "--dtype", dtype)


TUNED = [
    Family("default", "The six default sizes, bf16", sized(DEFAULT_SIZES, "bf16"), 1.03, 0.97),
    Family("default_f16", "The same in f16", sized(DEFAULT_SIZES, "f16"), 1.00, 0.95),
    Family("f16", "rocMLIR's list, f16", rocmlir("f16"), 1.02, 0.85),
    Family("i8", "rocMLIR's list, i8", rocmlir("i8"), 1.05),
    Family("tf32", "rocMLIR's list, tf32", rocmlir("tf32"), 1.05),
    Family("f32", "rocMLIR's list, strict f32", rocmlir("f32"), 1.6, 0.97),
    Family("odd", "Odd pitches, bf16", listed("odd"), 2.5),
    Family("decode", "Decode shapes, bf16", listed("decode"), 1.00),
]
UNTUNED = [
    Family("untuned_default", "Untuned, the six default sizes, bf16", sized(DEFAULT_SIZES, "bf16"), 0.85),
    Family("untuned_4096", "Untuned, 4096³, bf16", sized([(4096,) * 3], "bf16"), 0.90),
]


def in_program(workspace: Workspace) -> None:
    problems = workspace.write_list("products", listed("linear")(workspace))
    ratios.tune(workspace, problems, searches_vendor=True)
    workspace.sweep("bench", "products", "-c", problems, "--tuning-db", workspace.tuning_db)
    workspace.package_script("torch_products.py", workspace.folder / "products.json", workspace.tuning_db)


def as_given(workspace: Workspace) -> None:
    """The list as rocMLIR ships it, with the defaults of `bench`."""
    results = workspace.sweep("bench", "given", "-c", workspace.corpus(ROCMLIR), "--no-tuning")
    workspace.record(**ratios.soundness_values("given", list(ratios.pair_results(results).values())))


def held_out_step(lines: Lines) -> Step:
    """How much tuning gains over the cost model's choice, on shapes that the model was not fitted to."""

    def measure(workspace: Workspace) -> None:
        searches = ratios.tune(workspace, workspace.write_list("held_out", lines(workspace)))
        gains = [search["speedup_over_untuned"] for search in searches if search["stored"]]
        workspace.record(
            held_out_mean=statistics.geometric_mean(gains),
            held_out_worst=max(gains),
            search_s=statistics.median(search["search_ns"] for search in searches) / 1e9,
        )

    figures = [
        Figure("held_out_mean", "Untuned time over tuned, on 40 shapes not fitted to", ("≤", 1.10)),
        Figure("held_out_worst", "The worst of those"),
        Figure("search_s", "The median search, compiled already", form="{:.2f} s"),
        ratios.tuning_figure("held_out"),
    ]
    return Step("held-out", measure, figures, ratios.compile_candidates(lines))


def beside_pytorch(results: str, every: int) -> Callable[[Workspace], object]:
    """Times again, through PyTorch, the vendor's cases in the file of an earlier step."""
    return lambda workspace: workspace.python(
        "torch_baseline.py",
        workspace.folder / results,
        "--every",
        every,
        "--values",
        values_path(workspace.folder),
    )


SECTION = Section(
    "gemm",
    "Speed-ups of tuned GEMMs over cuBLASLt's best algorithm",
    ["gpu", "cublaslt", "corpus", "torch"],
    300,
    [
        Step(
            "tuned",
            lambda workspace: ratios.measure_tuned(workspace, "tuned", TUNED, sample_s=0.25),
            [*ratios.figures_of("tuned", TUNED), ratios.tuning_figure("tuned")],
            ratios.compile_candidates(*(family.lines for family in TUNED)),
        ),
        Step(
            "untuned",
            lambda workspace: ratios.measure_untuned(workspace, "untuned", UNTUNED, "--sample-time", 0.25),
            ratios.figures_of("untuned", UNTUNED),
        ),
        Step("given", as_given, [share("given_correct", "Untuned, rocMLIR's list as it is: correct")]),
        held_out_step(listed("held-out")),
        Step(
            "baseline",
            beside_pytorch("tuned.json", every=2),
            [
                Figure(
                    "cublaslt_over_pytorch",
                    "Our cuBLASLt times over PyTorch's, every other case",
                    ("≤", 1.05),
                )
            ],
        ),
    ],
)
IN_PROGRAM = Section(
    "in-program",
    "`bench`'s speed-ups beside those that a PyTorch program measures, on ten GEMMs from 2 to 100 µs",
    ["gpu", "cublaslt", "torch", "package"],
    40,
    [
        Step(
            "products",
            in_program,
            [
                share("agreeing", "Speed-ups over the same cuBLASLt configuration that agree within 5%"),
                Figure("largest_difference", "The largest difference", form="{:.1%}"),
                share("holding", "Speed-ups over `torch.matmul` that are at most 5% below `bench`'s"),
                share("agreeing_with_matmul", "Those that are within 5% of it either way", None),
                ratios.tuning_figure("products"),
            ],
            ratios.compile_candidates(listed("linear")),
        )
    ],
)
