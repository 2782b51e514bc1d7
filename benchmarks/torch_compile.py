"""Times public models under `torch.compile`, with Inductor alone and with our back end.

Each side of each model has a process of its own. All compile at once, taking turns on the GPU, and are then timed in
turns. So the compile times here are those of a busy machine; name one model to have them for an idle one.
"""

import argparse
import contextlib
import copy
import functools
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import measured
import torch
from public_models import MAIN, OTHERS, WORKLOADS, Workload
from torch import Tensor

SIDES = ("stock", "warpsmith")
TURNS, STEPS = 2, 8


class Run:
    """One compiled model. It holds the GPU's memory only while it has the lock."""

    def __init__(self, workload: Workload, side: str, lock: Any) -> None:
        self._workload, self._lock = workload, lock
        self._waited_s, self._has_turn = 0.0, False
        torch.manual_seed(1)
        torch.backends.cudnn.benchmark = True
        with torch.device("cuda"):
            self._model = workload.build().to(workload.dtype).train(workload.trains)
            inputs = workload.inputs()
        self._inputs = {
            name: each.to(workload.dtype) if each.is_floating_point() else each
            for name, each in inputs.items()
        }
        self._optimiser = torch.optim.AdamW(self._model.parameters(), 1e-4, fused=True)
        self._first_turn = contextlib.ExitStack()
        self._compiled = torch.compile(self._model, backend=self._backend(side))

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Turns can nest, from autograd's thread too."""
        if self._has_turn:
            yield
            return
        began = time.monotonic()
        with self._lock:
            self._waited_s += time.monotonic() - began
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = False
                torch.cuda.synchronize()
                torch.cuda.empty_cache()

    def _backend(self, side: str) -> Callable[..., Any]:
        """Both graphs are compiled before either runs, and whatever times kernels meanwhile takes a turn."""
        from torch._inductor.runtime.benchmarking import benchmarker

        import warpsmith.torch
        from warpsmith.torch._backend import trial
        from warpsmith.torch._backend.attention import trial as attention_trial

        torch._functorch.config.force_non_lazy_backward_lowering = True
        torch._inductor.config.freezing = not self._workload.trains
        benchmarker.benchmark_gpu = self._turn()(benchmarker.benchmark_gpu)
        for kind, method in itertools.product((trial.Trial, attention_trial.Trial), ("times_ns", "expected")):
            setattr(kind, method, self._turn()(getattr(kind, method)))
        mode = "max-autotune-no-cudagraphs" if side == "max-autotune" else None
        compile_graph = (
            warpsmith.torch.backend
            if side == "warpsmith"
            else torch._TorchCompileInductorWrapper(mode, None, None)
        )

        def backend(graph: Any, example_inputs: Any) -> Any:
            self._first_turn.close()
            compiled = compile_graph(graph, example_inputs)
            self._first_turn.enter_context(self._turn())
            return compiled

        return backend

    def _forward_and_backward(self, model: Any, is_exact: bool = False) -> Tensor:
        trains = self._workload.trains
        with (
            torch.set_grad_enabled(trains),
            torch.autocast("cuda", torch.bfloat16, enabled=trains and not is_exact),
        ):
            output = self._workload.output(model, self._inputs)
        self._optimiser.zero_grad()
        if trains:
            output.backward()
        return output.detach()

    def _step(self) -> Tensor:
        output = self._forward_and_backward(self._compiled)
        if self._workload.trains:
            self._optimiser.step()
        return output

    def compile(self, reports: bool) -> tuple[float, str]:
        """The seconds to the end of the first step, less those spent waiting for a turn, and any report."""
        import warpsmith.torch

        began = time.monotonic()
        # A report would keep our graphs out of Inductor's cache.
        with warpsmith.torch.report() if reports else contextlib.nullcontext() as report, self._first_turn:
            self._forward_and_backward(self._compiled)
            self._optimiser.zero_grad()
        return time.monotonic() - began - self._waited_s, str(report)

    def errors(self) -> tuple[float, float]:
        """Of the output and of all the gradients, against eager f32, or f64 for a model in f32. Call it before any step."""

        def results(model: Any, is_exact: bool) -> list[Tensor]:
            output = self._forward_and_backward(model, is_exact)
            return [output, *(each.grad for each in self._model.parameters() if each.grad is not None)]

        def distance(found: list[Tensor], exact: list[Tensor]) -> float:
            pairs = list(zip(found, exact, strict=True))
            return float(
                (
                    sum((a - b).double().square().sum() for a, b in pairs)
                    / sum(b.double().square().sum() for _, b in pairs)
                )
                ** 0.5
            )

        workload = self._workload
        with self._turn(), torch.backends.cudnn.flags(True, allow_tf32=False):
            wide = torch.float64 if workload.dtype == torch.float32 and not workload.trains else torch.float32
            model = self._model if workload.trains else copy.deepcopy(self._model).to(wide)
            given = self._inputs
            self._inputs = {
                name: each.to(wide) if each.is_floating_point() else each for name, each in given.items()
            }
            exact = results(model, True)
            self._inputs = given
        with self._turn():
            found = results(self._compiled, False)
            self._optimiser.zero_grad()
            return distance(found[:1], exact[:1]), distance(found[1:], exact[1:]) if workload.trains else 0

    def losses(self, steps: int) -> list[float]:
        with self._turn():
            return [float(self._step()) for _ in range(steps if self._workload.trains else 0)]

    def times_ms(self) -> list[float]:
        with self._turn():
            events = [torch.cuda.Event(enable_timing=True) for _ in range(STEPS + 3)]
            for event in events:
                self._step()
                event.record()
            torch.cuda.synchronize()
            self._optimiser.zero_grad()
        return [start.elapsed_time(end) for start, end in itertools.pairwise(events[2:])]

    def kernels(self) -> str:
        """The time of each kernel in a step."""
        with (
            self._turn(),
            torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile,
        ):
            self._step()
            torch.cuda.synchronize()
            self._optimiser.zero_grad()
        events = sorted(profile.key_averages(), key=lambda each: -each.device_time_total)
        return "\n".join(
            f"{each.device_time_total:9.0f} µs {each.count:4} x {each.key[:150]}" for each in events
        )


def serve(name: str, side: str, lock: Any, connection: Connection) -> None:
    run = Run(WORKLOADS[name], side, lock)
    while request := connection.recv():
        connection.send(getattr(run, request[0])(*request[1:]))


class Worker:
    def __init__(self, name: str, side: str, lock: Any, reports: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        context.Process(target=serve, args=(name, side, lock, theirs)).start()
        theirs.close()
        self._connection.send(("compile", reports))

    @functools.cached_property
    def compiled(self) -> tuple[float, str] | None:
        """Waits for it. None if the process failed, and printed why."""
        with contextlib.suppress(EOFError, ConnectionError):
            return self._connection.recv()  # type: ignore[no-any-return]
        return None

    def ask(self, *request: Any) -> Any:
        self._connection.send(request)
        return self._connection.recv() if request else None


def measure(name: str, workers: dict[str, Worker], options: argparse.Namespace) -> tuple[float, str]:
    """The speed-up, and a note with all else."""
    parts = {
        "compile": " and ".join(
            f"{worker.compiled[0]:.0f} s" for worker in workers.values() if worker.compiled
        )
    }
    if options.errors:
        errors = [workers[side].ask("errors") for side in SIDES]
        parts["error of the output"] = " and ".join(f"{output:.2e}" for output, _ in errors)
        if WORKLOADS[name].trains:
            parts["of the gradients"] = " and ".join(f"{gradients:.2e}" for _, gradients in errors)
    stock, ours = (workers[side].ask("losses", options.loss_steps) for side in SIDES)
    if stock:
        gap = max(abs(a - b) for a, b in zip(stock, ours, strict=True))
        parts["loss"] = f"from {stock[0]:.3f} to {stock[-1]:.3f} and {ours[-1]:.3f}, at most {gap:.3f} apart"
    turns = [{side: worker.ask("times_ms") for side, worker in workers.items()} for _ in range(TURNS)]
    times = {side: statistics.median(each for turn in turns for each in turn[side]) for side in workers}
    for side, worker in workers.items():
        if options.details and worker.compiled:
            (options.details / f"{name}-{side}.txt").write_text(
                f"{worker.compiled[1]}\n\n{worker.ask('kernels')}\n", "utf-8"
            )
    speedup = times["stock"] / times["warpsmith"]
    steps = ", ".join(f"{side} {ms:.2f} ms" for side, ms in times.items())
    return speedup, f"{name}: {speedup:.3f}x; {steps}; " + "; ".join(
        f"{key} {text}" for key, text in parts.items()
    ) + "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=[*WORKLOADS, "main", "others"], default="main")
    parser.add_argument(
        "--errors", action="store_true", help="compare outputs and gradients with a wider type's"
    )
    parser.add_argument("--loss-steps", type=int, default=0, help="train for this many steps on both sides")
    parser.add_argument(
        "--max-autotune", nargs="+", default=[], choices=WORKLOADS, metavar="MODEL", help="time that mode too"
    )
    parser.add_argument(
        "--later", action="store_true", help="only compile, with the caches of an earlier run"
    )
    parser.add_argument("--details", type=Path, help="a folder for each side's report and kernels")
    measured.add_values_option(parser)
    options = parser.parse_args()
    given = [options.models] if isinstance(options.models, str) else options.models
    names = [
        name for each in given for name in {"main": list(MAIN), "others": list(OTHERS)}.get(each, [each])
    ]
    lock = multiprocessing.get_context("spawn").Lock()
    workers = {
        name: {
            side: Worker(name, side, lock, bool(options.details))
            for side in ((*SIDES, "max-autotune") if name in options.max_autotune else SIDES)
        }
        for name in names
    }
    ready = [name for name in names if all([worker.compiled for worker in workers[name].values()])]  # noqa: C419
    speedups, notes = {}, [f"{name} did not compile." for name in names if name not in ready]
    ratios = []
    for name in names:
        if name in ready:
            stock_s, ours_s, *_ = (worker.compiled[0] for worker in workers[name].values() if worker.compiled)
            ratios.append(ours_s / stock_s)
            note = f"{name}: compiled in {stock_s:.1f} s by stock and {ours_s:.1f} s by ours."
            try:
                if not options.later:
                    speedups[name], note = measure(name, workers[name], options)
            except (EOFError, ConnectionError):
                note = f"{name} failed."
            notes.append(note)
            print(note, flush=True)
        for worker in workers[name].values():
            with contextlib.suppress(ConnectionError):
                worker.ask()
    label = "later" if options.later else given[0]
    summary = {f"{label}_compile": max(ratios)} if len(ratios) == len(names) else {}
    if all(name in speedups for name in OTHERS):
        others = [speedups[name] for name in OTHERS]
        summary |= {"others_mean": statistics.geometric_mean(others), "others_worst": min(others)}
    measured.record(options.values, **speedups, **summary, **{f"{label}_notes": notes})


if __name__ == "__main__":
    main()
