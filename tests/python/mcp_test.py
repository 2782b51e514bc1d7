"""`warpsmith mcp`, through the SDK's own client."""

import contextlib
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def connect(*command):
    command = command or (sys.executable, "-m", "warpsmith")
    return Client(StdioServerParameters(command=command[0], args=[*command[1:], "mcp"], env=dict(os.environ)))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert not result.is_error, content.text
    assert len(content.text) < 6000
    assert json.loads(content.text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_an_agent_goes_from_profile_to_a_validated_edit(programs, examples):
    program = [str(programs / "pipeline_opencl"), "3"]
    async with connect() as client:
        ranking = await call(client, "profile", command=program, trace="-run.wstrace", top=2)
        assert (ranking["exit_code"], len(ranking["kernels"])) == (0, 2)
        assert ranking["recommendations"][0]["suggestion"]
        assert (await call(client, "analyze", trace="-run.wstrace", top=2))["kernels"] == ranking["kernels"]

        slowest = ranking["kernels"][0]["name"]
        extracted = await call(client, "extract", kernel=slowest, command=program, output="--a $folder")
        assert extracted["validation"]["bit_exact"]
        source = Path(extracted["source"])
        edit = {"folder": "--a $folder", "variant": str(source)}
        fast = (examples / "pipeline/blur_rows_fast.cl").read_text()

        source.write_text(fast.replace("i >= width * height", "i >= width * hight"))
        assert "hight" in await refusal(client, "validate", **edit)

        source.write_text(fast.replace("i >= width * height", "i >= width * height - SHORT"))
        wrong = await call(client, "replay", **edit, defines=["SHORT=1"])
        assert (wrong["exit_code"], wrong["validation"]["passed"]) == (1, False)
        assert "times" not in wrong
        right = await call(client, "validate", **edit, defines=["SHORT=0"])
        assert (right["exit_code"], right["validation"]["passed"]) == (0, True)

        source.write_text(fast)
        timed = await call(client, "replay", **edit)
        original, variant = timed["times"]
        assert (original["provider"], variant["provider"]) == ("original", "variant")
        assert variant["median_ns"] < original["median_ns"]
        assert ("speedup" in variant) == (variant["status"] == "ok")
        assert timed["footprint"]["written_bytes"] == 512 * 512 * 4

        swapped = await call(client, "swap", **edit, command=program)
        assert swapped["exit_code"] == 0
        assert "replaced 2 launches" in swapped["messages"]
        assert swapped["program_output"] == (await anyio.run_process(program)).stdout.decode().strip()


async def test_a_program_cannot_disturb_the_protocol_or_flood_an_answer(programs):
    script = 'cat; yes \'{"jsonrpc": "2.0"}\' | head -c 3000000; seq 100000 >&2; "$@"; printf "{"'
    program = ["sh", "-c", script, "sh", str(programs / "pipeline_opencl"), "1"]
    async with connect(str(programs / "warpsmith")) as client:
        assert (await call(client, "extract", kernel="blur_rows", command=program))["exit_code"] == 0
        failed = await call(client, "profile", command=["sh", "-c", '"$@"; exit 7', "sh", *program])
        assert failed["exit_code"] == 7
        assert failed["omissions"]


async def test_bad_input_is_an_error_with_its_reason():
    async with connect() as client:
        assert "is not a reproducer" in await refusal(client, "replay", folder="absent")
        assert "absent" in await refusal(client, "profile", command=["./absent"])
        assert "absent" in await refusal(client, "analyze", trace="absent")
        assert "command" in await refusal(client, "profile", command=[])
        assert "null byte" in await refusal(client, "profile", command=["a\0b"])
        assert "kernel" in await refusal(client, "extract", kernel="--help", command=["true"])


async def test_a_cancelled_call_stops_its_program_and_no_network_socket_is_open():
    async with connect() as client:
        async with anyio.create_task_group() as calls:
            script = "echo $$ $(cut -d ' ' -f 4 /proc/$PPID/stat) >new; mv new pids; exec sleep 600"
            calls.start_soon(client.call_tool, "profile", {"command": ["sh", "-c", script]})
            with anyio.fail_after(60):
                while not Path("pids").exists():
                    await anyio.sleep(0.05)
            calls.cancel_scope.cancel()
        program, server = Path("pids").read_text().split()
        with anyio.fail_after(60):
            while Path("/proc", program).exists():
                await anyio.sleep(0.05)
        assert (await client.list_tools()).tools

        held = set()
        for descriptor in Path("/proc", server, "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held.add(os.readlink(descriptor))
        # The event loop has a pair of local sockets.
        local = {f"socket:[{row.split()[6]}]" for row in Path("/proc/net/unix").read_text().splitlines()}
        assert {target for target in held if target.startswith("socket:")} <= local


def test_without_the_sdk_it_says_what_to_install(programs):
    venv.create("bare")
    for python, remedy in ("bare/bin/python", "pip install 'mcp"), ("absent", "--python"):
        command = [programs / "warpsmith", "mcp", "--python", python]
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        assert (ended.returncode, ended.stdout) == (3, "")
        assert remedy in ended.stderr
