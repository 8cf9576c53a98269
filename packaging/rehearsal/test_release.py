"""What is published, and what is held back."""

from __future__ import annotations

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pypi_rules
import pytest
from user import DIST, ROOT, User

TARGETS = re.findall(r'all_targets="(.*)"', (ROOT / "scripts/dist").read_text())[0].split()


def assemble(dist: Path, *held_back: str) -> subprocess.CompletedProcess[str]:
    command = ["go", "run", "-C", str(ROOT / "packaging"), "./assemble", str(dist), *held_back]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)


def contents(dist: Path) -> dict[str, bytes]:
    return {str(path.relative_to(dist)): path.read_bytes() for path in dist.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def every_target(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A release for all targets. To spare the compiling, each binary is just the name of its target."""
    dist = tmp_path_factory.mktemp("dist")
    for target in TARGETS:
        with tarfile.open(dist / f"diewith_1.2.3_{target.replace('/', '_')}.tar.gz", "w:gz") as archive:
            for name, text in {"LICENSE": "ours", "THIRD_PARTY_LICENSES": "theirs", "diewith": target}.items():
                member = tarfile.TarInfo(f"folder/{name}")
                member.size, member.mtime = len(text), 1_800_000_000
                archive.addfile(member, io.BytesIO(text.encode()))
    assemble(dist).check_returncode()
    return dist


def test_pypi_would_take_every_wheel(user: User, every_target: Path) -> None:
    wheels = [*DIST.glob("*.whl"), *every_target.glob("*.whl")]
    user.run("twine", "check", "--strict", *wheels)
    for wheel in wheels:
        pypi_rules.check_wheel(wheel.name, wheel.read_bytes())


def test_the_index_refuses_a_wheel_with_data_descriptors(publisher: User, tmp_path: Path) -> None:
    class Stream(io.BytesIO):
        def seek(self, *_: int) -> int:
            raise OSError  # so zipfile cannot go back to fill in a header

    (wheel,) = DIST.glob("*-any.whl")
    stream = Stream()
    with zipfile.ZipFile(wheel) as original, zipfile.ZipFile(stream, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name))
    (tmp_path / wheel.name).write_bytes(stream.getvalue())
    assert "descriptor" in publisher.fail("twine", "upload", "--non-interactive", tmp_path / wheel.name)


@pytest.mark.parametrize(
    ("platform", "target"),
    [
        ("aarch64-manylinux_2_17", "linux/arm64"),
        ("aarch64-unknown-linux-musl", "linux/arm64"),
        ("aarch64-apple-darwin", "darwin/arm64"),
        ("x86_64-apple-darwin", "darwin/amd64"),
    ],
)
def test_each_platform_gets_its_own_binary(user: User, every_target: Path, platform: str, target: str) -> None:
    source = ["--no-index", "--find-links", str(every_target)]
    user.run("uv", "pip", "install", *source, "--python-platform", platform, "--target", ".", "diewith")
    assert (user.project / "bin/diewith").read_text() == target


def test_publishing_to_npm_can_be_repeated(publisher: User) -> None:
    said = publisher.run(ROOT / "scripts/publish-npm", DIST)
    assert said.count("is published already") == len(list(DIST.glob("npm/*")))


def check_checksums(dist: Path) -> None:
    """Check that SHA256SUMS lists exactly the files beside it. A download page has no folders."""
    files = sorted(path for path in dist.iterdir() if path.is_file() and path.name != "SHA256SUMS")
    expected = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in files]
    assert (dist / "SHA256SUMS").read_text().splitlines() == expected


def test_the_checksums_are_those_of_the_downloads() -> None:
    check_checksums(DIST)


@pytest.mark.parametrize(
    ("systems", "names"),
    [("darwin", "darwin|macos"), ("freebsd", "freebsd"), ("darwin freebsd", "darwin|macos|freebsd")],
)
def test_holding_back_a_system_changes_no_others_binary(
    every_target: Path, tmp_path: Path, systems: str, names: str
) -> None:
    dist = Path(shutil.copytree(every_target, tmp_path / "dist"))
    assemble(dist, *systems.split()).check_returncode()
    check_checksums(dist)
    before, after = contents(every_target), contents(dist)
    assert after.keys() == {name for name in before if not re.search(names, name)}
    lists = {"SHA256SUMS", "homebrew/diewith.rb", "npm/diewith-1.2.3.tgz"}
    assert {name for name in after if after[name] != before[name]} <= lists
    assert not re.search(names, after["homebrew/diewith.rb"].decode())
    manifest = json.loads(
        subprocess.check_output(["tar", "-xzOf", dist / "npm/diewith-1.2.3.tgz", "package/package.json"])
    )
    named = {f"npm/diewith-{name.removeprefix('@diewith/')}-1.2.3.tgz" for name in manifest["optionalDependencies"]}
    assert named == {name for name in after if name.startswith("npm/")} - lists


@pytest.mark.parametrize("systems", ["macos", "freebsd *", "linux darwin freebsd openbsd netbsd"])
def test_a_wrong_list_of_systems_deletes_nothing(every_target: Path, systems: str) -> None:
    before = contents(every_target)
    done = assemble(every_target, *systems.split())
    assert done.returncode != 0
    assert "back" in done.stderr
    assert contents(every_target) == before


def test_the_workflows_bring_a_node_that_every_locked_package_accepts(user: User) -> None:
    workflows = "".join(path.read_text() for path in ROOT.glob(".github/workflows/*.yml"))
    (linux_job,) = re.findall(r"\n  linux:\n(.*?)\n\n", workflows, re.DOTALL)
    assert "setup-node" in linux_job
    ranges = {
        package["engines"]["node"]
        for lock in subprocess.check_output(["git", "ls-files", "*package-lock.json"], cwd=ROOT, text=True).split()
        for package in json.loads((ROOT / lock).read_text())["packages"].values()
        if "node" in dict.fromkeys(package.get("engines", []))
    }
    for major in set(re.findall(r"node-version: (\d+)", workflows)):
        # setup-node takes the latest of a major version.
        script = """const [, semver, version, ...ranges] = process.argv;
            JSON.stringify(ranges.filter((range) => !require(semver).satisfies(version, range)))"""
        assert (
            user.run(
                "node", "-p", script, Path(__file__).with_name("node_modules") / "semver", f"{major}.99.0", *ranges
            )
            == "[]"
        )
