"""subprocess.Popen under diewith."""

from __future__ import annotations

import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, AnyStr, Literal, overload

from ._launch import Keywords, Launch, Word
from ._status import Result, result_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# What subprocess.Popen takes by position, after args.
_POSITIONAL = """bufsize executable stdin stdout stderr preexec_fn close_fds shell cwd env universal_newlines
    startupinfo creationflags restore_signals start_new_session pass_fds""".split()  # noqa: SIM905


def by_name(positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return all of Popen's arguments after args as keywords."""
    if len(positional) > len(_POSITIONAL):
        raise TypeError(f"Popen takes at most {len(_POSITIONAL) + 1} arguments by position")
    return dict(**dict(zip(_POSITIONAL, positional)), **keywords)


class _PopenKeywords(Keywords, total=False):
    shell: bool


class Popen(subprocess.Popen[AnyStr]):
    """subprocess.Popen, for a command whose whole tree ends when it exits or this process dies.

    It also takes the keywords of Options. Any thread may start one, and may then exit.
    `pid` is diewith's, which passes signals on.
    """

    command_pid: int
    """The command's own PID."""

    @overload
    def __init__(
        self: Popen[bytes],
        args: Word | Sequence[Word],
        bufsize: int = -1,
        *,
        text: Literal[False] | None = None,
        **keywords: Unpack[_PopenKeywords],
    ) -> None: ...

    @overload
    def __init__(
        self: Popen[str],
        args: Word | Sequence[Word],
        bufsize: int = -1,
        *,
        text: Literal[True] = ...,
        universal_newlines: Literal[True] = ...,
        encoding: str = ...,
        errors: str = ...,
        **keywords: Unpack[_PopenKeywords],
    ) -> None: ...

    @overload
    def __init__(
        self: Popen[Any],
        args: Word | Sequence[Word],
        bufsize: int = -1,
        *,
        text: bool | None = None,
        universal_newlines: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        **keywords: Unpack[_PopenKeywords],
    ) -> None: ...

    def __init__(self, args: Word | Sequence[Word], *positional: Any, **keywords: Any) -> None:
        launch = Launch(args, by_name(positional, keywords))
        self._channel = launch.channel
        with launch.starting() as command_line:
            super().__init__(command_line, **launch.keywords)
        self.args = args
        try:
            self._channel.wait()
            command_pid = launch.command_pid()
            if command_pid is None:
                raise launch.error(super().wait())
        except BaseException:
            # The caller will have no object to clean up with.
            self._channel.send("kill")
            super().send_signal(signal.SIGKILL)
            super().__exit__(None, None, None)
            self._channel.close()
            raise
        self.command_pid = command_pid

    def poll(self) -> int | None:
        """As for subprocess.Popen."""
        returncode = super().poll()
        if returncode is not None:
            self._channel.close_if_over()
        return returncode

    def wait(self, timeout: float | None = None) -> int:
        """As for subprocess.Popen. By the time that it returns, the rest of the tree is gone too."""
        returncode = super().wait(timeout)
        self._channel.close_if_over()
        return returncode

    def send_signal(self, sig: int) -> None:
        """Send the command a signal. SIGKILL, as from kill(), ends the whole tree at once."""
        if self.poll() is None and not self._channel.send_signal(sig):
            super().send_signal(sig)

    def stop(self) -> Result | None:
        """Send the tree SIGTERM, and SIGKILL after the grace period. Wait, and return result()."""
        self._channel.send("stop")
        return self.result()

    def result(self, timeout: float | None = None) -> Result | None:
        """Wait until the whole tree is gone, and return how the run ended.

        It returns None if all of diewith was killed, and raises TimeoutExpired as wait() does.
        """
        began = time.monotonic()
        self.wait(timeout)
        # The tree outlives diewith's own process only if something else has killed that.
        while not self._channel.close_if_over():
            if not self._channel.wait(None if timeout is None else began + timeout - time.monotonic()):
                raise subprocess.TimeoutExpired(self.args, timeout or 0)
        return result_of(self._channel.lines())
