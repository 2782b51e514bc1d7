"""Warpsmith: a workbench for GPU kernel performance.

`Workbench` takes a program's kernel from profile to validated edit. `analyze`, `bench`, `tune` and `compare`
return the reports of the commands of those names. `Dispatcher` multiplies arrays with generated kernels.
Warnings and progress go to the logger `warpsmith`.
"""

from . import _core
from ._dispatcher import (
    BuildResult,
    Dispatcher,
    GemmResult,
    KernelConfig,
    Registry,
    cleanup_gemm,
    detect_gpu_arch,
    setup_gemm_dispatcher,
)
from ._errors import Error, InputError, MissingError, UnsupportedError
from ._jobs import analyze, bench, compare, tune
from ._workbench import ExtractResult, KernelStat, ReplayResult, SwapResult, ValidationResult, Workbench

__version__: str = _core.build_id()

__all__ = [
    "BuildResult",
    "Dispatcher",
    "Error",
    "ExtractResult",
    "GemmResult",
    "InputError",
    "KernelConfig",
    "KernelStat",
    "MissingError",
    "Registry",
    "ReplayResult",
    "SwapResult",
    "UnsupportedError",
    "ValidationResult",
    "Workbench",
    "analyze",
    "bench",
    "cleanup_gemm",
    "compare",
    "detect_gpu_arch",
    "setup_gemm_dispatcher",
    "tune",
]
