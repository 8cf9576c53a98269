"""Runs CPython's own tests of subprocesses, with diewith's functions in the place of the originals.

Usage: python3 test_cpython.py subprocess|asyncio [PART/PARTS]

It is a program and not for pytest, since it needs a Python that has its `test` package,
as Debian's has with libpython3.11-testsuite.
"""

from __future__ import annotations

import asyncio
import importlib
import subprocess
import sys
import unittest
from collections.abc import Iterator

import diewith

# These two mock subprocess's insides. docs/hosts.md has the differences that a user can meet.
EXPECTED_FAILURES = {
    "test_repr",  # it keeps Popen from starting anything, and ours waits to hear of the start
    "test_run_keyboardinterrupt_no_kill",  # it replaces subprocess.Popen, which our run() does not call
}


def replace(module: object, *names: str) -> None:
    for name in names:
        setattr(module, name, getattr(diewith, name))


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def main(subject: str, share: str = "1/1") -> bool:
    if subject == "subprocess":
        replace(subprocess, "Popen", "run", "check_output")
        module = "test.test_subprocess"
    else:
        for target in asyncio, asyncio.subprocess:
            replace(target, "create_subprocess_exec", "create_subprocess_shell")
        module = "test.test_asyncio.test_subprocess"
    part, parts = map(int, share.split("/"))
    tests = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(module))))
    for test in tests:
        if test.id().rpartition(".")[2] in EXPECTED_FAILURES:
            unittest.expectedFailure(test)
    result = unittest.TextTestRunner().run(unittest.TestSuite(tests[part - 1 :: parts]))
    return result.wasSuccessful() and result.testsRun > len(result.skipped)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
