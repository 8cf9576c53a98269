from __future__ import annotations

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE
from typing import TextIO

import pytest
from conftest import STUBBORN, TREE, assert_ends, first_line, start_host
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.types import TextContent

import diewith


def test_talks_to_a_command_from_a_loop_in_any_thread() -> None:
    async def host() -> None:
        process = await diewith.create_subprocess_shell("echo $$; cat; exit 3", stdin=PIPE, stdout=PIPE)
        assert (await process.communicate(b"in"))[0] == b"%d\nin" % process.command_pid
        assert process.returncode == 3

    asyncio.run(host())
    with ThreadPoolExecutor() as threads:
        threads.submit(asyncio.run, host()).result()


def test_a_missing_program_is_not_found() -> None:
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        asyncio.run(diewith.create_subprocess_exec("no-such-program", stdin=PIPE, stdout=PIPE))


def test_says_why_an_option_is_refused() -> None:
    with pytest.raises(diewith.Error, match="is not a duration"):
        asyncio.run(diewith.create_subprocess_exec("true", timeout=-1))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_tree_and_a_cancelled_wait_loses_nothing(sent: int) -> None:
    async def host() -> None:
        process = await diewith.create_subprocess_exec(*TREE, stdout=PIPE)
        assert process.stdout
        await process.stdout.readline()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(process.result(), 0.01)
        process.send_signal(sent)
        result = await process.result()
        assert result
        assert (process.returncode, result["returncode"], await process.stdout.read()) == (-sent, -sent, b"")

    asyncio.run(asyncio.wait_for(host(), 60))


def test_terminate_is_only_passed_on_and_stop_has_a_deadline() -> None:
    async def host() -> None:
        process = await diewith.create_subprocess_exec(sys.executable, "-c", STUBBORN, stdin=PIPE, stdout=PIPE, grace=0)
        assert process.stdout
        for line in b"ready\n", b"TERM\n", b"TERM\n":
            assert await process.stdout.readline() == line
            process.terminate()
        result = await process.stop()
        assert result
        assert (process.returncode, result["reason"]) == (-signal.SIGKILL, "signal")

    asyncio.run(asyncio.wait_for(host(), 60))


def test_commands_that_start_together_get_no_descriptor_of_ours() -> None:
    async def list_descriptors(create: Callable[..., Awaitable[asyncio.subprocess.Process]]) -> set[bytes]:
        starts = [create("ls", "/dev/fd/", stdout=PIPE, close_fds=False) for _ in range(4)]
        return {(await process.communicate())[0] for process in await asyncio.gather(*starts)}

    native = asyncio.run(list_descriptors(asyncio.create_subprocess_exec))
    assert asyncio.run(list_descriptors(diewith.create_subprocess_exec)) == native


def test_the_result_comes_even_if_something_else_kills_diewith() -> None:
    async def host() -> None:
        process = await diewith.create_subprocess_exec(*TREE, stdout=subprocess.DEVNULL)
        os.kill(process.pid, signal.SIGKILL)
        results = await asyncio.gather(process.result(), process.result())
        assert [result and result["reason"] for result in results] == ["front", "front"]

    asyncio.run(asyncio.wait_for(host(), 60))


def test_a_cancelled_start_leaves_nothing() -> None:
    async def host(turns: int) -> None:
        start = asyncio.ensure_future(diewith.create_subprocess_exec(*TREE))
        for _ in range(turns):
            await asyncio.sleep(0)
        if not start.cancel():
            start.result().kill()
            await start.result().wait()
        await asyncio.wait([start])

    # The fixture finds a diewith that still runs.
    for turns in range(1, 8):
        asyncio.run(host(turns))


# Like many real servers, this one has a child that it never ends.
SERVER = """
import os, subprocess, warnings
warnings.simplefilter("ignore")
from mcp.server.fastmcp import FastMCP
subprocess.Popen(["sleep", "100"], start_new_session=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
server = FastMCP("leaky", log_level="ERROR")
server.tool("greet")(lambda: os.environ["GREETING"])
server.run()
"""


def test_an_mcp_server_answers_and_its_tree_ends_with_the_connection(tmp_path: Path) -> None:
    server = diewith.mcp_server(sys.executable, ["-c", SERVER], name="leaky")
    parameters = StdioServerParameters(**server, env={"GREETING": "hello", "DIEWITH_STATE_DIR": str(tmp_path)})

    async def host(errors: TextIO) -> None:
        async with stdio_client(parameters, errors) as streams, ClientSession(*streams) as session:
            await session.initialize()
            assert (await session.call_tool("greet")).content == [TextContent(type="text", text="hello")]

    read_end, write_end = os.pipe()
    with open(read_end) as held_by_the_tree:
        with open(write_end, "w") as errors:
            asyncio.run(host(errors))
        assert_ends(held_by_the_tree)


def test_an_mcp_servers_tree_ends_when_its_host_is_killed() -> None:
    source = f"""if True:
        import asyncio, diewith, mcp, os, sys
        server = mcp.StdioServerParameters(**diewith.mcp_server(sys.executable, ["-c", {SERVER!r}]), env=os.environ)
        async def host():
            async with mcp.stdio_client(server, sys.stdout) as streams, mcp.ClientSession(*streams) as session:
                await session.initialize()
                print("connected", flush=True)
                await asyncio.sleep(100)
        asyncio.run(host())"""
    with start_host(source) as host:
        assert first_line(host) == b"connected"
        host.kill()
        assert_ends(host.stdout)
