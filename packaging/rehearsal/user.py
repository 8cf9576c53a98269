"""Someone who installs diewith, with an empty project and a home of their own."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = Path(os.environ["DIST"])

# A tree with an orphan in it. It lives until its stdin ends, and its stdout ends only when all of it has.
TREE = ["sh", "-c", "exec 3<&0; (cat <&3 &); echo started; exec cat"]
PATIENCE = 60

MCP_CONFIG = '{"mcpServers": {"a": {"command": "cat"}}}'


class User:
    def __init__(self, folder: Path, npm_registry: str, python_index: str) -> None:
        self.npm_registry, self.python_index = npm_registry, python_index
        # The spaces show up whatever is not quoted.
        self.home, self.project = folder.resolve() / "a home", folder.resolve() / "a project"
        self.home.mkdir()
        self.project.mkdir()
        (self.project / "package.json").write_text("{}")
        (self.home / ".npmrc").write_text(f"registry={npm_registry}\naudit=false\nfund=false\nupdate-notifier=false\n")
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder),
            "PATH": f"{self.home}/.local/bin:{os.environ['PATH']}",
            "DIEWITH_STATE_DIR": str(folder / "ledger"),
            # Every installer puts a global command in ~/.local/bin.
            "npm_config_prefix": f"{self.home}/.local",
            "PNPM_HOME": f"{self.home}/.local",
            "BUN_INSTALL": f"{self.home}/.local",
            # None of them may reach past this machine.
            "YARN_NPM_REGISTRY_SERVER": npm_registry,
            "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1",
            "YARN_ENABLE_TELEMETRY": "0",
            "DO_NOT_TRACK": "1",
            "PIP_INDEX_URL": python_index,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_DEFAULT_INDEX": python_index,
            "UV_PYTHON": sys.executable,
            "UV_PYTHON_DOWNLOADS": "never",
            # These two would refuse a release that is only seconds old.
            "YARN_NPM_MINIMAL_AGE_GATE": "0",
            "pnpm_config_minimum_release_age": "0",
            "pnpm_config_update_notifier": "false",
        }

    def attempt(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.project, env=self.env, input="", capture_output=True, text=True, check=False
        )

    def run(self, *command: str | Path) -> str:
        """Run a command that must succeed, and give its output."""
        done = self.attempt(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def fail(self, *command: str | Path) -> str:
        """Run a command that must fail, and give all that it says."""
        done = self.attempt(*command)
        assert done.returncode != 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def make_venv(self, *options: str) -> Path:
        """Make an empty virtual environment, and give its Python."""
        self.run(sys.executable, "-m", "venv", "--without-pip", *options, "venv")
        return self.project / "venv/bin/python"

    def check_command(self, *diewith: str | Path) -> None:
        """The main job: SIGKILL to a script that has run the command ends the tree.

        A wrapper that stayed between the script and diewith would fail this.
        """
        self.check_launcher("sh", "-c", '"$@"; exit', "sh", *diewith, "--")

    def check_launcher(self, *launcher: str | Path) -> None:
        """The main job, for a program that starts its arguments under diewith: SIGKILL to it ends the tree."""
        with subprocess.Popen(
            [*launcher, *TREE], cwd=self.project, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as process:
            assert process.stdout
            assert b"started\n" in iter(process.stdout.readline, b""), "the tree did not start"
            process.send_signal(signal.SIGKILL)
            while select.select([process.stdout], [], [], PATIENCE)[0]:
                if not process.stdout.read(4096):
                    return
            raise AssertionError("a process is left")

    def check_node_library(self, *node: str) -> None:
        host = 'require("diewith").spawn(process.argv[2], process.argv.slice(3), { stdio: "inherit" })'
        (self.project / "host.cjs").write_text(host)
        self.check_launcher(*node, "host.cjs")

    def check_python_library(self, python: Path) -> None:
        self.check_launcher(python, "-c", "import diewith, sys; diewith.Popen(sys.argv[1:]).wait()")

    def check_wrap_is_refused(self, *diewith: str, advice: str) -> None:
        """Check that mcp wrap writes no path in a cache, which may be cleared."""
        config = self.project / "mcp.json"
        config.write_text(MCP_CONFIG)
        assert advice in self.fail(*diewith, "mcp", "wrap", "--yes", config)
        assert config.read_text() == MCP_CONFIG

    def wrap(self, diewith: str | Path) -> Path:
        """Wrap a server, and give the program that a host would now start."""
        config = self.project / "mcp.json"
        config.write_text(MCP_CONFIG)
        self.run(diewith, "mcp", "wrap", "--yes", config)
        return Path(json.loads(config.read_text())["mcpServers"]["a"]["command"])

    def lend_go_caches(self) -> None:
        """Spare a build the downloading and compiling that a new home would need."""
        names = ["GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN"]
        values = subprocess.check_output(["go", "env", *names], text=True).splitlines()
        self.env.update(zip(names, values))
