"""Publishes the release in $DIST to registries on this machine, for the tests to install from.

scripts/rehearse runs this.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest
import registries
from user import DIST, ROOT, User


@pytest.fixture(scope="session")
def publisher(tmp_path_factory: pytest.TempPathFactory) -> Iterator[User]:
    """The owner of the names, who has published as the release workflow does."""
    folder = tmp_path_factory.mktemp("publisher")
    with registries.npm_registry(folder) as (registry, token), registries.python_index() as index:
        owner = User(folder, registry, index)
        owner.run("npm", "config", "set", f"{registry.removeprefix('http:')}:_authToken", token)
        assert owner.run("npm", "config", "get", "registry") == registry
        owner.run(ROOT / "scripts/publish-npm", DIST)
        owner.env.update(TWINE_REPOSITORY_URL=index, TWINE_USERNAME="__token__", TWINE_PASSWORD="rehearsal")
        owner.run("twine", "upload", "--non-interactive", *DIST.glob("*.whl"))
        yield owner


@pytest.fixture
def user(publisher: User, tmp_path: Path) -> User:
    return User(tmp_path, publisher.npm_registry, publisher.python_index)
