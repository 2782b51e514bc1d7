"""Extracts and edits kernels of PyTorch programs that do what production does, on a CUDA GPU.

Usage: python3 benchmarks/torch_production.py [--warpsmith PROGRAM] [--values FILE] [PART...]

graph     Kernels from the middle of a transformer's decode step, which is one CUDA graph.
triton    A hand-written Triton kernel is extracted, edited, validated, swapped and timed.
compiled  The same for a kernel of torch.compile.
huge      A kernel reads 50 MB inside one allocation of 20 GB.
ranks     Two ranks of torchrun are profiled, and the second one's kernel is extracted.
resnet50  Every distinct kernel of a training step, at a batch of 8.
gpt2      The same, at a batch of 1.

The parts run at once, and need 70 GB on the GPU and 30 GB in TMPDIR; one that runs out of memory is repeated
alone. What the file of --values has already is not done again. Exits with 1 if a part could not be measured
or found a fault; a kernel that is refused with its reason is no fault.
"""

import argparse
import json
import math
import os
import re
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import measured
from capturing import PROGRAMS, Capturer, Document, Done, Failed, Program
from measured import Values

GRAPH_KERNELS = 3
#: Of the cores, how many extract each model's kernels. ResNet-50 has more; GPT-2 takes 5 GB a process.
CORE_SHARES = {"resnet50": 0.5, "gpt2": 0.3}
#: What `extract` says of a launch that it will not capture, as opposed to one that it did not find.
REFUSALS = (
    "cannot be captured",
    "is a collective",
    "never showed",
    "is in a CUDA graph",
    "reaches the memory of",
)
#: What PyTorch, NVIDIA's libraries and a replay say when the GPU is full.
NO_MEMORY = "out.of.memory|ALLOC(ATION)?_FAILED|too little free memory|has no room for"


@dataclass(frozen=True)
class Edit:
    """`right` is other code for the same function as `old`, and `wrong` is not."""

    old: str
    right: str
    wrong: str


EDITS = {
    "triton": Edit("tl.log(", right="0.6931471805599453 * tl.log2(", wrong="tl.log2("),
    "compiled": Edit("tl.sigmoid(", right="1 - tl.sigmoid(-", wrong="2 * tl.sigmoid("),
}


def checksum(done: Done) -> float:
    return float(done.document("checksum")["checksum"])


def tally(name: str, checks: dict[str, str]) -> Values:
    """Each check has its fault, or nothing if it passed."""
    faults = [f"{name}, {check}: {fault}" for check, fault in checks.items() if fault]
    return {name: [len(checks) - len(faults), len(checks)], f"{name}_notes": faults}


def outcome_of(done: Done) -> tuple[str, str]:
    """What became of an extraction, and why."""
    if extraction := done.find("validation"):
        proof = extraction["validation"]
        if proof["bit_exact"]:
            return "bit-exact", ""
        if proof["passed"] and not proof["conclusive"]:
            return "inconclusive", "; ".join(proof["details"])
        return "within its spread" if proof["passed"] else "failed", proof["details"][0]
    reason = next((line for line in done.err.splitlines() if any(text in line for text in REFUSALS)), "")
    return ("refused", reason.removeprefix("warpsmith: ")) if reason else ("failed", done.complaint())


def lacked_memory(findings: object) -> bool:
    return bool(re.search(NO_MEMORY, json.dumps(findings), re.IGNORECASE))


def count_outcomes(model: str, outcomes: dict[str, list[str]]) -> Values:
    def count(*kinds: str) -> int:
        return sum(kind in kinds for kind, _ in outcomes.values())

    return {
        model: [count("bit-exact", "within its spread"), len(outcomes)],
        f"{model}_bit_exact": [count("bit-exact"), len(outcomes)],
        f"{model}_failed": count("failed", "inconclusive"),
        f"{model}_notes": [
            f"{model}, {kind}: {kernel[:160]}: {why}"
            for kernel, (kind, why) in outcomes.items()
            if kind in ("refused", "failed", "inconclusive")
        ],
    }


class Production:
    """Each part's result is the value of its name."""

    def __init__(self, capturer: Capturer, values: Path) -> None:
        self.capturer = capturer
        self.values = values
        self._noting = threading.Lock()

    def graph(self, name: str, program: Program) -> Values:
        hotspots, plain = self.capturer.profile(name, program)
        # A kernel that every layer launches has a launch in the middle.
        chosen = [kernel for kernel in hotspots if kernel["calls"] >= 12][:GRAPH_KERNELS]
        if not chosen:
            raise Failed("the profile has no kernel that each layer of the graph launches")

        def fault(kernel: Document) -> str:
            folder = f"{name}-{kernel['rank']}"
            done = self.capturer.extract(folder, program, kernel["name"], "--dispatch", kernel["calls"] // 2)
            why = self.capturer.why_inexact(folder, done)
            return why or ("" if checksum(done) == checksum(plain) else "the program's own result changed")

        # Two instances of a template can have the same short name.
        titles = [f"kernel {kernel['rank']}, {kernel['short_name']}" for kernel in chosen]
        with ThreadPoolExecutor() as pool:
            return tally(name, dict(zip(titles, pool.map(fault, chosen))))

    def edit(self, name: str, program: Program, edit: Edit) -> Values:
        """The wrong edit shows that an edit is what runs. `time_edit` ends the loop."""
        hotspots, plain = self.capturer.profile(name, program)
        extraction = self.capturer.extract(name, program, hotspots[0]["name"]).document("validation")
        folder = self.capturer.folder / name
        source = folder / extraction["source"]
        if not extraction["has_source"] or edit.old not in (text := source.read_text()):
            raise Failed(f"there is no source with '{edit.old}' in it. {extraction['source_note']}")
        wrong = source.with_stem("wrong")
        wrong.write_text(text.replace(edit.old, edit.wrong))
        source.write_text(text.replace(edit.old, edit.right))

        def validate(variant: Path) -> str:
            validation = self.capturer.validate(name, "--variant", variant)
            return "" if validation["passed"] == (variant == source) else "; ".join(validation["details"])

        def swap(variant: Path, *options: str) -> str:
            done = self.capturer.around(program, "swap", folder, "--variant", variant, *options)
            # A launch that is checked runs the original, and the two steps' tensors may lie differently.
            was_used = r"replaced [1-9]" if "--no-check" in options else r"[1-9]\d* passed"
            if done.exit_code != 0 or not re.search(was_used, done.err):
                return done.complaint()
            is_same = math.isclose(checksum(done), checksum(plain), rel_tol=1e-5)
            return "" if is_same == (variant == source) else f"got {checksum(done)} for {checksum(plain)}"

        recompiled = self.capturer.warpsmith("recompile", folder)
        with ThreadPoolExecutor() as pool:
            checks = {
                "the edit validates": pool.submit(validate, source),
                "a wrong edit does not": pool.submit(validate, wrong),
                "a swap keeps the result": pool.submit(swap, source, "--no-check"),
                "so does a checked swap": pool.submit(swap, source),
                "a wrong edit's swap changes it": pool.submit(swap, wrong, "--no-check"),
            }
        faults = {"recompile": recompiled.complaint() if recompiled.exit_code != 0 else ""}
        faults |= {check: future.result() for check, future in checks.items()}
        return {f"{name}_source": str(source), f"{name}_checks": faults}

    def time_edit(self, name: str, edited: Values) -> Values:
        """Needs the GPU to itself."""
        variant = ["--variant", edited[f"{name}_source"]]
        done = self.capturer.warpsmith("replay", self.capturer.folder / name, *variant, "--json")
        results = done.document("results")["results"]
        is_timed = [result["status"] for result in results] == ["ok", "ok"]
        fault = "" if is_timed else f"{[result['reason'] for result in results]}, {done.complaint()}"
        values = tally(name, edited[f"{name}_checks"] | {"replay times both": fault})
        return values | {f"{name}_ns": {result["provider"]: result["median_ns"] for result in results}}

    def huge(self, name: str, program: Program) -> Values:
        kernel = self.capturer.top_kernel(name, program)
        began = time.monotonic()
        # It compresses all 20 GB inside the program, on cores that the other parts share.
        done = self.capturer.extract(name, program, kernel, "--timeout", 900)
        extraction = done.document("validation")
        self.capturer.discard(name)
        kind, why = outcome_of(done)
        memory_bytes = extraction["memory_bytes"]
        checks = {
            "the replay is bit-exact": "" if kind == "bit-exact" else why,
            "the launch reaches 20 GB": "" if memory_bytes >= 20e9 else f"it reaches {memory_bytes} bytes",
        }
        costs = {"huge_mb": extraction["stored_bytes"] / 1e6, "huge_s": time.monotonic() - began}
        return tally(name, checks) | costs | {"huge_messages": done.err}

    def ranks(self, name: str, program: Program) -> Values:
        kernel = self.capturer.profile(name, program)[0][0]
        timeline = self.capturer.folder / f"{name}-timeline.json"
        self.capturer.warpsmith("export", self.capturer.folder / f"{name}.wstrace", "-o", timeline)
        seen = sorted(set(re.findall(r"rank (\d+) of 2", timeline.read_text())))
        why = self.capturer.why_inexact(
            name, self.capturer.extract(name, program, kernel["name"], "--rank", 1)
        )
        checks = {"both are profiled": "" if seen == ["0", "1"] else f"only {seen}", "rank 1's kernel": why}
        if not why:
            manifest = json.loads((self.capturer.folder / name / "capture/manifest.json").read_text())
            grid, grids = manifest["launch"]["shape"]["grid"], [one["grid"] for one in kernel["by_geometry"]]
            checks["it has rank 1's grid"] = "" if min(grids) < grid == max(grids) else f"{grid} of {grids}"
        return tally(name, checks)

    def every_kernel(self, name: str, program: Program, jobs: int) -> Values:
        kernels = [kernel["name"] for kernel in self.capturer.profile(name, program)[0]]
        outcomes: dict[str, list[str]] = measured.read(self.values).get(f"{name}_kernels", {})

        def attempt(kernel: str) -> None:
            folder = f"{name}-{kernels.index(kernel)}"
            # Trimming changes a reproducer's size, not whether it validates.
            outcome = outcome_of(self.capturer.extract(folder, program, kernel, "--no-trim"))
            self.capturer.discard(folder)
            with self._noting:
                outcomes[kernel] = list(outcome)
                measured.record(self.values, **{f"{name}_kernels": outcomes})

        for kernel in kernels:
            if lacked_memory(outcomes.get(kernel)):
                attempt(kernel)
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(attempt, [kernel for kernel in kernels if kernel not in outcomes]))
        return count_outcomes(name, {kernel: outcomes[kernel] for kernel in kernels})


def under_torchrun(*words: str) -> list[str]:
    """Two ranks, which meet on a free port of the loopback interface, so the host's name need not resolve."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meeting = ["--master-addr", "127.0.0.1", "--master-port", str(probe.getsockname()[1])]
    return [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *meeting, *words]


def parts_of(production: Production) -> dict[str, Callable[[str], Values]]:
    def edit(name: str) -> Values:
        return production.edit(name, Program.named(name), EDITS[name])

    def every_kernel(name: str) -> Values:
        cores = min(len(os.sched_getaffinity(0)), 16)
        return production.every_kernel(name, Program.named(name), math.ceil(cores * CORE_SHARES[name]))

    return {
        "graph": lambda name: production.graph(name, Program.named("decode")),
        "huge": lambda name: production.huge(name, Program.named("in_cache")),
        "ranks": lambda name: production.ranks(name, Program(under_torchrun(str(PROGRAMS), "ranks"))),
        **dict.fromkeys(EDITS, edit),
        **dict.fromkeys(CORE_SHARES, every_kernel),
    }


def run_parts(production: Production, parts: dict[str, Callable[[str], Values]]) -> None:
    def attempt(name: str, part: Callable[[str], Values]) -> None:
        try:
            values = part(name)
        except Exception as error:  # noqa: BLE001
            traceback.print_exc()
            values = {f"{name}_notes": [f"{name} could not be measured: {error}"]}
        measured.record(production.values, **values)

    new = {name: part for name, part in parts.items() if name not in measured.read(production.values)}
    with ThreadPoolExecutor(max(len(new), 1)) as pool:
        list(pool.map(attempt, new, new.values()))
    together = measured.read(production.values)
    for name, part in parts.items():
        # The other parts may have been the cause.
        if lacked_memory([value for key, value in together.items() if key.startswith(name)]):
            attempt(name, part)
    edited = measured.read(production.values)
    for name in parts:
        if Path(edited.get(f"{name}_source", "")).is_file():
            attempt(name, lambda name: production.time_edit(name, edited))


def show(name: str, values: Values) -> bool:
    """Returns whether the part was measured, and without a fault."""
    passed, tried = values.get(name, (0, 0))
    size = f", {values['huge_mb']:.0f} MB" if name == "huge" and tried else ""
    print(f"{name:9} {passed} of {tried}{size}", *values.get(f"{name}_notes", []), sep="\n    ")
    return bool(tried > 0 and values.get(f"{name}_failed", tried - passed) == 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    measured.add_options(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.values or Path(folder, "values.json")
        production = Production(Capturer(arguments.warpsmith, Path(folder)), path)
        parts = parts_of(production)
        names = arguments.parts or list(parts)
        if not set(names) <= parts.keys():
            parser.error(f"the parts are {', '.join(parts)}")
        run_parts(production, {name: parts[name] for name in names})
        verdicts = [show(name, measured.read(path)) for name in names]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
