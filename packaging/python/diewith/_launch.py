"""What a start needs, with or without asyncio."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import IO, Any, Union, cast

from ._command import Error, Options, binary_path, flags_for
from ._status import Failure, Status

Word = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

# diewith's exit statuses for a command that is not executable, or not found.
_EXEC_FAILURES = (126, 127)


class Keywords(Options, total=False):
    """Our options, and those that subprocess and asyncio share."""

    executable: Word | None
    stdin: int | IO[Any] | None
    stdout: int | IO[Any] | None
    stderr: int | IO[Any] | None
    preexec_fn: Callable[[], object] | None
    close_fds: bool
    cwd: Word | None
    env: Mapping[str, Word] | Mapping[bytes, Word] | None
    startupinfo: object
    creationflags: int
    restore_signals: bool
    start_new_session: bool
    pass_fds: Collection[int]
    user: str | int | None
    group: str | int | None
    extra_groups: Iterable[str | int] | None
    umask: int
    pipesize: int
    process_group: int | None


class Launch:
    """Turns the arguments for a command into those for diewith. Start it inside a with block."""

    def __init__(self, args: Word | Sequence[Word], keywords: Mapping[str, Any]) -> None:
        self.keywords = {key: value for key, value in keywords.items() if key not in Options.__optional_keys__}
        self._diewith = [binary_path(), *flags_for(cast("Options", keywords))]
        self._command: list[Word] = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
        executable = self.keywords.pop("executable", None)
        if self.keywords.pop("shell", False):
            self._command[:0] = [executable or "/bin/sh", "-c"]
        elif not self._command:
            raise ValueError("diewith needs a command, and the arguments are empty")
        elif executable not in (None, self._command[0]):
            raise ValueError("diewith cannot give a program another argv[0]; put the executable first in the arguments")

    def __enter__(self) -> list[Word]:
        import fcntl  # noqa: PLC0415 (Windows has none)

        read_end, write_end = os.pipe()
        self.status = Status(read_end)
        try:
            # Where a standard stream is closed, the pipe may have been given its number.
            self._write_end = fcntl.fcntl(write_end, fcntl.F_DUPFD_CLOEXEC, 3)
        finally:
            os.close(write_end)
        if self.keywords.get("close_fds", True) or self.keywords.get("pass_fds"):
            self.keywords["pass_fds"] = [*self.keywords.get("pass_fds", ()), self._write_end]
        else:
            os.set_inheritable(self._write_end, True)
        return [*self._diewith, "--status-fd", str(self._write_end), "--", *self._command]

    def __exit__(self, *_: object) -> None:
        os.close(self._write_end)

    def error(self, failure: Failure | None, returncode: int) -> Exception:
        """Return what to raise, once diewith has exited without starting the command."""
        if failure and failure["errno"] and failure["code"] in _EXEC_FAILURES:
            return OSError(failure["errno"], os.strerror(failure["errno"]), self._command[0])
        if failure:
            return Error(f"diewith: {failure['message']}")
        if returncode < 0:
            return Error(f"diewith was killed by signal {-returncode} before it had started the command")
        # Flags that cannot be parsed give no status line, and stderr is the caller's. So ask again.
        asked = subprocess.run(self._diewith, env=self.keywords.get("env"), capture_output=True, check=False)
        return Error(asked.stderr.decode(errors="replace").strip())
