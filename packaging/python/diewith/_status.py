"""diewith's status lines."""

from __future__ import annotations

import json
from typing import Any, Literal, TypedDict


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
    messages: list[str]
    """What diewith would have logged, such as the processes that it had to end."""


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


def parse_lines(data: bytes) -> list[Any]:
    """Return the lines that are whole."""
    return [json.loads(line) for line in data.split(b"\n")[:-1]]


def result_of(lines: list[Any]) -> Result | None:
    """Return how the run ended, if the lines say so."""
    done = next((line for line in lines if line["event"] == "done"), None)
    if done is None:
        return None
    result: Result = done
    result["returncode"] = done["code"] if "code" in done else -done["signal"]
    result["limits"] = [line for line in lines if line["event"] == "limit"]
    result["messages"] = [line["message"] for line in lines if line["event"] == "log" and "message" in line]
    return result
