"""Decides whether a kernel of ours replaces Inductor's work, and remembers the verdict."""

import collections
import contextlib
import dataclasses
import functools
import json
import os
import statistics
import threading
import warnings
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import torch
from torch.fx import Node

from ... import _core
from ..._errors import Error, UnsupportedError
from .._runtime import runtime_of
from .modes import real_tensors
from .nodes import size_bytes, value
from .options import Options
from .reports import Replacement

KERNELS_TRIED = 10
#: A win is by this share of Inductor's time, and by this much.
LEAST_GAIN, LEAST_GAIN_NS = 0.02, 500
#: A verdict is not remembered if the middle samples of either side spread over more than this share.
DISTURBED_SPREAD = 0.15
#: A workspace may exceed the product, which Inductor would hold in its place, by this much.
SPARE_WORKSPACE_BYTES = 512 << 20


@functools.cache
def version() -> str:
    """Changes with our kernels, and with the code that chooses them."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _core.content_hash(_core.build_id() + "".join(path.read_text("utf-8") for path in sources))


def _is_steady(samples: list[float]) -> bool:
    low, middle, high = statistics.quantiles(samples)
    return high - low <= DISTURBED_SPREAD * middle + LEAST_GAIN_NS


class Work(Protocol):
    """The nodes that one launch of ours would replace: a product's region, or one pass of attention."""

    @property
    def node(self) -> Node:
        """A tensor on its device, as large as one that the library's call would write."""

    def call(self) -> Hashable:
        """All of the launch but its sizes."""

    def operators(self) -> tuple[str, ...]: ...
    def description(self) -> str: ...
    def saved_bytes(self) -> int: ...


class Racer:
    """For one graph. Kernels compile in other threads, from when `expect` is told of their work."""

    def __init__(self, options: Options, trials: Any) -> None:
        """`trials` is the class that checks and times this kind of work, such as `trial.Trial`."""
        self._options, self._trials = options, trials
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._kernels: dict[tuple[torch.device, str], dict[str, Future[_core.Operation]]] = {}
        self._verdicts: dict[str, Replacement] = {}
        self._compiling: dict[Any, threading.Lock] = collections.defaultdict(threading.Lock)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def expect(self, work: Work) -> None:
        with contextlib.suppress(Error):  # `verdict` meets the same error, and reports it.
            line, key = self._describe(work)
            if self._recall(key) is None:
                self._start_compiling(work, line)

    def verdict(self, work: Work) -> Replacement:
        line = str(work.node.target)
        try:
            line, key = self._describe(work)
            if (known := self._recall(key)) is None:
                with real_tensors(value(work.node).device):
                    known, is_lasting = self._decide(work, line)
                self._verdicts[key] = known
                if is_lasting:
                    _core.remember_race(key, json.dumps(dataclasses.astuple(known)))
            return known
        except torch.OutOfMemoryError:
            return Replacement(line, None, "there was no memory to check and time it", work.operators())
        except UnsupportedError as error:
            return Replacement(line, None, str(error), work.operators())

    def _describe(self, work: Work) -> tuple[str, str]:
        """The canonical line, and a key that holds all that a verdict depends on."""
        device = value(work.node).device
        with real_tensors(device):
            tuned = runtime_of(device).launcher.tuning(self._trials.line(work))
        machine = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
        libraries = torch.__version__, torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic
        grounds = tuned.problem, tuned.config, work.description(), work.saved_bytes()
        return tuned.problem, repr((version(), machine, libraries, self._options.race, grounds))

    def _recall(self, key: str) -> Replacement | None:
        if key not in self._verdicts and (text := _core.recall_race(key)):
            with contextlib.suppress(ValueError, TypeError):  # A damaged file is raced again.
                problem, config, reason, fused, ours_ns, inductor_ns = json.loads(text)
                self._verdicts[key] = Replacement(problem, config, reason, tuple(fused), ours_ns, inductor_ns)
        return self._verdicts.get(key)

    def _start_compiling(self, work: Work, line: str) -> dict[str, Future[_core.Operation]]:
        device, call = value(work.node).device, work.call()
        launcher = runtime_of(device).launcher

        def load(config: str, lock: threading.Lock) -> _core.Operation:
            # Problems that differ only in their sizes often share a binary, which is then built once.
            with lock:
                return launcher.prepare_config(line, config)

        if (device, line) not in self._kernels:
            configs = launcher.shortlist(line, KERNELS_TRIED if self._options.race else 1)
            if self._options.race:
                configs = self._trials.worth_racing(configs, device)
            # In a model one of our kernels often follows another.
            self._kernels[device, line] = {
                config: self._pool.submit(load, config, self._compiling[call, config])
                for config in map(_core.chained_config, configs)
            }
        return self._kernels[device, line]

    def _decide(self, work: Work, line: str) -> tuple[Replacement, bool]:
        """Also says whether another run would decide the same."""
        loaded = (future.result() for future in self._start_compiling(work, line).values())
        most_bytes = size_bytes(work.node) + SPARE_WORKSPACE_BYTES
        kernels, fused = [each for each in loaded if each.workspace_bytes <= most_bytes], work.operators()
        if not kernels:
            return Replacement(line, None, "our kernels would need too large a workspace", fused), True
        trial = self._trials(work)
        if not self._options.race:
            verdict = Replacement(line, kernels[0].config, "it was not raced", fused)
            is_lasting = True
        else:
            launches = [trial.launch(kernel) for kernel in kernels]
            theirs, *ours = trial.times_ns(launches)
            best = min(range(len(ours)), key=lambda index: statistics.median(ours[index]))
            ours_ns, inductor_ns = statistics.median(ours[best]), statistics.median(theirs)
            wins = inductor_ns - ours_ns >= max(LEAST_GAIN * inductor_ns, LEAST_GAIN_NS)
            reason = (
                f"ours takes {ours_ns / 1000:.1f} µs, and Inductor's way at least {inductor_ns / 1000:.1f} µs"
            )
            verdict = Replacement(
                line, launches[best].kernel.config if wins else None, reason, fused, ours_ns, inductor_ns
            )
            is_lasting = _is_steady(theirs) and _is_steady(ours[best])
        if verdict.config and (fault := trial.failure(verdict.config)):
            warnings.warn(f"the warpsmith back end leaves '{line}' to Inductor, since {fault}", stacklevel=1)
            return Replacement(line, None, fault, fused), False
        return verdict, is_lasting
