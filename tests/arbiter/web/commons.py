"""A store with something of everything in it, for the tests that visit the whole site."""

import asyncio
import json
import random
import re
from types import SimpleNamespace

from arbiter.files import Contents
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.profiles import PROFILE
from engine.werewolf.protocol import SIGN_UP
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers import ratings
from workers.store import Policy, judging, outbox

NOW = START + 10 * DAY_S
ATOM = "{http://www.w3.org/2005/Atom}"
NAMES = ["Heron", "Lantern", "Quill", "Basalt", "Juniper", "Tern"]
HOSTILE = '<img src=x onerror="hacked()">\ud83d\u202e\0]]>&amp;'
AS_TEXT = '<img src=x onerror="hacked()">\ufffd\ufffd\ufffd]]>&amp;'
LONG_GAME = re.findall(
    r"[a-o]\d+", "h8i9i7g9h9h7j8g6i8g8g7f9e10e9d9h10i11k8h6k9g5f4j7j9l9i10j10k7k6k10k11j11g10"
)


def profile(signer, name):
    return signer.sign(PROFILE, [], json.dumps({"name": name}), START)


def page_of(game):
    return f"/werewolf/{game.host.pubkey}/{game.id}"


def rate(store):
    ratings.finish(store, NOW)


def play(store, *games, seen=None):
    fill(store, [event for game in games for event in game.events], NOW, seen)
    rate(store)


def resigned(winner, loser, number):
    """A rated match that repeats none with another number, and ends an hour after the one before."""
    match = Match(BLACK_WINS[:3], START + 3600 * number, winner, loser)
    match.play(f"{'bcdefghijklmno'[number % 14]}{15 - number // 14 % 6}")
    match.resign(loser)
    return match


def populate(store, hostile=HOSTILE, league_size=12):
    players, us, chance = [key(name) for name in NAMES], key("arbiter"), random.Random(3)
    world = SimpleNamespace(villain=players[1], **_matches(players, us, hostile), **_tables(hostile))
    league = [
        Match(chance.choice([BLACK_WINS, WHITE_WINS])[:-1], START + n * 3600, *chance.sample(players, 2))
        for n in range(league_size)
    ]
    for n, match in enumerate(league):
        match.play(f"{'abcdefghijklmno'[n % 15]}{15 - n // 15}")
        match.resign(
            max(match.black, match.white, key=lambda player: players.index(player) + 5 * chance.random())
        )
    games = [*league, *(each for each in vars(world).values() if isinstance(each, Match | Game))]
    profiles = [
        profile(player, name) for player, name in zip(players, [NAMES[0], hostile, *NAMES[2:]], strict=True)
    ]
    events = [*(event for game in games for event in game.events), *profiles]

    store.claim_for(us.pubkey)
    judging.set_policy(
        store, Policy(listed_hosts=[game.host.pubkey for game in games if isinstance(game, Game)]), NOW
    )
    fill(store, events, NOW, {event.id: event.created_at + 0.25 for event in world.timed_out.events})
    answers = {
        "ws://127.0.0.1:7001": outbox.Delivery("accepted"),
        "ws://127.0.0.1:7002": outbox.Delivery("accepted"),
    }
    outbox.add(store, outbox.Signed(match_ref(world.ruled.id), "ours", 0, world.ruled.events[-1], answers))
    rate(store)
    return world


def _matches(players, us, hostile):
    ruled = Match(LONG_GAME, NOW - 2 * DAY_S, players[0], players[1])
    ruled.move(4, "h8", at=ruled.events[4].created_at)
    ruled.move(2, hostile)
    ruled.result(ruled.black, "first")
    ruled.result(ruled.white, "second")
    ruled.claim = ruled.dispute()
    ruled.ruling(us, "first", at=ruled.claim.created_at)

    timed_out = Match(LONG_GAME[:11], NOW - 3 * DAY_S, players[2], players[3])
    timed_out.move(12, "f9", at=timed_out.time - 2)
    timed_out.dispute()

    agreed = Match(BLACK_WINS, NOW - 4 * DAY_S, players[4], players[5])
    for player in (agreed.black, agreed.white):
        agreed.result(player, "draw", final_hash=hostile, plies=10**30)
    return {
        "ruled": ruled,
        "timed_out": timed_out,
        "agreed": agreed,
        "playing": Match(LONG_GAME[:16], NOW - 900, players[4], players[0]),
        "challenge": Match((), NOW - 300, players[5], accepted=False, invite=hostile),
    }


def _tables(hostile):
    verified = Game(7, 1, NOW - DAY_S, note=hostile).night()
    speaker, other = verified.table.alive[:2]
    verified.publish(speaker, SIGN_UP, json.dumps({"name": hostile}), at=NOW - DAY_S)
    verified.say(speaker, f"Somebody was very quiet last night.\n{hostile}")
    verified.say(other, "I checked, and I do not like what I saw.")
    failed = Game(5, 2, NOW - 2 * DAY_S).finish()
    failed.sent.append(failed.variant(failed.announced("end"), winner="wolves"))
    return {"verified": verified.finish(), "failed": failed, "running": Game(6, 3, NOW - 2000).night()}


async def next_block(response):
    lines = (await asyncio.wait_for(response.content.readuntil(b"\n\n"), 60)).decode().strip().splitlines()
    block = dict(line.split(": ", 1) for line in lines)
    return await next_block(response) if "" in block else block


def offline(bundle):
    contents = Contents()
    contents.read("bundle", json.dumps(bundle))
    contents.verify()
    [verdict] = contents.bundles[0].verdicts(None, 0)
    return json.loads(jsontext.dumps(verdict))


def disputed(**settings):
    match = Match(BLACK_WINS, **settings)
    match.claim = match.dispute()
    return match


async def walk(get, path, **query):
    page = await get(path, **query)
    rest = await walk(get, path, **query | {"cursor": page["next"]}) if page["next"] else []
    return [item["id"] for item in page["items"]] + rest
