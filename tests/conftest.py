import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.relay import FaultyRelay

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """A developer's ARBITER_* variables could point a test at a public relay or a real store."""
    for name in [name for name in os.environ if name.startswith("ARBITER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
async def relay():
    async with FaultyRelay() as running:
        yield running


@pytest.fixture(scope="session")
def shared():
    """The folder of conformance cases, vectors and game records, for tests marked `shared`."""
    return Path(os.environ["SHARED_DIR"])
