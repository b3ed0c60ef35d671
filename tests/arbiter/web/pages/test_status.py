"""The status page, /readyz and `arbiter status`, with the real watcher and publisher behind them."""

import asyncio

import pytest

from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers import health
from workers.queue import Queues
from workers.store import coverage, judging


@pytest.fixture(autouse=True)
def _every_part_is_running(bus, monkeypatch):
    """`World` runs the parts without their locks, and the jobs without RQ."""
    for role in health.ROLES:
        bus.lock(role, 3600).acquire()
    monkeypatch.setattr(Queues, "live_workers", lambda _: ["one"])


@pytest.fixture
def state(store, bus):
    return lambda: health.check(store, Queues(store, bus), now())


@on_skipping_clock
async def test_one_relay_down_is_a_warning_for_as_long_as_it_lasts_and_all_down_is_a_failure(store, state):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await asyncio.sleep(40)
        assert (state().level, state().problems) == ("ok", [])

        await world.relay.stop()
        (waiting,) = await world.until(lambda: state().problems)
        assert (state().level, waiting.what) == ("warning", f"{world.relay.url} cannot be read.")
        assert "Rulings wait for it for up to 4 minutes" in waiting.effect
        await world.until(lambda: state().relays[0].status == "left-out")
        assert now() == pytest.approx(waiting.until, abs=2)
        (left_out,) = state().problems
        assert (state().level, "only it holds would be missed" in left_out.effect) == ("warning", True)

        for relay in world.relays[1:]:
            await relay.stop()
        await world.until(lambda: state().summary == "No relay can be read, so rulings are held up.", 30)
        assert state().level == "failing"


@on_skipping_clock
async def test_a_relay_that_stalled_is_shown_with_the_time_of_its_next_try(store, state):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await asyncio.sleep(40)
        coverage.note_stall(store, world.relay.url, coverage.Stall(now(), "endless pages"))
        (stalled,) = state().problems
        assert stalled.what == f"{world.relay.url} does not finish its reads."
        assert (stalled.quote, stalled.until) == ("endless pages", now() + coverage.LEFT_OUT_FOR_S)


@on_skipping_clock
async def test_refusals_show_at_once_and_until_a_ruling_is_taken(store, state):
    async with World(store, relays=2) as world:
        await world.start_and_catch_up()
        world.relays[0].refuse = lambda _: "blocked: members only"
        world.relays[1].swallow = lambda _: True
        world.relay.add(*disputed_match().events)
        await world.until(lambda: state().summary == "No relay is taking our rulings.", 30)
        _, refusing, swallowing = state().problems
        assert (refusing.quote, "does not have it" in swallowing.what) == ("blocked: members only", True)

        world.relays[0].refuse, world.relays[1].swallow = lambda _: None, lambda _: False
        world.relay.add(*disputed_match().events)
        await world.until(lambda: state().level == "ok", 60)


@on_skipping_clock
async def test_a_withheld_ruling_is_not_late_even_when_its_match_is_judged_again(store, state):
    async with World(store, dry_run=True) as world:
        await world.start_and_catch_up()
        world.relay.add(*disputed_match().events)
        await world.until(lambda: state().rulings_withheld == 1)
        await world.kill("publisher")
        judging.judge_all_again(store, now())
        await asyncio.sleep(health.LATE_AFTER_S + 10)
        found = state()
        assert (found.level, found.rulings_due, found.on_time) == ("ok", 0, True)
        assert [each.what for each in found.problems] == ["This arbiter will not rule on 1 of the disputes."]

        world.settings["dry_run"] = False
        world.start("publisher")
        await world.until(lambda: state().races_won)
        assert state().problems == []


@on_skipping_clock
async def test_it_is_ready_once_the_history_is_judged_and_stays_so_under_traffic(store, state):
    async with World(store) as world:
        history = old_match()
        world.relay.add(*history.events)
        world.loses_job = lambda: True
        await world.start_and_catch_up()
        await asyncio.sleep(10)  # A job has taken the match, and has not finished.
        assert health.why_not_ready(state()) == ["some games have been read and are not judged yet"]
        world.loses_job = lambda: False
        await world.until(lambda: state().ready)
        assert world.verdict(history)

        for second in range(150):
            world.relay.add(*old_match(days=0.001).events[:3], push=second % 10 > 0)
            await asyncio.sleep(1)
            assert state().ready
        assert state().games > 140
