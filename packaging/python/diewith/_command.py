"""Finding the binary, and building its command line."""

from __future__ import annotations

import functools
import math
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Error(subprocess.SubprocessError):
    """diewith itself has refused to start the command, and the message says why."""


class UnsupportedError(Error):
    """There is no diewith binary here."""


class Options(TypedDict, total=False):
    """What diewith does with a run: a command and all that it starts."""

    grace: float | None
    """Seconds from SIGTERM to SIGKILL: 3 unless given, and never with math.inf."""
    timeout: float | None
    """Seconds until the run is stopped. The return code is then 124."""
    name: str | None
    """The run's name in `diewith ps`."""
    max_memory: str | None
    """The most memory that the run may hold, such as "512M", "2G" or "50%"."""
    max_processes: int | None
    """The most processes that the run may have."""
    flags: Sequence[str]
    """Any other flags of diewith, such as ["--spare-in-use"]."""


class McpServer(TypedDict):
    """Keyword arguments for the MCP SDK's StdioServerParameters."""

    command: str
    args: list[str]


@functools.cache
def _find_binary() -> str | None:
    site = Path(__file__).parent.parent
    # The installer has recorded where it put the script, except that pip --target moves it afterwards.
    recorded = [
        site / file
        for distribution in metadata.distributions(name="diewith", path=[str(site)])
        for file in distribution.files or []
        if file.name == "diewith"
    ]
    return next((str(path.resolve()) for path in [site / "bin/diewith", *recorded] if path.is_file()), None)


def is_supported() -> bool:
    """Return whether diewith has a binary here, and so can protect a command."""
    return _find_binary() is not None


def binary_path() -> str:
    """Return the binary's absolute path, or raise UnsupportedError."""
    path = _find_binary()
    if path is None:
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
    return ["--reraise", *given, *options.get("flags", [])]


def mcp_server(command: str, args: Sequence[str] = (), **options: Unpack[Options]) -> McpServer:
    """Return the command and arguments for `StdioServerParameters(**mcp_server(...))`.

    They name this process as the launcher, so do not save them.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"mcp_server() takes no {min(unknown)!r}; if it is the SDK's, give it to StdioServerParameters")
    return {"command": binary_path(), "args": ["mcp", "run", *flags_for(options), "--", command, *args]}
