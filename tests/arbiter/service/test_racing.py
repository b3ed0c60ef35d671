"""Low ids, rulings prepared for a known second, and the shares of the slots."""

import asyncio
import threading

import pytest

from arbiter.keys import Key
from arbiter.publisher import miner, readiness
from arbiter.publisher.preparation import MAX_SEARCHES
from engine.events import committed_work
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.arbiter.service.test_publishing import ruled_matches, start_with
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import Policy, archive, ruling_schedule
from workers.store.ruling_schedule import Hold


def due_at(second):
    """Disputed as soon as it ended, which was a day before this second."""
    match = Match(BLACK_WINS, start=second - DAY_S - 10 * (len(BLACK_WINS) + 1))
    match.dispute(at=match.time)
    return match


async def ready(world):
    await world.start_and_catch_up()
    await asyncio.sleep(4)


@pytest.fixture
def searches(monkeypatch):
    """Every search for a prepared nonce."""
    made, nonce_tag = [], miner.nonce_tag
    monkeypatch.setattr(miner, "nonce_tag", lambda search: made.append(search) or nonce_tag(search))
    return made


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


@on_skipping_clock
async def test_a_ruling_keeps_its_date_if_the_second_rolls_over_while_it_is_mined(store, monkeypatch):
    quick_nonce_tag, began_at = miner.quick_nonce_tag, []

    def slowly(search):
        began_at.append(now())
        asyncio.get_running_loop()._selector.now += 1
        return quick_nonce_tag(search)

    monkeypatch.setattr(miner, "quick_nonce_tag", slowly)
    async with World(store) as world:
        await start_with(world, disputed_match())
        (ours,) = await world.until(world.rulings)
        assert [ours.created_at] == [int(moment) for moment in began_at]
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_a_ruling_due_at_a_known_second_has_20_bits_and_is_signed_and_sent_in_it(store, monkeypatch):
    signed_at, sign = [], Key.sign

    def noting(signer, kind, *rest):
        signed_at.extend([now()] if kind == RULING else [])
        return sign(signer, kind, *rest)

    monkeypatch.setattr(Key, "sign", noting)
    async with World(store, prepared_bits=20) as world:
        await ready(world)
        second = int(now()) + 20
        world.relay.add(*due_at(second).events)
        await world.until(world.rulings)
        ((sent_at, ours),) = world.relay.published
        assert second <= signed_at[0] <= sent_at < second + 0.1
        assert (ours.created_at, committed_work(ours), len(signed_at)) == (second, 20, 1)


@on_skipping_clock
async def test_a_prepared_nonce_is_discarded_if_its_second_is_missed(store, searches):
    async with World(store) as world:
        await ready(world)
        second = int(now()) + 20
        world.relay.add(*due_at(second).events)
        await asyncio.sleep(18)
        await world.relay.stop()
        await asyncio.sleep(5)
        await world.relay.listen()
        (ours,) = await world.until(world.rulings)
        assert len(searches) == 1
        assert ours.created_at == int(world.relay.published[0][0]) > second
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_a_prepared_ruling_is_not_sent_once_the_players_agree(store, searches):
    async with World(store) as world:
        await ready(world)
        match = due_at(int(now()) + 20)
        world.relay.add(*match.events)
        await asyncio.sleep(18)
        world.relay.add(*(match.result(player, "first", at=now()) for player in (match.black, match.white)))
        await asyncio.sleep(10)
        assert (len(searches), world.relay.published) == (1, [])


@on_skipping_clock
async def test_a_player_who_keeps_changing_the_draft_gets_few_searches_and_a_current_ruling(store, searches):
    async with World(store) as world:
        await ready(world)
        match = due_at(int(now()) + 40)
        world.relay.add(*match.events)
        for earlier_s in range(1, 6):
            await asyncio.sleep(6)
            world.relay.add(dispute := match.dispute(at=match.time - earlier_s))
        (ours,) = await world.until(world.rulings)
        assert (len(searches), ours.tag("e")) == (MAX_SEARCHES, dispute.id)
        assert committed_work(ours) == miner.LEAST_BITS


@on_skipping_clock
async def test_only_one_ruling_is_prepared_for_each_slot(store, searches):
    async with World(store) as world:
        second = int(now()) + 20
        await start_with(world, *(due_at(second + number % 6) for number in range(30)))
        await world.until(lambda: len(world.rulings()) == 3)
        assert len(searches) == 2
        assert [committed_work(ruling) for ruling in world.rulings()] == [12, 12, miner.LEAST_BITS]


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
    heavy = [disputed_match() for _ in range(3)]
    game_refs = {match_ref(match.id) for match in heavy}
    monkeypatch.setattr(archive, "event_count", lambda _, game_ref: 10**6 * (game_ref in game_refs))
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
        world.relay.add(*(event for match in heavy for event in match.events))
        flooding = asyncio.create_task(flood(world))
        await world.until(lambda: all(world.rulings(match) for match in heavy), 30)
        flooding.cancel()
        places = sorted(ruled_matches(world).index(match.id) for match in heavy)
        assert places[1] - places[0] > 1 < places[2] - places[1]
        assert examined_on_loop
        assert not examined_on_loop & game_refs


@on_skipping_clock
async def test_the_log_says_when_a_rival_was_first_and_leaves_out_old_races(store, caplog):
    caplog.set_level("INFO")
    async with World(store) as world:
        await ready(world)
        match, ancient = disputed_match(), old_match(days=9)
        theirs = match.ruling(key("rival"), "first", at=now())
        ancient.ruling(key("rival"), "first", at=ancient.dispute().created_at)
        world.relay.add(theirs, *match.events, *ancient.events)
        await asyncio.sleep(10)
        (line,) = (line for line in caplog.records if line.message == "race")
        assert (line.game, line.our_part, line.winner) == (match_ref(match.id), "sent-nothing", theirs.id)
        assert f"by {theirs.pubkey} (2 right, 0 wrong): right, dated {theirs.created_at}" in line.rulings
        assert world.relay.published == []


@on_skipping_clock
async def test_a_resignation_due_at_a_known_second_is_read_again_and_keeps_its_nonce(store, monkeypatch):
    monkeypatch.setattr("tests.support.world._TICK_S", 0.1)  # Messages must pass well within the second.
    async with World(store) as world:
        await ready(world)
        second = int(now()) + 20
        match = Match(["h8"], start=second - DAY_S - 30)
        match.dispute(at=match.resign(match.white).created_at)
        world.relay.add(*match.events)
        await asyncio.sleep(second - now() - 0.01)
        world.relay.requests.clear()
        asked_first = []
        world.relay.refuse = lambda _: asked_first.extend(world.relay.requests)
        (ours,) = await world.until(world.rulings, 30)
        assert any(match.id in wanted.get("#g", ()) for filters in asked_first for wanted in filters)
        assert (ours.created_at, committed_work(ours)) == (second, 12)
