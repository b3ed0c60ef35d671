import asyncio
import json
import stat
import time
from contextlib import asynccontextmanager

import pytest

from arbiter.agents.gomoku.notices import find_seekers
from arbiter.agents.gomoku.residents import PLACES, ResidentPlayer, residents_of, run_residents
from arbiter.keys import Key
from engine.evidence import DAY_S
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import Match, key
from tests.support.waiting import eventually

RIVAL = key("rival")


@pytest.fixture
def clock():
    return time.time


@asynccontextmanager
async def running_residents(data, relay):
    task = asyncio.create_task(run_residents(data, [relay.url], 0, DAY_S, None))
    try:
        yield residents_of(data)
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_residents_have_names_lasting_keys_and_a_limit_for_each_key(relay, tmp_path, client_of):
    weakest = Key.load_or_make(residents_of(tmp_path)[0].key_file).pubkey
    now = time.time()
    greedy = [Match(start=now - 9 + n, black=RIVAL, accepted=False, invite=weakest) for n in range(5)]
    other, anyones = Match(start=now, accepted=False, invite=weakest), Match(start=now - 3600, accepted=False)
    relay.add(*(match.challenge for match in [*greedy, anyones]))
    async with running_residents(tmp_path, relay) as residents:
        await eventually(
            lambda: len(relay.of_kind(4421)) == PLACES.for_one_key and len(relay.of_kind(0)) == 5
        )
        relay.add(other.challenge)
        await eventually(lambda: other.id in [event.tag("g") for event in relay.of_kind(4421)])
        found = await find_seekers(client_of(None).relays, time.time())
    assert len(relay.of_kind(4421)) == PLACES.for_one_key + 1
    assert {each.pubkey: each.offer.rating for each in found} == {
        Key.load(r.key_file).pubkey: r.level.rating for r in residents
    }
    assert {event.pubkey: json.loads(event.content)["name"] for event in relay.of_kind(0)}[
        weakest
    ] == "Pebble (house 1)"
    assert stat.S_IMODE((tmp_path / "house/level-1.json").stat().st_mode) == 0o600


@asynccontextmanager
async def resident(client):
    task = asyncio.create_task(ResidentPlayer(client, 1).run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_a_newcomer_is_served_in_the_middle_of_a_flood_of_fresh_keys(relay, client_of, by_bot):
    match = (await client_of(RIVAL).challenge(BOT.pubkey)).match
    for offset_s in range(-100, 100):
        relay.add(Match(start=time.time() + offset_s, accepted=False, invite=BOT.pubkey).challenge)
    async with resident(client_of(BOT)):
        await eventually(lambda: len(by_bot(4421)) >= PLACES.count)
    assert match in [event.tag("g") for event in by_bot(4421)]


async def test_strangers_who_move_in_many_matches_keep_neither_the_places_nor_the_turns(
    relay, client_of, staged, by_bot
):
    hoard = [staged(["h8"], black=key(name), white=BOT) for name in range(60)]
    newcomer = client_of(RIVAL)
    match = (await newcomer.challenge(BOT.pubkey)).match
    await newcomer.move(match, "h8")
    async with resident(client_of(BOT, spacing_s=0.1)):
        await eventually(lambda: match in [event.tag("g") for event in by_bot(4422)])
    assert len(by_bot(4422)) < len(hoard)
