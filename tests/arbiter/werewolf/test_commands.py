"""`arbiter werewolf` as hosts and players use it."""

import json
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from arbiter.cli.werewolf.report import report
from arbiter.nostr import nip19
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, VOTE
from tests.support.matches import key
from tests.support.werewolf import Game


def name_of(game, player):
    """The name from which `Game` made this player's key."""
    return f"player 0 {list(game.keys).index(player)}"


def night_one(relay, **settings):
    game = Game(8, start=time.time() - 60, **settings)
    relay.add(*game.events)
    return game


def day_one(relay, **settings):
    game = Game(8, start=time.time() - 1900, **settings).night()
    relay.add(*game.events)
    return game


async def test_opening_listing_joining_starting_and_cancelling(werewolf, relay):
    text = await werewolf("host", "open", "moon", "--max", "7", "--test", "--phase-secs", "900")
    assert "not L1" in text and "register" in text and "official verifier may not read" in text
    opening = json.loads(relay.of_kind(ANNOUNCEMENT)[0].content)
    assert opening.keys() == {
        *("ruleset", "game", "type", "host", "dm_pubkey", "test", "min", "max"),
        *("signup_deadline", "phase_secs", "max_strikes", "note"),
    }
    assert [opening[field] for field in ("test", "min", "max", "phase_secs")] == [True, 5, 7, 900]

    assert "needs 5" in await werewolf("host", "start", "moon", fails=True)
    assert "does not play" in await werewolf("host", "join", "moon", fails=True)
    joined = [await werewolf(n, "join", "moon", "--name", f"\x1b[2JNo. {n}", "--json") for n in range(5)]
    assert await werewolf(0, "join", "moon", "--json") == joined[0]
    assert (await werewolf(0, "list", "--json"))["signup_count"] == 5

    await werewolf("host", "start", "moon")
    assert "already started" in await werewolf("host", "start", "moon", fails=True)
    assert "sign-up is over" in await werewolf(5, "join", "moon", fails=True)
    status = await werewolf(0, "status", "moon", "--json")
    assert status["role"] and len(status["alive"]) == 5 and status["due"] is None
    assert "[2JNo. 3" in (text := await werewolf(0, "status", "moon")) and "\x1b" not in text

    await werewolf("host", "cancel", "moon")
    assert "No game" in await werewolf(0, "list")
    Path("game.json").write_text('{"game":"an earlier one","events":[]}')
    assert "cancelled" in await werewolf("host", "loop", "moon")
    assert json.loads(Path("game.json").read_text())["game"] == "an earlier one"
    assert json.loads(Path("game-moon.json").read_text())["game"] == "moon"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["open", "../Moon"], "not a game id"),
        (["open", "game-0"], "has been used"),
        (["open", "moon", "--min", "8", "--max", "6"], "--min"),
        (["open", "moon", "--relay", "wss://relay.invalid"], "only for relays on this machine"),
        (["loop", "moon"], "`arbiter werewolf open` first"),
        (["loop", "moon", "--arbiter", "localhost"], "--arbiter must be"),
        (["loop", "moon", "--arbiter", "http://127.0.0.1:1/\x7f"], "--arbiter must be"),
        (["status", "moon"], "no game moon"),
        (["say", "game-0", "hello"], "not in this game"),
        (["submit", "nowhere.json", "--arbiter", "http://127.0.0.1:1"], "cannot read"),
    ],
)
async def test_a_mistake_gets_one_line(werewolf, relay, arguments, cause):
    night_one(relay)
    text = await werewolf("stranger", *arguments, fails=True)
    assert cause in text and text.count("\n") == 1 and not relay.published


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
    text = await werewolf(name_of(game, game.table.alive[0]), "vote", game.id, "abstain", fails=True)
    assert "unexpected size" in text and "--bare-abstain" in text and "strike" in text


async def test_a_bare_abstention_passes_where_the_host_allows_it(werewolf, relay):
    game = day_one(relay, bare_abstain=True)
    me = name_of(game, game.table.alive[0])
    await werewolf(me, "vote", game.id, "abstain")
    assert relay.of_kind(VOTE)[0].tag("p") is None
    assert (await werewolf(me, "status", game.id, "--json"))["choice"] == "abstain"


async def test_two_hosts_with_one_id_must_be_told_apart(werewolf, relay):
    game = night_one(relay)
    relay.add(key("squatter").sign(ANNOUNCEMENT, [["g", game.id]], '{"type":"open"}', game.now))
    assert "--host" in await werewolf(0, "status", game.id, fails=True)
    assert "night-1" in await werewolf(0, "status", game.id, "--host", nip19.npub(game.host.pubkey))


def test_the_report_says_what_the_verdict_left_out():
    verdict = Game(5).finish().verdict_if("end", winner="wolves")
    assert "not shown" not in report(verdict)
    text = report(replace(verdict, periods_omitted=3, problems_omitted=7))
    assert "The first 3 days and nights are not shown" in text and "7 more problems are not shown" in text
