"""asyncio's subprocesses under diewith."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from ._channel import Channel
from ._launch import Keywords, Launch, Word
from ._status import Result, result_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# asyncio's own limit on a stream's buffer.
_LIMIT = 64 * 1024


class _ShellKeywords(Keywords, total=False):
    limit: int


class Process(asyncio.subprocess.Process):
    """asyncio's Process, with what diewith knows. `pid` is diewith's, which passes signals on."""

    command_pid: int
    """The command's own PID."""
    _channel: Channel

    def send_signal(self, signal: int) -> None:
        """Send the command a signal. SIGKILL, as from kill(), ends the whole tree at once."""
        if self.returncode is not None or not self._channel.send_signal(signal):
            super().send_signal(signal)

    def terminate(self) -> None:
        """Send the command SIGTERM."""
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        """End the whole tree at once."""
        self.send_signal(signal.SIGKILL)

    async def stop(self) -> Result | None:
        """Send the tree SIGTERM, and SIGKILL after the grace period. Wait, and return result()."""
        self._channel.send("stop")
        return await self.result()

    async def result(self) -> Result | None:
        """Wait until the whole tree is gone, and return how the run ended.

        It returns None if all of diewith was killed.
        """
        await self.wait()
        # The tree outlives diewith's own process only if something else has killed that.
        while not self._channel.close_if_over():
            await _wait_for(self._channel)
        return result_of(self._channel.lines())


class _Protocol(asyncio.subprocess.SubprocessStreamProtocol):
    """Gives up the channel's descriptors at the exit, since the caller may keep the Process for long."""

    def __init__(self, limit: int, channel: Channel) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self._channel = channel

    def process_exited(self) -> None:
        self._channel.close_if_over()
        super().process_exited()


async def _wait_for(channel: Channel) -> None:
    """Do Channel.wait() in the event loop."""
    if channel.wait(0):
        return
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    with channel.socket.dup() as own:  # the channel may be closed meanwhile, or have other waiters
        loop.add_reader(own.fileno(), ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(own.fileno())


async def create_subprocess_exec(
    program: Word, *args: Word, limit: int = _LIMIT, **keywords: Unpack[Keywords]
) -> Process:
    """Start a program as asyncio does. Its whole tree ends when it exits or this process dies."""
    return await _start([program, *args], limit, keywords)


async def create_subprocess_shell(
    cmd: str | bytes, *positional: int | IO[Any] | None, **keywords: Unpack[_ShellKeywords]
) -> Process:
    """Start a shell command as asyncio does. Its whole tree ends when it exits or this process dies."""
    named: dict[str, Any] = dict(**dict(zip(["stdin", "stdout", "stderr", "limit"], positional)), **keywords)
    if not isinstance(cmd, (str, bytes)) or not named.pop("shell", True):
        raise ValueError("create_subprocess_shell takes the command line as one string, and runs it in a shell")
    return await _start([cmd], named.pop("limit", _LIMIT), named, shell=True)


async def _start(args: Sequence[Word], limit: int, keywords: Mapping[str, Any], shell: bool = False) -> Process:
    if keywords.get("shell"):
        raise ValueError("create_subprocess_exec uses no shell; call create_subprocess_shell for one")
    loop = asyncio.get_running_loop()
    # The loop's own default is a pipe for each stream.
    launch = Launch(args, {"stdin": None, "stdout": None, "stderr": None, **keywords, "shell": shell})
    with launch.starting() as command_line:
        transport, protocol = await loop.subprocess_exec(
            lambda: _Protocol(limit, launch.channel), *command_line, **launch.keywords
        )
    process = Process(transport, protocol, loop)
    try:
        await _wait_for(launch.channel)
        command_pid = launch.command_pid()
        if command_pid is None:
            raise launch.error(await process.wait())
    except BaseException:
        launch.channel.send("kill")  # after a cancellation
        transport.close()
        await process.wait()
        raise
    process.command_pid, process._channel = command_pid, launch.channel
    return process
