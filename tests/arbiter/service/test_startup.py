"""A start that cannot work ends with one line that says what to do, before anything is connected to."""

import asyncio
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.service import checkup, startup
from arbiter.settings import Settings
from tests.support.cli import arbiter
from tests.support.kvrocks import needs_redis
from tests.support.matches import key
from tests.support.redis_server import redis_server
from tests.support.waiting import free_port
from workers.store import FORMAT_VERSION, redis_keys

NOWHERE = "wss://relay.invalid"


@pytest.fixture
def refusal(tmp_path):
    def serve(*arguments):
        result = arbiter("serve", "--data", tmp_path / "data", "--port", free_port(), *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        (line,) = result.stderr.splitlines()
        return line

    return serve


def test_a_taken_port(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in refusal("--port", taken.getsockname()[1])


def test_an_unreachable_redis_is_named_without_its_password(refusal):
    line = refusal("--redis", f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert "check --redis" in line
    assert "hunter2" not in line
    assert "not a Redis URL" in refusal("--redis", "localhost")


def test_a_bad_key_file_is_not_quoted_or_replaced(refusal, tmp_path):
    (tmp_path / "key").write_text(almost := "ab" * 31)
    line = refusal("--sk-file", tmp_path / "key")
    assert "is not a key file" in line
    assert almost not in line
    assert (tmp_path / "key").read_text() == almost


def test_a_missing_redis_server(refusal, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no redis-server" in refusal()


def test_a_data_folder_in_use(refusal, tmp_path):
    with startup.data_folder(tmp_path / "data"):
        assert "another arbiter is using" in refusal()


def test_a_short_dispute_wait_needs_every_relay_on_loopback(refusal):
    # The Redis is unreachable too, so that even a broken check connects to nothing.
    arguments = "--relay", "ws://127.0.0.1:1", "--relay", NOWHERE, "--redis", "unix:///none"
    assert "only for relays on loopback" in refusal(*arguments, "--dispute-wait", 5)


def test_a_redis_that_evicts(refusal):
    with redis_server("--maxmemory-policy", "volatile-lru") as url:
        assert "noeviction" in refusal("--redis", url)


def test_a_store_from_a_newer_release(refusal, store):
    store._redis.hset(redis_keys.META, "format", FORMAT_VERSION + 1)
    assert "upgrade commons-arbiter" in refusal("--redis", store.url)
    assert "upgrade commons-arbiter" in arbiter("export", "--redis", store.url).stderr


def test_a_store_of_another_key(refusal, store):
    store.claim_for(key("other").pubkey)
    assert key("other").pubkey in refusal("--redis", store.url)


def test_a_store_filled_from_loopback_refuses_public_relays(store):
    startup.prepare_store(Settings(redis=store.url, relays=["ws://localhost:1"]))
    with pytest.raises(ArbiterError, match="filled from loopback"):
        startup.prepare_store(Settings(redis=store.url, relays=[NOWHERE]))


@pytest.mark.parametrize(
    ("url", "is_local"),
    [
        ("ws://[::1]:1", True),
        ("ws://127.8.0.1", True),
        ("ws://localhost.example", False),
        ("ws://127.0.0.1@a.example", False),
    ],
)
def test_what_counts_as_loopback(url, is_local):
    assert urls.is_loopback(url) is is_local


def test_relay_names():
    assert urls.resolve(["ws://LOCALHOST:7/", "ws://localhost:7"]) == ["ws://localhost:7"]
    assert len(urls.resolve(["commons"])) == 3
    with pytest.raises(ArbiterError, match="ws:// or wss://"):
        urls.resolve(["localhost:7"])


@needs_redis
async def test_doctor_checks_everything_and_publishes_nothing(tmp_path, relay, store):
    key("arbiter").save(key_file := tmp_path / "key.json")
    arguments = "doctor", "--sk-file", key_file, "--redis", store.url, "--relay", relay.url

    async def levels(*more):
        result = await asyncio.to_thread(arbiter, *arguments, *more)
        return result.exit_code, [line.split()[0] for line in result.stdout.splitlines()]

    assert await levels() == (0, ["ok", "ok", "warning", "ok"])  # The tests' Redis has no AOF.
    key_file.chmod(0o644)
    store.claim_for(key("other").pubkey)
    assert await levels("--relay", f"ws://127.0.0.1:{free_port()}") == (
        1,
        ["warning", "ok", "failed", "ok", "failed"],
    )
    assert relay.published == []


@pytest.mark.parametrize(
    ("offsets_s", "level"), [([0, 1, 900], "ok"), ([-20], "warning"), ([90, 91, 0], "failed")]
)
def test_doctor_goes_by_the_median_clock(offsets_s, level):
    assert checkup.check_clock({str(offset): offset for offset in offsets_s}).level == level


def test_a_store_without_its_key_fails_the_doctor_and_gets_no_new_key(refusal, store, tmp_path):
    store.claim_for(key("arbiter").pubkey)
    export, data = arbiter("export", "--redis", store.url).stdout, tmp_path / "data"
    assert arbiter("import", "--data", data, "-", stdin=export).exit_code == 0
    checked = arbiter("doctor", "--data", data)
    assert (checked.exit_code, key("arbiter").pubkey in checked.stdout) == (1, True)
    assert "put that key's file there" in refusal()
    assert "put that key's file there" in refusal("--sk-file", data / "other.json")
    assert not list(data.glob("*.json"))
    key("arbiter").save(data / "key.json")
    assert arbiter("doctor", "--data", data).exit_code == 0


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
        result = arbiter("doctor", "--redis", url, "--data", tmp_path)
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("failed"))
    assert (result.exit_code, cause in line) == (1, True)


@needs_redis
def test_doctor_writes_nothing(tmp_path, store):
    before = store._redis.info("persistence")["rdb_changes_since_last_save"]
    assert arbiter("doctor", "--redis", store.url, "--data", tmp_path / "data").exit_code == 0
    assert store._redis.info("persistence")["rdb_changes_since_last_save"] == before
    assert not (tmp_path / "data").exists()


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
