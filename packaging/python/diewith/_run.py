"""subprocess.run and check_output under diewith."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from subprocess import check_output as _native_check_output
from typing import IO, TYPE_CHECKING, Any, AnyStr, Literal, TypedDict, overload

from ._launch import SharedKeywords, Word
from ._popen import Popen, by_name
from ._status import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CompletedProcess(subprocess.CompletedProcess[AnyStr]):
    """subprocess.CompletedProcess, with what diewith knows."""

    result: Result | None
    """How the run ended, as Popen.result() gives it."""


class _OutputKeywords(SharedKeywords, total=False):
    bufsize: int
    shell: bool
    input: str | bytes | None
    timeout: float | None


class _RunKeywords(_OutputKeywords, total=False):
    stdout: int | IO[Any] | None
    capture_output: bool
    check: bool


class _Text(TypedDict, total=False):
    text: bool | None
    universal_newlines: bool | None
    encoding: str | None
    errors: str | None


class _TextOutputKeywords(_OutputKeywords, _Text):
    pass


class _TextRunKeywords(_RunKeywords, _Text):
    pass


@overload
def run(
    args: Word | Sequence[Word], *, text: Literal[False] | None = None, **keywords: Unpack[_RunKeywords]
) -> CompletedProcess[bytes]: ...
@overload
def run(
    args: Word | Sequence[Word],
    *,
    text: Literal[True] = ...,
    universal_newlines: Literal[True] = ...,
    encoding: str = ...,
    errors: str = ...,
    **keywords: Unpack[_RunKeywords],
) -> CompletedProcess[str]: ...
@overload
def run(args: Word | Sequence[Word], **keywords: Unpack[_TextRunKeywords]) -> CompletedProcess[Any]: ...
def run(args: Word | Sequence[Word], *positional: Any, **keywords: Any) -> CompletedProcess[Any]:
    """Run a command as subprocess.run does. When this returns or times out, the whole tree is gone."""
    keywords = by_name(positional, keywords)
    data, timeout, check = keywords.pop("input", None), keywords.pop("timeout", None), keywords.pop("check", False)
    if data is not None:
        _make_pipes(keywords, "input", "stdin")
    if keywords.pop("capture_output", False):
        _make_pipes(keywords, "capture_output", "stdout", "stderr")
    with Popen(args, **keywords) as process:
        try:
            output = process.communicate(data, timeout)
        except BaseException:
            process.kill()  # the with statement waits, except after Ctrl-C
            raise
    completed = CompletedProcess(args, process.returncode, *output)
    completed.result = process.result()
    if check:
        completed.check_returncode()
    return completed


def _make_pipes(keywords: dict[str, Any], needed_by: str, *streams: str) -> None:
    if any(keywords.get(stream) is not None for stream in streams):
        raise ValueError(f"{needed_by} takes the place of {' and '.join(streams)}; give only one or the other")
    keywords.update(dict.fromkeys(streams, subprocess.PIPE))


@overload
def check_output(
    args: Word | Sequence[Word], *, text: Literal[False] | None = None, **keywords: Unpack[_OutputKeywords]
) -> bytes: ...
@overload
def check_output(
    args: Word | Sequence[Word],
    *,
    text: Literal[True] = ...,
    universal_newlines: Literal[True] = ...,
    encoding: str = ...,
    errors: str = ...,
    **keywords: Unpack[_OutputKeywords],
) -> str: ...
@overload
def check_output(args: Word | Sequence[Word], **keywords: Unpack[_TextOutputKeywords]) -> Any: ...  # noqa: ANN401
def check_output(args: Word | Sequence[Word], *positional: Any, **keywords: Any) -> Any:
    """Return a command's output as subprocess.check_output does, by way of run()."""
    if taken := keywords.keys() & {"stdout", "check"}:
        _native_check_output(args, **{key: keywords[key] for key in taken})  # raises its own error
    if keywords.get("input", ...) is None:  # to subprocess, this means an empty stdin and not ours
        keywords["input"] = "" if any(map(keywords.get, _Text.__optional_keys__)) else b""
    return run(args, *positional, stdout=subprocess.PIPE, check=True, **keywords).stdout
