"""The test relay behaves as strfry does, where other tests lean on that."""

import asyncio

import msgspec

from arbiter.relay.connection import connect
from tests.support.matches import key
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.world import now, on_skipping_clock


def note(text="", tags=(), kind=1):
    return key("author").sign(kind, list(tags), text, int(now()))


@on_skipping_clock
async def test_an_eose_overtakes_a_push():
    async with FaultyRelay(now, push_delay_s=STRFRY_PUSH_DELAY_S) as relay, connect(relay.url) as connection:
        pushed, notes = [], [note(str(number)) for number in range(5)]
        await connection.subscribe([{"kinds": [1]}], pushed.append)
        relay.add(*notes)
        assert (await connection.query({"kinds": [1]})).size == 5
        assert pushed == []
        await asyncio.sleep(0.2)
        assert pushed == notes


@on_skipping_clock
async def test_it_can_swallow_an_event_or_demand_work():
    async with FaultyRelay(now) as relay, connect(relay.url) as connection:
        relay.swallow = lambda _: True
        assert await connection.publish(note()) == (True, "")
        relay.work_bits = 12
        assert await connection.publish(note()) == (False, "pow: 12 bits needed")
        assert not relay.events


@on_skipping_clock
async def test_a_signature_keeps_its_case_and_events_can_be_erased():
    async with FaultyRelay(now) as relay, connect(relay.url) as connection:
        event = note()
        await connection.publish(msgspec.structs.replace(event, sig=event.sig.upper()))
        assert (await connection.publish(event)).prefix == "duplicate"
        assert relay.events[event.id].sig == event.sig.upper()

        relay.add(note(tags=[["e", event.id]], kind=5), note(tags=[["expiration", str(int(now()))]]))
        assert (await connection.query({"kinds": [1]})).size == 0
