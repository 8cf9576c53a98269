from __future__ import annotations

import math
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE
from typing import TYPE_CHECKING, Any

import pytest
from conftest import TREE, assert_ends, first_line, start_host

import diewith

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(diewith.Popen("true").communicate()[0], bytes)
    assert_type(diewith.Popen("true", text=True).communicate()[0], str)
    assert_type(diewith.Popen("true", encoding="utf-8").communicate()[0], str)
    diewith.Popen("true", grace="3s")  # type: ignore[call-overload]

CASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "an exit code": (["sh", "-c", "cat; exit 3"], {}),
    "the exit code of a usage error": (["sh", "-c", "exit 2"], {}),
    "the exit code of a missing program": (["sh", "-c", "exit 127"], {}),
    "the exit code of a signal": (["sh", "-c", "exit 143"], {}),
    "death by SIGTERM": (["sh", "-c", "kill $$"], {}),
    "death by SIGKILL": (["sh", "-c", "kill -9 $$"], {}),
    "death by SIGPIPE": (["sh", "-c", "kill -PIPE $$"], {}),
    "a missing program": (["no-such-program", "a"], {}),
    "a missing path": (["/no/such/program"], {}),
    "a command line in one string": ("echo a", {}),
    "a program named as a flag": (["--version"], {}),
    "a program that PATH lacks": (["sh"], {"env": {"PATH": "/nowhere"}}),
    "a file that is not executable": (["/etc/passwd"], {}),
    "a path through a file": (["/etc/passwd/a"], {}),
    "a missing directory": (["true"], {"cwd": "/no/such/directory"}),
    "a program named as a subcommand": (["ps", "-o", "pid=", "-p", "1"], {}),
    "a lone path": (Path("/bin/pwd"), {"cwd": "/"}),
    "odd arguments": ((b"printf", "[%s]", "", "a b", "--", Path("$HOME"), b"\xff\n"), {}),
    "text": (["echo", "é"], {"encoding": "utf-8"}),
    "a shell": ("echo $((1 + 2)); exit 4", {"shell": True}),
    "a shell with arguments": (['echo "$0 $1"', "a", "b"], {"shell": True}),
    "a chosen shell": ("echo ${BASH_VERSION:+bash}", {"shell": True, "executable": "bash"}),
    "open descriptors": (["ls", "/dev/fd"], {}),
    "descriptors left open": (["ls", "/dev/fd"], {"close_fds": False}),
    "a session of its own": (["sh", "-c", "umask"], {"start_new_session": True, "umask": 0o27}),
}


@pytest.mark.parametrize(("args", "keywords"), CASES.values(), ids=CASES)
def test_gives_what_subprocess_gives(args: object, keywords: dict[str, Any]) -> None:
    def observe(popen: type[subprocess.Popen[Any]]) -> object:
        try:
            with popen(args, stdin=PIPE, stdout=PIPE, **keywords) as process:  # type: ignore[call-overload]
                return process.communicate("" if "encoding" in keywords else b"in"), process.returncode, process.args
        except OSError as error:
            return type(error), error.errno, error.filename, str(error)

    assert observe(diewith.Popen) == observe(subprocess.Popen)


def test_takes_arguments_by_position() -> None:
    untyped: Any = diewith.Popen
    assert untyped(["echo", "a"], 0, None, None, PIPE).communicate() == (b"a\n", None)


def test_passes_descriptors() -> None:
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe:
        with open(write_end, "wb"):
            assert diewith.Popen(["bash", "-c", f"echo passed >&{write_end}"], pass_fds=[write_end]).wait() == 0
        assert pipe.read() == b"passed\n"


def test_works_with_the_standard_streams_closed() -> None:
    source = "import diewith, os; os.closerange(0, 3); os._exit(diewith.Popen('exit 7', shell=True).wait())"
    with start_host(source) as host:
        assert host.wait() == 7


def test_gives_the_commands_pid_and_what_had_to_be_ended() -> None:
    with diewith.Popen("sleep 100 & echo $$; exit 5", shell=True, stdout=PIPE) as process:
        assert process.command_pid == int(first_line(process))
        result = process.result()
    assert result
    assert (result["returncode"], result["reason"], result["ended_count"]) == (5, "command", 1)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_tree_and_is_the_return_code(sent: int) -> None:
    with diewith.Popen(TREE, stdout=PIPE) as process:
        first_line(process)
        with pytest.raises(subprocess.TimeoutExpired):
            process.result(timeout=0)
        process.send_signal(sent)
        result = process.result()
        assert_ends(process.stdout)
    assert result
    assert (process.returncode, result["returncode"]) == (-sent, -signal.SIGTERM)


def test_stops_a_run_at_its_timeout() -> None:
    process = diewith.Popen(["sleep", "100"], timeout=1e-5, grace=math.inf)
    result = process.result()
    assert result
    assert (process.returncode, result["reason"]) == (124, "timeout")


def test_kills_after_the_grace_period_under_the_given_name() -> None:
    with diewith.Popen("trap '' TERM; echo; exec sleep 100", shell=True, stdout=PIPE, grace=0, name="--odd") as process:
        first_line(process)
        listed = subprocess.check_output([diewith.binary_path(), "ps", "--json"])
        words = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(process.pid)])
        process.terminate()
    assert b'"--odd"' in listed
    assert b"--grace 0" in words
    assert process.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("reason", "options"), [("max-memory", {"max_memory": "1K"}), ("max-processes", {"max_processes": 1})]
)
def test_reports_a_run_that_passes_a_limit(reason: str, options: diewith.Options) -> None:
    process = diewith.Popen("sleep 100 | sleep 100", shell=True, **options)
    result = process.result()
    assert result
    assert (process.returncode, result["reason"]) == (122, reason)
    assert [(limit["reason"], limit["target"]) for limit in result["limits"]] == [(reason, "command")]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"grace": -1}, diewith.Error, "--grace.*is not a duration"),
        ({"max_memory": "lots"}, diewith.Error, "--max-memory.*is not a size"),
        ({"flags": ["--watch-fd", "99"]}, diewith.Error, "--watch-fd 99"),
        ({"executable": "/usr/bin/touch"}, ValueError, "argv"),
        ({"no_such_keyword": 1}, TypeError, "no_such_keyword"),
    ],
)
def test_says_why_it_refuses_and_starts_nothing(keywords: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        diewith.Popen(["touch", "started"], stderr=subprocess.DEVNULL, **keywords)
    assert not Path("started").exists()


def test_a_tree_outlives_the_thread_that_started_it() -> None:
    with ThreadPoolExecutor(8) as threads:
        processes = list(threads.map(lambda _: diewith.Popen("cat", stdin=PIPE, stdout=PIPE), range(8)))
    for process in processes:
        assert (process.communicate(b"alive")[0], process.returncode) == (b"alive", 0)


def test_a_tree_ends_when_the_host_is_killed() -> None:
    with start_host(f"import diewith; diewith.Popen({TREE}).wait()") as host:
        first_line(host)
        host.kill()
        assert_ends(host.stdout)


def test_a_tree_ends_when_the_host_exits_and_does_not_delay_that() -> None:
    with start_host(f"import diewith, sys; diewith.Popen({TREE}); sys.stdin.read()") as host:
        first_line(host)
        assert host.communicate(timeout=60)[0] == b""


def test_nothing_starts_if_the_host_dies_before_diewith_has_looked() -> None:
    # Between the fork and the exec, the child kills the host and waits to be adopted.
    source = f"""if True:
        import diewith, os
        host = os.getpid()
        def lose_host():
            os.kill(host, 9)
            while os.getppid() == host:
                os.sched_yield()
        diewith.Popen({TREE}, preexec_fn=lose_host)"""
    with start_host(source) as host:
        assert host.stdout
        assert host.stdout.readline() == b""
