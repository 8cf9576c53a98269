"""Builds diewith for `pip install git+URL`, with the Go that is in PATH.

This is a build backend as PEP 517 defines one. It runs at the top of the clone.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path


class UnsupportedOperation(Exception):  # noqa: N818 (PEP 517 chose the name)
    """Tells a front end to build the wheel straight from the clone."""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """Write a wheel for this machine, and return its name."""
    tag = re.sub(r"\W", "_", sysconfig.get_platform()).lower()
    with tempfile.TemporaryDirectory() as folder:
        binary = f"{folder}/diewith"
        _run("scripts/build", binary)
        _run("go", "run", "-C", "packaging", "./clonewheel", binary, _run("scripts/version"), tag, folder)
        (wheel,) = Path(folder).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("diewith has no source distribution; install it from a clone")


def _run(*command: str) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.returncode)  # the command has said why, and a traceback would bury that
    return done.stdout.strip()
