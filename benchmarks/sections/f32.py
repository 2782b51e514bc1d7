"""Strict f32 and f16x3 on the tensor cores, beside cuBLASLt's strict f32."""

import gemm_lists

from . import ratios
from .gemm import canonical, held_out_step
from .ratios import Family, Lines
from .section import Figure, Section, Step
from .workspace import Workspace


def squares(dtype: str, *transposes: str) -> Lines:
    gemms = [
        gemm_lists.Gemm(dtype, each, 1, *[side] * 3) for side in (2048, 4096, 8192) for each in transposes
    ]
    return lambda workspace: canonical(workspace, gemms)


def held_out(workspace: Workspace) -> list[str]:
    return canonical(workspace, [gemm._replace(dtype="f32") for gemm in gemm_lists.LISTS["held-out"]()])


SQUARES = [
    Family("f32", "f32, 2048³ to 8192³ with four transposes", squares("f32", "NN", "NT", "TN", "TT"), 2.1),
    Family("f16x3", "f16x3, the same sizes", squares("f16x3", "NN", "NT"), 3.3),
]


SECTION = Section(
    "f32",
    "The speed and the errors of f32 and f16x3 GEMMs that are made of 16-bit products",
    ["gpu", "cublaslt", "torch", "triton", "package"],
    200,
    [
        Step(
            "errors",
            lambda workspace: workspace.package_script("f32_errors.py"),
            [
                Figure("rms_ratio", "Our f32's RMS error over SGEMM's, at worst", ("≤", 1.25)),
                Figure("worst_ratio", "The same for the largest error", ("≤", 1.25)),
            ],
        ),
        Step(
            "squares",
            lambda workspace: ratios.measure_tuned(workspace, "squares", SQUARES, sample_s=0.25),
            [*ratios.figures_of("squares", SQUARES), ratios.tuning_figure("squares")],
            ratios.compile_candidates(*(family.lines for family in SQUARES)),
        ),
        held_out_step(held_out),
        Step(
            "triton",
            lambda workspace: workspace.package_script("f32_triton.py", workspace.tuning_db),
            [Figure("over_triton", "Our f32 over the faster of Triton's `tf32x3` and `bf16x6`")],
        ),
    ],
)
