from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest
from user import DIST, ROOT, User

COMMAND = "node_modules/.bin/diewith"


@pytest.mark.parametrize(("manager", "runtime"), [("npm", "node"), ("pnpm", "node"), ("bun", "bun")])
def test_a_project_gets_the_command_and_the_library(user: User, manager: str, runtime: str) -> None:
    user.run(manager, "add", "--ignore-scripts", "diewith")
    user.check_command(COMMAND)
    user.check_node_library(runtime)
    binaries = user.run("find", user.project, "-type", "f", "-path", "*/@diewith/*/bin/diewith")
    assert binaries == user.run(runtime, "-p", 'require("diewith").binaryPath()')  # and no other system's


@pytest.mark.parametrize("linker", ["pnp", "node-modules", "pnpm"])
def test_a_yarn_project_gets_the_command_and_the_library(user: User, linker: str) -> None:
    user.env["YARN_NODE_LINKER"] = linker
    (user.project / "package.json").write_text('{"scripts": {"guarded": "diewith"}}')
    user.run("yarn", "add", "diewith")
    user.check_launcher("yarn", "diewith", "--")
    user.check_launcher("yarn", "guarded", "--")
    user.check_command(user.run("yarn", "bin", "diewith"))
    user.check_node_library("node", *(["--require", "./.pnp.cjs"] if linker == "pnp" else []))


@pytest.mark.parametrize("manager", ["npm", "pnpm", "bun"])
def test_a_global_install_gives_the_command(user: User, manager: str) -> None:
    user.run(manager, "add", "--global", "--ignore-scripts", "diewith")
    command = user.home / ".local/bin/diewith"
    user.check_command(command)
    # What a host starts at each launch is the binary, not the script that finds it.
    assert user.wrap(command).match("@diewith/*/bin/diewith")


@pytest.mark.parametrize("runner", ["npx --yes", "pnpm dlx", "yarn dlx", "bun x"])
def test_a_runner_runs_it_but_mcp_wrap_writes_no_path_in_that_cache(user: User, runner: str) -> None:
    user.check_launcher(*runner.split(), "diewith", "-q", "--")
    user.check_wrap_is_refused(*runner.split(), "diewith", advice="install -g diewith")


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_the_tarballs_install_with_no_registry(user: User, manager: str) -> None:
    platform = user.run("node", "-p", "process.platform + '-' + process.arch")
    # For a tarball, pnpm 12 insists on finding even the optional dependencies.
    (user.project / "pnpm-workspace.yaml").write_text('ignoredOptionalDependencies: ["@diewith/*"]')
    user.run(manager, "add", "--offline", *DIST.glob("npm/diewith-[0-9]*"), *DIST.glob(f"npm/diewith-{platform}-*"))
    user.check_command(COMMAND)
    user.check_node_library("node")


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_where_there_is_no_binary_it_installs_and_says_so(user: User, manager: str) -> None:
    user.run(manager, "add", "--os=win32", "diewith")
    assert user.run("node", "-p", 'require("diewith").isSupported()') == "false"
    for call in "binaryPath()", 'spawn("true")', 'mcpServer("true")':
        said = user.fail("node", "-e", f'require("diewith").{call}')
        assert "cannot protect a command here" in said
        assert "ERR_DIEWITH_UNSUPPORTED" in said
    refusal = user.attempt(COMMAND, "true")
    assert (refusal.returncode, "cannot protect a command here" in refusal.stderr) == (125, True)


def test_both_kinds_of_module_import_it_with_its_types(user: User) -> None:
    user.run("npm", "install", "diewith")
    host = """
        import { binaryPath, isSupported, mcpServer, spawn } from "diewith";
        const child = spawn("true", [], { grace: 100, stdio: ["ignore", "pipe", "inherit"] });
        child.stdout.resume();
        child.on("limit", (limit) => limit.held.toFixed()).on("exit", (code, signal) => signal?.toLowerCase());
        const found = isSupported() && mcpServer("x").command === binaryPath();
        void child.result.then((result) => console.log(result?.reason, found));
        // @ts-expect-error
        () => spawn("true", [], { grace: "3s" });"""
    sources = ["esm.mts", "commonjs.cts"]
    for source in sources:
        (user.project / source).write_text(host)
    tools = ROOT / "packaging/npm/node_modules"
    (user.project / "node_modules/@types").symlink_to(tools / "@types")
    user.run(tools / ".bin/tsc", "--strict", "--skipLibCheck", "--module", "node20", "--lib", "es2022", *sources)
    assert user.run("node", "esm.mjs") == user.run("node", "commonjs.cjs") == "command true"


@pytest.fixture(scope="module")
def command(publisher: User, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The command from npm, at a path that env would take for a variable."""
    user = User(tmp_path_factory.mktemp("shared"), publisher.npm_registry, publisher.python_index)
    user.run("npm", "install", "--prefix", "a=b", "diewith")
    return user.project / "a=b" / COMMAND


def test_the_command_passes_on_its_arguments_descriptors_and_status(user: User, command: Path) -> None:
    script = 'read -r line; printf "[%s]" "$@" "$line" >&3; exit 7'
    caller = 'echo in | PATH=/nowhere "$@" 3>&1'
    done = user.attempt("sh", "-c", caller, "sh", command, "--", "/bin/sh", "-c", script, "sh", "a b", "", "*", "a=b")
    assert (done.stdout, done.returncode) == ("[a b][][*][a=b][in]", 7)


ENVIRONMENTS = {
    "none": {},
    "names that are no identifier": {"a-b": "1", "a.b": "", "9": "x=y", "a b": "c", "-i": "-u", "é": "é", "'": "'"},
    "names that a shell sets": dict.fromkeys(["IFS", "OPTIND", "PPID", "PWD", "OLDPWD", "PS1", "SHLVL", "_"], "7"),
    "names that the script uses": dict.fromkeys(["PATH", "LC_ALL", "dir", "os", "diewith_binary"], "C"),
    "values that look like code": {"a-b": "'; exit 9; '\"$(exit 9)` ${HOME} \\ \\n & #\n\n x\n", "c-d": "\udcff\udcfe"},
    "many": {f"service{mark}{i}": "x" * 100 for i in range(500) for mark in "-_"},
    "long": {"a-b": "x" * 100_000, "a_b": "y" * 100_000},
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps the environment that a shell was given")
@pytest.mark.parametrize("shell", ["sh", "bash --posix"])
@pytest.mark.parametrize("case", ENVIRONMENTS)
def test_the_command_passes_on_exactly_its_environment(user: User, command: Path, shell: str, case: str) -> None:
    given = {**ENVIRONMENTS[case], "DIEWITH_STATE_DIR": user.env["DIEWITH_STATE_DIR"]}
    output = subprocess.check_output([*f"/bin/{shell}".split(), command, "--", "/usr/bin/env", "-0"], env=given)
    received = dict(entry.split("=", 1) for entry in os.fsdecode(output).split("\0")[:-1])
    del received["DIEWITH_RUNS"]
    assert received == given
