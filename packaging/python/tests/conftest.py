"""The tests import diewith from where scripts/check-libraries has put it, beside a binary."""

from __future__ import annotations

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pytest

import diewith

# A tree with an orphan in it. Its stdout ends only when all of it has.
TREE = ["sh", "-c", "(sleep 100 &); echo $$; exec sleep 100"]

# It holds a lock, and so does its child. Neither ends on SIGTERM or SIGINT, which the parent reports.
# It uses sigwait, as Python puts off the handler of a signal that comes just before a read blocks.
STUBBORN = """
import fcntl, os, signal, sys, threading, time
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
signal.pthread_sigmask(signal.SIG_BLOCK, reported := [signal.SIGTERM, signal.SIGINT])
if os.fork() == 0:
    os.write(1, b"ready\\n")
    time.sleep(100)
def report():
    while True:
        os.write(1, signal.sigwait(reported).name[3:].encode() + b"\\n")
threading.Thread(target=report, daemon=True).start()
sys.exit(int(input()))
"""


def assert_ends(stream: IO[bytes] | IO[str] | None) -> None:
    """Wait for every holder of a pipe to go, for less than the tree would live by itself."""
    assert stream
    while True:
        assert select.select([stream], [], [], 60)[0], "a process is left"
        if not os.read(stream.fileno(), 4096):
            return


def first_line(process: subprocess.Popen[bytes]) -> bytes:
    assert process.stdout
    line: bytes = process.stdout.readline()
    assert line
    return line.strip()


def start_host(source: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-c", source], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.fixture(autouse=True)
def isolated(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Give each test a folder, a home and a ledger of its own."""
    assert diewith.is_supported()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DIEWITH_STATE_DIR", str(tmp_path / "ledger"))
    for name in list(os.environ):
        if name.startswith("XDG_"):
            monkeypatch.delenv(name)
    yield
    with pytest.raises(ChildProcessError):  # every child has been waited for
        os.waitpid(-1, os.WNOHANG)
