from __future__ import annotations

import math
import subprocess
from subprocess import PIPE, STDOUT
from typing import TYPE_CHECKING, Any

import pytest

import diewith

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(diewith.run("true", capture_output=True).stdout, bytes)
    assert_type(diewith.run("true", text=True).stdout, str)
    assert_type(diewith.check_output("true", grace=1), bytes)
    assert_type(diewith.check_output("true", encoding="utf-8"), str)
    diewith.check_output("true", stdout=PIPE)  # type: ignore[call-overload]

CASES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "both streams": ("run", "cat; echo err >&2; exit 3", {"input": "in", "text": True, "capture_output": True}),
    "a checked failure": ("run", "echo out; echo err >&2; exit 3", {"capture_output": True, "check": True}),
    "a job left behind": ("check_output", "sleep 1 >/dev/null 2>&1 & echo ok", {"stderr": STDOUT}),
    "a failure": ("check_output", "echo out; kill $$", {}),
    "input of None": ("check_output", "cat", {"input": None, "encoding": "utf-8"}),
    "a timeout": ("run", "exec sleep 100", {"timeout": 0.05, "stdout": PIPE, "stderr": STDOUT}),
}


@pytest.mark.parametrize(("function", "script", "keywords"), CASES.values(), ids=CASES)
def test_gives_what_subprocess_gives(function: str, script: str, keywords: dict[str, Any]) -> None:
    def observe(module: object) -> object:
        try:
            return repr(getattr(module, function)(script, shell=True, **keywords))
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            return type(error), str(error), error.stdout, error.stderr

    assert observe(diewith) == observe(subprocess)


def test_a_timeout_ends_the_tree_without_a_grace_period() -> None:
    with pytest.raises(subprocess.TimeoutExpired):
        diewith.run("trap '' TERM; sleep 1000 & wait", shell=True, timeout=0.2, grace=math.inf)
    assert diewith.check_output([diewith.binary_path(), "ps", "--json"]).count(b'"diewith_pid"') == 1  # its own


def test_the_result_has_what_diewith_would_have_said() -> None:
    completed = diewith.run("ulimit -c 0; kill -SEGV $$", shell=True, capture_output=True)
    assert completed.result
    assert (completed.stderr, ["SIGSEGV" in line for line in completed.result["messages"]]) == (b"", [True])


def test_a_log_that_was_asked_for_is_written() -> None:
    assert b"diewith: " in diewith.run("true", flags=["-v"], capture_output=True).stderr
    assert not diewith.run("sleep 100 &", shell=True, flags=["--log", "log"], capture_output=True).stderr
    with open("log") as log:
        assert "ended 1 process" in log.read()
