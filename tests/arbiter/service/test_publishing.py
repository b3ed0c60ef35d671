import asyncio
import json
from itertools import pairwise

import pytest

from arbiter.publisher.case import Cases
from arbiter.publisher.deliveries import MAX_REFUSALS
from arbiter.publisher.notices import APP_DATA
from engine.events import committed_work
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers import backup
from workers.store import outbox, races, ruling_schedule


def ruled_matches(world):
    return [ruling.tag("g") for ruling in world.rulings()]


def deliveries(world, match):
    return [
        {url: to.state for url, to in one.relays.items()}
        for one in outbox.signed(world.store, match_ref(match.id))
    ]


async def start_with(world, *matches):
    """The publisher finds all of these due at once."""
    for match in matches:
        world.relay.add(*match.events)
    world.start("watcher")
    await world.until(lambda: all(world.verdict(match).get("status") == "disputed" for match in matches))
    world.start("publisher")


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


@on_skipping_clock
async def test_a_stale_dispute_with_any_ruling_is_left_alone(store):
    async with World(store) as world:
        answered, unanswered, recent = old_match(days=9), old_match(days=9), old_match(days=6)
        for match in answered, unanswered, recent:
            dispute = match.dispute()
            if match is not unanswered:
                match.ruling(key("rival"), "second", at=dispute.created_at + 1)
        await start_with(world, answered, unanswered, recent)
        await asyncio.sleep(30)
        assert ruled_matches(world) == [recent.id, unanswered.id]
        assert "left alone" in world.verdict(answered)["waiting_for"]
        assert ruling_schedule.overdue(store, now()) == (0, 0)


@pytest.mark.parametrize("settled_by", ["ruling", "agreement"])
@on_skipping_clock
async def test_a_waiting_ruling_is_dropped_once_others_settle_the_match(store, settled_by):
    async with World(store) as world:
        match = disputed_match()
        world.relay.refuse = lambda _: "error: try again"
        await start_with(world, match)
        await world.until(world.rulings)
        if settled_by == "ruling":
            world.relay.add(match.ruling(key("rival"), "first", at=now()))
        else:
            world.relay.add(
                *(match.result(player, "first", at=now()) for player in (match.black, match.white))
            )
        world.relay.refuse = lambda _: None
        await asyncio.sleep(60)
        assert len(world.relay.published) == 1
        assert deliveries(world, match) == [{world.relay.url: "dropped"}]
        assert races.won_and_lost(store) == (0, settled_by == "ruling")


@on_skipping_clock
async def test_a_refuted_ruling_is_corrected_but_a_match_gets_three_at_most(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS)
        moves, match.events = match.events[2:], match.events[:2]
        world.relay.add(*match.events, moves[0], match.dispute(at=now()))
        for ply in 1, 3, 5:
            await world.until(lambda count=ply // 2 + 1: len(world.rulings()) == count)
            world.relay.add(*moves[ply : ply + 2])
        await asyncio.sleep(60)
        assert [json.loads(ruling.content)["plies"] for ruling in world.rulings()] == [1, 3, 5]
        assert "our limit" in world.verdict(match)["waiting_for"]


@on_skipping_clock
async def test_a_first_dispute_gets_an_answer_although_the_statements_were_ruled_on(store):
    async with World(store) as world:
        match = old_match()
        match.result(match.black, "first")
        later_statement = match.result(match.white, "second")
        await start_with(world, match)
        await world.ruling_on(match)
        await asyncio.sleep(5)
        world.relay.add(dispute := match.dispute(at=now()))
        await world.until(lambda: len(world.rulings()) == 2)
        assert [ruling.tag("e") for ruling in world.rulings()] == [later_statement.id, dispute.id]


@on_skipping_clock
async def test_a_timeout_waits_until_the_moves_have_been_still_for_10_s(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        await asyncio.sleep(5)
        match, arrived_at = disputed_match(["h8"]), now()
        world.relay.add(*match.events)
        await world.ruling_on(match)
        assert 10 <= world.relay.published[0][0] - arrived_at < 13


@on_skipping_clock
async def test_a_restart_sends_the_same_bytes_and_keeps_the_spacing(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.refuse = lambda _: "error: try again"
        await start_with(world, match, disputed_match())
        for sent in 1, 2, 3:
            await world.until(lambda sent=sent: len(world.relay.published) == sent)
            await world.kill("publisher")
            world.start("publisher")
        world.relay.refuse = lambda _: None
        await world.ruling_on(match)
        assert min(later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)) >= 3


@on_skipping_clock
async def test_a_ruling_that_redis_lost_is_found_on_the_relay_and_not_signed_again(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.add(*match.events)
        world.start("watcher")
        await world.until(lambda: world.verdict(match).get("status") == "disputed")
        world.relay.add(match.ruling(world.key, "first", at=now()), push=False)
        await asyncio.sleep(1)
        world.start("publisher")
        await world.until(lambda: world.verdict(match)["status"] == "final", 10)
        await asyncio.sleep(10)
        assert world.relay.published == []


@on_skipping_clock
async def test_a_refusal_without_a_prefix_is_retried_with_backoff_and_then_given_up(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.refuse = lambda _: "we do not know you"
        await start_with(world, match)
        await world.until(lambda: deliveries(world, match) == [{world.relay.url: "refused"}], 2000)
        waits_s = [later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)]
        assert len(waits_s) == MAX_REFUSALS - 1
        assert waits_s[4] > 1.9 * waits_s[3] > 40
        assert "we do not know you" in world.verdict(match)["waiting_for"]


@on_skipping_clock
async def test_work_is_mined_before_signing(store):
    async with World(store, work_bits=10) as world:
        match = disputed_match()
        world.relay.refuse = lambda event: committed_work(event) < 10 and "pow: 10 bits needed"
        await start_with(world, match)
        assert (await world.ruling_on(match))["result"] == "first"


@on_skipping_clock
async def test_a_dry_run_judges_and_publishes_nothing(store):
    async with World(store, dry_run=True, name="Referee") as world:
        match = disputed_match()
        await start_with(world, match)
        await asyncio.sleep(20)
        assert "dry run" in world.verdict(match)["waiting_for"]
        assert world.relay.published == deliveries(world, match) == []


@on_skipping_clock
async def test_the_profile_and_leaderboard_wait_for_the_rulings_and_are_not_repeated(store):
    async with World(store, name="Referee", publish_ratings=True) as world:
        await start_with(world, *(disputed_match() for _ in range(3)))
        backup.rate_waiting(store, now)
        await world.until(lambda: len(world.relay.published) == 5)
        assert [event.kind for _, event in world.relay.published] == [RULING] * 3 + [APP_DATA, 0]
        assert json.loads(world.relay.of_kind(0)[0].content)["name"] == "Referee"
        first_board = world.relay.of_kind(APP_DATA)[0]
        assert (
            sorted(row["rating"] for row in json.loads(first_board.content)["players"])
            == [1468] * 3 + [1532] * 3
        )

        world.relay.add(*old_match().events)
        await asyncio.sleep(5)
        backup.rate_waiting(store, now)
        await world.kill()
        world.start("publisher")
        await world.until(lambda: len(world.relay.published) == 6, 4000)
        assert world.relay.of_kind(APP_DATA)[1].created_at - first_board.created_at >= 3600


def test_a_case_is_judged_again_after_a_new_event_or_a_new_second(store):
    match, cases = Match(["h8"]), Cases(store)
    game, moment = match_ref(match.id), match.time + 100
    fill(store, match.events, moment)
    assert cases.open(game, moment) is cases.open(game, moment + 0.5)
    fill(store, [match.play("a1")], moment)
    assert cases.open(game, moment).verdict.moves == ["h8", "a1"]
    assert cases.open(game, moment + 2 * DAY_S).verdict.status == "overdue"
