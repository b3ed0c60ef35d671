"""Whether a due ruling may be signed."""

import asyncio
import json

from tests.support.matches import BLACK_WINS, key
from tests.support.refereeing import ruled_matches, start_with
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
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
