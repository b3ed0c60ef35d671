"""Eleven faults that other Nostr clients shipped. In most, one unread move would make a wrong timeout."""

import asyncio
import json
from itertools import pairwise

from msgspec import to_builtins
from msgspec.structs import replace

from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import archive, outbox


async def white_to_win(world):
    """A match that we have read but for white's winning move. Black's dispute would claim a timeout."""
    match = old_match(WHITE_WINS)
    world.relay.add(*match.events[:-1])
    await world.until(lambda: len(world.verdict(match).get("moves", [])) == 9)
    await asyncio.sleep(15)
    return match, match.events[-1]


async def assert_white_wins(world, match):
    ruling = await world.ruling_on(match)
    assert (ruling["result"], ruling["reason"], ruling["plies"]) == ("second", "five", 10)


@on_skipping_clock
async def test_1_the_winning_move_is_published_while_the_relay_restarts(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        await world.relay.stop()
        world.relay.add(winning_move)
        await asyncio.sleep(20)
        await world.relay.listen()
        await world.until(lambda: world.states()[0].is_live(now()))
        world.relay.add(match.dispute(at=now()))
        await assert_white_wins(world, match)


@on_skipping_clock
async def test_2_more_than_two_pages_are_published_during_an_outage(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        await world.relay.stop()
        await asyncio.sleep(300)
        matches = [Match(WHITE_WINS, start=now() - 290 + number) for number in range(100)]
        world.relay.add(*(event for match in matches for event in match.events))
        assert len(world.relay.events) == 1200
        await world.relay.listen()
        await world.until(lambda: all(world.verdict(match).get("status") == "ended" for match in matches), 60)
        assert archive.count(store) == 1200


@on_skipping_clock
async def test_3_a_move_dated_two_hours_ago_arrives_after_we_caught_up(store):
    async with World(store) as world:
        match = Match(["h8"], start=now() - 7300)
        world.relay.add(*match.events)
        await world.start_and_catch_up()
        world.relay.add(match.play("a1", at=now() - 7200))
        await world.until(lambda: world.verdict(match).get("moves") == ["h8", "a1"], 5)


@on_skipping_clock
async def test_4_an_event_dated_ahead_does_not_poison_the_cursor(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        ahead = Match(start=now() + 890, accepted=False)
        world.relay.add(ahead.challenge)
        await asyncio.sleep(130)
        await world.kill()
        ordinary = Match(BLACK_WINS, start=now() - 100)
        world.relay.add(*ordinary.events)
        await world.start_and_catch_up()
        await world.until(lambda: world.verdict(ordinary).get("status") == "ended", 5)
        assert world.verdict(ahead) == {}
        await world.until(lambda: world.verdict(ahead).get("status") == "open", 200)


@on_skipping_clock
async def test_5_the_connection_goes_silent_without_closing(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        world.relay.go_silent()
        world.relay.add(winning_move, match.dispute(at=now()))
        silent_from = now()
        await assert_white_wins(world, match)
        assert now() - silent_from < 45


@on_skipping_clock
async def test_6_closed_arrives_after_eose_and_the_socket_stays_open(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        world.relay.close_subscriptions()
        world.relay.add(winning_move, match.dispute(at=now()))
        closed_at = now()
        await assert_white_wins(world, match)
        assert now() - closed_at < 10


@on_skipping_clock
async def test_7_a_relay_stores_events_but_stops_pushing_them(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        world.relay.add(winning_move, push=False)
        world.relay.add(match.dispute(at=now()))
        await assert_white_wins(world, match)

        world.relay.pushing = False
        unannounced = disputed_match()
        world.relay.add(*unannounced.events)
        assert (await world.ruling_on(unannounced, 130))["result"] == "first"


@on_skipping_clock
async def test_8_a_request_answered_by_a_notice_alone_proves_nothing(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        world.relay.notice_only = True
        world.relay.add(winning_move, push=False)
        world.relay.add(match.dispute(at=now()))
        await asyncio.sleep(400)
        assert world.rulings() == []
        assert world.relay.url in world.verdict(match)["waiting_for"]
        assert "try later" in world.states()[0].error
        world.relay.notice_only = False
        await assert_white_wins(world, match)


@on_skipping_clock
async def test_9_a_forged_copy_arrives_before_the_real_event(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        world.relay.push(replace(winning_move, sig=match.challenge.sig))
        world.relay.push(replace(winning_move, content="o1"))
        await asyncio.sleep(2)
        assert archive.get(store, winning_move.id) is None
        world.relay.push(replace(winning_move, sig="0" * 128))
        world.relay.push(winning_move)
        await world.until(lambda: world.verdict(match)["status"] == "ended", 5)
        assert archive.get(store, winning_move.id) == winning_move


@on_skipping_clock
async def test_10_frames_are_short_malformed_or_carry_extra_elements(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, winning_move = await white_to_win(world)
        connections = set(world.relay.clients)
        ((name, _),) = (item for client in connections for item in client.subscriptions.items())
        move = to_builtins(winning_move)
        broken_events = [
            None,
            [],
            {},
            {**move, "kind": "4422"},
            {**move, "tags": [[[]]]},
            {**move, "id": "é" * 64},
        ]
        frames = [
            ["EOSE"],
            [],
            ["EVENT"],
            ["EVENT", name],
            ["OK"],
            ["OK", [], 1],
            ["CLOSED"],
            ["NOTICE"],
            ["AUTH", 5],
            {},
        ]
        for frame in frames + [["EVENT", name, value] for value in broken_events]:
            world.relay.send_raw(json.dumps(frame))
        for text in (
            "",
            "nonsense",
            "[" * 100_000,
            '["NOTICE","\\ud83d\\u001b[2J"]',
            json.dumps(["NOTICE", "x" * 300_000]),
        ):
            world.relay.send_raw(text)
        world.relay.send_raw(json.dumps(["EVENT", name, {**move, "extra": 1}, "extra"]))
        await world.until(lambda: world.verdict(match)["status"] == "ended", 5)
        assert world.relay.clients == connections


@on_skipping_clock
async def test_11_twenty_rulings_meet_a_rate_limit_and_a_ban(store):
    async with World(store, relays=2) as world:
        limiting, banning = world.relays
        await world.start_and_catch_up()
        limited_until = now() + 60
        limiting.refuse = lambda _: now() < limited_until and "ERROR: rate-limited: slow down"
        banning.refuse = lambda _: "blocked: not on the list"
        matches = [disputed_match() for _ in range(20)]
        limiting.add(*(event for match in matches for event in match.events))

        await world.until(lambda: len(limiting.of_kind(RULING)) == 20 and not outbox.unsent_count(store))
        await asyncio.sleep(60)
        assert len(world.rulings()) == len(banning.published) == 20
        assert sum(time < limited_until for time, _ in limiting.published) <= 5
        for relay in world.relays:
            assert min(later - earlier for (earlier, _), (later, _) in pairwise(relay.published)) >= 3
