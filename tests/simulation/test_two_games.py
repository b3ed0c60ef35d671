"""The real watcher, jobs and publisher, when the game that they are shown is not the one that was played."""

import asyncio

import pytest

from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from engine.werewolf.pipeline import werewolf_ref
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.network import Network, take_down
from tests.support.refereeing import sent
from tests.support.relay import FaultyRelay
from tests.support.werewolf import Game
from tests.support.world import World, now, on_skipping_clock, step_clock
from workers.store import Policy, ruling_schedule, verdicts

WAIT_S = 60


def world_of(store):
    relays = [FaultyRelay(now) for _ in range(3)]
    return World(store, relays, dial=Network(relays).dial, policy=Policy(dispute_wait_s=WAIT_S))


async def play(match, relays, before_the_five=list):
    def publish(event):
        for relay in relays:
            relay.add(event)
        return asyncio.sleep(3)

    await publish(match.challenge)
    await publish(match.accept(match.white, at=now()))
    for point in BLACK_WINS:
        for event in before_the_five() if point == "l8" else ():
            await publish(event)
        await publish(match.play(point, at=now()))
    return publish


def block(match):
    return match.move(8, "l8", at=match.events[8].created_at)


def second_key(match):
    return match.accept(key("White's second key"), at=match.challenge.created_at)


@pytest.mark.parametrize("was_read", [True, False], ids=["down", "never read"])
@pytest.mark.parametrize("cheat", [block, second_key])
@on_skipping_clock
async def test_what_white_leaves_on_an_unread_relay_does_not_undo_the_five(store, cheat, was_read):
    async with world_of(store) as world:
        *others, unread = world.relays
        unread.down = not was_read
        world.start()
        await asyncio.sleep(20)
        take_down(unread)
        match = Match(start=now(), accepted=False)
        publish = await play(match, others)
        await publish(match.result(match.black, "first", at=now()))
        unread.add(left := cheat(match))
        unread.down = False
        await asyncio.sleep(WAIT_S)
        await publish(match.dispute(at=now()))
        ruling = await world.ruling_on(match)
        assert (ruling["result"], ruling["reason"], ruling["plies"]) == ("first", "five", 9)
        assert [each["why"] for each in world.verdict(match)["ignored"] if each["id"] == left.id] == [
            "rewrite"
        ]


@on_skipping_clock
async def test_a_move_swapped_before_the_reply_is_contested_until_black_signs(store):
    async with world_of(store) as world:
        await world.start_and_catch_up()
        match = Match(start=now(), accepted=False)
        publish = await play(match, world.relays, lambda: [block(match)])
        await publish(match.dispute(at=now()))
        await asyncio.sleep(2 * WAIT_S)
        assert world.verdict(match)["contested"] and not world.relay.of_kind(RULING)
        await publish(match.result(match.black, "first", at=now()))
        ruling = await world.ruling_on(match)
        assert (ruling["result"], ruling["reason"], ruling["plies"]) == ("first", "five", 9)


@pytest.mark.parametrize("then", ["Black claims", "Black is gone", "a rival rules"])
@on_skipping_clock
async def test_a_swap_that_we_heard_first_is_not_ruled_on_before_black_can_claim_its_game(store, then):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = Match([*BLACK_WINS[:3], "j8"], start=now() - DAY_S - 60)
        match.move(4, "a2")
        match.move(5, "j8")
        match.moves[3:] = "a2", "j8"
        match.dispute(match.white, at=now())
        for event in match.events:
            world.relay.add(event)
            await asyncio.sleep(0.2)
        await asyncio.sleep(30)
        assert world.verdict(match)["ruling_due"] < now()
        assert (world.rulings(), ruling_schedule.overdue(store, now())) == ([], (0, 0))

        if then == "a rival rules":
            await asyncio.sleep(1 - now() % 1)
            world.relay.add(
                match.sign(key("rival"), RULING, world.verdict(match)["result_content"], at=now())
            )
        await asyncio.sleep(60)
        if then == "Black claims":
            world.relay.add(match.result(match.black, "first", "timeout", at=now()))
            await asyncio.sleep(1)
        step_clock(DAY_S)
        await asyncio.sleep(60)
        assert len(sent(world.relay)) == (then == "Black is gone")
        assert world.verdict(match)["contested"] == (then == "Black claims")


@pytest.mark.parametrize(("is_honest", "status"), [(True, "verified"), (False, "failed")])
@on_skipping_clock
async def test_a_host_is_not_convicted_while_a_relay_may_hold_a_changed_vote(store, is_honest, status):
    game = Game(5, start=now() - DAY_S).night()
    for player in game.table.alive:
        game.vote(player, game.who("seer")[0])
    first_votes = len(game.sent)
    changed = game.day().sent[first_votes:]
    async with world_of(store) as world:
        world.relays[2].down = True
        world.relays[2].add(*changed * is_honest)
        world.relay.add(*(event for event in game.events if event not in changed))
        world.start()

        def stored_status():
            stored = verdicts.get(store, werewolf_ref(game.host.pubkey, game.id))
            return stored and stored.status

        for _ in range(40):
            await asyncio.sleep(10)
            assert stored_status() in (None, "unverifiable")
        world.relays[2].down = False
        await world.until(lambda: stored_status() == status)
