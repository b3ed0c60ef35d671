"""A finished board need not wait for a relay that is down, if W1 would time all its news after the end."""

import asyncio

import pytest

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.network import take_down, world_in_memory
from tests.support.relay import FaultyRelay
from tests.support.world import now, old_match, on_skipping_clock
from workers.store import Policy, coverage, redis_keys


async def dispute_while_down(world, match, read_for_s):
    """The relay is read for so long after the match came. Returns whether the ruling is prompt."""
    await world.start_and_catch_up()
    world.relay.add(*match.events)
    await world.idle(read_for_s)
    take_down(world.relays[2])
    await asyncio.sleep(1)
    return await is_ruled_promptly(world, match)


async def is_ruled_promptly(world, match):
    world.relay.add(match.dispute(at=now()))
    await asyncio.sleep(15)
    return bool(world.rulings(match))


def three_relays(store, **settings):
    return world_in_memory(store, [FaultyRelay(now) for _ in range(3)], **settings)


@on_skipping_clock
async def test_a_five_is_ruled_at_once_and_nothing_that_the_relay_brings_later_changes_it(store):
    async with three_relays(store) as world:
        match, down = old_match(), world.relays[2]
        assert await dispute_while_down(world, match, read_for_s=750)
        start = match.challenge.created_at
        down.add(
            match.move(8, "l8", at=match.time - 11),
            match.accept(key("sybil"), at=start),
            match.resign(match.black, at=start + 25),
        )
        down.down = False
        await world.until(lambda: len(world.verdict(match)["ignored"]) == 3)
        assert (await world.ruling_on(match))["reason"] == "five"


@pytest.mark.parametrize("why", ["seen too lately", "no witnessing", "a resignation"])
@on_skipping_clock
async def test_otherwise_the_relay_is_waited_for(store, why):
    async with three_relays(store, policy=Policy(witness=why != "no witnessing")) as world:
        match = old_match(["h8"] if why == "a resignation" else BLACK_WINS)
        match.resign(match.white)
        assert not await dispute_while_down(world, match, read_for_s=590 if why == "seen too lately" else 750)


@pytest.mark.parametrize("is_voided", [False, True])
@on_skipping_clock
async def test_a_read_of_the_whole_history_is_enough_unless_the_store_has_dropped_events(store, is_voided):
    async with three_relays(store) as world:
        match = Match(BLACK_WINS, start=now() - 30 * DAY_S)
        world.relay.add(*match.events)
        await world.start_and_catch_up()
        await asyncio.sleep(coverage.GRACE_S)
        take_down(world.relays[2])
        await asyncio.sleep(1)
        if is_voided:
            store._redis.hincrby(redis_keys.TOPIC_INFO + match_ref(match.id), "epoch", 1)
        assert await is_ruled_promptly(world, match) != is_voided
