"""The compiled module. It is private: its names may change in any release."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._checks import FilePath

def build_id() -> str: ...
def command_path() -> Path: ...
def device_arch(device: str, /) -> str: ...
def split_command(line: str, /) -> list[str]: ...

# Each of these returns its command's JSON.
def analyze(paths: Sequence[FilePath], /) -> str: ...
def compare(
    baseline: FilePath,
    candidate: FilePath,
    threshold: float,
    providers: Sequence[str],
    delay_s: float,
    duration_s: float | None,
    nvtx: str,
    /,
) -> str: ...
def bench(
    lines: Sequence[str],
    files: Sequence[FilePath],
    device: str,
    providers: Sequence[str],
    iterations: int | None,
    use_tuning: bool,
    tuning_db: FilePath | None,
    back_to_back: bool,
    skip_damaged: bool,
) -> str: ...
def tune(
    lines: Sequence[str],
    files: Sequence[FilePath],
    device: str,
    budget_s: float | None,
    top: int | None,
    tuning_db: FilePath | None,
    back_to_back: bool,
    skip_damaged: bool,
) -> str: ...
def profile(
    command: Sequence[FilePath], output: FilePath | None, timeout_s: float | None, with_arguments: bool
) -> str: ...
def extract(
    kernel: str,
    command: Sequence[FilePath],
    source_dir: FilePath | None,
    output: FilePath | None,
    language: str,
    dispatch: int,
    defines: Sequence[str],
    timeout_s: float,
) -> str: ...
def validate(
    folder: FilePath,
    variant: FilePath | None,
    tolerance: float | None,
    rtol: float | None,
    keep_data: Sequence[str],
    accept_inconclusive: bool,
) -> str: ...
def replay(
    folder: FilePath,
    variant: FilePath | None,
    iterations: int | None,
    dump_output: bool,
    keep_data: Sequence[str],
    accept_inconclusive: bool,
) -> tuple[str, str]:
    """The JSON, then the text."""

def swap(
    folder: FilePath,
    command: Sequence[FilePath],
    variant: FilePath,
    grid: str,
    block: str,
    any_geometry: bool,
    check: bool,
    check_time_s: float | None,
    any_values: Sequence[str],
    tolerance: float | None,
    rtol: float | None,
    keep_data: Sequence[str],
    accept_inconclusive: bool,
) -> str: ...

class ArrayDispatcher:
    def __init__(self, device: str, use_tuning: bool, tuning_db: FilePath | None) -> None: ...
    def with_config(
        self,
        dtype_a: str,
        dtype_b: str,
        dtype_c: str,
        tile_m: int,
        tile_n: int,
        tile_k: int,
        pipeline: str,
        scheduler: str,
        gfx_arch: str,
        trans_a: bool,
        trans_b: bool,
        name: str,
    ) -> ArrayDispatcher: ...
    def cuda_stream(self) -> int: ...
    def is_supported(self, m: int, n: int, k: int, /) -> bool: ...
    def load_sample(self) -> str: ...
    def run(
        self, a: object, b: object, m: int | None, n: int | None, k: int | None
    ) -> tuple[Any, float, float, str]:
        """The output, its time in nanoseconds, the number of operations and the kernel's configuration."""

class Operation:
    """One problem with its kernel loaded. Keep it for as long as any work or graph uses the kernel."""

    def run(
        self, a: int, b: int, c: int, d: int, workspace: int, workspace_bytes: int, stream: int, /
    ) -> None:
        """Enqueue on a `cudaStream_t`. It neither allocates nor waits; `c` is read only if beta is not 0."""

    def run_tensors(
        self, addresses: Sequence[int], workspace: int, workspace_bytes: int, stream: int, /
    ) -> None:
        """The same for all of a problem's tensors, in their order. One that is not used is 0."""

    @property
    def problem(self) -> str: ...
    @property
    def config(self) -> str: ...
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def alignment_bytes(self) -> int: ...
    @property
    def is_tuned(self) -> bool: ...
    @property
    def note(self) -> str: ...

class TuningRecord:
    """As in <warpsmith/dispatcher.hpp>."""

    @property
    def problem(self) -> str: ...
    @property
    def config(self) -> str: ...
    @property
    def note(self) -> str: ...
    @property
    def median_ns(self) -> float: ...
    @property
    def vendor(self) -> str: ...
    @property
    def heuristic_ns(self) -> float: ...
    @property
    def speedup_over_heuristic(self) -> float: ...
    @property
    def beats_heuristic(self) -> bool: ...

class Launcher:
    """The C++ `Dispatcher`, in the calling thread's CUDA context. It reads the tuning database once."""

    def __init__(
        self, device: str = "cuda", use_tuning: bool = True, tuning_db: str = "", opencl_context: int = 0
    ) -> None: ...
    def prepare_tensors(self, line: str, like: Sequence[int], /) -> Operation: ...
    def prepare_config(self, line: str, config: str, /) -> Operation: ...
    def shortlist(self, line: str, count: int, /) -> list[str]: ...
    def tuning(self, line: str) -> TuningRecord: ...
    def won_problems(self) -> list[str]: ...
    def prepare(self, line: str, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> Operation:
        """The best kernel for a problem line and operands aligned as these are; 0 is fully aligned."""

    @property
    def arch(self) -> str: ...

def matmul_line(
    type_: str,
    a: Sequence[int],
    a_strides: Sequence[int],
    b: Sequence[int],
    b_strides: Sequence[int],
    has_bias: bool,
    /,
) -> tuple[str, bool, bool]:
    """The line, and whether each operand must be copied first."""

def conv2d_line(
    type_: str,
    direction: int,
    channels_last: bool,
    x: Sequence[int],
    w: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    has_bias: bool,
    /,
) -> str: ...

class HostRunner:
    """Runs operations on host memory through OpenCL, and waits for them."""

    def __init__(self, tuning_db: str = "") -> None: ...
    def run(self, operation: Operation, addresses: Sequence[int], /) -> None: ...
    @property
    def launcher(self) -> Launcher: ...

def content_hash(text: str, /) -> str: ...
def chained_config(config: str, /) -> str: ...
def upward_config(config: str, /) -> str: ...
def recall_race(key: str, /) -> str | None: ...
def remember_race(key: str, text: str, /) -> None: ...
