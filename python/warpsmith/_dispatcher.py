"""Matrix products on arrays, with the calls of Composable Kernel's dispatcher."""

from __future__ import annotations

import dataclasses
import gc
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _core
from ._checks import FilePath, check_tuning
from ._errors import Error, InputError

_DLPACK_CUDA = 2, 13  # Plain and managed memory.


def detect_gpu_arch() -> str:
    """The default device's architecture: `sm_90` or the like under CUDA, and `gpu` or `cpu` under OpenCL."""
    return _core.device_arch("")


@dataclass
class KernelConfig:
    """One kind of row-major GEMM, and preferences for its kernel.

    With no preference and no `name`, the kernel is the tuned winner, or else the cost model's choice.
    """

    dtype_a: str = "fp16"
    """f32, f16x3, tf32, f16, bf16, fp8, bf8 or i8. Spellings such as `fp16` and `float32` work too."""
    dtype_b: str = ""
    """Empty is A's."""
    dtype_c: str = ""
    """The output's. Empty is i32 for i8, f32 for tf32 and 8-bit floats, and otherwise A's."""
    tile_m: int = 0
    """These three prefer the nearest tile. 0 leaves a side open."""
    tile_n: int = 0
    tile_k: int = 0
    pipeline: str = ""
    """`mem` prefers the most stages of shared memory, `compv3` the fewest, `compv4` the cost model's number."""
    scheduler: str = ""
    """`interwave` prefers warpgroups that take tiles in turns, and `intrawave` those that work on one."""
    gfx_arch: str = ""
    """If given, the device must have this architecture."""
    _: KW_ONLY
    trans_a: bool = False
    """A is stored K x M."""
    trans_b: bool = False
    """B is stored N x K."""
    name: str = ""
    """Runs this configuration, as `bench` reports it, and never another."""


@dataclass(frozen=True, eq=False)
class GemmResult:
    """One product, and how long it took."""

    success: bool
    """Always true, since a failure raises. Scripts for Composable Kernel read it."""
    output: Any
    """A NumPy array, with bf16 and 8-bit floats as float32; a DLPack object if an operand was on the GPU."""
    time_ms: float
    """Of this one call's kernels, without copies or conversions."""
    tflops: float
    kernel_name: str
    """The configuration that ran, which `KernelConfig.name` takes."""


def _open(device: str | None, use_tuning: bool, tuning_db: FilePath | None) -> _core.ArrayDispatcher:
    check_tuning(use_tuning, tuning_db)
    return _core.ArrayDispatcher(device or "", use_tuning, tuning_db)


def _operand(array: Any, letter: str, stream: int) -> object:
    """An array or a DLPack capsule that the compiled module can read."""
    # Not at the top: the command imports this package too, and NumPy would slow each start.
    import numpy as np

    if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray):
        if hasattr(array, "resolve_neg"):  # PyTorch can put off a negation, which DLPack would lose.
            array = array.resolve_neg()
        if array.__dlpack_device__()[0] in _DLPACK_CUDA:
            # Given our stream, the producer makes it wait for the work that writes the array.
            return array.__dlpack__(stream=stream) if stream else array.__dlpack__()
        try:
            array = np.from_dlpack(array)
        except (BufferError, RuntimeError):  # NumPy has no bf16 and no 8-bit floats.
            return array.__dlpack__()
    values = np.asarray(array)
    if values.dtype in (np.float16, np.float32, np.float64, np.int8, np.int32):
        return np.require(values, requirements="A")
    if not np.can_cast(values.dtype, np.float64, "same_kind"):
        raise InputError(f"{letter} holds {values.dtype}, not real numbers")
    return values.astype(np.float64)


class Dispatcher:
    """Chooses, compiles and runs kernels for one `KernelConfig`. Threads may share one.

    Args:
        config: The types and the preferences. Later changes to it have no effect.
        device: `cuda[:N]` or `opencl[:N]`. The default is the first GPU, else the CPU.
        tuning_db: Use the winners in this database, and not in the default one. It is read once.
        use_tuning: Whether to use any.
    """

    def __init__(
        self,
        config: KernelConfig,
        *,
        device: str | None = None,
        tuning_db: FilePath | None = None,
        use_tuning: bool = True,
    ) -> None:
        self._configure(_open(device, use_tuning, tuning_db), config)

    def _configure(self, opened: _core.ArrayDispatcher, config: KernelConfig) -> None:
        self._core = opened.with_config(**dataclasses.asdict(config))

    def is_supported(self, M: int, N: int, K: int) -> bool:
        """Whether there is a kernel for this size. It compiles nothing."""
        return self._core.is_supported(M, N, K)

    def run(
        self, A: Any, B: Any, M: int | None = None, N: int | None = None, K: int | None = None
    ) -> GemmResult:
        """Multiply A (M x K) by B (K x N), and wait for the product.

        An array on the host is converted by value. A DLPack array on the dispatcher's GPU is read in place,
        so it must have the configuration's type and contiguous rows. Sizes default to the arrays'.

        Raises:
            InputError: A shape does not fit, or a value is beyond the configuration's type.
            UnsupportedError: No kernel covers this size.
        """
        stream = self._core.cuda_stream()
        output, time_ns, flops, kernel = self._core.run(
            _operand(A, "A", stream), _operand(B, "B", stream), M, N, K
        )
        return GemmResult(True, output, time_ns / 1e6, flops / max(time_ns, 1) / 1e3, kernel)


@dataclass(frozen=True)
class BuildResult:
    """What became of one configuration of a `Registry`."""

    success: bool
    error: str
    """Why there is no dispatcher; otherwise empty."""
    config: KernelConfig
    dispatcher: Dispatcher | None


class Registry:
    """A list of configurations, built together into one dispatcher each."""

    def __init__(self, name: str = "default") -> None:
        self.name = name
        self._configs: list[KernelConfig] = []

    def register_kernel(self, config: KernelConfig) -> None:
        """Add a copy of a configuration. It is checked by `build`."""
        self._configs.append(dataclasses.replace(config))

    def build(
        self,
        verbose: bool = False,
        *,
        device: str | None = None,
        tuning_db: FilePath | None = None,
        use_tuning: bool = True,
    ) -> list[BuildResult]:
        """Try each configuration by loading its kernel for a GEMM of 1024 cubed; return the results in order.

        `verbose` prints the kernel that each one got, or its error. The other arguments are `Dispatcher`'s.
        It raises only if the device or the tuning database cannot be opened.
        """
        opened = _open(device, use_tuning, tuning_db)
        results = []
        for number, config in enumerate(self._configs, 1):
            dispatcher = Dispatcher.__new__(Dispatcher)
            try:
                dispatcher._configure(opened, config)
                outcome = dispatcher._core.load_sample()
                results.append(BuildResult(True, "", config, dispatcher))
            except (Error, TypeError) as error:
                outcome = str(error)
                results.append(BuildResult(False, outcome, config, None))
            if verbose:
                print(f"{self.name} {number}/{len(self._configs)}: {outcome}")
        return results


def setup_gemm_dispatcher(
    config: KernelConfig,
    registry_name: str = "gemm_registry",
    verbose: bool = True,
    auto_rebuild: bool = True,
) -> BuildResult:
    """Build one configuration on the default device, as a `Registry` does.

    `auto_rebuild` has no effect, since there is no library to rebuild for another type.
    """
    registry = Registry(registry_name)
    registry.register_kernel(config)
    return registry.build(verbose)[0]


def cleanup_gemm() -> None:
    """Free the kernels and memory of the dispatchers that are no longer used, without waiting for Python to."""
    gc.collect()
