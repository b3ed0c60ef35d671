"""The relay on loopback."""

import asyncio
import json
import subprocess
import sys
import time

import aiohttp
import pytest
from msgspec.structs import replace

from arbiter.errors import ArbiterError
from arbiter.relay.connection import connect
from arbiter.relay.local import local_relay
from arbiter.relay.pool import RelayPool
from engine import jsontext
from engine.gomoku.pipeline import match_filters
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.sdk_relay import sdk_relay

ANN, BEN, NOW = key("ann"), key("ben"), int(time.time())
_FILL_LMDB = """
import asyncio, os, sys, nostr_sdk
async def fill():
    nostr_sdk.uniffi_set_event_loop(asyncio.get_running_loop())
    database = await nostr_sdk.NostrLmdb.open(sys.argv[1])
    for line in sys.stdin:
        await database.save_event(nostr_sdk.Event.from_json(line))
    os._exit(0)
asyncio.run(fill())
"""


async def ids_on(url, *filters):
    async with RelayPool([url]) as relays:
        events, failures = await relays.read(filters)
    assert failures == {}
    return {event.id for event in events}


async def test_a_match_is_pushed_and_is_still_there_after_a_restart(tmp_path):
    match, pushed = Match(BLACK_WINS, start=NOW - 200), []
    async with local_relay(0, tmp_path / "relay") as url, connect(url) as connection:
        await connection.subscribe(match_filters([match.id]), pushed.append)
        for event in [*match.events, ANN.sign(1, [["g", "\ud83d"], [], ["g", 5]], "\ud83d", NOW)]:
            assert await connection.publish(event) == (True, "")
        assert (await connection.publish(match.challenge)).prefix == "duplicate"
        assert (await connection.publish(replace(match.challenge, content=""))).prefix == "invalid"
    assert pushed == match.events
    async with local_relay(0, tmp_path / "relay") as url:
        assert await ids_on(url, *match_filters([match.id])) == {event.id for event in match.events}


async def test_it_keeps_and_serves_what_nostr_sdks_relay_does():
    deleted, kept = (ANN.sign(1, [["g", text]], text, NOW - 9) for text in "ab")
    events = [
        *(
            deleted,
            kept,
            ANN.sign(5, [["e", deleted.id]], "", NOW),
            BEN.sign(5, [["e", kept.id]], "", NOW),
            deleted,
        ),
        *(ANN.sign(0, [], "{}", NOW - age_s) for age_s in (5, 1, 3)),
        *(BEN.sign(30078, [["d", name]], "", NOW - age_s) for name in "ab" for age_s in (2, 1)),
        ANN.sign(20_001, [], "", NOW),
        ANN.sign(1, [["expiration", str(NOW - 1)]], "", NOW - 2),
    ]
    filters = [
        {"kinds": [0, 1, 20_001, 30078]},
        {"kinds": [0, 1], "authors": [ANN.pubkey]},
        {"#g": ["a", "b"]},
        {"#d": ["a"], "since": NOW - 1, "until": NOW - 1},
        {"ids": [kept.id, deleted.id]},
    ]
    answers = []
    for relay in local_relay(0), sdk_relay():
        async with relay as url, connect(url) as connection:
            for event in events:
                await connection.publish(event)
            answers.append([await ids_on(url, wanted) for wanted in filters])
    assert answers[0] == answers[1]
    assert list(map(len, answers[0])) == [4, 2, 1, 1, 1]


async def test_busy_clients_are_not_rate_limited():
    async def ask_often(url):
        async with connect(url) as connection:
            for _ in range(1300):
                await connection.probe()
            return await connection.publish(ANN.sign(1, [], "", NOW))

    async with local_relay(0) as url:
        assert all(receipt.accepted for receipt in await asyncio.gather(ask_often(url), ask_often(url)))


async def test_bad_frames_get_an_answer_and_end_nothing():
    bad_filters = [5, {"kinds": "1"}, {"#ply": ["1"]}, {"since": 10**30}, {"ids": [[]]}, {"\ud83d": 1}]
    frames = [
        "[",
        '["REQ"]',
        '["EVENT",{"id":""}]',
        '["EVENT",{"id":"\\ud83d"}]',
        "[" * 50_000 + "]" * 50_000,
        json.dumps(["REQ", "s" * 65, {}]),
        *(json.dumps(["REQ", "s", each]) for each in bad_filters),
    ]
    async with local_relay(0) as url, aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
        for frame in frames:
            await socket.send_str(frame)
            assert (await socket.receive_json())[-1].startswith("invalid: ")


async def test_odd_events_and_filters_are_served():
    odd = ["\ud83d", "\0", "'", "9" * 30, "\N{SUPERSCRIPT TWO}"]
    events = [
        ANN.sign(kind, [[name, value] for name in ("d", "e", "expiration")], "", NOW)
        for kind in (5, 30078)
        for value in odd
    ]
    async with local_relay(0) as url, connect(url) as connection:
        assert all([(await connection.publish(event)).accepted for event in events])
        assert await ids_on(url, {"#e": odd}) == {event.id for event in events}
        assert await ids_on(url, {"authors": odd}, {"ids": odd}) == set()


async def test_the_events_of_an_earlier_releases_relay_are_taken_over(tmp_path):
    match = Match(BLACK_WINS, start=NOW - 200)
    lines = "\n".join(map(jsontext.dumps, match.events))
    subprocess.run([sys.executable, "-c", _FILL_LMDB, tmp_path], input=lines, text=True, check=True)
    async with local_relay(0, tmp_path) as url:
        assert await ids_on(url, {}) == {event.id for event in match.events}


async def test_a_taken_port_and_a_damaged_database_are_clear_errors(tmp_path):
    (tmp_path / "events.db").write_text("not a database, though long enough to be read as one")
    async with local_relay(0) as url:
        for port, database, cause in (int(url.rpartition(":")[2]), None, "--port"), (0, tmp_path, "database"):
            with pytest.raises(ArbiterError, match=cause):
                async with local_relay(port, database):
                    pass
