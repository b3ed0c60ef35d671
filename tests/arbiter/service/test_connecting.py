"""Reaching a relay: its address, a proxy, signing in, and a store that is emptied meanwhile."""

import asyncio
import socket

import pytest

from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.relay.connection import connect
from arbiter.relay.socket import RelayError
from arbiter.service import startup
from arbiter.settings import Settings
from engine.gomoku.pipeline import match_ref
from tests.support.matches import key
from tests.support.network import world_in_memory
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, on_skipping_clock
from workers.store import StoreLost, archive, coverage


async def answering(answer, requests):
    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    return server, server.sockets[0].getsockname()[1]


@on_skipping_clock
async def test_a_redirect_with_a_byte_that_is_not_utf_8_leaves_only_that_relay_out(store):
    server, port = await answering(b"HTTP/1.1 302 Found\r\nLocation: caf\xe9://\xe9\r\n\r\n", [])
    async with server, World(store, relays=2) as world:
        await world.relays[1].stop()
        world.relays[1].url = f"ws://127.0.0.1:{port}"
        match = disputed_match()
        world.relay.add(*match.events)
        world.start()
        await world.ruling_on(match, 40)
        assert world.states()[1].error.startswith("cannot connect")
        assert world.states()[1].error.isprintable()


async def test_a_path_keeps_its_slash():
    async with FaultyRelay(path="/nostr/") as relay:
        (url,) = urls.resolve([relay.url, relay.url.rstrip("/")])
        async with connect(url) as connection:
            assert (await connection.query({"kinds": [1]})).size == 0


def test_what_was_read_under_the_url_without_its_slash_still_counts(store):
    released, url = "ws://127.0.0.1/nostr", "ws://127.0.0.1/nostr/"
    coverage.save(store, released, coverage.RelayState(read_at=5))
    challenge = key("black").sign(4420, [], '{"game":"gomoku"}', 1)
    archive.file(store, [(challenge, None)], 1)
    topic = match_ref(challenge.id)
    coverage.mark_read(store, released, 7, {topic: coverage.topic_infos(store, [topic])[0]})
    assert coverage.watch(store, [url])[url].read_at == 5
    assert coverage.topic_infos(store, [topic])[0].own_read_at(url) == 7


async def test_the_proxy_is_used_but_never_for_loopback(relay, monkeypatch):
    requests = []
    server, port = await answering(b"HTTP/1.1 403 Forbidden\r\n\r\n", requests)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name was looked up"))
    for name in "HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy":
        monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
    for name in "NO_PROXY", "no_proxy":
        monkeypatch.delenv(name, raising=False)
    async with server:
        async with connect(relay.url):
            assert requests == []
        with pytest.raises(RelayError, match="403"):
            async with connect("wss://relay.invalid"):
                pass
    assert requests[0].startswith(b"CONNECT relay.invalid:443")


@pytest.mark.parametrize("is_member", [True, False])
@on_skipping_clock
async def test_a_members_only_relay_is_read_with_the_watchers_own_key(store, is_member):
    async with world_in_memory(store, [FaultyRelay(now)]) as world:
        world.relay.members = {key("watcher").pubkey}
        world.watcher_key = key("watcher") if is_member else None
        world.relay.add(*disputed_match().events)
        world.start("watcher")
        await asyncio.sleep(5)
        assert archive.count(store) == (len(world.relay.events) if is_member else 0)


def test_the_watchers_key_may_not_be_the_arbiters(store):
    store.claim_for(key("arbiter").pubkey)
    startup.check_watcher_key(Settings(redis=store.url), key("watcher").pubkey)
    with pytest.raises(ArbiterError, match="the arbiter's key"):
        startup.check_watcher_key(Settings(redis=store.url), key("arbiter").pubkey)


@on_skipping_clock
async def test_history_is_read_again_when_the_store_is_emptied(store):
    async with world_in_memory(store, [FaultyRelay(now)]) as world:
        world.relay.add(*disputed_match(days=60).events[:-1])
        await world.start_and_catch_up()
        store._redis.flushall()
        await asyncio.sleep(11)
        with pytest.raises(ExceptionGroup) as raised:
            world._check()
        assert raised.group_contains(StoreLost)
        await world.kill()
        await world.start_and_catch_up()
        assert archive.count(store) == len(world.relay.events)
