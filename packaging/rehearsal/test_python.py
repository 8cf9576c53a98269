from __future__ import annotations

import ensurepip
import sys
from pathlib import Path

import pytest
from user import DIST, User

PIP = [sys.executable, "-m", "pip"]


def installer(name: str, python: Path) -> list[str]:
    """The start of a command that installs for that Python."""
    chosen = ["--python", str(python)]
    return [*PIP, *chosen, "install"] if name == "pip" else ["uv", "pip", "install", *chosen]


def binary_path(user: User, python: Path) -> Path:
    return Path(user.run(python, "-c", "import diewith; print(diewith.binary_path())"))


@pytest.mark.parametrize("name", ["pip", "uv"])
def test_a_venv_gets_the_command_and_the_library_and_nothing_else(user: User, name: str) -> None:
    python = user.make_venv()
    user.run(*installer(name, python), "diewith")
    user.check_command(python.with_name("diewith"))
    user.check_python_library(python)
    assert binary_path(user, python) == python.with_name("diewith")
    assert len(list(user.project.glob("venv/lib/*/site-packages/*.dist-info"))) == 1


@pytest.mark.parametrize("name", ["pip", "uv"])
def test_the_library_finds_its_binary_in_a_target_folder(user: User, name: str) -> None:
    python = user.make_venv()
    user.run(*installer(name, python), "--no-index", "--find-links", DIST, "--target", ".", "diewith")
    assert binary_path(user, python) == user.project / "bin/diewith"


def test_the_library_finds_its_binary_in_the_users_folder(user: User) -> None:
    python = user.make_venv("--system-site-packages")
    user.run(*installer("pip", python), "--user", "diewith")
    assert binary_path(user, python) == Path(user.run(python, "-m", "site", "--user-base"), "bin/diewith")


@pytest.mark.parametrize(("runner", "install"), [("uvx", "uv tool install"), ("pipx run", "pipx install")])
def test_a_tool_runs_from_a_cache_but_wraps_only_once_installed(user: User, runner: str, install: str) -> None:
    # pipx first fetches pip, which our index does not have.
    user.env["PIP_FIND_LINKS"] = str(Path(ensurepip.__file__).with_name("_bundled"))
    user.check_launcher(*runner.split(), "diewith", "-q", "--")
    user.check_wrap_is_refused(*runner.split(), "diewith", advice=f"{install} diewith")
    user.run(*install.split(), "diewith")
    command = user.home / ".local/bin/diewith"
    user.check_command(command)
    assert user.wrap(command) == command


@pytest.mark.parametrize(("name", "windows"), [("pip", "--platform=win_amd64"), ("uv", "--python-platform=windows")])
def test_on_windows_it_installs_and_says_that_it_cannot_protect(user: User, name: str, windows: str) -> None:
    python = user.make_venv()
    user.run(*installer(name, python), windows, "--no-deps", "--target", ".", "diewith")
    host = "import asyncio, sys; sys.modules['fcntl'] = None; import diewith; "  # Windows has no fcntl
    assert user.run(python, "-c", host + "print(diewith.is_supported())") == "False"
    for start in "Popen('true')", "mcp_server('true')", "create_subprocess_exec('true')":
        said = user.fail(python, "-c", host + f"asyncio.run(diewith.{start})")
        assert "UnsupportedError: diewith cannot protect a command here" in said
