"""One relay of three lies, and delays no ruling for long. Honest slowness is not taken for a lie."""

import asyncio
import logging

import pytest
from msgspec.structs import replace

from tests.support import lies
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, key
from tests.support.refereeing import problem, resigned_match, three_relays, time_to_rule
from tests.support.world import disputed_match, now, old_match, on_skipping_clock
from workers.store import coverage


def last_second(make_page):
    return lambda match: lies.filling(match.time, make_page)


STALLING = {
    "a drip": lambda match: lies.drip,
    "endless pages": lambda match: lies.endless_pages,
    "endless full pages": lambda match: lies.full_pages,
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
async def test_a_lie_costs_one_ruling_under_30_s_and_the_next_no_more(store, name, from_the_start):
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

        assert await time_to_rule(world, first) < 30
        if name in STALLING:
            found = problem(world, liar)
            assert (found.kind, found.is_left_out) == ("stalled", True)
            assert found.left_out_until > now() + 500
        assert await time_to_rule(world, second) < (4 if name in STALLING else 30)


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
        assert await time_to_rule(world, match) < 30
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


@pytest.mark.parametrize("is_watched", [True, False])
@on_skipping_clock
async def test_made_up_acceptances_take_no_seat_and_their_relay_is_left_out_within_30_s(store, is_watched):
    async with three_relays(store) as world:
        liar, match = world.relays[2], Match(WHITE_WINS, start=now() - 2 * 86_400)
        if is_watched:
            await world.start_and_catch_up()
        liar.lie, began_at = lies.endless_acceptances, now()
        world.relay.add(*match.events, match.dispute(at=now()))
        if not is_watched:
            world.start()
        assert (await world.ruling_on(match))["result"] == "second"
        assert problem(world, liar).is_left_out and now() - began_at < 30
        assert world.verdict(match)["second"] == match.white.pubkey


@pytest.mark.parametrize(("size", "by_id"), [(5, "makes up more"), (100, "makes up more"), (5, "has none")])
@pytest.mark.parametrize("is_watched", [True, False])
@on_skipping_clock
async def test_nor_do_they_on_larger_pages_beside_an_exclusive_until(store, is_watched, size, by_id):
    async with three_relays(store) as world:
        liar, match = world.relays[2], Match(WHITE_WINS, start=now() - 2 * 86_400)
        world.relay.exclusive_until = True
        if is_watched:
            await world.start_and_catch_up()
        liar.lie = lies.pages_with_an_acceptance(size, by_id)
        liar.add(match.challenge)
        world.relay.add(*match.events, match.dispute(at=now()))
        if not is_watched:
            world.start()
        assert (await world.ruling_on(match, 30))["result"] == "second"
        assert world.verdict(match)["second"] == match.white.pubkey
        if not (is_watched and by_id == "has none"):  # Then it covers the match, and nothing waits for it.
            assert problem(world, liar).is_left_out


@pytest.mark.parametrize("source", ["a liar that serves it by id", "a stranger on an honest relay"])
@pytest.mark.parametrize("is_watched", [True, False])
@on_skipping_clock
async def test_an_earlier_acceptance_that_a_relay_holds_counts_only_if_we_missed_the_match(
    store, is_watched, source
):
    """Keys are free, so what such a liar makes up is as genuine as what a stranger publishes."""
    async with three_relays(store) as world:
        late, match = world.relays[2], Match(WHITE_WINS, start=now() - 2 * 86_400)
        late.down = True
        if is_watched:
            world.start()
            await asyncio.sleep(5)
        for event in match.events:
            world.relay.add(event)
            await asyncio.sleep(0.2)
        late.add(match.challenge)
        if "liar" in source:
            late.lie = lies.pages_with_an_acceptance(6, "serves")
        else:
            late.add(match.accept(key("stranger"), at=match.challenge.created_at + 1))
        late.down = False
        if not is_watched:
            world.start()
        world.relay.add(match.dispute(at=now()))
        await world.until(lambda: world.verdict(match).get("ignored"), 30)
        await asyncio.sleep(2)
        assert (world.verdict(match)["second"] == match.white.pubkey) == is_watched


@on_skipping_clock
async def test_with_one_relay_lying_and_one_down_the_ruling_waits_and_is_right(store):
    async with three_relays(store) as world:
        _, down, liar = world.relays
        match = Match(WHITE_WINS, start=now() - 2 * 86_400)
        down.down, liar.lie = True, lies.pages_with_an_acceptance(5)
        liar.add(match.challenge)
        world.relay.add(*match.events, match.dispute(at=now()))
        world.start()
        await asyncio.sleep(45)
        assert world.rulings() == []
        down.down = False
        assert (await world.ruling_on(match, 30))["result"] == "second"
