"""What a start needs, with or without asyncio."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, Union, cast

from ._channel import Channel, above_stdio
from ._command import Error, Options, RunOptions, binary_path, flags_for
from ._preparation import preparation

Word = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

# diewith's exit statuses for a command that is not executable, or not found.
_EXEC_FAILURES = (126, 127)


class SharedKeywords(RunOptions, total=False):
    """The keywords that every way to start a command takes."""

    executable: Word | None
    stdin: int | IO[Any] | None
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


class Keywords(SharedKeywords, Options, total=False):
    """The keywords that Popen and asyncio share."""

    stdout: int | IO[Any] | None


class Launch:
    """Turns the arguments for a command into those for diewith."""

    def __init__(self, args: Word | Sequence[Word], keywords: Mapping[str, Any]) -> None:
        self._binary = binary_path()
        self.keywords = {key: value for key, value in keywords.items() if key not in Options.__optional_keys__}
        """What subprocess or asyncio must be given, within starting()."""
        argv: list[Word] = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
        executable = self.keywords.pop("executable", None)
        if self.keywords.pop("shell", False):
            if isinstance(args, os.PathLike):
                raise TypeError("with shell=True, the command line cannot be a path")
            argv[:0] = [executable or "/bin/sh", "-c"]
        self._program: Word = argv[0] if executable is None else executable
        self._arguments: list[Word] = [*flags_for(cast("Options", keywords)), "--no-shell"]
        if argv and argv[0] != self._program:
            self._arguments.append(b"--argv0=" + os.fsencode(argv[0]))
        self._arguments += ["--", self._program or ".", *argv[1:]]  # subprocess takes "" for each folder in PATH
        self.channel = Channel()

    @contextlib.contextmanager
    def starting(self) -> Iterator[list[Word]]:
        """Give diewith's command line, for the block to start it."""
        channel_fds = [self.channel.their_fd, self.channel.status_fd]
        try:
            with contextlib.ExitStack() as cleanup:
                cleanup.callback(os.close, self.channel.their_fd)
                inheritable = dict.fromkeys(channel_fds, True)
                if self._may_lose_access():
                    binary_fd = above_stdio(os.open(self._binary, os.O_RDONLY))
                    cleanup.callback(os.close, binary_fd)
                    self.keywords["executable"] = f"/proc/self/fd/{binary_fd}"
                    inheritable[binary_fd] = False
                self._hand_over(inheritable)
                yield [self._binary, "--for-library", *map(str, channel_fds), *self._arguments]
        except BaseException as error:
            self.channel.close()
            if isinstance(error, OSError) and error.errno == errno.E2BIG:
                error.filename = self._program
            raise

    def _may_lose_access(self) -> bool:
        """Return whether the child may become a user who cannot reach the binary's folder, but can reach /proc."""
        may_change_user = any(self.keywords.get(key) is not None for key in ("user", "group", "preexec_fn"))
        return may_change_user and os.geteuid() == 0 and os.path.isdir("/proc/self/fd")

    def _hand_over(self, inheritable: Mapping[int, bool]) -> None:
        """Arrange for diewith to get the preparation, and for the descriptors to last until its exec or beyond."""
        preexec_fn = self.keywords.get("preexec_fn")
        closes_fds = self.keywords.get("close_fds", True) or self.keywords.get("pass_fds")
        if closes_fds:
            self.keywords["pass_fds"] = [*self.keywords.get("pass_fds", ()), *inheritable]

        def send_preparation() -> None:
            if requests := preparation(preexec_fn, self.keywords.get("restore_signals", True)):
                self.channel.send("\n".join(requests))

        def in_child() -> None:
            for fd, inherited in inheritable.items():  # in the parent, this would leak them to other children
                os.set_inheritable(fd, inherited)
            send_preparation()

        # Without a preexec_fn, subprocess can use vfork, which is faster.
        if preexec_fn is None and closes_fds and all(inheritable.values()):
            send_preparation()
        else:
            import resource  # noqa: F401, PLC0415 (the child needs it, and must not import)

            self.keywords["preexec_fn"] = in_child

    def command_pid(self) -> int | None:
        """Return the command's PID, or None if it was not started. Call it once the channel's wait is over."""
        self.channel.take_byte()
        return next((line["pid"] for line in self.channel.lines() if line["event"] == "start"), None)

    def error(self, returncode: int) -> Exception:
        """Return what to raise, once diewith has exited without starting the command."""
        failure = next((line for line in self.channel.lines() if line["event"] == "error"), None)
        self.channel.close()
        if failure is None:
            return Error(
                f"diewith died (return code {returncode}) before it could start the command; "
                "check the limits on memory and processes that it was started under"
            )
        if failure["errno"] == errno.EAGAIN or (failure["errno"] and failure["code"] in _EXEC_FAILURES):
            return OSError(failure["errno"], os.strerror(failure["errno"]), self._program)
        return Error(f"diewith: {failure['message']}")
