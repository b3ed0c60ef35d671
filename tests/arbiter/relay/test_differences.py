"""The watcher, the players and `verify`, against each way in which honest relays differ."""

import asyncio
import json
import time

import aiohttp
import pytest

from arbiter.agents.gomoku.client import Client
from engine.gomoku.protocol import MOVE, POINTS, RULING
from engine.gomoku.stones import Stones
from engine.relay_urls import public_name
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.refereeing import problem
from tests.support.relay import DIFFERENCES, FaultyRelay, with_secrets
from tests.support.service import Service, run_arbiter
from tests.support.stores import unsigned
from tests.support.waiting import eventually
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock

each_difference = pytest.mark.parametrize("modes", DIFFERENCES.values(), ids=DIFFERENCES)


def with_a_page_ending_at_the_five(match):
    """Plies 8 and 9 share a second, and a page of 100 ends between them."""
    match.play(*BLACK_WINS[:7])
    match.play(*BLACK_WINS[7:], at=match.time + 10)
    for number in range(98):
        match.move(10, str(number), signer=key("stranger"), at=match.time + 1 + number)
    return match


async def verified(match_id, *urls):
    relays = [word for url in urls for word in ("--relay", url)]
    result = await asyncio.to_thread(arbiter, "verify", "--json", *relays, "--match", match_id)
    return json.loads(result.stdout)


@each_difference
@on_skipping_clock
async def test_the_arbiter_reads_hears_and_rules(store, modes):
    async with World(store, [FaultyRelay(now, **modes)]) as world:
        read, pushed = with_a_page_ending_at_the_five(old_match([])), disputed_match()
        world.relay.add(*read.events, read.dispute(read.white, at=now()))
        world.start()
        assert (await world.ruling_on(read, 10))["reason"] == "five"
        world.relay.add(*pushed.events)
        assert (await world.ruling_on(pushed, 10))["reason"] == "five"
        assert (problem(world, world.relay), len(world.relay.published)) == (None, 2)


@on_skipping_clock
async def test_a_relay_with_no_page_cap_that_ignores_limit_0_is_not_asked_for_everything(store):
    async with World(store, [FaultyRelay(now, **DIFFERENCES["limit 0 is no limit"])]) as world:
        match = disputed_match()
        world.relay.add(
            *match.events, *(unsigned("0" * 64, MOVE, [], "", now() - 10**6 - n) for n in range(5500))
        )
        world.start()
        assert (await world.ruling_on(match, 10))["reason"] == "five"
        assert len(world.relay.handshakes) == 2


@pytest.mark.parametrize("mode", ["checks_geohash", "is_mute"])
@on_skipping_clock
async def test_the_arbiter_rules_without_a_relay_that_is_of_no_use(store, mode):
    async with World(store, [FaultyRelay(now), FaultyRelay(now, **{mode: True})]) as world:
        match = old_match(["h8"])
        match.resign(match.white)
        world.relay.add(*match.events, match.dispute(at=now()))
        world.start()
        assert (await world.ruling_on(match, 40))["reason"] == "resign"


@pytest.mark.parametrize(
    "relays_modes",
    [*([modes] for modes in DIFFERENCES.values()), [{}, {"checks_geohash": True}]],
    ids=[*DIFFERENCES, "beside one that checks geohashes"],
)
async def test_two_clients_play_a_match_that_verifies(relays_modes):
    relays = [await FaultyRelay(**modes).listen() for modes in relays_modes]
    urls = [relay.url for relay in relays]
    async with Client(urls, key("ann"), spacing_s=0) as ann, Client(urls, key("ben"), spacing_s=0) as ben:
        match_id = (await ann.challenge()).match
        await ben.accept(match_id)
        await ann.move(match_id, "h8")
        assert [item.id for item in await ben.wait(timeout_s=30)] == [match_id]
        await ben.resign(match_id)
    verdict = await verified(match_id, *urls)
    assert (verdict["moves"], verdict["outcome"]["reason"]) == (["h8"], "resign")
    for relay in relays:
        await relay.stop()


async def test_verify_reads_a_quick_draw_past_an_exclusive_until():
    by_colour = [
        [point for point in range(225) if (point % 15 // 2 + point // 15) % 2 == side] for side in (0, 1)
    ]
    match, stones = Match(start=time.time() - 1000), Stones()
    for ply in range(225):
        point = by_colour[ply % 2][ply // 2]
        assert not stones.place(ply % 2, point)
        match.play(POINTS[point], at=match.time + ply // 2)
    async with FaultyRelay(**DIFFERENCES["exclusive bounds"]) as relay:
        relay.add(*match.events)
        assert (await verified(match.id, relay.url))["outcome"]["reason"] == "full-board"


async def test_the_secrets_in_a_relays_url_reach_the_relay_and_nothing_else(tmp_path):
    match = Match(BLACK_WINS, start=time.time() - 2 * 86_400)
    async with FaultyRelay(require_auth=True, path="/InThePath/") as relay:
        relay.add(*match.events, match.dispute(at=time.time()))
        async with Service(
            tmp_path, "--relay", with_secrets(relay.url.rstrip("/")), "--pace", 0, "--name", "Ref"
        ) as service:
            await eventually(lambda: relay.of_kind(RULING) and relay.of_kind(0))
            await service.match(match.id, status="final")
            await relay.stop()
            await eventually(lambda: "lost the relay" in service.log)
            pages = ["/status", "/api/v1/status", "/metrics", "/play", "/races", "/SKILL.md"]
            pages += [f"{prefix}/matches/{match.id}" for prefix in ("", "/api/v1")]
            async with aiohttp.ClientSession(service.url) as session:
                shown = [await (await session.get(page)).text() for page in pages]
        export = await run_arbiter("export", "--data", service.data, "-")
    assert {path for path, _ in relay.handshakes} == {"/InThePath/?token=Secret/%2f~,A"}
    assert public_name(relay.url) in shown[0] and match.id in export.stdout
    stored = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    texts = [*shown, export.stdout, service.log, *stored, *map(repr, relay.events.values())]
    assert not any("InThePath" in text for text in texts)
    assert {event.tag("relay") for event in relay.sign_ins} == {relay.url}
    for text in [*texts, *map(repr, relay.sign_ins)]:
        assert "token=Secret" not in text and "user:password" not in text.lower()
