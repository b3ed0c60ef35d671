"""One relay of three lies, and delays no ruling for long. Honest slowness is not taken for a lie."""

import asyncio
import logging

import pytest
from msgspec.structs import replace

from engine.gomoku.protocol import ACCEPT
from tests.support import lies
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.network import take_down, world_in_memory
from tests.support.relay import FaultyRelay
from tests.support.world import disputed_match, now, old_match, on_skipping_clock
from workers.store import coverage, relay_problems

PAGE = 20


def three_relays(store, **settings):
    return world_in_memory(store, [FaultyRelay(now, page_size=PAGE) for _ in range(3)], **settings)


def resigned_match():
    """Its ruling needs a fresh read from every relay."""
    match = old_match(["h8", "a1", "i8"])
    match.resign(match.white)
    return match


async def time_to_rule(world, match):
    disputed_at = now()
    world.relay.add(match.dispute(at=now()))
    assert (await world.ruling_on(match))["result"] == "first"
    return world.rulings(match)[0].created_at - disputed_at


def problem(world, relay):
    return relay_problems.by_relay(coverage.states(world.store), now()).get(relay.url)


def last_second(make_page):
    return lambda match: lies.filling(match.time, make_page)


STALLING = {
    "a drip": lambda match: lies.drip,
    "endless pages": lambda match: lies.endless_pages,
    "endless forgeries": lambda match: lies.endless_forgeries,
    "ignoring until": lambda match: lies.ignoring_until,
    "refusing one match": lambda match: lies.refusing(match.id),
}
FUTILE = {
    "pages of one": lambda match: lies.pages_of_one,
    "a second of forgeries": last_second(lies.forged),
    "a second of repeats": last_second(lies.repeated),
    "a second of stray events": last_second(lies.stray),
    "a second of fresh events": last_second(lies.fresh),
}


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize("name", [*STALLING, *FUTILE])
@on_skipping_clock
async def test_a_lie_costs_one_ruling_about_30_s_and_the_next_no_more(store, name, from_the_start):
    async with three_relays(store) as world:
        liar, first, second = world.relays[2], resigned_match(), resigned_match()
        for relay in world.relays:
            relay.add(*first.events, *second.events)
        if from_the_start:
            world.start()
        else:
            await world.start_and_catch_up()
            await asyncio.sleep(coverage.GRACE_S)
        liar.lie = (STALLING | FUTILE)[name](first)

        assert await time_to_rule(world, first) < 36
        if name in STALLING:
            found = problem(world, liar)
            assert (found.kind, found.is_left_out) == ("stalled", True)
            assert found.left_out_until > now() + 500
        assert await time_to_rule(world, second) < (4 if name in STALLING else 36)


@on_skipping_clock
async def test_a_relay_that_stalled_is_waited_for_again_once_it_has_behaved(store):
    async with three_relays(store) as world:
        liar = world.relays[2]
        liar.lie = lies.drip
        world.start()
        await asyncio.sleep(35)
        assert "drips" in problem(world, liar).detail
        assert problem(world, liar).is_left_out
        liar.lie = None
        await world.idle(coverage.LEFT_OUT_FOR_S + 30)
        assert problem(world, liar) is None


@on_skipping_clock
async def test_a_long_honest_backfill_is_not_left_out(store):
    async with three_relays(store) as world:
        slow, match = world.relays[2], old_match()
        for number in range(25):
            slow.add(*Match(BLACK_WINS, start=now() - 10**7 - 300 * number).events)
        slow.add(*match.events)
        world.relay.add(*match.events[:-1])
        real = slow.handle
        slow.handle = lambda *frame: asyncio.get_running_loop().call_later(4, real, *frame)
        world.start()
        await asyncio.sleep(35)
        await time_to_rule(world, match)
        assert world.verdict(match)["outcome"]["reason"] == "five"
        assert problem(world, slow).kind == "catching-up"
        await world.until(lambda: world.states()[2].is_caught_up(now()))
        assert world.states()[2].stall is None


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


def with_dense_second(events=PAGE + 5):
    match = resigned_match()
    for number in range(events):
        match.move(2, f"junk {number}", at=match.time - 1)
    return match


@pytest.mark.parametrize(
    ("other_relay", "is_ruled"), [("lacks it", False), ("cuts it", False), ("has it", True)]
)
@on_skipping_clock
async def test_a_players_dense_second_withholds_unless_another_relay_returns_it_whole(
    store, other_relay, is_ruled
):
    async with three_relays(store) as world:
        match, other = with_dense_second(), world.relays[1]
        world.relays[2].add(*match.events)
        other.page_size = 500 if other_relay == "has it" else PAGE
        other.add(*(match.events[:6] if other_relay == "lacks it" else match.events))
        world.relay.add(match.dispute(at=now()))
        world.start()
        await asyncio.sleep(10 if is_ruled else 90)
        assert bool(world.rulings()) == is_ruled
        assert [state.stall for state in world.states()] == [None] * 3


@on_skipping_clock
async def test_strangers_acceptances_that_fill_a_second_on_one_relay_hold_up_nothing(store):
    async with three_relays(store) as world:
        match = resigned_match()
        world.relay.add(*match.events)
        real = match.acceptance
        bids = (key(number).sign(ACCEPT, real.tags, "", real.created_at) for number in range(10**4))
        later_bids = (bid for bid in bids if bid.id > real.id)
        world.relays[2].add(*(next(later_bids) for _ in range(PAGE + 5)))
        world.start()
        assert await time_to_rule(world, match) < 10


@on_skipping_clock
async def test_events_that_we_cannot_verify_hold_up_nothing_even_on_the_only_relay(store):
    async with world_in_memory(store, [FaultyRelay(now, page_size=PAGE)]) as world:
        match = with_dense_second()
        world.relay.add(
            *match.events[:6], *(replace(junk, tags=[*junk.tags, [[]]]) for junk in match.events[6:])
        )
        world.start()
        assert await time_to_rule(world, match) < 10


@on_skipping_clock
async def test_one_relays_flood_does_not_hold_up_anothers_pushes_or_fill_the_log(store, caplog):
    async with three_relays(store) as world:
        await world.start_and_catch_up()
        watcher, match = world.process("watcher"), disputed_match()
        real = watcher._intake.take

        async def take_slowly(sighted, source):
            await asyncio.sleep(sum(event.sig == "0" * 128 for event, _ in sighted))
            return await real(sighted, source)

        watcher._intake.take = take_slowly
        forgery = replace(old_match().challenge, sig="0" * 128)
        for _ in range(20):
            world.relays[2].push(forgery)
            await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        world.relay.add(*match.events[:-1])
        await world.until(lambda: world.verdict(match).get("status") == "ended", 2)
        await asyncio.sleep(25)
        assert sum(record.levelno >= logging.WARNING for record in caplog.records) == 1


@on_skipping_clock
async def test_a_fault_of_ours_on_one_relays_answer_ends_only_that_session(store):
    async with three_relays(store) as world:
        await world.start_and_catch_up()
        live_since = world.states()[0].live_since
        match = resigned_match()
        # This runs inside the watcher's `send`.
        world.relays[2].lie = lambda request: match.id in request.wanted.get("#g", ()) and 1 / 0
        world.relay.add(*match.events)
        assert await time_to_rule(world, match) < 36
        assert "ZeroDivisionError" in world.states()[2].error
        assert world.states()[0].live_since == live_since


@on_skipping_clock
async def test_an_absurd_date_does_not_reach_the_stored_state(store):
    def lie(request):
        request.say("EVENT", {"created_at": request.wanted.get("until", 10**400) - 1})
        request.say("EOSE")
        return True

    async with three_relays(store) as world:
        world.relays[2].lie = lie
        await world.start_and_catch_up()
        assert problem(world, world.relays[2]).kind == "gap"
