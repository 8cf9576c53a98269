"""Finding the binary, and building its command line."""

from __future__ import annotations

import contextlib
import csv
import fnmatch
import functools
import math
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Error(subprocess.SubprocessError):
    """diewith itself has refused to start the command, and the message says why."""


class UnsupportedError(Error):
    """There is no diewith binary here."""


class RunOptions(TypedDict, total=False):
    """The Options that run() shares, as its timeout is subprocess's own."""

    grace: float | None
    """Seconds from SIGTERM to SIGKILL: 3 unless given, and never with math.inf."""
    name: str | None
    """The run's name in `diewith ps`."""
    max_memory: str | None
    """The most memory that the run may hold, such as "512M", "2G" or "50%"."""
    max_processes: int | None
    """The most processes that the run may have."""
    flags: Sequence[str]
    """Any other flags of diewith, such as ["--spare-in-use"]."""


class Options(RunOptions, total=False):
    """What diewith does with a run: a command and all that it starts."""

    timeout: float | None
    """Seconds until the run is stopped. The return code is then 124."""


class McpServer(TypedDict):
    """Keyword arguments for the MCP SDK's StdioServerParameters."""

    command: str
    args: list[str]


@functools.cache
def _find_binary() -> str | None:
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # The installer has recorded where it put the script, except that pip --target moves it afterwards.
    places = ["bin/diewith"]
    # importlib.metadata would read the same, but takes 40 ms to import. A zipped package has no binary to run.
    with contextlib.suppress(OSError):
        for folder in fnmatch.filter(os.listdir(site), "diewith-*.dist-info"):
            with open(os.path.join(site, folder, "RECORD"), encoding="utf-8", newline="") as record:
                places += [row[0] for row in csv.reader(record) if row and os.path.basename(row[0]) == "diewith"]
    paths = (os.path.realpath(os.path.join(site, place)) for place in places)
    return next(filter(os.path.isfile, paths), None)


def is_supported() -> bool:
    """Return whether diewith has a binary here, and so can protect a command."""
    return _find_binary() is not None


def binary_path() -> str:
    """Return the binary's absolute path, or raise UnsupportedError."""
    path = _find_binary()
    if path is None:
        import platform  # noqa: PLC0415 (it is slow to import)

        raise UnsupportedError(
            f"diewith cannot protect a command here ({sys.platform}, {platform.machine()}): this installation has no "
            "binary. There are wheels with one for Linux and macOS. Elsewhere, ask diewith.is_supported() and start "
            "the command without it."
        )
    return path


def flags_for(options: Options) -> list[str]:
    """Return diewith's flags for the options."""
    grace, timeout = options.get("grace"), options.get("timeout")
    values = {
        "--ppid": os.getpid(),  # if we die before diewith has looked, it starts nothing
        "--grace": None if grace is None else "none" if grace == math.inf else f"{grace:f}",
        "--timeout": None if timeout in (None, math.inf) else f"{timeout:f}",
        "--name": options.get("name"),
        "--max-memory": options.get("max_memory"),
        "--max-processes": options.get("max_processes"),
    }
    given = [word for flag, value in values.items() if value is not None for word in (flag, str(value))]
    return [*given, *options.get("flags", [])]


def mcp_server(command: str, args: Sequence[str] = (), **options: Unpack[Options]) -> McpServer:
    """Return the command and arguments for `StdioServerParameters(**mcp_server(...))`.

    They name this process as the launcher, so do not save them.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"mcp_server() takes no {min(unknown)!r}; if it is the SDK's, give it to StdioServerParameters")
    return {"command": binary_path(), "args": ["mcp", "run", "--reraise", *flags_for(options), "--", command, *args]}
