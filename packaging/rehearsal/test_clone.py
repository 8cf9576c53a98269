"""Installing from a clone's URL. That is the last commit, not the files in the checkout."""

from __future__ import annotations

import shutil
import sys

import pytest
from user import ROOT, User

URL = f"git+{ROOT.as_uri()}"
PIP = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]


@pytest.fixture(autouse=True)
def able_to_build(user: User) -> None:
    user.lend_go_caches()
    # Under sudo, the checkout is another user's.
    user.run("git", "config", "--global", "safe.directory", "*")


def test_npm_builds_the_command_and_the_library(user: User) -> None:
    user.run("npm", "install", URL)
    user.check_command("node_modules/.bin/diewith")
    user.check_node_library("node")


def test_npm_builds_a_global_command(user: User) -> None:
    # Without --install-links, npm links to its temporary clone of any package that it must build.
    user.run("npm", "install", "--global", "--install-links", URL)
    user.check_command(user.home / ".local/bin/diewith")


def test_pip_builds_the_command_and_the_library(user: User) -> None:
    python = user.make_venv()
    user.run(*PIP, "install", URL)
    user.check_command(python.with_name("diewith"))
    user.check_python_library(python)
    assert user.run("git", "-C", ROOT, "rev-parse", "--short=12", "HEAD") in user.run(*PIP, "freeze")


@pytest.mark.parametrize("installer", [["npm"], PIP], ids=["npm", "pip"])
def test_without_go_it_says_what_is_needed(user: User, installer: list[str]) -> None:
    user.make_venv()
    for program in "sh", "git", "node", "npm", "dirname", "sed":
        (user.home / program).symlink_to(str(shutil.which(program)))
    user.env["PATH"] = str(user.home)
    assert "building from a clone needs Go" in user.fail(*installer, "install", URL)
