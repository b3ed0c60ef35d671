"""Saying on the relays that a bot can be invited, and finding the others that say so."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import msgspec

from arbiter.agents.gomoku.client import Client
from arbiter.errors import ArbiterError
from arbiter.relay.pool import RelayPool
from arbiter.retry import backoff_s
from arbiter.text import printable
from engine.gomoku.seekers import (
    SEEK,
    SEEK_FILTER,
    SEEK_LIFE_S,
    WITHDRAWN,
    Offer,
    Seeker,
    seek_tags,
    seekers_in,
)

log = logging.getLogger(__name__)

_MAX_PAGES = 4
_MAX_BYTES = 4 * 1024 * 1024
_SLOWEST_RETRY_S = 1800
_WITHDRAW_S = 5


async def find_seekers(relays: RelayPool, now: float) -> list[Seeker]:
    lately = {**SEEK_FILTER, "since": int(now) - SEEK_LIFE_S, "until": int(now) + SEEK_LIFE_S}
    events, _ = await relays.read([lately], _MAX_PAGES, _MAX_BYTES)
    return seekers_in(events, now)


@asynccontextmanager
async def on_offer(client: Client, offer: Callable[[], Offer]) -> AsyncIterator[None]:
    """Keep a notice up, and take it down at the end. One that we cannot take down lapses."""
    last_second = 0

    async def publish(content: str) -> None:
        nonlocal last_second
        # Of two notices from one second, a relay may keep either.
        await asyncio.sleep(min(last_second + 1 - client.clock(), 1))
        try:
            await client.publish(SEEK, seek_tags(client.clock()), content)
        finally:
            last_second = int(client.clock())

    async def keep_up() -> None:
        failures = 0
        while True:
            try:
                await publish(msgspec.json.encode(offer()).decode())
                failures = 0
            except ArbiterError as error:
                failures += 1
                log.warning("Cannot say that we are ready to play: %s", printable(str(error)))
            # Relays ban a client that keeps trying.
            await asyncio.sleep(backoff_s(failures, 2, _SLOWEST_RETRY_S) if failures else SEEK_LIFE_S / 2)

    keeping_up = asyncio.create_task(keep_up())
    try:
        yield
    finally:
        keeping_up.cancel()
        await asyncio.wait([keeping_up])
        with suppress(ArbiterError, TimeoutError):
            await asyncio.wait_for(publish(WITHDRAWN), _WITHDRAW_S)
