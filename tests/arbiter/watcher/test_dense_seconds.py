"""A second with more events than a relay will return."""

import asyncio

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from arbiter.cli.ratings import ratings as ratings_command
from arbiter.service.transfer import export_lines
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT
from tests.support.matches import BLACK_WINS, key
from tests.support.network import world_in_memory
from tests.support.refereeing import PAGE, answer_after, problem, resigned_match, three_relays, time_to_rule
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers import health, ratings
from workers.queue import Queues
from workers.store import coverage, outbox, topics
from workers.store.schema import results


@on_skipping_clock
async def test_a_gap_blocks_only_its_own_match(store):
    async with World(store, [FaultyRelay(now, page_size=50)]) as world:
        dense, other = disputed_match(), disputed_match()
        for number in range(60):
            dense.move(2, f"junk {number}", at=dense.time)
        world.relay.add(*dense.events, *other.events)
        world.start()
        await world.ruling_on(other, 30)
        await world.until(lambda: not outbox.unsent_count(store), 5)  # It is read back.
        await asyncio.sleep(10)  # The catch-up and the urgent read each meet the gap once.
        world.relay.requests.clear()
        await asyncio.sleep(40)
        assert world.rulings(dense) == []
        assert f"in one second than {world.relay.url} will return" in world.verdict(dense)["waiting_for"]
        assert len(world.relay.requests) < 10


@on_skipping_clock
async def test_a_second_that_fills_a_page_is_withheld_and_not_late_until_it_can_be_read(store, bus):
    async with World(store, [FaultyRelay(now, page_size=50)]) as world:
        match = disputed_match()
        for number in range(60):
            match.move(2, f"junk {number}", at=match.time)
        world.relay.add(*match.events)
        world.start()
        await asyncio.sleep(700)
        state = health.check(store, Queues(store, bus), now())
        assert (state.on_time, state.rulings_due, state.rulings_withheld) == (True, 0, 1)

        world.relay.page_size = 500
        assert (await world.ruling_on(match, 300))["result"] == "first"
        await world.until(lambda: not health.check(store, Queues(store, bus), now()).rulings_withheld, 30)


@pytest.mark.parametrize("ending", ["the flooder lost", "its opponent signs", "the second is read", None])
@on_skipping_clock
async def test_a_win_that_a_flooder_claims_alone_is_not_rated(store, ending, tmp_path):
    async with world_in_memory(store, [FaultyRelay(now, page_size=PAGE)]) as world:
        match = old_match()
        for number in range(PAGE + 5):
            match.move(2 if ending == "the flooder lost" else 1, f"junk {number}", at=match.time - 1)
        match.result(match.black, "first")
        world.relay.add(*match.events)
        await world.start_and_catch_up()
        await asyncio.sleep(5)
        assert world.verdict(match)["outcome_in_doubt"] == (ending != "the flooder lost")
        if ending == "its opponent signs":
            world.relay.add(match.result(match.white, "first"))
        if ending == "the second is read":
            world.relay.page_size = 500
            world.relay.hang_up()
        await asyncio.sleep(10)
        ratings.finish(store, now())
        assert len(store.rows(results.select().where(results.c.is_rated))) == bool(ending)

        export = tmp_path / "export.jsonl"
        export.write_text("\n".join(export_lines(store, lambda _: None)))
        recomputed = CliRunner().invoke(
            ratings_command, ["--game=gomoku", f"--now={int(now())}", str(export)]
        )
        assert ("No rated gomoku game" in recomputed.output, recomputed.exit_code) == (not ending, 0)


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


def disputed_dense_matches(relays, count):
    matches = [with_dense_second(PAGE + 1) for _ in range(count)]
    for match in matches:
        match.dispute(at=now())
        for relay in relays:
            relay.add(*match.events)
    return matches


@on_skipping_clock
async def test_a_dense_second_withholds_even_when_its_relay_has_stalled_on_another_match(store):
    async with three_relays(store) as world:
        honest = world.relays[2]
        disputed_dense_matches([honest], 1)
        world.start()
        await asyncio.sleep(10)
        coverage.note_stall(store, honest.url, coverage.Stall(now(), "another match"))
        await asyncio.sleep(coverage.GRACE_S + 5)
        assert problem(world, honest).is_left_out
        assert world.rulings() == []


@on_skipping_clock
async def test_a_line_of_dense_matches_does_not_get_an_honest_relay_left_out(store):
    async with three_relays(store) as world:
        honest = world.relays[2]
        matches = disputed_dense_matches([honest], 6)
        world.start("watcher")
        await asyncio.sleep(10)
        await world.kill()
        answer_after(honest, 0.5)
        topics.note_shed(
            store, [match_ref(match.id) for match in matches], now()
        )  # As if none had been read.
        world.start()
        await asyncio.sleep(70)
        assert (world.states()[2].stall, world.rulings()) == (None, [])


@on_skipping_clock
async def test_more_late_acceptances_than_we_will_page_through_withhold_nothing(store):
    async with world_in_memory(store, [FaultyRelay(now, page_size=5)], max_pages=10) as world:
        await world.start_and_catch_up()
        match = old_match([], days=3, accepted=False)
        world.relay.add(match.challenge)
        await asyncio.sleep(3)
        match.time += 5000
        match.accept(match.white)
        match.play(*BLACK_WINS)
        for event in match.events:
            world.relay.add(event)
            await asyncio.sleep(0.01)
        await asyncio.sleep(1)
        await world.kill()
        stranger, opened_at = key("stranger"), match.challenge.created_at
        world.relay.add(*(stranger.sign(ACCEPT, [["g", match.id]], "", opened_at + n) for n in range(150)))
        world.relay.add(match.dispute(at=now()))
        world.start()
        assert (await world.ruling_on(match, 40))["reason"] == "five"
