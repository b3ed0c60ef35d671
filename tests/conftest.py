import gc
import os
import random
import signal
import zlib
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import matches, postgres
from tests.support.redis_server import redis_server
from tests.support.relay import FaultyRelay
from workers.bus import Bus
from workers.store import open_store, sqlite_url

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Under nohup, or in a script's background, the processes that tests signal would inherit deafness."""
    for number in signal.SIGHUP, signal.SIGINT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # Unlike ignoring, a handler is not inherited.


def pytest_collection_finish():
    """A collection that walks all the loaded modules stops a test for a fifth of a second."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _own_seed(request):
    """A test's keys and ids must not depend on which others ran before it in its process."""
    seed = zlib.crc32(request.node.nodeid.encode())
    random.seed(seed)
    matches.start_serials_at(seed * 10**6)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """A developer's ARBITER_* variables could point a test at a public relay or a real store."""
    for name in [name for name in os.environ if name.startswith("ARBITER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))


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
def bus(_redis_url):
    """An empty Redis."""
    with Bus(_redis_url) as connected:
        connected.redis.flushall()
        yield connected


@pytest.fixture
def redis_url(bus):
    return bus.url


@pytest.fixture(scope="session")
def cluster():
    """A PostgreSQL server."""
    with postgres.cluster() as server:
        yield server


@pytest.fixture
def database_url(request, tmp_path):
    """Of an empty database: SQLite, or PostgreSQL if TEST_DATABASE says so."""
    if postgres.is_chosen():
        return request.getfixturevalue("cluster").new_database()
    return sqlite_url(tmp_path / "arbiter.db")


@pytest.fixture
def store(database_url):
    with open_store(database_url) as opened:
        yield opened


@pytest.fixture
def compiled_search():
    """A review job would compile it at a low priority, which beside other tests could take minutes."""
    from engine.gomoku.review import reviewer

    reviewer.review("", [], None)
