"""The watcher on a store that is short of room."""

import asyncio

import pytest

from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import CHALLENGE, MOVE
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import Policy, archive, judging, room

KIB = 1024


def leave_room(store, spare_bytes):
    room.set_max_bytes(store, int((room.usage(store).used_bytes + spare_bytes) / room.SHED_OVER))


def challenges(number):
    return [
        key(f"challenger {n}").sign(CHALLENGE, [], '{"game":"gomoku"}', int(now())) for n in range(number)
    ]


async def trickle(world, events, at_once=20):
    for start in range(0, len(events), at_once):
        world.relay.add(*events[start : start + at_once])
        await asyncio.sleep(1)


def padded_game(number):
    match = Match(start=now() - 500, name=f"padded {number}")
    for ply, point in enumerate(BLACK_WINS[:4], 1):
        match.sign(
            match.black if ply % 2 else match.white, MOVE, point, [["ply", str(ply)], ["pad", "x" * 7000]]
        )
    return match.events


@on_skipping_clock
async def test_strangers_padded_games_lose_their_padding_and_old_and_new_disputes_are_ruled(store):
    """A tenth of 1,500 games against 32 MB."""
    async with World(store, max_store_bytes=3200 * KIB) as world:
        await world.start_and_catch_up()
        old = old_match()
        await trickle(
            world, [*old.events, *(event for number in range(150) for event in padded_game(number))]
        )
        junk = [old.sign(key("stranger"), MOVE, f"{n} " + "x" * 9000) for n in range(60)]
        await trickle(world, junk)
        new = disputed_match()
        world.relay.add(old.dispute(at=now()), *new.events)
        assert (
            (await world.ruling_on(old, 30))["result"]
            == (await world.ruling_on(new, 30))["result"]
            == "first"
        )
        assert judging.game_count(store) == 152
        assert not room.usage(store).is_full


@on_skipping_clock
async def test_events_that_name_hundreds_of_games_fill_no_store_and_still_count_in_one_that_opens_later(
    store,
):
    async with World(store) as world:
        await world.start_and_catch_up()
        played, later = old_match(), old_match(BLACK_WINS[:-1])
        await trickle(world, played.events)
        leave_room(store, 200 * KIB)

        def tags(number):
            return [["g", played.id], *(["g", f"{number:032x}{place:032x}"] for place in range(300))]

        five = later.sign(later.black, MOVE, BLACK_WINS[-1], [["ply", "9"], *tags(0)])
        await trickle(world, [five, *(key(n).sign(MOVE, tags(n), "h8", int(now())) for n in range(1, 40))], 4)
        await world.until(lambda: not room.usage(store).is_short_of_room)
        sighting = archive.held_by_id(store, [five.id])[five.id]
        room.set_max_bytes(store, None)
        world.relay.add(*later.events, later.dispute(at=now()))
        assert (await world.ruling_on(later, 30))["reason"] == "five"
        assert archive.held_by_id(store, [five.id])[five.id] == sighting


@on_skipping_clock
async def test_a_shed_challenge_that_is_taken_up_is_read_again_and_ruled_on(store):
    async with World(store, policy=Policy(dispute_wait_s=0)) as world:
        await world.start_and_catch_up()
        match = Match(BLACK_WINS, start=now() - 200)
        world.relay.add(match.challenge, match.events[2])
        await world.until(lambda: world.verdict(match))
        leave_room(store, 150 * KIB)
        await trickle(world, challenges(400))
        assert world.verdict(match) == {}
        assert not room.usage(store).is_full
        world.relay.add(*match.events, match.dispute(match.white, at=now()))
        assert (await world.ruling_on(match, 30))["plies"] == 9


@pytest.mark.parametrize("fault", ["the relay hangs up", "the watcher is killed"])
@on_skipping_clock
async def test_a_shed_challenge_comes_back_though_the_read_for_it_was_cut_off(store, fault):
    async with World(store, policy=Policy(dispute_wait_s=0)) as world:
        await world.start_and_catch_up()
        match = old_match([], days=2 if fault == "the relay hangs up" else 5, accepted=False)
        match.time = int(now()) - 200
        match.accept(match.white)
        match.play(*BLACK_WINS)
        world.relay.add(match.challenge)
        await world.until(lambda: world.verdict(match))
        await asyncio.sleep(2)
        room.set_max_bytes(store, 1)
        room.shed(store, now)
        room.set_max_bytes(store, None)
        assert world.verdict(match) == {}

        world.relay.lie = lambda request: True  # It answers no read.
        world.relay.add(*match.events, match.dispute(at=now()))
        await asyncio.sleep(3)
        world.relay.lie = None
        if fault == "the relay hangs up":
            world.relay.hang_up()
        else:
            await world.kill("watcher")
            world.start("watcher")
        assert (await world.ruling_on(match, 30))["plies"] == 9


@on_skipping_clock
async def test_the_events_that_a_killed_prune_left_behind_are_shed(store):
    match = old_match(["h8"])
    fill(store, match.events, now())
    room.set_max_bytes(store, 1)
    room.shed(store, now)
    with store.writing():
        room._forget_games(store, [match_ref(match.id)])
    async with World(store, max_store_bytes=1) as world:
        world.start("watcher")
        await world.until(lambda: archive.count(store) == 0, 5)


@on_skipping_clock
async def test_a_catch_up_does_not_store_a_flood_again_once_it_is_shed(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        leave_room(store, 100 * KIB)
        await trickle(world, challenges(300))
        assert archive.count(store) < 300
        flooded_at = now()
        await world.until(lambda: world.states()[0].caught_up_at > flooded_at)
        assert store.counter("event numbers") == 300


@on_skipping_clock
async def test_a_first_backfill_through_more_challenges_than_fit_loses_no_played_game(store):
    async with World(store, max_store_bytes=room.usage(store).used_bytes + 400 * KIB) as world:
        match, played = disputed_match(days=20), [old_match(days=30 + number) for number in range(5)]
        world.relay.add(*(event for each in [match, *played] for event in each.events), *challenges(1200))
        world.start()
        assert (await world.ruling_on(match, 300))["plies"] == 9
        await world.until(lambda: all(world.verdict(each).get("status") == "ended" for each in played), 30)
        await world.until(lambda: not room.usage(store).is_full, 30)


@on_skipping_clock
async def test_a_store_full_of_played_games_stops_reading_and_misses_nothing_once_there_is_room(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS[:-1])
        await trickle(world, match.events)
        leave_room(store, 50 * KIB)
        played = [old_match() for _ in range(60)]
        await trickle(world, [event for each in played for event in each.events], 22)
        assert room.usage(store).is_full
        assert world.states()[0].error == "the store is full, so we have stopped reading"

        held = archive.count(store)
        world.relay.add(match.play("l8"), match.dispute(match.white, at=now()))
        await asyncio.sleep(400)
        assert (archive.count(store), world.rulings(), world.states()[0].stall) == (held, [], None)
        room.set_max_bytes(store, None)
        assert (await world.ruling_on(match, 60))["reason"] == "five"
        await world.until(lambda: judging.game_count(store) == 61)


@on_skipping_clock
async def test_a_new_relays_history_gives_a_wide_move_back_to_its_match(store):
    played, later = old_match(), old_match(BLACK_WINS[:-1])
    others = [["g", played.id], *(["g", f"{place:064x}"] for place in range(20))]
    five = later.sign(later.black, MOVE, BLACK_WINS[-1], [["ply", "9"], *others])
    fill(store, [*played.events, five], now() - 10)
    assert room._shed_orphans(store, lambda: now() - 10)
    async with World(store) as world:
        world.relay.add(*later.events)
        await world.start_and_catch_up()
        assert match_ref(later.id) in archive.known_topics_of(store, five.id)
