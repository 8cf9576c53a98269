"""subprocess.Popen under diewith."""

from __future__ import annotations

import concurrent.futures
import inspect
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, AnyStr, Literal, overload

from ._launch import Keywords, Launch, Word
from ._status import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

# What subprocess.Popen takes by position, after args.
_POSITIONAL = list(inspect.signature(subprocess.Popen).parameters)[1:]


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
        launch = Launch(args, dict(**dict(zip(_POSITIONAL, positional)), **keywords))
        with launch as command_line:
            super().__init__(command_line, **launch.keywords)
        self.args = args
        self._status = launch.status
        try:
            started = self._status.started.result()
        except BaseException:
            self.terminate()  # the caller will have no object to stop it with
            raise
        if not isinstance(started, int):
            self.__exit__(None, None, None)  # closes the pipes
            raise launch.error(started, self.wait())
        self.command_pid = started

    def result(self, timeout: float | None = None) -> Result | None:
        """Wait until the whole tree is gone, even after kill(), and return how the run ended.

        It returns None if all of diewith was killed, and raises TimeoutExpired as wait() does.
        """
        try:
            result = self._status.done.result(timeout)
        except concurrent.futures.TimeoutError:
            raise subprocess.TimeoutExpired(self.args, timeout or 0) from None
        self.wait()
        return result
