import asyncio
import json
import stat
import time
from contextlib import asynccontextmanager

import pytest

from arbiter.agents.gomoku.notices import find_seekers
from arbiter.agents.gomoku.residents import PLACES, residents_of, run_residents
from arbiter.keys import Key
from engine.evidence import DAY_S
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
