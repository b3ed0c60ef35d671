"""Whether a due ruling may be signed."""

import asyncio
import json

import pytest

from engine.events import DELETION
from tests.support import lies
from tests.support.matches import BLACK_WINS, WHITE_WINS, key
from tests.support.refereeing import ruled_matches, start_with
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock, step_clock
from workers.store import ruling_schedule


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


@on_skipping_clock
async def test_a_refuted_ruling_is_corrected_however_often_that_happens(store):
    """Or a loser could use up our rulings, by rebroadcasting a few plies at a time."""
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS)
        moves, match.events = match.events[2:], match.events[:2]
        world.relay.add(*match.events, moves[0], match.dispute(at=now()))
        for ply in 1, 3, 5, 7:
            await world.until(lambda count=ply // 2 + 1: len(world.rulings()) == count)
            world.relay.add(*moves[ply : ply + 2])
        await asyncio.sleep(60)
        assert [json.loads(ruling.content)["plies"] for ruling in world.rulings()] == [1, 3, 5, 7, 9]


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
async def test_a_ruling_that_a_restored_backup_lacks_is_found_on_the_relay_and_not_signed_again(store):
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


async def with_two_versions(world, deletions=0):
    """White wins. It signed a second ply 8, and its requests to delete the first are not pushed."""
    match = old_match(WHITE_WINS)
    first = match.events[9]
    match.move(8, "o1", at=first.created_at + 1)
    for event in match.events:
        world.relay.add(event)
        await asyncio.sleep(0.2)
    await asyncio.sleep(5)
    requests = (match.white.sign(DELETION, [["e", first.id]], str(n), int(now())) for n in range(deletions))
    world.relay.add(*requests, push=False)
    return match


@pytest.mark.parametrize("deletions", [0, 1])
@on_skipping_clock
async def test_a_players_deletions_are_read_before_a_ruling(store, deletions):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = await with_two_versions(world, deletions)
        world.relay.add(match.dispute(match.white, at=now()))
        await asyncio.sleep(5)
        assert (world.verdict(match)["contested"], len(world.rulings())) == (bool(deletions), 1 - deletions)


@pytest.mark.parametrize("trouble", ["a flood", "a refusal", "endless pages"])
@on_skipping_clock
async def test_deletions_that_cannot_be_read_do_not_save_a_defeat(store, trouble):
    def lie(request):
        if request.wanted.get("kinds") != [DELETION] or trouble == "a flood":
            return False
        if trouble == "a refusal":
            request.say("CLOSED", "blocked: not that kind")
            return True
        return lies.full_pages(request)

    async with World(store, [FaultyRelay(now, page_size=20, lie=lie)]) as world:
        await world.start_and_catch_up()
        match = old_match()
        match.move(8, "o1", at=match.time - 9)
        match.result(match.black, "first")
        world.relay.add(*match.events)
        world.relay.add(*(match.white.sign(DELETION, [], str(n), match.time) for n in range(25)), push=False)
        await asyncio.sleep(3)
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 35))["result"] == "first"


@on_skipping_clock
async def test_a_contested_match_holds_up_nothing_and_is_ruled_on_once_the_winner_signs(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        forked, other = old_match(days=10), disputed_match()
        world.relay.add(*forked.events[:-1])
        await asyncio.sleep(1)
        world.relay.add(forked.move(8, "l8", at=forked.time - 11))
        await asyncio.sleep(1)
        world.relay.add(forked.events[10], forked.dispute(forked.white, at=now()), *other.events)
        await world.ruling_on(other, 5)
        assert world.verdict(forked)["contested"]
        assert (world.rulings(forked), ruling_schedule.overdue(store, now())) == ([], (0, 0))
        world.relay.add(forked.result(forked.black, "first", at=now()))
        assert (await world.ruling_on(forked, 10))["result"] == "first"


@on_skipping_clock
async def test_a_wrong_ruling_does_not_make_a_dispute_that_we_knew_of_stale(store):
    async with World(store) as world:
        match = disputed_match()
        match.ruling(match.white, "second", at=now())
        world.relay.add(*match.events)
        world.start("watcher")
        await asyncio.sleep(2)
        await world.kill()
        step_clock(8 * 86_400)
        world.start()
        await world.until(lambda: world.verdict(match)["ruling"], 20)
