"""Which due ruling gets the next slot."""

import asyncio
import threading

import pytest

from arbiter.publisher import readiness
from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.refereeing import heavy, ready, ruled_matches, start_with
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import Policy, ruling_schedule
from workers.store.ruling_schedule import Hold


@on_skipping_clock
async def test_the_most_recently_due_and_the_longest_waiting_take_turns(store):
    async with World(store) as world:
        world.start("watcher")
        matches = [old_match() for _ in range(4)]
        for age_s, match in zip([300, 100, 400, 200], matches, strict=True):
            match.dispute(at=now() - age_s)
            world.relay.add(*match.events)
            await world.until(lambda match=match: world.verdict(match).get("status") == "disputed")
            await asyncio.sleep(1)
        world.start("publisher")
        await world.until(lambda: len(world.rulings()) == 4)
        assert ruled_matches(world) == [matches[index].id for index in (1, 0, 3, 2)]


@on_skipping_clock
async def test_one_keys_flood_does_not_hold_up_another_players_ruling(store):
    async with World(store) as world:
        honest = old_match()
        honest.dispute(at=now() - 3600)
        await start_with(world, honest, *(disputed_match(black=key("flooder")) for _ in range(150)))
        await world.until(lambda: len(world.rulings()) == 3)
        assert honest.id in ruled_matches(world)


def hold_all_but(monkeypatch, *ready_matches):
    """As if no other match could be read completely."""
    examine = readiness.Readiness.examine
    game_refs = {match_ref(match.id) for match in ready_matches}

    def examine_or_hold(self, game_ref, moment):
        asyncio.get_running_loop()._selector.now += 0.1  # Sixty take far longer than a match rests.
        return examine(self, game_ref, moment) if game_ref in game_refs else Hold("a complete read")

    monkeypatch.setattr(readiness.Readiness, "examine", examine_or_hold)


@on_skipping_clock
async def test_sixty_matches_that_cannot_be_read_hide_no_other(store, monkeypatch):
    honest = [old_match(), old_match()]
    for match in honest:
        match.dispute(at=now() - 3600)
    hold_all_but(monkeypatch, *honest)
    async with World(store) as world:
        stuck = [disputed_match() for _ in range(60)]
        await start_with(world, *stuck)
        await asyncio.sleep(5)
        world.relay.add(*honest[0].events, *honest[1].events)
        await world.until(lambda: len(world.rulings()) == 2, 40)
        assert {world.verdict(match)["waiting_for"] for match in stuck} == {"a complete read"}


async def flood(world, backdated_s=0):
    """One dispute a second, each from a new key."""
    while True:
        match = old_match()
        match.dispute(at=now() - backdated_s)
        world.relay.add(*match.events)
        await asyncio.sleep(1)


@pytest.mark.parametrize("backdated_s", [0, 3600])
@on_skipping_clock
async def test_in_a_flood_from_new_keys_a_dispute_waits_twice_the_backlog_at_most(store, backdated_s):
    async with World(store) as world:
        await ready(world)
        flooding = asyncio.create_task(flood(world, backdated_s))
        await asyncio.sleep(9)
        honest = old_match()
        honest.dispute(at=now() - 60)
        world.relay.add(*honest.events)
        await world.until(lambda: world.verdict(honest).get("status") == "disputed")
        backlog, _ = ruling_schedule.overdue(store, now())
        ruled_before = len(world.rulings())
        await world.until(lambda: world.rulings(honest), 120)
        flooding.cancel()
        assert backlog > 5
        assert len(world.rulings()) - ruled_before <= 2 * backlog


@on_skipping_clock
async def test_in_a_flood_a_match_that_we_watched_gets_one_of_the_next_two_slots(store):
    async with World(store, policy=Policy(dispute_wait_s=20)) as world:
        await ready(world)
        watched = Match(start=now() - 10)
        world.relay.add(*watched.events)
        flooding = asyncio.create_task(flood(world))
        for point in BLACK_WINS:
            await asyncio.sleep(1)
            world.relay.add(watched.play(point, at=now()))
        await asyncio.sleep(25)
        ruled_before = len(world.rulings())
        world.relay.add(watched.dispute(at=now() - 4))
        await world.until(lambda: world.rulings(watched), 10)
        flooding.cancel()
        assert ruled_matches(world).index(watched.id) - ruled_before <= 2


@on_skipping_clock
async def test_heavy_matches_are_examined_off_the_loop_and_share_the_slots(store, monkeypatch):
    large = [heavy(store, disputed_match()) for _ in range(3)]
    game_refs = {match_ref(match.id) for match in large}
    in_thread, examined_on_loop, examine = threading.Event(), set(), readiness.Readiness.examine

    async def slow_thread(work, *arguments):
        await asyncio.sleep(0.5)
        in_thread.set()
        try:
            return work(*arguments)
        finally:
            in_thread.clear()

    def noting(self, game_ref, moment):
        examined_on_loop.update([] if in_thread.is_set() else [game_ref])
        return examine(self, game_ref, moment)

    monkeypatch.setattr(readiness.Readiness, "examine", noting)
    async with World(store) as world:
        await ready(world)
        monkeypatch.setattr(asyncio, "to_thread", slow_thread)
        world.relay.add(*(event for match in large for event in match.events))
        flooding = asyncio.create_task(flood(world))
        await world.until(lambda: all(world.rulings(match) for match in large), 30)
        flooding.cancel()
        places = sorted(ruled_matches(world).index(match.id) for match in large)
        assert places[1] - places[0] > 1 < places[2] - places[1]
        assert examined_on_loop
        assert not examined_on_loop & game_refs
