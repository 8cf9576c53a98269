"""Start a command whose whole process tree ends when it exits or this process dies."""

from typing import TYPE_CHECKING

from ._command import Error, McpServer, Options, UnsupportedError, binary_path, is_supported, mcp_server
from ._popen import Popen
from ._run import CompletedProcess, check_output, run
from ._status import Limit, Result

if TYPE_CHECKING:
    from ._asyncio import Process, create_subprocess_exec, create_subprocess_shell
else:

    def __getattr__(name: str) -> object:
        """Import asyncio, which is slow to load, only for a program that uses it."""
        if name not in __all__:
            raise AttributeError(f"module 'diewith' has no attribute {name!r}")
        from . import _asyncio  # noqa: PLC0415

        return getattr(_asyncio, name)


__all__ = [
    "CompletedProcess",
    "Error",
    "Limit",
    "McpServer",
    "Options",
    "Popen",
    "Process",
    "Result",
    "UnsupportedError",
    "binary_path",
    "check_output",
    "create_subprocess_exec",
    "create_subprocess_shell",
    "is_supported",
    "mcp_server",
    "run",
]
