"""The public Python API."""

import asyncio
import json
import re
import sys
import time
from pathlib import Path

import pytest

from arbiter.agents.werewolf import ArbiterError, Client, Refusal
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP, SPEECH, VOTE
from tests.support.matches import key
from tests.support.tables import (
    HOST,
    day_one,
    host_on,
    quiet,
    settings,
)
from tests.support.waiting import eventually
from tests.support.werewolf import Game


def client_of(relay, signer):
    return Client(relay.url, signer, spacing_s=0)


async def test_the_inbox_gives_each_thing_once_and_ends_with_the_game(relay):
    relay.withhold_dms = True
    game = Game(5, start=time.time() - 1700)
    relay.add(*game.events)
    seer = game.who("seer")[0]
    async with client_of(relay, game.keys[seer]) as client:
        inbox = client.inbox(game.id)
        item = await anext(inbox)
        assert (item.type, item.action, item.phase, item.deadline) == ("act", "see", "night-1", game.deadline)
        assert (item.game, item.id, item.host) == ("werewolf", game.id, game.host.pubkey)

        following = asyncio.ensure_future(anext(inbox))
        relay.add(game.host.sign(ANNOUNCEMENT, [["g", game.id]], "not a message", game.now))
        await quiet(relay)
        assert not following.done()
        relay.add(*game.night().events)
        item = await following
        assert (item.type, item.phase, item.targets) == ("vote", "day-1", game.table.alive)

        relay.add(*game.finish().events)
        assert [item async for item in inbox] == []
        assert (await client.status(game.id)).winner == "village"
        with pytest.raises(Refusal, match="game-over: the village won"):
            await client.wait(game.id)


async def test_waiting_asks_the_relay_nothing_until_there_is_news(relay):
    game = Game(8, start=time.time() - 1700)
    relay.add(*game.events)
    async with client_of(relay, game.keys[game.who("villager")[1]]) as client:
        waiter = asyncio.create_task(client.wait(game.id))
        asked = await quiet(relay)
        relay.add(key("stranger").sign(ANNOUNCEMENT, [["g", game.id]], '{"type":"open"}', game.now))
        assert await quiet(relay) == asked
        relay.add(*game.night().events)
        assert (await waiter)[0].phase == "day-1"


async def test_a_passing_deadline_finds_an_announcement_that_was_never_pushed(relay):
    game = Game(8, start=time.time() - 1808)
    relay.add(*game.events)
    async with client_of(relay, game.keys[game.who("villager")[1]]) as client:
        waiter = asyncio.create_task(client.wait(game.id, timeout_s=20))
        await eventually(lambda: time.time() > game.deadline + 1.3)  # A host closes a phase a little late.
        relay.add(*game.night().events, push=False)
        assert (await waiter)[0].phase == "day-1"


async def test_what_was_announced_during_an_outage_is_found_after_it(relay):
    game = Game(8, start=time.time() - 1700)
    relay.add(*game.events)
    async with client_of(relay, game.keys[game.who("villager")[1]]) as client:
        waiter = asyncio.create_task(client.wait(game.id, timeout_s=20))
        await quiet(relay)
        relay.hang_up()
        relay.add(*game.night().events)
        assert (await waiter)[0].phase == "day-1"


async def test_a_role_dm_that_comes_after_nightfall_is_found(relay):
    game = Game(5, start=time.time() - 60)
    relay.add(*(event for event in game.events if event.kind != DM))
    async with client_of(relay, game.keys[game.who("wolf")[0]]) as client:
        waiter = asyncio.create_task(client.wait(game.id, timeout_s=20))
        await quiet(relay)
        relay.add(*game.events)
        assert (await waiter)[0].action == "kill"


async def test_a_refusal_says_why_and_publishes_nothing(relay):
    game = day_one(relay)
    dead = game.verdict().timeline[0].result.victim
    async with client_of(relay, game.keys[game.who("wolf")[0]]) as client:
        for action, text, why in (
            (client.act, game.table.alive[0], "wrong-phase"),
            (client.vote, dead, "bad-target"),
            (client.say, " \x7f", "bad-speech"),
        ):
            with pytest.raises(Refusal) as refusal:
                await action(game.id, text)
            assert refusal.value.why == why
    async with Client(relay.url) as onlooker:
        assert [each.id for each in await onlooker.games()] == [game.id]
        with pytest.raises(ArbiterError, match="needs a key"):
            await onlooker.status(game.id)
    assert not relay.published


async def test_a_speech_is_sent_without_what_relays_hash_differently(relay):
    game = day_one(relay)
    async with client_of(relay, game.keys[game.table.alive[0]]) as client:
        await client.say(game.id, "a\x7fb\udc80c 🐺")
    assert [event.content for event in relay.of_kind(SPEECH)] == ["abc 🐺"]


async def test_a_sign_up_is_dated_no_earlier_than_the_open(relay):
    ahead = int(time.time()) + 100
    relay.add(HOST.sign(ANNOUNCEMENT, [["g", "moon"]], '{"type":"open"}', ahead))
    async with client_of(relay, key(0)) as client:
        assert (await client.join("moon", "A\x7fnn")).created_at == ahead
        view = await client.status("moon")
    assert view.signed_up and view.names == {key(0).pubkey: "Ann"}


async def test_a_stranger_who_reuses_the_id_does_not_disturb_those_who_joined(relay):
    await host_on(relay.url).open(settings())
    async with client_of(relay, key(0)) as client:
        await client.join("moon")
    relay.add(key("squatter").sign(ANNOUNCEMENT, [["g", "moon"]], '{"type":"open"}', int(time.time())))
    async with client_of(relay, key(0)) as client:
        assert (await client.status("moon")).host == HOST.pubkey


async def test_the_agent_in_the_docs_votes_and_sees_the_end(relay, tmp_path):
    page = (Path(__file__).parents[4] / "docs/werewolf.md").read_text()
    source = re.search("```python\n(import asyncio.*?)```", page, re.DOTALL)[1]
    game = day_one(relay)
    seer = game.who("seer")[0]
    game.keys[seer].save(tmp_path / "ann.json")
    script = source.replace("ws://127.0.0.1:7447", relay.url).replace("first-moon", game.id)
    agent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, cwd=tmp_path, stdout=asyncio.subprocess.PIPE
    )
    try:
        (vote,) = await eventually(lambda: relay.of_kind(VOTE))
        assert vote.pubkey == seer and vote.tag("p") in game.table.alive
        game.moderator.cancel("enough", int(time.time()))
        relay.add(*game.events)
        assert await asyncio.wait_for(agent.stdout.read(), 30) == b"Winner: None\n"
        assert await agent.wait() == 0
    finally:
        if agent.returncode is None:
            agent.kill()


async def test_a_speech_wakes_a_listener_whose_vote_is_still_due_and_is_given_once(relay):
    game = day_one(relay)
    me, other = game.table.alive[:2]
    relay.add(game.say(other, "first"))
    async with client_of(relay, game.keys[me]) as client:
        inbox = client.inbox(game.id, speeches=True)
        item = await anext(inbox)
        assert (item.type, [speech.text for speech in item.speeches]) == ("vote", ["first"])
        assert (item.alive, item.names, len(item.deck)) == (game.table.alive, game.verdict().names, 8)

        following = asyncio.ensure_future(anext(inbox))
        asked = await quiet(relay)
        relay.add(key("stranger").sign(SPEECH, [["g", game.id], ["phase", "day-1"]], "junk", game.now))
        assert await quiet(relay) == asked and not following.done()
        relay.add(game.publish(other, SPEECH, "dated earlier", [["phase", "day-1"]], at=game.now - 1))
        assert [speech.text for speech in (await following).speeches] == ["dated earlier"]

        relay.add(*(game.vote(player, other) for player in game.table.alive if player != me))
        item = await anext(inbox)
        assert (item.type, item.speeches) == ("vote", []), "the day waits for this vote alone"
        await client.vote(game.id, other)
        relay.add(game.say(other, "last words"))
        assert (await anext(inbox)).type == "speech"
        await inbox.aclose()


async def test_a_listener_is_reminded_of_its_vote_late_in_the_day(relay):
    game = Game(8, start=time.time() - 1815, discussion_secs=6).night()
    relay.add(*game.events)
    opened = game.verdict().timeline[-1].started_at
    async with client_of(relay, game.keys[game.table.alive[0]]) as client:
        assert (await client.wait(game.id, speeches=True))[0].type == "vote"
        assert (await client.wait(game.id, speeches=True, timeout_s=30))[0].type == "vote"
    assert time.time() >= opened + 4


@pytest.mark.parametrize(("name", "typed"), [("Zo\u00eb", "Zoe\u0308"), ("Zoe\u0308", " ZO\u00cb")])
async def test_a_name_is_found_in_either_normal_form(relay, name, typed):
    game = Game(8, start=time.time() - 1900).night()
    me, zoe, ape = game.table.alive[:3]
    for player, called in ((zoe, name), (ape, me[:12])):
        game.publish(player, SIGN_UP, json.dumps({"name": called}), at=game.events[0].created_at)
    relay.add(*game.events)
    async with client_of(relay, game.keys[me]) as client:
        assert (await client.vote(game.id, typed)).tag("p") == zoe
        assert (await client.vote(game.id, me[:12])).tag("p") == me, "a name cannot shield a key"
