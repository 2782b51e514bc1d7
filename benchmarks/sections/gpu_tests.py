"""Figures that the GPU's tests print or prove: the timer, the dispatcher and the seeded sweeps."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .machine import toolkit_program
from .section import Figure, Section, Step, share
from .workspace import Workspace

GEMM_SWEEP = ("generate_test", "Gpu/CudaKernels.ASweepOfShapesTypesAndTransposesIsRight/*")
CONV_SWEEP = ("generate_test", "Gpu/ConvKernels.ASweepOfEveryFamilyIsRight/*")
PLANES_SWEEP = ("generate_test", "Gpu/HopperConvKernels.ASweepOfPlanesIsRight/*")
STEM_SWEEP = ("generate_test", "Gpu/HopperConvKernels.ASweepOfStemsIsRight/*")
#: Any but those of a program that could not start.
ANY_ENDING = range(-64, 126)


def run_test(
    workspace: Workspace,
    program: str,
    name: str,
    settings: Mapping[str, object] | None = None,
    wrapper: Sequence[object] = (),
) -> str:
    words = [*wrapper, workspace.machine.build / "bin" / program, f"--gtest_filter={name}"]
    required = {"WARPSMITH_REQUIRE_GPU": 1, **(settings or {})}
    output = workspace.run(*words, capture=True, allowed=ANY_ENDING, settings=required)
    print(output, flush=True)
    return output


def has_passed(output: str) -> bool:
    """A test that was skipped, or that no filter matched, has not."""
    return bool(re.search(r"\[  PASSED  \] [1-9]", output)) and "[  FAILED  ]" not in output


def number(pattern: str, output: str) -> float:
    if not (found := re.search(pattern.replace("#", r"([0-9.]+)"), output)):
        raise ValueError(f"the test did not print '{pattern}'")
    return float(found[1])


def timer(workspace: Workspace) -> None:
    output = run_test(workspace, "measure_test", "Gpu/Timer.ReadsAKnownTimeWithinAMicrosecond/*")
    for spin_us in (10, 100):
        read_us = number(f"a spin of {spin_us}000 ns reads as # ns", output) / 1000
        workspace.record(**{f"spin_{spin_us}_us": abs(read_us - spin_us)})


def ties(workspace: Workspace) -> None:
    output = run_test(workspace, "bench_test", "Gpu/Supervisor.AContenderTiesWithItself/*")
    workspace.record(ties=[int(number("# ties in 100", output)), 100])


def dispatcher(workspace: Workspace) -> None:
    output = run_test(workspace, "dispatch_test", "Gpu/CudaDispatch.CompilesLoadsAndCallsWithinItsLimits/*")
    workspace.record(
        compile_s=number("cold compile # s", output),
        load_ms=number("cached load # ms", output),
        call_us=number("Dispatcher::run # us", output),
    )


def cuda_edit(workspace: Workspace) -> None:
    output = run_test(workspace, "cli_test", "GpuCapture.AnEditedKernelGoesThroughTheWholeLoop")
    workspace.record(cuda_edit=[int(has_passed(output)), 1])


def mutants(workspace: Workspace) -> None:
    output = run_test(workspace, "mutation_test", "Gpu/*")
    totals = output[output.index("kernels: ") :]
    workspace.record(
        caught=[int(number("# of those are caught", totals)), int(number(r"# of \d+ mutants", totals))],
        passed=[int(number(r"# of \d+ correct", totals)), int(number("# correct rewrites", totals))],
    )


def large_reproducer(workspace: Workspace) -> None:
    output = run_test(workspace, "cli_test", "GpuValidation.*")
    workspace.record(validate_s=number("validate takes # s", output), judged=[int(has_passed(output)), 1])


def long_swap(workspace: Workspace) -> None:
    output = run_test(workspace, "cli_test", "GpuCapture.ADefaultSwapAddsLittleToTenThousandChangingLaunches")
    workspace.record(
        **{f"{mode}_s": number(f"{mode}: swap adds # s", output) for mode in ("decaying", "counting")}
    )


def sweep_step(key: str, title: str, test: tuple[str, str], cases: int, sanitized: bool = False) -> Step:
    def measure(workspace: Workspace) -> None:
        parts = min(len(os.sched_getaffinity(0)), 12)
        wrapper = [toolkit_program("compute-sanitizer"), "--tool", "memcheck"] if sanitized else []

        def passes(part: int) -> bool:
            settings = {"WARPSMITH_SWEEP": cases, "WARPSMITH_SWEEP_PART": f"{part}/{parts}"}
            output = run_test(workspace, *test, settings, wrapper)
            return has_passed(output) and (not sanitized or "ERROR SUMMARY: 0 errors" in output)

        with ThreadPoolExecutor(parts) as pool:
            workspace.record(**{key: [sum(pool.map(passes, range(1, parts + 1))), parts]})

    return Step(key, measure, [share(key, f"{title}: parts with no fault")])


TIMER = Section(
    "timer",
    "The timer's accuracy, and the costs of compiling and dispatching",
    ["gpu", "measure_test", "bench_test", "faulty_worker", "dispatch_test"],
    35,
    [
        Step(
            "spin",
            timer,
            [
                Figure(f"spin_{us}_us", f"The error on a spin of {us} µs", ("≤", 1), "{:.2f} µs")
                for us in (10, 100)
            ],
        ),
        Step("ties", ties, [share("ties", "Ties of a contender with itself", ("≥", 0.95))]),
        Step(
            "dispatcher",
            dispatcher,
            [
                Figure("compile_s", "Compiling one kernel", ("<", 3), "{:.2f} s"),
                Figure("load_ms", "Loading a cached one", ("<", 20), "{:.1f} ms"),
                Figure("call_us", "The host's time for `Dispatcher::run`", ("<", 5), "{:.2f} µs"),
            ],
        ),
    ],
)
SWEEPS = Section(
    "sweeps",
    "Seeded random problems are checked",
    ["gpu", "generate_test", "compute-sanitizer"],
    140,
    [
        sweep_step("convolutions", "1,000 convolutions", CONV_SWEEP, 1000),
        sweep_step("planes", "240 for the `planes` family", PLANES_SWEEP, 240),
        sweep_step("stems", "240 for the `stem` family", STEM_SWEEP, 240),
        sweep_step("gemms", "2,000 GEMMs", GEMM_SWEEP, 2000),
        sweep_step("sanitized", "96 GEMMs under compute-sanitizer", GEMM_SWEEP, 96, sanitized=True),
    ],
)
EDITING = Section(
    "editing",
    "An edited CUDA kernel goes through recompile, validate, replay and swap",
    ["gpu", "nvcc", "cli_test", "captured_cuda", "pipeline_cuda"],
    20,
    [Step("edit", cuda_edit, [share("cuda_edit", "The whole loop")])],
)
VALIDATION = Section(
    "validation",
    "The verdicts of `validate` on edits of CUDA kernels, and what it and `swap` cost",
    [
        *("gpu", "nvcc", "compute-sanitizer"),
        *("mutation_test", "subject_runner", "cli_test", "rows_cuda", "captured_cuda"),
    ],
    180,
    [
        Step(
            "mutants",
            mutants,
            [
                share("caught", "Mutants that change behaviour and are caught", ("≥", 0.98)),
                share("passed", "Correct rewrites that pass", ("≥", 0.98)),
            ],
        ),
        Step(
            "large",
            large_reproducer,
            [
                Figure("validate_s", "`validate` of an edit, with 100 MB of data", ("<", 10), "{:.1f} s"),
                share("judged", "A race and a read of unwritten shared memory are found"),
            ],
        ),
        Step(
            "swap",
            long_swap,
            [
                Figure(f"{mode}_s", f"What `swap` adds to 10,000 launches with {what}", ("<", 15), "{:.1f} s")
                for mode, what in (("decaying", "a changing float"), ("counting", "a step counter"))
            ],
        ),
    ],
)
