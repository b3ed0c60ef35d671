"""Spam and abandoned games. `ops/bench limits` does the same with 100,000 events."""

import asyncio

import pytest

from engine.admission import SAMPLES
from engine.evidence import DAY_S
from engine.gomoku import admission
from engine.gomoku.admission import RULINGS
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, DISPUTE, MOVE, RESULT, RULING
from tests.support.matches import WHITE_WINS, Match, key
from tests.support.stores import fill
from tests.support.world import EPOCH, World, now, old_match, on_skipping_clock
from workers.store import archive, budget, limits, redis_keys

JUNK = 2500


def strangers_junk(match):
    """Of every kind, from many keys, and most of it in one second."""
    kinds = [ACCEPT, MOVE, RESULT, DISPUTE, RULING]
    tags = [["g", match.id], ["ply", "10"]]
    return [
        key(n % 300).sign(kinds[n % 5], tags, f"o{n}", match.time - (n if n % 9 == 0 else 0))
        for n in range(JUNK)
    ]


def losers_junk(match):
    tags = [["g", match.id], ["ply", "9"]]
    return [match.black.sign(MOVE, [*tags, ["n", str(n)]], "o15", match.time + n) for n in range(JUNK)]


@pytest.mark.parametrize("make_junk", [strangers_junk, losers_junk])
@pytest.mark.parametrize("when", ["in history", "live, before the moves", "live, after the moves"])
@on_skipping_clock
async def test_junk_pushes_out_no_move_of_the_other_player(store, make_junk, when):
    async with World(store) as world:
        match = old_match(WHITE_WINS)
        junk, opening, moves = make_junk(match), match.events[:2], match.events[2:]
        if when != "in history":
            await world.start_and_catch_up()
        world.relay.add(
            *opening, *(junk + moves if "before" in when else moves + junk), match.dispute(at=now())
        )
        if when == "in history":
            world.start()
        ruling = await world.ruling_on(match, 200)
    assert (ruling["result"], ruling["plies"]) == ("second", 10)
    if (
        make_junk is strangers_junk
    ):  # Their acceptances could have counted, and the last 256 KB are not sorted yet.
        assert archive.count(store) <= JUNK // 5 + SAMPLES.events + RULINGS.events + 600


@on_skipping_clock
async def test_a_player_cannot_win_on_time_by_having_us_turn_away_their_resignation(store, monkeypatch):
    monkeypatch.setattr(admission, "PLAYER", admission.PLAYER._replace(events=500))
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(["h8"])
        world.relay.add(*match.events)
        await asyncio.sleep(2)
        start = match.challenge.created_at
        for early_s in range(1, 1000):
            match.move(3, "a1", at=start - early_s)
        world.relay.add(*match.events)
        await asyncio.sleep(2)
        world.relay.add(match.resign(match.black), match.dispute(at=now()))
        await asyncio.sleep(60)
        assert world.rulings() == []
        assert "more events than we keep" in world.verdict(match)["waiting_for"]


def test_events_of_no_known_game_are_bounded_and_push_out_nothing_else(store):
    match, spammer = Match(WHITE_WINS), key("spammer")
    shared_move = match.sign(match.black, MOVE, "a9", [["g", "f" * 64]])
    fill(store, match.events, EPOCH)
    small = [
        spammer.sign(MOVE, [["g", f"{n:064x}"]], "h8", EPOCH) for n in range(limits.MAX_ORPHAN_TOPICS + 100)
    ]
    fill(store, small, EPOCH + 1)
    assert archive.count(store) == len(match.events) + limits.MAX_ORPHAN_TOPICS
    budget.set_max_bytes(store, 4 * 2**20)
    padded = [spammer.sign(MOVE, [["g", f"{n:064x}"]], "x" * 60_000, EPOCH) for n in range(400)]
    for start in range(0, len(padded), 10):
        fill(store, padded[start : start + 10], EPOCH + 2)
    assert budget.usage(store).used_bytes < 4 * 2**20
    assert store._redis.zcard(redis_keys.ACTIVE) < limits.MAX_ORPHAN_TOPICS
    assert shared_move in archive.load(store, match_ref(match.id), EPOCH).evidence.events


@on_skipping_clock
async def test_requests_do_not_grow_with_abandoned_games(store):
    requests = []
    for abandoned in 1, 1000:
        store._redis.flushall()
        async with World(store) as world:
            black, white = key("black"), key("white")
            for number in range(abandoned):
                world.relay.add(*Match(["h8"], now() - 4 * DAY_S - 60 * number, black, white).events)
            world.relay.add(*old_match().events)
            await world.start_and_catch_up()
            await asyncio.sleep(150)
            world.relay.requests.clear()
            await asyncio.sleep(240)
            requests.append(len(world.relay.requests))
    assert requests[1] <= requests[0] + 2
