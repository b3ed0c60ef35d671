"""Rulings of one second, of which the lowest id wins."""

import asyncio
import math

import pytest

from arbiter.keys import nonce_search
from arbiter.mining import id_bound
from arbiter.publisher import miner
from arbiter.publisher.case import reopened
from engine.events import committed_work
from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.refereeing import ready
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock


@on_skipping_clock
async def test_our_ruling_beats_three_rivals_of_the_same_second_who_reach_the_relay_after_it(store):
    async with World(store) as world:
        await ready(world)
        match = disputed_match(name="three rivals")
        world.relay.add(*match.events)
        (ours,) = await world.until(world.rulings)
        world.relay.add(*(match.ruling(key(name), "first", at=ours.created_at) for name in "abc"))
        await world.until(lambda: len(world.verdict(match)["rulings"]) == 4)
        assert world.verdict(match)["ruling"] == ours.id
        assert ours.tags[-1][0] == "nonce"
        assert committed_work(ours) == miner.LEAST_BITS


@pytest.fixture
def _unhurried(monkeypatch):
    """A sprint reaches its goal however busy the machine is, since the skipping clock stands still for it."""
    sprint = miner.sprint
    monkeypatch.setattr(miner, "sprint", lambda search, bound, _, number: sprint(search, bound, 600, number))


def mined_ruling(match, second, bits):
    rival, tags, content = key("miner"), [["g", match.id]], match.content("first")
    search = nonce_search(rival.pubkey, RULING, tags, content, second, bits)
    return rival.sign(RULING, [*tags, search.tag(search.run())], content, second)


async def dispute_as_a_second_begins(world, name, moves=BLACK_WINS):
    """Gives the match and that second. The dispute is the match's last event, and is not yet published."""
    match = old_match(moves, name=name)
    if moves != BLACK_WINS:
        match.resign(match.white)
    world.relay.add(*match.events)
    world.tick_s = 0.5
    await asyncio.sleep(4)
    world.tick_s = 0.02
    await asyncio.sleep(math.ceil(now()) + 1.1 - now())
    return match, match.dispute(at=now()).created_at


@pytest.mark.parametrize(("bits", "reason"), [(1, "five"), (1, "resign"), (14, "five")])
@pytest.mark.usefixtures("_unhurried")
@on_skipping_clock
async def test_a_rivals_ruling_that_is_there_first_is_beaten_within_its_second(store, bits, reason):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, second = await dispute_as_a_second_begins(
            world, "first", BLACK_WINS if reason == "five" else ["h8"]
        )
        theirs = mined_ruling(match, second, bits)
        world.relay.add(match.events[-1], theirs)
        await asyncio.sleep(2)
        ((sent_at, ours),) = world.relay.published
        assert ours.id < theirs.id and ours.created_at == int(sent_at) == second
        assert world.verdict(match)["ruling"] == ours.id


@on_skipping_clock
async def test_nothing_is_sent_once_the_rivals_second_has_ended(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, second = await dispute_as_a_second_begins(world, "late")
        await asyncio.sleep(1)
        world.relay.add(match.events[-1], match.ruling(key("rival"), "first", at=second))
        await asyncio.sleep(2)
        assert (world.relay.published, world.verdict(match)["status"]) == ([], "final")


@on_skipping_clock
async def test_nothing_is_sent_if_the_rivals_id_is_still_lower_when_time_is_up(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, second = await dispute_as_a_second_begins(world, "unbeaten")
        await asyncio.sleep(0.85)
        world.relay.add(match.events[-1], theirs := mined_ruling(match, second, 17))
        await asyncio.sleep(2)
        assert (world.relay.published, world.verdict(match)["ruling"]) == ([], theirs.id)


@pytest.mark.usefixtures("_unhurried")
@on_skipping_clock
async def test_after_a_race_against_a_miner_we_mine_before_sending_even_after_a_restart(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        lost = old_match(name="lost")
        theirs = mined_ruling(lost, lost.dispute(at=now() - 5).created_at, 11)
        world.relay.add(theirs, *lost.events)
        await asyncio.sleep(3)
        await world.kill("publisher")
        world.start("publisher")
        match, second = await dispute_as_a_second_begins(world, "next")
        world.relay.add(match.events[-1])
        (ours,) = await world.until(world.rulings, 5)
        assert ours.id < id_bound(16) and ours.created_at == second


def test_a_settled_match_is_open_to_a_ruling_of_its_rulings_second_or_an_earlier_one():
    match = Match(BLACK_WINS)
    due = match.dispute().created_at
    match.ruling(key("rival"), "first", at=due + 1)
    assert [reopened(match.verdict(), due + later_s).ruling_due for later_s in range(3)] == [due, due, None]
