"""The server behind `warpsmith mcp`. Each tool runs one command, and answers with a short part of its report.

It takes the path of the `warpsmith` program as its argument, and needs no package but the MCP SDK.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Annotated, Any

try:
    import anyio
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
    from pydantic import Field
except ImportError as error:
    print(
        f"warpsmith: the server needs version 2 of the MCP SDK ({error}); install Warpsmith with the extra "
        f"[mcp], or run: {sys.executable} -m pip install 'mcp>=2.4,<3'",
        file=sys.stderr,
    )
    sys.exit(3)

INSTRUCTIONS = """Warpsmith finds a program's slow GPU kernels, and checks and times your edits of them.
Call profile, then extract the costliest kernel, edit the file that extract names as `source`, and call replay
with that file as the variant: it validates, and times only a right kernel. swap then tries it in the program.
Work was done and proven only where exit_code is 0. Relative paths start at the server's working folder."""

MESSAGE_CHARACTERS = 2000
NAME_CHARACTERS = 200
REPORT_BYTES = 1 << 20
STOP_SECONDS = 10

Answer = dict[str, Any]
Path = Annotated[str, Field(min_length=1)]
Program = Annotated[
    list[str], Field(min_length=1, description="The program and its arguments. No shell is used.")
]
Folder = Annotated[Path, Field(description="The reproducer, which extract returns as output_dir.")]
Variant = Annotated[Path, Field(description="The edited kernel: a source file or a compiled binary.")]
Defines = Annotated[Sequence[str], Field(description="Macros for the source, as NAME or NAME=VALUE.")]
Grid = Annotated[str | None, Field(description="The variant's grid in blocks, such as 16x16 or x/2,y.")]
Block = Annotated[str | None, Field(description="The variant's block, such as 256 or 16x16.")]
Rtol = Annotated[float | None, Field(description="Only for an edit that is meant to lose accuracy.")]
Seconds = Annotated[float, Field(gt=0, description="Stop the program after this many seconds.")]
Count = Annotated[int, Field(ge=1, le=50, description="How many kernels and recommendations to list.")]

RUNS_CODE = ToolAnnotations(read_only_hint=False, destructive_hint=True)
server = MCPServer("warpsmith", instructions=INSTRUCTIONS, log_level="WARNING")


def shortened(text: str, limit: int) -> str:
    """Keeps both ends: a compiler's first error is at one, and a command's verdict at the other."""
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"


def end_of(file: IO[bytes]) -> str:
    file.seek(max(0, os.fstat(file.fileno()).st_size - REPORT_BYTES))
    return file.read().decode(errors="replace").strip()


@dataclass(frozen=True)
class Finished:
    """A command that has ended. Its streams also hold whatever the user's program printed."""

    exit_code: int
    out: str
    err: str

    def report(self, text: str | None = None) -> Answer:
        """The JSON document that ends `text`, or the output. A command that wrote none has failed."""
        text = self.out if text is None else text
        try:
            document: Answer = json.loads(text[max(0, text.rfind('{\n  "schema_version"')) :])
        except json.JSONDecodeError:
            raise self.failure() from None
        return document

    def failure(self) -> ToolError:
        return ToolError(f"exit code {self.exit_code}: {shortened(self.err, MESSAGE_CHARACTERS)}")

    def answer(self, **fields: object) -> Answer:
        fields = {"exit_code": self.exit_code, **fields, "messages": shortened(self.err, MESSAGE_CHARACTERS)}
        return pick(fields, *fields)


def pick(record: Mapping[str, Any], *keys: str) -> Answer:
    """The keys that have something to say."""
    return {key: record[key] for key in keys if record.get(key) not in (None, "", [], {})}


def flags(**values: object) -> list[str]:
    """Each value is joined to its option, so that none can be taken for another option."""
    return [
        f"{'-D' if name == 'define' else '--' + name.replace('_', '-')}={value}"
        for name, given in values.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if value not in (None, "")
    ]


async def run(*words: str) -> Finished:
    """Runs `warpsmith`, away from the protocol's streams. A cancelled call stops it and the user's program."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            process = await anyio.open_process(
                [sys.argv[1], *words], stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot run warpsmith {words[0]}: {error}") from None
        async with process:
            try:
                exit_code = await process.wait()
            finally:
                with anyio.move_on_after(STOP_SECONDS, shield=True):
                    if process.returncode is None:
                        process.terminate()
                        await process.wait()
        return Finished(exit_code, end_of(out), end_of(err))


async def rank(words: Sequence[str], report_option: str, top: int, program: Sequence[str] = ()) -> Answer:
    """Runs `profile` or `analyze`, whose report can be long, and keeps the top of it."""
    with tempfile.TemporaryDirectory() as folder:
        path = anyio.Path(folder, "report.json")
        done = await run(*words, f"{report_option}={path}", *program)
        report = done.report(await path.read_text() if await path.exists() else "")
    kernels = [
        {
            "name": shortened(row["short_name"], NAME_CHARACTERS),
            **pick(row, "calls", "avg_duration_ns", "pct_of_total"),
        }
        for row in report["hotspots"][:top]
    ]
    advice = [
        pick(row, "id", "priority", "issue", "evidence", "suggestion", "estimated_speedup")
        for row in report["recommendations"][:top]
    ]
    return done.answer(kernels=kernels, recommendations=advice, **pick(report, "omissions", "warnings"))


def verdict(validation: Answer) -> Answer:
    details = [shortened(detail, MESSAGE_CHARACTERS) for detail in validation["details"][:5]]
    keys = "passed", "conclusive", "bit_exact", "max_error", "details", "unexamined", "warnings"
    return pick({**validation, "details": details}, *keys)


@server.tool(annotations=RUNS_CODE)
async def profile(
    command: Program,
    trace: Annotated[Path | None, Field(description="Where to keep the trace (PROGRAM.wstrace).")] = None,
    timeout: Seconds = 300,
    top: Count = 5,
) -> Answer:
    """Run an unmodified CUDA, HIP or OpenCL program. Returns its costliest kernels, and what to fix first."""
    return await rank(["profile", *flags(output=trace, timeout=timeout)], "--report", top, ["--", *command])


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def analyze(trace: Path, top: Count = 5) -> Answer:
    """The same as profile, from a trace of Warpsmith, PyTorch, Nsight or ROCm's profilers."""
    return await rank(["analyze", os.path.abspath(trace)], "--output", top)


@server.tool(annotations=RUNS_CODE)
async def extract(
    kernel: Annotated[str, Field(pattern="^[^-]", description="A name from profile, or a part of one.")],
    command: Program,
    output: Annotated[Path | None, Field(description="A new folder (isolated/KERNEL).")] = None,
    dispatch: Annotated[int, Field(ge=0, description="Which launch of the kernel, from 0.")] = 0,
    source_dir: Annotated[Path | None, Field(description="Where to look for the source.")] = None,
    timeout: Seconds = 300,
) -> Answer:
    """Run a program, and save one launch of a kernel as a reproducer, with its data and editable source."""
    options = flags(output=output, dispatch=dispatch, source_dir=source_dir, timeout=timeout, format="json")
    done = await run("extract", kernel, *options, "--", *command)
    report = done.report()
    folder = os.path.abspath(report["output_dir"])
    return done.answer(
        output_dir=folder,
        source=report["source"] and os.path.join(folder, report["source"]),
        **pick(report, "source_note", "language"),
        validation=verdict(report["validation"]),
    )


def reproducer_tool(summarise: Callable[[Answer], Answer]) -> None:
    """Serves the command that `summarise` is named after, with its docstring and what it keeps of the report."""

    @server.tool(name=summarise.__name__, description=summarise.__doc__, annotations=RUNS_CODE)
    async def tool(
        folder: Folder,
        variant: Variant | None = None,
        defines: Defines = (),
        grid: Grid = None,
        block: Block = None,
        rtol: Rtol = None,
    ) -> Answer:
        options = flags(variant=variant, define=defines, grid=grid, block=block, rtol=rtol, format="json")
        done = await run(summarise.__name__, os.path.abspath(folder), *options)
        return done.answer(**summarise(done.report()))


@reproducer_tool
def validate(report: Answer) -> Answer:
    """Build a variant, and check it against the program's results, on fresh data too. Nothing is timed."""
    return {"validation": verdict(report)}


@reproducer_tool
def replay(report: Answer) -> Answer:
    """Validate, then time the original and a variant side by side, with the resources that each uses."""
    keys = "provider", "status", "reason", "median_ns", "speedup", "speedup_low", "speedup_high", "resources"
    return {
        "validation": verdict(report["validation"]),
        "times": [pick(row, *keys) for row in report["results"] if row["median_ns"] is not None],
        **pick(report, "footprint", "warnings"),
    }


@server.tool(annotations=RUNS_CODE)
async def swap(
    folder: Folder,
    variant: Variant,
    command: Program,
    defines: Defines = (),
    grid: Grid = None,
    block: Block = None,
    rtol: Rtol = None,
) -> Answer:
    """Run the unmodified program with the variant in the kernel's place, checking it on each new launch."""
    options = flags(variant=variant, define=defines, grid=grid, block=block, rtol=rtol)
    done = await run("swap", os.path.abspath(folder), *options, "--", *command)
    return done.answer(program_output=shortened(done.out, MESSAGE_CHARACTERS))


if __name__ == "__main__":
    server.run("stdio")
