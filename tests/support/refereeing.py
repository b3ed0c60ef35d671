"""What the tests of the watcher and the publisher share."""

import asyncio

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, Match
from tests.support.network import world_in_memory
from tests.support.relay import FaultyRelay
from tests.support.stores import append, junk
from tests.support.world import now, old_match
from workers.health import relay_problems
from workers.store import coverage, outbox
from workers.store.judging import HEAVY_EVENTS


def ruled_matches(world):
    return [ruling.tag("g") for ruling in world.rulings()]


def deliveries(world, match):
    return [
        {url: to.state for url, to in one.relays.items()}
        for one in outbox.signed(world.store, match_ref(match.id))
    ]


async def start_with(world, *matches):
    """The publisher finds all of these due at once."""
    for match in matches:
        world.relay.add(*match.events)
    world.start("watcher")
    await world.until(lambda: all(world.verdict(match).get("status") == "disputed" for match in matches))
    world.start("publisher")


def due_at(second):
    """Disputed as soon as it ended, which was a day before this second."""
    match = Match(BLACK_WINS, start=second - DAY_S - 10 * (len(BLACK_WINS) + 1))
    match.dispute(at=match.time)
    return match


async def ready(world):
    await world.start_and_catch_up()
    await asyncio.sleep(4)


def sent(relay, kind=RULING):
    return [event for _, event in relay.published if event.kind == kind]


PAGE = 20


def three_relays(store, **settings):
    return world_in_memory(store, [FaultyRelay(now, page_size=PAGE) for _ in range(3)], **settings)


def resigned_match():
    """Its ruling needs a fresh read from every relay."""
    match = old_match(["h8", "a1", "i8"])
    match.resign(match.white)
    return match


async def time_to_rule(world, match):
    disputed_at = now()
    world.relay.add(match.dispute(at=now()))
    assert (await world.ruling_on(match))["result"] == "first"
    return world.rulings(match)[0].created_at - disputed_at


def problem(world, relay):
    return relay_problems.by_relay(coverage.states(world.store), now()).get(relay.url)


async def answering(answer, requests):
    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    return server, server.sockets[0].getsockname()[1]


def answer_after(relay, delay_s):
    handle = relay.handle
    relay.handle = lambda *frame: asyncio.get_running_loop().call_later(delay_s, handle, *frame)


def heavy(store, match):
    """With so much junk in the store that it is judged in a thread."""
    append(store, junk(match, HEAVY_EVENTS + 1), now())
    return match
