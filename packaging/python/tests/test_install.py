from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import DIST, TREE, assert_ends, first_line

FROM_DIST = ["--no-index", "--find-links", str(DIST)]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def check_command(command: Path) -> None:
    """Check that it is the binary itself, and ends a tree with its launcher."""
    assert not command.read_bytes().startswith(b"#!")
    with subprocess.Popen(["sh", "-c", '"$@"; exit', "sh", command, *TREE], stdout=subprocess.PIPE) as launcher:
        first_line(launcher)
        launcher.kill()
        assert_ends(launcher.stdout)


def binary_path(python: str | Path, folder: str = "") -> Path:
    return Path(
        run(python, "-c", f"import sys; sys.path[0] = {folder!r}; import diewith; print(diewith.binary_path())")
    )


@pytest.fixture(autouse=True)
def not_installed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("PYTHONPATH")


@pytest.fixture(params=["pip", "uv"])
def installer(request: pytest.FixtureRequest) -> list[str]:
    """The start of a command that installs in ./a venv, which is new and empty."""
    run(sys.executable, "-m", "venv", "--without-pip", "a venv")
    python = ["--python", "a venv/bin/python"]
    return [*PIP, *python, "install"] if request.param == "pip" else ["uv", "pip", "install", *python]


def test_installs_the_binary_as_its_script_and_nothing_else(installer: list[str]) -> None:
    run(*installer, *FROM_DIST, "diewith")
    command = Path("a venv/bin/diewith").resolve()
    check_command(command)
    assert binary_path("a venv/bin/python") == command
    assert len(list(Path("a venv").glob("lib/*/site-packages/*.dist-info"))) == 1


def test_finds_its_binary_in_a_target_folder(installer: list[str]) -> None:
    run(*installer, *FROM_DIST, "--target", "vendor", "diewith")
    assert binary_path("a venv/bin/python", "vendor") == Path("vendor/bin/diewith").resolve()


def test_finds_its_binary_in_the_users_folder() -> None:
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv")
    run(*PIP, "--python", "venv/bin/python", "install", "--user", *FROM_DIST, "diewith")
    assert binary_path("venv/bin/python") == Path(run("venv/bin/python", "-m", "site", "--user-base"), "bin/diewith")


def test_on_windows_it_installs_and_says_that_it_cannot_protect(installer: list[str]) -> None:
    windows = ["--python-platform", "windows"] if installer[0] == "uv" else ["--platform", "win_amd64", "--no-deps"]
    run(*installer, *FROM_DIST, *windows, "--target", ".", "diewith")
    for start in "Popen('true')", "mcp_server('true')", "create_subprocess_exec('true')":
        # Windows has no fcntl.
        source = f"""if True:
            import asyncio, sys
            sys.modules["fcntl"] = None
            import diewith
            print(diewith.is_supported())
            asyncio.run(diewith.{start})"""
        host = subprocess.run(["a venv/bin/python", "-c", source], capture_output=True, text=True, check=False)
        assert host.stdout == "False\n"
        assert "UnsupportedError: diewith cannot protect a command here" in host.stderr


@pytest.mark.parametrize("platform", ["aarch64-manylinux_2_17", "aarch64-unknown-linux-musl"])
def test_another_processor_gets_its_own_binary(platform: str) -> None:
    run(
        "uv",
        "pip",
        "install",
        *FROM_DIST,
        "--python",
        sys.executable,
        "--python-platform",
        platform,
        "-t",
        ".",
        "diewith",
    )
    header = Path("bin/diewith").read_bytes()[:20]
    assert (header[:4], header[18]) == (b"\x7fELF", 183)  # EM_AARCH64


def test_mcp_wrap_takes_an_installed_tool_but_not_one_in_the_cache_of_uvx() -> None:
    config, before = Path("mcp.json"), '{"mcpServers": {"a": {"command": "cat"}}}'
    config.write_text(before)
    options = [*FROM_DIST, "--python", sys.executable]
    assert run("uvx", *options, "diewith", "--", "echo", "ran") == "ran"
    cached = subprocess.run(
        ["uvx", *options, "diewith", "mcp", "wrap", "--yes", config], capture_output=True, check=False
    )
    assert b"uv tool install" in cached.stderr
    assert config.read_text() == before

    run("uv", "tool", "install", *options, "diewith")
    check_command(Path(".local/bin/diewith"))
    run(".local/bin/diewith", "mcp", "wrap", "--yes", config)
    assert str(Path(".local").resolve()) in config.read_text()
