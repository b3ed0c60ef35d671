"""Pools on relays in memory, for tests on the skipping clock."""

import asyncio
from contextlib import asynccontextmanager

from arbiter.relay.pool import RelayPool
from tests.support.matches import key
from tests.support.network import Network
from tests.support.world import now

ANN = key("ann")
NOTES = [{"kinds": [1]}]


def note(text="", age_s=0):
    return ANN.sign(1, [], text, int(now() - age_s))


def pool_of(*relays, delay_s=lambda: 0.01, spacing_s=0, **options):
    dial = Network(relays, delay_s).dial
    return RelayPool([relay.url for relay in relays], ANN, spacing_s, dial=dial, clock=now, **options)


@asynccontextmanager
async def in_background(work):
    task = asyncio.create_task(work)
    try:
        await asyncio.sleep(1)
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def timed(work):
    """How long it took on the skipping clock, and its result."""
    began_at = now()
    result = await work
    return now() - began_at, result
