"""Start a command whose whole process tree ends when it exits or this process dies."""

from ._asyncio import Process, create_subprocess_exec, create_subprocess_shell
from ._command import Error, McpServer, Options, UnsupportedError, binary_path, is_supported, mcp_server
from ._popen import Popen
from ._status import Limit, Result

__all__ = [
    "Error",
    "Limit",
    "McpServer",
    "Options",
    "Popen",
    "Process",
    "Result",
    "UnsupportedError",
    "binary_path",
    "create_subprocess_exec",
    "create_subprocess_shell",
    "is_supported",
    "mcp_server",
]
