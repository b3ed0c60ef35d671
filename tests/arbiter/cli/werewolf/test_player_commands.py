"""`arbiter werewolf` as a player uses it."""

from arbiter.nostr import nip19
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, VOTE
from tests.support.matches import key
from tests.support.tables import day_one, host_on, name_of, night_one, settings, sign_up, verdict_on


async def test_a_wolfs_night(werewolf, relay):
    relay.withhold_dms = True
    game = night_one(relay)
    (wolf, fellow), prey = game.who("wolf"), game.who("villager")[0]
    me = name_of(game, wolf)
    status = await werewolf(me, "status", game.id, "--json")
    assert (status["role"], status["wolves"], status["due"]) == ("wolf", [wolf, fellow], "kill")
    assert status["deadline"] == game.deadline and fellow not in status["targets"]
    assert "may not kill wolves" in await werewolf(me, "act", game.id, fellow, fails=True)
    assert "for the day" in await werewolf(me, "vote", game.id, prey, fails=True)
    assert "no night action" in await werewolf(name_of(game, prey), "act", game.id, wolf, fails=True)

    await werewolf(me, "act", game.id, game.who("seer")[0][:8])
    await werewolf(me, "act", game.id, nip19.npub(prey))
    status = await werewolf(me, "status", game.id, "--json")
    assert (status["due"], status["choice"]) == (None, prey)
    game.sent += relay.of_kind(DM)
    assert game.close().verdict().timeline[0].result.victim == prey


async def test_a_seers_day(werewolf, relay):
    game = day_one(relay)
    me, wolf = name_of(game, game.who("seer")[0]), game.who("wolf")[0]
    wolfs_name, dead = game.verdict().names[wolf], game.verdict().timeline[0].result.victim
    text = await werewolf(me, "status", game.id)
    assert f"you saw {wolfs_name} ({wolf[:8]}): wolf" in text and "Due from you by" in text
    assert "out of the game" in await werewolf(me, "vote", game.id, dead, fails=True)
    assert "no player" in await werewolf(me, "vote", game.id, "Nobody", fails=True)
    assert "you are out" in await werewolf(name_of(game, dead), "say", game.id, "boo", fails=True)

    await werewolf(me, "say", game.id, "I saw it 🐺")
    await werewolf(me, "vote", game.id, wolfs_name.upper())
    day = (await werewolf("onlooker", "status", game.id, "--json"))["timeline"][-1]
    assert (day["speeches"][0]["text"], day["votes"][0]["target"]) == ("I saw it 🐺", wolf)


async def test_a_refused_abstention_is_explained(werewolf, relay):
    game = day_one(relay)
    assert (
        "abstain"
        not in (await werewolf(name_of(game, game.table.alive[0]), "status", game.id, "--json"))["targets"]
    )
    text = await werewolf(name_of(game, game.table.alive[0]), "vote", game.id, "abstain", fails=True)
    assert "unexpected size" in text and "--bare-abstain" in text and "strike" in text


async def test_a_bare_abstention_passes_where_the_host_allows_it(werewolf, relay):
    game = day_one(relay, bare_abstain=True)
    me = name_of(game, game.table.alive[0])
    assert "abstain" in (await werewolf(me, "wait", game.id, "--json"))["targets"]
    await werewolf(me, "vote", game.id, "abstain")
    assert relay.of_kind(VOTE)[0].tag("p") is None
    assert (await werewolf(me, "status", game.id, "--json"))["choice"] == "abstain"


async def test_two_hosts_with_one_id_must_be_told_apart(werewolf, relay):
    game = night_one(relay)
    relay.add(key("squatter").sign(ANNOUNCEMENT, [["g", game.id]], '{"type":"open"}', game.now))
    assert "--host" in await werewolf(0, "status", game.id, fails=True)
    assert "night-1" in await werewolf(0, "status", game.id, "--host", nip19.npub(game.host.pubkey))


async def test_the_wait_command_prints_what_is_due_or_exits_with_1(werewolf, relay):
    game = night_one(relay)
    wolf, prey = name_of(game, game.who("wolf")[0]), game.who("villager")[0]
    item = await werewolf(wolf, "wait", game.id, "--timeout", "0", "--json")
    assert (item["type"], item["deadline"]) == ("act", game.deadline) and prey in item["targets"]
    assert f"arbiter werewolf act {game.id} TARGET" in await werewolf(wolf, "wait", game.id)
    await werewolf(wolf, "act", game.id, prey)
    assert "Nothing is due" in await werewolf(wolf, "wait", game.id, "--timeout", "0.1", status=1)
    assert "started without you" in await werewolf("stranger", "wait", game.id, fails=True)


async def test_each_wait_gives_the_speeches_since_the_last(werewolf, relay):
    game = day_one(relay)
    me, other = name_of(game, game.table.alive[0]), game.table.alive[1]
    wait = ["wait", game.id, "--speeches", "--timeout", "0"]
    relay.add(game.say(other, "first\x1b[2J"))
    text = await werewolf(me, *wait)
    assert f'{game.verdict().names[other]} ({other[:8]}) says: "first' in text and "\x1b" not in text
    assert "2 wolves, 1 seer, 1 doctor, 4 villagers" in text and "Vote in day-1" in text
    assert "Nothing is new" in await werewolf(me, *wait, status=1)
    relay.add(game.say(other, "second"))
    assert [speech["text"] for speech in (await werewolf(me, *wait, "--json"))["speeches"]] == ["second"]


async def test_one_who_joins_a_full_table_is_told_that_it_waits_and_unseats_nobody(werewolf, relay):
    await host_on(relay.url).open(settings())
    sign_up(relay, 4)
    assert "You have a seat" in await werewolf(4, "join", "moon")
    assert "You are waiting" in await werewolf(5, "join", "moon")
    assert (await werewolf(6, "join", "moon", "--json"))["seat"] == "waiting"
    await host_on().start()
    assert set(verdict_on(relay).players) == {key(n).pubkey for n in range(5)}
    assert "no seat" in await werewolf(5, "status", "moon")
    assert "no seat" in await werewolf(5, "join", "moon", fails=True)
