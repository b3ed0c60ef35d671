"""The publisher's loop: what it signs, with which date, and what it logs."""

import asyncio

import pytest

from arbiter.mining import NonceSearch
from arbiter.publisher import miner
from arbiter.publisher.case import Cases, Draft
from arbiter.publisher.publisher import Publisher
from engine.events import committed_work
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from tests.support.matches import Match, key
from tests.support.network import take_down
from tests.support.refereeing import deliveries, heavy, ready, start_with, three_relays
from tests.support.stores import fill
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock, step_clock


@on_skipping_clock
async def test_a_dry_run_judges_and_publishes_nothing(store):
    async with World(store, dry_run=True, name="Referee") as world:
        match = disputed_match()
        await start_with(world, match)
        await asyncio.sleep(20)
        assert "dry run" in world.verdict(match)["waiting_for"]
        assert world.relay.published == deliveries(world, match) == []
        assert store.meta("dry_run")
    async with World(store) as world:
        await start_with(world, match)
        await world.until(lambda: world.relay.published, 60)
        assert not store.meta("dry_run")


def test_a_case_is_judged_again_after_a_new_event_or_a_new_second(store):
    match, cases = Match(["h8"]), Cases(store)
    game, moment = match_ref(match.id), match.time + 100
    fill(store, match.events, moment)
    assert cases.open(game, moment) is cases.open(game, moment + 0.5)
    fill(store, [match.play("a1")], moment)
    assert cases.open(game, moment).verdict.moves == ["h8", "a1"]
    assert cases.open(game, moment + 2 * DAY_S).verdict.status == "overdue"


@on_skipping_clock
async def test_a_ruling_keeps_its_date_if_the_second_rolls_over_while_it_is_mined(store, monkeypatch):
    best_of, began_at = NonceSearch.best_of, []

    def slowly(search, tries):
        began_at.append(now())
        step_clock(1)
        return best_of(search, tries)

    monkeypatch.setattr(NonceSearch, "best_of", slowly)
    async with World(store) as world:
        await start_with(world, disputed_match())
        (ours,) = await world.until(world.rulings)
        assert [ours.created_at] == [int(moment) for moment in began_at]
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_the_log_says_when_a_rival_was_first_and_leaves_out_old_races(store, caplog):
    caplog.set_level("INFO")
    async with World(store) as world:
        await ready(world)
        match, ancient = old_match(), old_match(days=9)
        theirs = match.ruling(key("rival"), "first", at=match.dispute(at=now() - 1).created_at)
        ancient.ruling(key("rival"), "first", at=ancient.dispute().created_at)
        world.relay.add(theirs, *match.events, *ancient.events)
        await asyncio.sleep(10)
        (line,) = (line for line in caplog.records if line.message == "race")
        assert (line.game, line.our_part, line.winner) == (match_ref(match.id), "sent-nothing", theirs.id)
        assert f"by {theirs.pubkey} (2 right, 0 wrong): right, dated {theirs.created_at}" in line.rulings
        assert world.relay.published == []


@pytest.mark.parametrize("step_s", [-300, 2])
@on_skipping_clock
async def test_a_heavy_match_is_dated_at_its_judging_and_not_sent_before(store, monkeypatch, step_s):
    examine, judged_at = Publisher._examine, []

    def examine_as_the_clock_steps(self, readiness, game_ref, moment):
        found = examine(self, readiness, game_ref, moment)
        if isinstance(found, Draft):  # Before that, it waits for the flooder's deletions to be read.
            step_clock(0 if judged_at else step_s)
            judged_at.append(int(moment))
        return found

    async with World(store) as world:
        await ready(world)
        monkeypatch.setattr(Publisher, "_examine", examine_as_the_clock_steps)
        world.relay.add(*heavy(store, disputed_match()).events)
        await asyncio.sleep(20)
        assert judged_at
        assert [ruling.created_at for ruling in world.rulings()] == (judged_at[:1] if step_s > 0 else [])


@on_skipping_clock
async def test_the_log_says_once_that_a_dispute_came_that_it_waits_and_that_a_relay_is_left_out(
    store, caplog
):
    caplog.set_level("INFO")
    async with three_relays(store) as world:
        match, down = disputed_match(), world.relays[2]
        take_down(down)
        world.relay.add(*match.events)
        world.start()
        await world.ruling_on(match)
        await asyncio.sleep(3)
    wanted = ["a dispute has arrived", "a ruling waits", "a relay is left out of rulings"]
    arrived, waits, left_out = (line for line in caplog.records if line.message in wanted)
    assert (arrived.game, waits.game, left_out.relay) == (match_ref(match.id), match_ref(match.id), down.url)
    assert down.url in getattr(waits, "for")
