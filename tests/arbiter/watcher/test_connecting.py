"""Reaching a relay: its address, its secrets, and signing in."""

import asyncio

import pytest

from arbiter.errors import ArbiterError
from arbiter.service import startup
from engine.gomoku.pipeline import match_ref
from tests.support.matches import key
from tests.support.network import world_in_memory
from tests.support.refereeing import answering
from tests.support.relay import FaultyRelay
from tests.support.stores import append
from tests.support.world import World, disputed_match, now, on_skipping_clock
from workers.store import archive, coverage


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


def test_what_was_read_under_the_url_without_its_slash_still_counts(store):
    released, url = "ws://127.0.0.1/nostr", "ws://127.0.0.1/nostr/"
    coverage.save(store, released, coverage.RelayState(read_at=5))
    challenge = key("black").sign(4420, [], '{"game":"gomoku"}', 1)
    append(store, [challenge], 1)
    topic = match_ref(challenge.id)
    coverage.mark(store, released, 7, [topic])
    assert coverage.watch(store, [url])[url].read_at == 5
    assert coverage.topic_infos(store, [topic])[topic].own_read_at(url) == 7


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
    startup.check_watcher_key(store, key("watcher").pubkey)
    with pytest.raises(ArbiterError, match="the arbiter's key"):
        startup.check_watcher_key(store, key("arbiter").pubkey)
