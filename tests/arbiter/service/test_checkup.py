"""`arbiter doctor`."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from arbiter.service import checkup
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.redis_server import redis_server
from tests.support.relay import with_secrets
from tests.support.stores import fill
from tests.support.waiting import free_port
from workers.bus import Bus
from workers.store import open_store, sqlite_url


async def test_doctor_checks_everything_and_publishes_nothing(tmp_path, relay, store, redis_url):
    key("arbiter").save(key_file := tmp_path / "key.json")
    arguments = "--sk-file", key_file, "--database", store.url, "--redis", redis_url

    async def levels(*more):
        result = await asyncio.to_thread(
            arbiter, "doctor", *arguments, "--relay", with_secrets(relay.url), *more
        )
        assert f" {relay.url}: " in result.stdout
        return result.exit_code, [line.split()[0] for line in result.stdout.splitlines()]

    assert await levels() == (0, ["ok"] * 5)
    key_file.chmod(0o644)
    store.claim_for(key("other").pubkey)
    unreachable = "--relay", f"ws://127.0.0.1:{free_port()}"
    assert await levels(*unreachable) == (1, ["warning", "ok", "failed", "ok", "ok", "failed"])
    assert relay.published == []


@pytest.mark.parametrize(
    ("offsets_s", "level"), [([0, 1, 900], "ok"), ([-20], "warning"), ([90, 91, 0], "failed")]
)
def test_doctor_goes_by_the_median_clock(offsets_s, level):
    assert checkup.check_clock({str(offset): offset for offset in offsets_s}).level == level


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--replicaof", "127.0.0.1", str(free_port())], "read only replica"),
        (["--maxmemory", "1"], "maxmemory"),
        (["--min-replicas-to-write", "1"], "replicas"),
    ],
    ids=["a replica", "over maxmemory", "too few replicas"],
)
def test_doctor_fails_a_redis_that_refuses_writes(tmp_path, options, cause):
    with redis_server(*options) as url:
        result = arbiter("doctor", "--redis", url, "--data", tmp_path / "data")
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("failed"))
    assert (result.exit_code, cause in line) == (1, True)


def test_doctor_makes_nothing(tmp_path, redis_url, cluster):
    for database in [], ["--database", cluster.new_database()]:
        for _ in range(2):
            assert (
                "will set up"
                in arbiter("doctor", "--redis", redis_url, "--data", tmp_path / "data", *database).stdout
            )
    with Bus(redis_url) as bus:
        assert (bus.redis.keys(), list(tmp_path.iterdir())) == ([], [])


def test_doctor_fails_a_store_without_its_key_and_changes_nothing(tmp_path):
    (data := tmp_path / "data").mkdir()
    with open_store(sqlite_url(data / "arbiter.db")) as store:
        store.claim_for(key("arbiter").pubkey)
    before = (data / "arbiter.db").read_bytes()
    checked = arbiter("doctor", "--data", data)
    assert (checked.exit_code, key("arbiter").pubkey in checked.stdout) == (1, True)
    assert not list(data.glob("*.json"))
    key("arbiter").save(data / "key.json")
    assert arbiter("doctor", "--data", data).exit_code == 0
    assert (data / "arbiter.db").read_bytes() == before


def test_doctor_finds_damage_deep_in_the_database(tmp_path):
    (tmp_path / "data").mkdir()
    with open_store(sqlite_url(path := tmp_path / "data/arbiter.db")) as store:
        fill(store, Match(BLACK_WINS).events, START)
        page = store.value("SELECT rootpage FROM sqlite_master WHERE name = 'events'")
        page_size = store.value("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(b"\xff" * page_size)
    result = arbiter("doctor", "--data", tmp_path / "data")
    assert (result.exit_code, "is damaged" in result.stdout) == (1, True)


async def test_doctor_reads_a_relays_document_that_arrives_in_two_chunks():
    async def document(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b'{"limitation": {"payment_')
        await asyncio.sleep(0.05)
        await response.write(b'required": true}}')
        return response

    async with RawTestServer(document) as server:
        limits, _ = await checkup._information(f"ws://127.0.0.1:{server.port}")
    assert limits == {"payment_required": True}
