"""asyncio's subprocesses under diewith."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._launch import Keywords, Launch, Word
from ._status import Result, Status

if TYPE_CHECKING:
    from typing_extensions import Unpack

# asyncio's own limit on a stream's buffer.
_LIMIT = 64 * 1024


class Process(asyncio.subprocess.Process):
    """asyncio's Process, with what diewith knows. `pid` is diewith's, which passes signals on."""

    command_pid: int
    """The command's own PID."""
    _status: Status

    async def result(self) -> Result | None:
        """Wait until the whole tree is gone, even after kill(), and return how the run ended.

        It returns None if all of diewith was killed.
        """
        result = await asyncio.wrap_future(self._status.done)
        await self.wait()
        return result


async def create_subprocess_exec(
    program: Word, *args: Word, limit: int = _LIMIT, **keywords: Unpack[Keywords]
) -> Process:
    """Start a program as asyncio does. Its whole tree ends when it exits or this process dies."""
    return await _start([program, *args], limit, keywords)


async def create_subprocess_shell(cmd: str | bytes, *, limit: int = _LIMIT, **keywords: Unpack[Keywords]) -> Process:
    """Start a shell command as asyncio does. Its whole tree ends when it exits or this process dies."""
    return await _start([cmd], limit, {**keywords, "shell": True})


async def _start(args: Sequence[Word], limit: int, keywords: Mapping[str, Any]) -> Process:
    loop = asyncio.get_running_loop()
    # The loop's own default is a pipe for each stream.
    launch = Launch(args, {"stdin": None, "stdout": None, "stderr": None, **keywords})
    with launch as command_line:
        transport, protocol = await loop.subprocess_exec(
            lambda: asyncio.subprocess.SubprocessStreamProtocol(limit, loop), *command_line, **launch.keywords
        )
    process = Process(transport, protocol, loop)
    try:
        started = await asyncio.wrap_future(launch.status.started)
        if not isinstance(started, int):
            raise launch.error(started, await process.wait())
    except BaseException:
        transport.close()  # after a cancellation, this ends the run
        await process.wait()
        raise
    process.command_pid, process._status = started, launch.status
    return process
