"""The lines of --status-fd."""

from __future__ import annotations

import json
import threading
from concurrent.futures import Future
from typing import Literal, TypedDict


class _Peaks(TypedDict, total=False):
    """Given only where a limit is set."""

    peak_memory_bytes: int
    peak_processes: int


class Result(_Peaks):
    """How a run ended. Each list has at most ten names, and its count is the full number."""

    pid: int
    returncode: int
    """The command's own, even after a timeout: negative if a signal killed it."""
    reason: str
    """Why the run ended: "command", "signal", "timeout", "max-memory" and so on."""
    ended: list[str]
    """The processes that diewith had to end."""
    ended_count: int
    killed: list[str]
    """Those that needed SIGKILL."""
    killed_count: int
    left: list[str]
    """Those that it could not end."""
    left_count: int
    spared: list[str]
    spared_count: int
    limits: list[Limit]


class Limit(TypedDict):
    """A job, or the command itself, was ended because the run had passed a limit."""

    pid: int
    reason: Literal["max-memory", "max-processes"]
    target: Literal["job", "command"]
    command: list[str]
    held: int
    """The bytes or processes that the target held, of the run's total."""
    total: int
    limit: int
    message: str


class Failure(TypedDict):
    """Why nothing was started."""

    errno: int
    code: int
    message: str


class Status:
    """Reads the descriptor in a thread, since diewith drops the lines that nobody reads."""

    def __init__(self, read_end: int) -> None:
        self.started: Future[int | Failure | None] = Future()
        """The command's PID, or why there is none, as far as diewith has said."""
        self.done: Future[Result | None] = Future()
        for future in self.started, self.done:
            future.set_running_or_notify_cancel()  # a cancelled waiter then leaves it for the next
        threading.Thread(target=self._read, args=[read_end], name="diewith status", daemon=True).start()

    def _read(self, read_end: int) -> None:
        limits: list[Limit] = []
        result: Result | None = None
        try:
            with open(read_end, "rb") as lines:
                # A fork of ours may hold the pipe open, so do not wait for its end after the last line.
                for line in map(json.loads, lines):
                    if line["event"] == "start":
                        self.started.set_result(line["pid"])
                    elif line["event"] == "limit":
                        limits.append(line)
                    elif line["event"] == "error":
                        self.started.set_result(line)
                        break
                    elif line["event"] == "done":
                        line.update(returncode=line["code"] if "code" in line else -line["signal"], limits=limits)
                        result = line
                        break
        finally:
            if not self.started.done():
                self.started.set_result(None)
            self.done.set_result(result)
