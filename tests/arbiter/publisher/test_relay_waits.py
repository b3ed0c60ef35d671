"""Which relays a ruling waits for, and for how long."""

import asyncio

import pytest

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support import lies
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, key
from tests.support.network import take_down
from tests.support.refereeing import answer_after, problem, resigned_match, three_relays, time_to_rule
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import Policy, coverage, topics


@on_skipping_clock
async def test_with_one_of_three_relays_never_up_rulings_go_out_after_30_s(store):
    async with World(store, relays=3) as world:
        match = disputed_match()
        world.relay.add(*match.events)
        await world.relays[2].stop()
        started_at = now()
        world.start()
        await world.until(lambda: world.verdict(match).get("waiting_for"))
        assert f"{world.relays[2].url} (not connected)" in world.verdict(match)["waiting_for"]
        await world.ruling_on(match)
        assert 30 <= world.rulings()[0].created_at - started_at < 35

        await world.relays[2].listen()
        await world.until(lambda: world.relays[2].of_kind(RULING) == world.rulings(), 30)


@on_skipping_clock
async def test_a_relay_that_goes_down_is_waited_for_5_minutes_and_two_of_three_for_ever(store):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await world.relays[2].stop()
        stopped_at, first, second = now(), disputed_match(), disputed_match()
        world.relay.add(*first.events)
        await world.ruling_on(first)
        assert 290 <= world.rulings()[0].created_at - stopped_at < 305

        await world.relays[1].stop()
        await asyncio.sleep(1)
        world.relay.add(*second.events)
        await asyncio.sleep(400)
        assert world.rulings(second) == []
        assert world.relays[1].url in world.verdict(second)["waiting_for"]


@on_skipping_clock
async def test_after_our_own_outage_the_slowest_relay_is_not_left_out(store):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await world.kill()
        await asyncio.sleep(400)
        match, slow = old_match(WHITE_WINS), world.relays[2]
        slow.add(match.events.pop())
        match.dispute(at=now())
        world.relay.add(*match.events)
        await slow.stop()
        world.start()
        await asyncio.sleep(14)
        await slow.listen()
        assert (await world.ruling_on(match))["result"] == "second"


@on_skipping_clock
async def test_a_relay_that_fails_just_often_enough_to_stay_in_uses_up_our_patience(store):
    async with three_relays(store) as world:
        flapping = world.relays[2]
        await world.start_and_catch_up()
        take_down(flapping)
        await asyncio.sleep(20)
        assert problem(world, flapping).waited_for_until == pytest.approx(now() + 280, abs=11)
        await world.idle(250)
        flapping.down = False
        await world.until(lambda: world.states()[2].is_caught_up(now()))
        take_down(flapping)
        match = resigned_match()
        world.relay.add(*match.events)
        assert await time_to_rule(world, match) < 35

        take_down(world.relays[1])
        await asyncio.sleep(1)
        assert problem(world, flapping).is_indispensable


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
            topics.note_shed(store, [match_ref(match.id)], now())
        assert await is_ruled_promptly(world, match) != is_voided


@on_skipping_clock
async def test_a_relay_that_never_finishes_gains_no_time_by_hanging_up(store):
    async with three_relays(store) as world:
        liar, match = world.relays[2], resigned_match()
        world.relay.add(*match.events)
        liar.lie = lies.endless_pages

        async def keep_hanging_up():
            while True:
                await asyncio.sleep(25)
                liar.hang_up()

        world.start()
        hanging_up = asyncio.create_task(keep_hanging_up())
        assert await time_to_rule(world, match) < 45
        hanging_up.cancel()


@on_skipping_clock
async def test_a_long_honest_backfill_is_not_left_out_for_one_failed_read(store):
    async with three_relays(store) as world:
        slow = world.relays[2]
        for number in range(100):
            slow.add(*Match(BLACK_WINS, start=now() - 10**7 - 300 * number).events)
        answer_after(slow, 8)
        world.start()
        await asyncio.sleep(20)

        def refuse_once(request):
            slow.lie = None
            request.say("CLOSED", "error: shutting down")
            return True

        slow.lie = refuse_once
        await world.idle(coverage.LEFT_OUT_AFTER_S + 10)
        assert (problem(world, slow).kind, problem(world, slow).is_left_out) == ("catching-up", False)
