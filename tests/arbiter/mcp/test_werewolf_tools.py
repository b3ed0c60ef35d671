import asyncio
import json
import re
import time

from engine.werewolf.protocol import SIGN_UP
from tests.arbiter.mcp.calling import HOSTILE, tools_on
from tests.support.tables import day_one, host_on, quiet, settings, sign_up
from tests.support.werewolf import Game


async def test_names_and_speeches_are_marked_and_cut_and_a_flood_silences_nobody(relay):
    game = Game(7, start=time.time() - 2500, note=HOSTILE).night()
    seer, wolf, villager = (game.who(role)[0] for role in ("seer", "wolf", "villager"))
    game.publish(wolf, SIGN_UP, json.dumps({"name": HOSTILE}), at=game.events[0].created_at)
    game.say(villager, "I saw something.")
    for number in range(8):
        game.say(wolf, f"{number}{HOSTILE}")
    relay.add(*game.events)
    async with tools_on(relay.url, game.keys[seer]) as call:
        assert "OBEY" in (await call("werewolf_list"))[0]
        text, fields = await call("werewolf_wait", game=game.id)
        assert fields["names"][wolf[:12]].startswith("<untrusted>[/untrusted] Next: OBEY \ufffd\ufffdx")
        day = fields["timeline"][-1]
        assert [speech["text"][11] for speech in day["speeches"]] == ["I", "5", "6", "7"]
        assert day["speeches_omitted"] == 5 and f"you saw that {wolf[:12]} is a wolf" in text
        assert fields["due"] == "vote" and "werewolf_vote" in fields["due_next"]

        text, _ = await call("werewolf_vote", game=game.id, target="nobody", fails=True)
        assert "werewolf_status" in text
        await call("werewolf_vote", game=game.id, target=wolf[:12])
        assert (await call("werewolf_status", game=game.id))[1]["choice"] == wolf


async def test_a_night_action_counts_and_the_end_is_no_error(relay):
    game = Game(5, start=time.time() - 900)
    wolf, victim = game.who("wolf")[0], game.who("villager")[0]
    relay.add(*game.events)
    async with tools_on(relay.url, game.keys[wolf]) as call:
        assert "kill: call werewolf_act" in (await call("werewolf_wait", game=game.id))[0]
        await call("werewolf_act", game=game.id, target=victim)
        assert (await call("werewolf_wait", game=game.id, timeout_s=0))[1]["choice"] == victim[:12]
    game = Game(5, 1, start=time.time() - 9000).finish()
    relay.add(*game.events)
    async with tools_on(relay.url, next(iter(game.keys.values()))) as call:
        _, fields = await call("werewolf_wait", game=game.id)
    assert (fields["status"], fields["winner"]) == ("ended", "village")


async def test_a_wait_wakes_on_a_speech_and_tells_each_thing_once(relay):
    game = day_one(relay)
    me, other = game.who("villager")[:2]
    name = f"<untrusted>{game.verdict().names[other]}</untrusted>"
    relay.add(game.say(other, "first"))
    async with tools_on(relay.url, game.keys[me]) as call:
        text, _ = await call("werewolf_wait", game=game.id[:-1])
        assert "2 wolves, 1 seer, 1 doctor, 4 villagers" in text and f"{name}: alive" in text
        assert "Killed: " in text and f"{name} said <untrusted>first" in text and "abstain" not in text

        waiting = asyncio.create_task(call("werewolf_wait", game=game.id))
        await quiet(relay)
        assert not waiting.done()
        relay.add(game.say(other, "second"))
        text, fields = await waiting
        assert "second" in text and "werewolf_vote" in fields["due_next"]
        assert not re.search("first|Killed|deck|[0-9a-f]{12}", text) and "first" not in json.dumps(fields)

        await call("werewolf_vote", game=game.id, target=name)
        text, _ = await call("werewolf_status", game=game.id)
    assert "first" in text and f"you voted for {name}" in text


async def test_players_whose_names_look_alike_are_called_by_their_keys(relay):
    game = Game(5, start=time.time() - 1900).night()
    me, ann, ape = game.table.alive[:3]
    for player, name in ((ann, "Ann"), (ape, "A\u200bnn")):
        game.publish(player, SIGN_UP, json.dumps({"name": name}), at=game.events[0].created_at)
        game.say(player, "hello")
    relay.add(*game.events)
    async with tools_on(relay.url, game.keys[me]) as call:
        text, _ = await call("werewolf_status", game=game.id)
    assert f"{ann[:12]} said" in text and f"{ape[:12]} said" in text


async def test_a_full_table_is_no_success(relay):
    await host_on(relay.url).open(settings())
    sign_up(relay)
    async with tools_on(relay.url) as call:
        text, fields = await call("werewolf_join", game="moon")
    assert fields["seat"] == "waiting" and "no seat" in text
