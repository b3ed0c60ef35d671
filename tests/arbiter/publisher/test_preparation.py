"""Mining ahead for a ruling that is due at a known second."""

import asyncio

import pytest

from arbiter.keys import Key
from arbiter.publisher import miner
from arbiter.publisher.preparation import MAX_SEARCHES
from engine.events import committed_work
from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from tests.support.matches import Match
from tests.support.refereeing import due_at, ready, start_with
from tests.support.world import World, now, on_skipping_clock, step_clock


@pytest.fixture
def searches(monkeypatch):
    """Every search for a prepared nonce."""
    made, nonce_tag = [], miner.nonce_tag
    monkeypatch.setattr(miner, "nonce_tag", lambda search: made.append(search) or nonce_tag(search))
    return made


@on_skipping_clock
async def test_a_ruling_due_at_a_known_second_has_20_bits_and_is_signed_and_sent_in_it(store, monkeypatch):
    signed_at, sign = [], Key.sign

    def noting(signer, kind, *rest):
        signed_at.extend([now()] if kind == RULING else [])
        return sign(signer, kind, *rest)

    monkeypatch.setattr(Key, "sign", noting)
    async with World(store, prepared_bits=20) as world:
        await ready(world)
        second = int(now()) + 20
        world.relay.add(*due_at(second).events)
        await world.until(world.rulings)
        ((sent_at, ours),) = world.relay.published
        assert second <= signed_at[0] <= sent_at < second + 0.1
        assert (ours.created_at, committed_work(ours), len(signed_at)) == (second, 20, 1)


@on_skipping_clock
async def test_a_prepared_nonce_is_discarded_if_its_second_is_missed(store, searches):
    async with World(store) as world:
        await ready(world)
        second = int(now()) + 20
        world.relay.add(*due_at(second).events)
        await asyncio.sleep(18)
        await world.relay.stop()
        await asyncio.sleep(5)
        await world.relay.listen()
        (ours,) = await world.until(world.rulings)
        assert len(searches) == 1
        assert ours.created_at == int(world.relay.published[0][0]) > second
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_a_prepared_ruling_is_not_sent_once_the_players_agree(store, searches):
    async with World(store) as world:
        await ready(world)
        match = due_at(int(now()) + 20)
        world.relay.add(*match.events)
        await asyncio.sleep(18)
        world.relay.add(*(match.result(player, "first", at=now()) for player in (match.black, match.white)))
        await asyncio.sleep(10)
        assert (len(searches), world.relay.published) == (1, [])


@on_skipping_clock
async def test_a_player_who_keeps_changing_the_draft_gets_few_searches_and_a_current_ruling(store, searches):
    async with World(store) as world:
        await ready(world)
        match = due_at(int(now()) + 40)
        world.relay.add(*match.events)
        for earlier_s in range(1, 6):
            await asyncio.sleep(6)
            world.relay.add(dispute := match.dispute(at=match.time - earlier_s))
        (ours,) = await world.until(world.rulings)
        assert (len(searches), ours.tag("e")) == (MAX_SEARCHES, dispute.id)
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_only_one_ruling_is_prepared_for_each_slot(store, searches):
    async with World(store) as world:
        second = int(now()) + 20
        await start_with(world, *(due_at(second + number % 6) for number in range(30)))
        await world.until(lambda: len(world.rulings()) == 3)
        assert len(searches) == 2
        assert [committed_work(ruling) for ruling in world.rulings()] == [12, 12, miner.LEAST_BITS]


@on_skipping_clock
async def test_a_resignation_due_at_a_known_second_is_read_again_and_keeps_its_nonce(store):
    async with World(store) as world:
        world.tick_s = 0.1  # Messages must pass well within the second.
        await ready(world)
        second = int(now()) + 20
        match = Match(["h8"], start=second - DAY_S - 30)
        match.dispute(at=match.resign(match.white).created_at)
        world.relay.add(*match.events)
        await asyncio.sleep(second - now() - 0.01)
        world.relay.requests.clear()
        asked_first = []
        world.relay.refuse = lambda _: asked_first.extend(world.relay.requests)
        (ours,) = await world.until(world.rulings, 30)
        assert any(match.id in wanted.get("#g", ()) for filters in asked_first for wanted in filters)
        assert (ours.created_at, committed_work(ours)) == (second, 12)


@on_skipping_clock
async def test_a_prepared_ruling_waits_for_its_second_when_the_clock_is_set_back(store):
    async with World(store) as world:
        await ready(world)
        second = int(now()) + 10
        world.relay.add(*due_at(second).events)
        await asyncio.sleep(8)
        step_clock(-70)
        await world.until(world.rulings)
        ((sent_at, ours),) = world.relay.published
        assert (int(sent_at), ours.created_at, committed_work(ours)) == (second, second, 12)
