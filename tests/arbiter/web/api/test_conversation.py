from engine.werewolf.protocol import SPEECH
from tests.arbiter.web.api.test_inbox import due, path_of, waiting
from tests.arbiter.web.commons import NOW
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers.store import hidden


async def test_a_speech_wakes_one_who_asked_and_is_given_once(store, serve):
    game = Game(7, 1, NOW).night()
    me, other = game.table.alive[:2]
    game.say(other, "first")
    fill(store, game.events, game.now)
    client, heard = await serve(lambda: game.now), ""

    async def news(wait=0):
        nonlocal heard
        response = await client.get(path_of(me), params={"speeches": "true", "heard": heard, "wait": wait})
        answer = await response.json()
        heard = answer["heard"]
        return [(item["type"], [speech["text"] for speech in item["speeches"]]) for item in answer["items"]]

    assert [(item["type"], item["speeches"]) for item in await due(client, me)] == [("vote", None)]
    assert await news(30) == [("vote", ["first"])]
    assert await news() == [("vote", [])]
    held = await waiting(client, news(30))
    fill(store, [game.publish(other, SPEECH, "dated earlier", [["phase", "day-1"]], game.now - 1)], game.now)
    assert await held == [("vote", ["dated earlier"])]

    fill(store, [game.vote(me, other), game.say(me, "my own")], game.now)
    assert await news() == [] == await due(client, me)
    game.say(other, "last words")
    fill(store, game.day(game.who("villager")[-1]).events, game.now)
    assert await news(30) == [("speech", ["last words"])]
    assert await news() == []


async def test_a_flood_is_cut_and_a_hidden_players_words_are_not_given(store, serve):
    game = Game(7, 1, NOW).night()
    me, talker, villain = game.table.alive[:3]
    game.say(villain, "abuse")
    for number in range(30):
        game.say(talker, str(number))
    fill(store, game.events, game.now)
    hidden.hide(store, {villain: game.now})
    (item,) = await due(await serve(lambda: game.now), me, type="speech")
    assert [speech["text"] for speech in item["speeches"][1:]] == [str(number) for number in range(20, 30)]
    assert "abuse" not in str(item) and set(item["names"]) == set(game.keys) - {villain}
