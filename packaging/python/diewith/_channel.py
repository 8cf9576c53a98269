"""What connects this process to one run of diewith."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import threading
from typing import Any

from ._status import parse_lines


def above_stdio(fd: int) -> int:
    """Renumber a descriptor that has taken the place of a closed standard stream."""
    import fcntl  # noqa: PLC0415 (Windows has none)

    if fd > 2:  # noqa: PLR2004
        return fd
    try:
        return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(fd)


def _nameless_file() -> int:
    with contextlib.suppress(AttributeError, OSError):  # not every system has it
        return os.memfd_create("diewith-status")
    import tempfile  # noqa: PLC0415 (it is slow to import)

    fd, path = tempfile.mkstemp(prefix="diewith-status-")
    os.unlink(path)
    return fd


class Channel:
    """A socket for requests, which internal/run/control describes, and a file for status lines.

    A pipe in the file's place would need a thread to keep it from filling up. The socket
    gets one byte when the command has started, and its end when the run is over.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may send while this thread does
        self._lines: list[Any] = []
        self._descriptors = contextlib.ExitStack()
        import fcntl  # noqa: PLC0415 (Windows has none)

        self.status_fd = above_stdio(_nameless_file())
        self._descriptors.callback(os.close, self.status_fd)
        fcntl.fcntl(self.status_fd, fcntl.F_SETFL, os.O_APPEND)  # several threads of diewith write
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.socket = self._descriptors.enter_context(socket.socket(fileno=above_stdio(ours.detach())))
            self.socket.setblocking(False)
            self.their_fd = above_stdio(theirs.detach())
            """diewith's end of the socket. Whoever starts diewith closes it."""

    def __del__(self) -> None:
        self._descriptors.close()

    def send(self, request: str) -> None:
        """Send a request, unless the run is over."""
        with self._lock, contextlib.suppress(OSError):
            self.socket.send(f"{request}\n".encode(), getattr(socket, "MSG_NOSIGNAL", 0))

    def send_signal(self, sig: int) -> bool:
        """Have diewith send a signal. Return False for 0, and for what the system would refuse."""
        if not (isinstance(sig, int) and 0 < sig < signal.NSIG):
            return False
        self.send("kill" if sig == signal.SIGKILL else f"signal {sig:d}")
        return True

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the socket's byte or its end, and return whether either has come."""
        poller = select.poll()
        with self._lock:
            if self.socket.fileno() < 0:
                return True
            poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(None if timeout is None else max(timeout, 0) * 1000))

    def take_byte(self) -> None:
        """Read what wait() has found, so that the next wait() is for the socket's end."""
        with self._lock, contextlib.suppress(OSError):  # the run may be over already
            self.socket.recv(1)

    def lines(self) -> list[Any]:
        """Return the status lines so far."""
        with self._lock:
            if self.socket.fileno() >= 0:
                self._lines = parse_lines(os.pread(self.status_fd, os.fstat(self.status_fd).st_size, 0))
            return self._lines

    def close_if_over(self) -> bool:
        """Once diewith's own process has exited, give up the descriptors if its tree is gone too."""
        with self._lock:
            # The socket's end alone would not do, as a fork of ours may hold the other side.
            ended = self.wait(0)
            over = any(line["event"] == "done" for line in self.lines()) or ended
            if over:
                self.close()
            return over

    def close(self) -> None:
        """Give up the descriptors. The lines that were read are kept."""
        with self._lock:
            self._descriptors.close()
