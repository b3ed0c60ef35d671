import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.redis_server import redis_server
from tests.support.relay import FaultyRelay
from workers.store import Store, open_store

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


@pytest.fixture(scope="session")
def _redis_url():
    with redis_server() as url:
        yield url


@pytest.fixture
def store(_redis_url):
    """An empty store in a real Redis."""
    with Store(_redis_url) as emptied:
        emptied._redis.flushall()
    with open_store(_redis_url) as opened:
        yield opened
