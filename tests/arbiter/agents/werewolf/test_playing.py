"""A bot, or an author's functions, at a table on a relay."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from arbiter.agents.werewolf import Client
from arbiter.agents.werewolf.playing import BOT
from engine.werewolf.protocol import SPEECH, VOTE
from tests.support.tables import (
    day_one,
    quiet,
)
from tests.support.waiting import eventually
from tests.support.werewolf import Game


@asynccontextmanager
async def playing(relay, game, player, agent=BOT):
    async with Client(relay.url, game.keys[player], spacing_s=0) as client:
        task = asyncio.create_task(client.play(game.id, **agent._asdict()))
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


def said_by(relay, player):
    return [event.content for event in relay.of_kind(SPEECH) if event.pubkey == player]


async def test_a_bot_speaks_answers_an_accusation_and_votes_late_for_the_most_accused(relay):
    game = day_one(relay)
    me, accuser, suspect = game.who("villager")[0], *game.who("wolf")
    names = game.verdict().names
    async with playing(relay, game, me):
        await eventually(lambda: said_by(relay, me))
        relay.add(game.say(accuser, f"It is {names[me].upper()}!"))
        await eventually(lambda: len(said_by(relay, me)) == 2)
        relay.add(game.say(game.who("seer")[0], f"I am the seer, and I saw {names[suspect]}."))
        await quiet(relay)
        assert names[accuser] in said_by(relay, me)[1] and len(said_by(relay, me)) == 2
        assert not relay.of_kind(VOTE)
        relay.add(*(game.vote(player, me) for player in game.table.alive if player != me))
        await eventually(lambda: relay.of_kind(VOTE)[-1].pubkey == me)
    assert relay.of_kind(VOTE)[-1].tag("p") == suspect


async def test_an_answer_is_dated_after_the_speech_that_it_answers(relay):
    game = day_one(relay)
    me, other = game.table.alive[:2]
    agent = BOT._replace(speak=lambda view: "No." if view.timeline[-1].speeches else None)
    async with playing(relay, game, me, agent):
        await quiet(relay)
        await asyncio.sleep(-time.time() % 1)
        relay.add(question := game.publish(other, SPEECH, "You?", [["phase", "day-1"]], int(time.time())))
        await eventually(lambda: said_by(relay, me))
    assert relay.of_kind(SPEECH)[-1].created_at > question.created_at


async def test_a_hosts_own_wolf_spares_the_guests_on_the_first_night(relay):
    game = Game(6, start=time.time() - 60)
    relay.add(*game.events)
    (wolf,), (fellow_bot, *_) = game.who("wolf"), game.who("villager")
    async with Client(relay.url, game.keys[wolf], spacing_s=0) as client:
        view = await client.status(game.id)
    assert len({BOT.act(view) for _ in range(50)}) > 1
    view.bots = [wolf, fellow_bot]
    assert {BOT.act(view) for _ in range(50)} == {fellow_bot}


def late_in_day_one(relay, left_s=300):
    game = Game(8, start=time.time() - 3612 + left_s).night()
    relay.add(*game.events)
    return game


async def test_an_authors_functions_may_be_async_and_name_a_player(relay):
    game = late_in_day_one(relay)
    me, other = game.table.alive[:2]

    async def vote(view):
        return view.names[other]

    async with playing(relay, game, me, BOT._replace(speak=lambda view: f"I am a {view.role}.", vote=vote)):
        (sent,) = await eventually(lambda: relay.of_kind(VOTE))
    assert sent.tag("p") == other and said_by(relay, me) == [f"I am a {game.table.roles[me]}."]


@pytest.mark.parametrize(
    ("vote", "cause"),
    [
        (lambda view: 1 / 0, "ZeroDivisionError"),
        (lambda view: "Nobody", "no player goes"),
        (lambda view: None, "not a string"),
        (lambda view: asyncio.sleep(3600), "no answer in"),
    ],
)
async def test_a_function_that_fails_is_reported_and_costs_no_strike(relay, caplog, vote, cause):
    game = late_in_day_one(relay, 6)
    async with playing(relay, game, game.table.alive[0], BOT._replace(speak=lambda view: 1 / 0, vote=vote)):
        (sent,) = await eventually(lambda: relay.of_kind(VOTE))
    assert sent.tag("p") in game.table.alive and sent.created_at <= game.deadline
    assert cause in caplog.text and "says nothing" in caplog.text
