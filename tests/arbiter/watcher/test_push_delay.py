"""On strfry, the answer to a request can overtake the push of an event that was stored before it."""

import asyncio

from engine.gomoku.pipeline import match_ref
from tests.support.matches import WHITE_WINS
from tests.support.network import world_in_memory
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.world import now, old_match, on_skipping_clock
from workers.store import selecting


def strfry(store, **how):
    return world_in_memory(store, [FaultyRelay(now, push_delay_s=STRFRY_PUSH_DELAY_S, **how)])


def add_just_before(relay, is_the_request, *events):
    """The relay stores the events 50 ms before it gets such a request."""
    real = relay.handle

    def handle(client, text):
        if not is_the_request(text) or events[0].id in relay.events:
            return real(client, text)
        relay.add(*events)
        relay.stored_at[events[0].id] -= 0.05
        return real(client, text)

    relay.handle = handle


def seen(store, match, event):
    return selecting.load(store, match_ref(match.id), now()).evidence.seen.get(event.id)


@on_skipping_clock
async def test_a_probe_does_not_prove_a_push_that_it_overtook(store):
    async with strfry(store) as world:
        await world.start_and_catch_up()
        match = old_match()
        add_just_before(world.relay, lambda text: "0" * 64 in text, match.challenge)
        await world.until(lambda: match.id in world.relay.events, 11)
        await asyncio.sleep(0.1)
        assert (
            world.relay.stored_at[match.id] - 1 < world.states()[0].heard_at < world.relay.stored_at[match.id]
        )


@on_skipping_clock
async def test_seen_allows_for_the_delay_of_a_push(store):
    async with strfry(store) as world:
        await world.start_and_catch_up()
        match, stored_at = old_match(), now()
        world.relay.add(*match.events)
        await asyncio.sleep(1)
        assert abs(seen(store, match, match.events[-1]) - stored_at) < 0.02


@on_skipping_clock
async def test_no_push_is_lost_when_the_subscription_is_replaced(store):
    async with strfry(store) as world:
        match = old_match()
        world.relay.add(*match.events[:-1])
        await world.start_and_catch_up()
        add_just_before(world.relay, lambda text: '"limit":1' in text and "kinds" in text, match.events[-1])
        await world.until(lambda: world.verdict(match).get("status") == "ended", 130)
        assert seen(store, match, match.events[-1]) > now() - 2


@on_skipping_clock
async def test_a_catch_up_that_overtakes_a_push_does_not_lower_its_seen(store):
    async with strfry(store) as world:
        match = old_match()
        world.relay.add(*match.events[:-1])
        await world.start_and_catch_up()
        await asyncio.sleep(20)
        add_just_before(world.relay, lambda text: '"#g":["' + match.id in text, match.events[-1])
        world.relay.hang_up()
        await world.until(lambda: world.verdict(match).get("status") == "ended", 10)
        assert seen(store, match, match.events[-1]) > now() - 2


@on_skipping_clock
async def test_a_move_that_a_dense_second_hides_is_heard_before_the_read_counts(store):
    async with strfry(store, page_size=10) as world:
        await world.start_and_catch_up()
        match = old_match(WHITE_WINS)
        winning_move = match.events.pop()
        for number in range(12):
            match.move(2, f"junk {number}", at=match.time)
        world.relay.add(*match.events)
        await asyncio.sleep(20)
        world.relay.push_delay_s = 0.24
        add_just_before(world.relay, lambda text: match.id in text, winning_move)
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 10))["result"] == "second"


@on_skipping_clock
async def test_a_resignation_due_at_a_known_second_gets_a_read_from_then_and_no_further_wait(store):
    async with strfry(store) as world:
        await world.start_and_catch_up()
        match = old_match(["h8"], days=1)
        match.resign(match.white)
        due = match.time + 86_400
        world.relay.add(*match.events, match.dispute(at=now()))
        await asyncio.sleep(due - 1 - now())
        world.tick_s = 0.01
        await asyncio.sleep(0.99)
        world.relay.requests.clear()
        await world.ruling_on(match)
        ((sent_at, _),) = world.relay.published
        assert any(match.id in wanted.get("#g", ()) for (wanted,) in world.relay.requests)
        assert due < sent_at < due + 0.25
