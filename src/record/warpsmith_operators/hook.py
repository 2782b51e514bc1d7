"""Turns on PyTorch's own NVTX ranges, and adds one for each call of a module and each capture of a graph."""

from __future__ import annotations

import atexit
import functools
import json
import os
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

# The reader knows these as `module_range_prefix` and `graph_capture_range`.
MODULE_PREFIX = "nn.Module: "
GRAPH_CAPTURE = "warpsmith: graph capture"
AGENTS_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def warn(message: str) -> None:
    """Leaves it where `profile` reads the agents' messages."""
    with open(os.path.join(AGENTS_FOLDER, f"python-{os.getpid()}.messages"), "a", encoding="utf-8") as file:
        print(json.dumps({"message": message}), file=file)


class Ranges:
    """PyTorch's NVTX observer, which each thread turns on for itself and for the backward passes that it runs.

    This is what `emit_nvtx` does, but that also waits for the GPU, which would start CUDA before the program
    has chosen a device or forked.
    """

    def __init__(self, torch: ModuleType) -> None:
        self.profiler = torch.autograd.profiler
        self.enable = self.profiler._enable_profiler
        self.is_any_on = torch.autograd._profiler_enabled
        self.named = getattr(torch._C._profiler, "_RecordFunctionFast", self.profiler.record_function)
        self.thread = threading.local()
        self.is_wanted = True

    def start(self) -> bool:
        """False if this thread has a profiler already."""
        if not self.is_wanted or self.is_any_on():
            return False
        options = (False, False, False, False, self.profiler._ExperimentalConfig())
        self.enable(self.profiler.ProfilerConfig(self.profiler.ProfilerState.NVTX, True, *options), set())
        self.thread.is_on = True
        return True

    def stop(self) -> None:
        if getattr(self.thread, "is_on", False):
            self.thread.is_on = False
            self.profiler._disable_profiler()

    def yielding_to(self, start_theirs: Callable[..., Any]) -> Callable[..., Any]:
        """A thread can have only one profiler, so the program's own would otherwise fail to start."""

        def stop_and_start_theirs(*arguments: Any, **named: Any) -> Any:
            if self.is_wanted:
                warn("the program started a PyTorch profiler of its own, so --operators stopped there")
            self.is_wanted = False
            self.stop()
            return start_theirs(*arguments, **named)

        return stop_and_start_theirs


def name_modules(torch: ModuleType, ranges: Ranges) -> None:
    """Global forward hooks would do too, but torch.compile would trace them, and compile other graphs."""
    call = torch.nn.Module.__call__
    is_compiling = torch.compiler.is_compiling

    @functools.wraps(call)
    def call_in_range(self: Any, /, *arguments: Any, **named: Any) -> Any:
        if is_compiling():
            return call(self, *arguments, **named)
        has_started = ranges.start()
        try:
            with ranges.named(MODULE_PREFIX + type(self).__name__):
                return call(self, *arguments, **named)
        finally:
            if has_started:
                ranges.stop()

    torch.nn.Module.__call__ = call_in_range


def mark_captures(graph_class: Any, ranges: Ranges) -> None:
    """The agent records ranges during a capture even before the window, since replays have none of their own."""
    begin, end = graph_class.capture_begin, graph_class.capture_end
    captures: dict[int, Any] = {}

    @functools.wraps(begin)
    def begin_in_range(self: Any, *arguments: Any, **named: Any) -> Any:
        result = begin(self, *arguments, **named)
        captures[id(self)] = ranges.named(GRAPH_CAPTURE)
        captures[id(self)].__enter__()
        return result

    @functools.wraps(end)
    def end_range(self: Any, *arguments: Any, **named: Any) -> Any:
        if id(self) in captures:
            captures.pop(id(self)).__exit__(None, None, None)
        return end(self, *arguments, **named)

    graph_class.capture_begin, graph_class.capture_end = begin_in_range, end_range


def watch_torch(torch: ModuleType) -> None:
    try:
        ranges = Ranges(torch)
        ranges.start()
        atexit.register(ranges.stop)
        # A data loader's workers would fill the trace with operators that give no GPU any work.
        os.register_at_fork(after_in_child=ranges.stop)
        for name in ("_prepare_profiler", "_enable_profiler"):
            setattr(ranges.profiler, name, ranges.yielding_to(getattr(ranges.profiler, name)))
        # Inductor names its kernels, with their inputs, only if it is told that a profiler runs.
        ranges.profiler._run_on_profiler_start()
        name_modules(torch, ranges)
        mark_captures(torch.cuda.CUDAGraph, ranges)
    except Exception as error:  # noqa: BLE001
        warn(f"PyTorch {torch.__version__} cannot name its operators: {str(error).partition(chr(10))[0]}")


def hide_from_compiler(eval_frame: ModuleType) -> None:
    """Dynamo would compile our functions as frames of their own, once for each class of module."""
    import torch

    for function in (torch.nn.Module.__call__, Ranges.start, Ranges.stop):
        if function.__code__.co_filename == __file__:
            eval_frame.skip_code(function.__code__)


AFTER_IMPORT = {"torch": watch_torch, "torch._dynamo.eval_frame": hide_from_compiler}
