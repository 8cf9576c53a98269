from __future__ import annotations

import fcntl
import functools
import math
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from resource import RLIMIT_AS, setrlimit
from subprocess import PIPE, STDOUT
from typing import TYPE_CHECKING, Any

import pytest
from conftest import STUBBORN, TREE, assert_ends, first_line, start_host

import diewith

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(diewith.Popen("true").communicate()[0], bytes)
    assert_type(diewith.Popen("true", text=True).communicate()[0], str)
    assert_type(diewith.Popen("true", encoding="utf-8").communicate()[0], str)
    diewith.Popen("true", grace="3s")  # type: ignore[call-overload]

HALF_GIB = (512 << 20, 512 << 20)
SHOW_LIMITS = ["sh", "-c", "ulimit -a; ulimit -Ha"]
SHOW_IGNORED = ["bash", "-c", "trap -p"]


def limit_tightly() -> None:
    for kind, limit in {"AS": 64 << 20, "DATA": 32 << 20, "NOFILE": 12, "FSIZE": 0, "CPU": 100, "NPROC": 1}.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (limit, limit))


def limit_in_two_steps() -> None:
    resource.setrlimit(RLIMIT_AS, (256 << 20, resource.RLIM_INFINITY))
    resource.setrlimit(RLIMIT_AS, (resource.getrlimit(RLIMIT_AS)[0], 512 << 20))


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
    "a script with no #! line": (["./script"], {}),
    "a script whose interpreter is missing": (["./orphaned-script"], {}),
    "an argument that is too long": (["true", "x" * (4 << 20)], {}),
    "an empty program name": ([""], {}),
    "another executable": (["other name", "-c", "echo $0"], {"executable": "sh"}),
    "an empty first argument": (["", "-c", 'echo "[$0]"'], {"executable": "/bin/sh"}),
    "a first argument that is not UTF-8": ([b"\xff\n--", "-c", 'echo "$0"'], {"executable": b"sh"}),
    "an executable that is the first argument as a Path": (["/bin/echo", "a"], {"executable": Path("/bin/echo")}),
    "a missing executable": (["true"], {"executable": Path("/no/such/program")}),
    "a job left behind": ("sleep 1 >/dev/null 2>&1 & echo ok", {"shell": True}),
    "a crash": (["sh", "-c", "ulimit -c 0; kill -SEGV $$"], {}),
    "signals restored": (SHOW_IGNORED, {}),
    "signals not restored": (SHOW_IGNORED, {"restore_signals": False}),
    "SIGTERM ignored by preexec_fn": (SHOW_IGNORED, {"preexec_fn": lambda: signal.signal(15, signal.SIG_IGN)}),
    "SIGPIPE ignored by preexec_fn": (SHOW_IGNORED, {"preexec_fn": lambda: signal.signal(13, signal.SIG_IGN)}),
    "a limit on memory": (SHOW_LIMITS, {"preexec_fn": lambda: resource.setrlimit(RLIMIT_AS, HALF_GIB)}),
    "a limit set by an imported name": (SHOW_LIMITS, {"preexec_fn": lambda: setrlimit(RLIMIT_AS, HALF_GIB)}),
    "a limit set by a partial": (SHOW_LIMITS, {"preexec_fn": functools.partial(setrlimit, RLIMIT_AS, HALF_GIB)}),
    "a limit set in two steps": (SHOW_LIMITS, {"preexec_fn": limit_in_two_steps}),
    "many tight limits": (SHOW_LIMITS, {"preexec_fn": limit_tightly}),
    "tight limits and long arguments": (["true", *["x" * 100_000] * 9], {"preexec_fn": limit_tightly}),
    "tight limits and a missing program": (["no-such-program"], {"preexec_fn": limit_tightly}),
    "a limit that is not valid": (["true"], {"preexec_fn": lambda: setrlimit(RLIMIT_AS, (2 << 30, 1 << 30))}),
    "the descriptors after a preexec_fn": (["ls", "/dev/fd"], {"preexec_fn": os.setsid}),
}


@pytest.mark.parametrize(("args", "keywords"), CASES.values(), ids=CASES)
def test_gives_what_subprocess_gives(args: object, keywords: dict[str, Any]) -> None:
    for name, text in {"script": "echo ran", "orphaned-script": "#!/no/such/shell"}.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)

    def observe(popen: type[subprocess.Popen[Any]]) -> object:
        try:
            with popen(args, stdin=PIPE, stdout=PIPE, stderr=STDOUT, **keywords) as process:  # type: ignore[call-overload]
                return process.communicate("" if "encoding" in keywords else b"in"), process.returncode, process.args
        except OSError as error:
            return type(error), error.errno, error.filename, str(error)
        except subprocess.SubprocessError as error:
            return type(error), str(error)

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
    assert ["ended 1 process" in message for message in result["messages"]] == [True]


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
    assert (process.returncode, result["returncode"]) == (-sent, -sent)


def start_stubborn(grace: float) -> subprocess.Popen[bytes]:
    process = diewith.Popen([sys.executable, "-c", STUBBORN], stdin=PIPE, stdout=PIPE, stderr=STDOUT, grace=grace)
    assert first_line(process) == b"ready"
    return process


@pytest.mark.parametrize("suspended", [False, True])
def test_after_kill_and_wait_the_whole_tree_is_dead(suspended: bool) -> None:
    with start_stubborn(grace=math.inf) as process, open("lock") as lock:
        if suspended:
            process.send_signal(signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        process.kill()
        assert process.wait(60) == -signal.SIGKILL
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert process.communicate()[0] == b""


def test_kill_leaves_what_is_spared() -> None:
    script = "exec 3<&0; setsid sh -c 'echo ready; exec cat' <&3 & exec sleep 100"
    with diewith.Popen(script, shell=True, stdin=PIPE, stdout=PIPE, flags=["--spare-detached"]) as process:
        first_line(process)
        process.kill()
        process.wait()
        assert process.communicate(b"alive")[0] == b"alive"


def test_any_other_signal_is_only_passed_on() -> None:
    # With no grace period, a stop would kill the command before it could answer.
    with start_stubborn(grace=0) as process:
        for send in process.send_signal, functools.partial(os.kill, process.pid):
            for sig in signal.SIGTERM, signal.SIGINT:
                send(sig)
                assert first_line(process) == sig.name[3:].encode()
        process.communicate(b"7\n")
    assert process.returncode == 7


def test_a_signal_that_does_not_exist_is_refused() -> None:
    with diewith.Popen("cat", stdin=PIPE) as process, pytest.raises(OSError, match="Invalid argument"):
        process.send_signal(1000)


def test_stop_asks_first() -> None:
    with diewith.Popen("trap 'exit 9' TERM; echo ready; sleep 100 & wait", shell=True, stdout=PIPE) as process:
        first_line(process)
        result = process.stop()
    assert result
    assert (process.returncode, result["reason"], process.stop()) == (9, "signal", result)


def test_the_result_comes_even_if_something_else_kills_diewith() -> None:
    with diewith.Popen(TREE, stdout=PIPE) as process:
        first_line(process)
        os.kill(process.pid, signal.SIGKILL)
        result = process.result()
    assert result
    assert result["reason"] == "front"


def test_a_finished_process_holds_no_descriptor() -> None:
    before = os.listdir("/dev/fd")
    waited, polled = diewith.Popen("true"), diewith.Popen("true")
    waited.wait()
    os.waitid(os.P_PID, polled.pid, os.WEXITED | os.WNOWAIT)
    assert (polled.poll(), os.listdir("/dev/fd")) == (0, before)
    assert polled.result()


def test_starts_no_thread_and_works_at_exit() -> None:
    # From Python 3.12, a thread makes os.fork() warn, and cannot be started at exit.
    source = """if True:
        import _thread, atexit, diewith, subprocess
        atexit.register(diewith.run, ["echo", "at exit"])
        with diewith.Popen("cat", stdin=subprocess.PIPE, max_processes=9):
            print(_thread._count(), flush=True)"""
    with start_host(source) as host:
        assert host.communicate()[0] == b"0\nat exit\n"


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")
@pytest.mark.parametrize("how", ["user=65534", "user=65534, close_fds=False", "preexec_fn=lambda: os.setuid(65534)"])
def test_runs_as_a_user_who_cannot_reach_the_package(how: str, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(Path(diewith.__file__).parent.parent, "private")
    os.chmod("private", 0o700)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("private"))
    with start_host(f"import diewith, os; diewith.run('id -u; ls /dev/fd/', shell=True, cwd='/', {how})") as host:
        assert host.communicate()[0].split() == b"65534 0 1 2 3".split()


def test_says_so_if_a_limit_keeps_diewith_itself_from_starting() -> None:
    out_of_sight = [setrlimit]
    with pytest.raises(diewith.Error, match="limits on memory"):
        diewith.Popen("true", preexec_fn=lambda: out_of_sight[0](RLIMIT_AS, (64 << 20, 64 << 20)), stderr=PIPE)


def test_stops_a_run_at_its_timeout() -> None:
    process = diewith.Popen(["sleep", "100"], timeout=1e-5, grace=math.inf)
    result = process.result()
    assert result
    assert (process.returncode, result["reason"]) == (124, "timeout")


def test_kills_after_the_grace_period_under_the_given_name() -> None:
    with diewith.Popen(
        "trap '' TERM; echo ready; exec sleep 100", shell=True, stdout=PIPE, grace=3.6, name="--odd"
    ) as process:
        first_line(process)
        listed = subprocess.check_output([diewith.binary_path(), "ps", "--json"])
        began = time.monotonic()
        process.stop()
    assert b'"--odd"' in listed
    assert time.monotonic() - began >= 3.6  # longer than by default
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
        ({"flags": ["echo"]}, diewith.Error, "not a flag"),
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
