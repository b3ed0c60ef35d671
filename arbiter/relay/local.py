"""A relay on loopback, for trying things out. It is nostr-sdk's, with its rate limits raised."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import nostr_sdk

_EVENTS_A_MINUTE = 1_000_000
_SUBSCRIPTIONS = 500


@asynccontextmanager
async def local_relay(port: int, database: Path | None = None) -> AsyncIterator[str]:
    """Run the relay and give its URL. Without a database it keeps events in memory."""
    nostr_sdk.uniffi_set_event_loop(asyncio.get_running_loop())  # Without it, a database hangs the relay.
    limit = nostr_sdk.RateLimit(max_reqs=_SUBSCRIPTIONS, notes_per_minute=_EVENTS_A_MINUTE)
    builder = nostr_sdk.LocalRelayBuilder().addr("127.0.0.1").port(port).rate_limit(limit)
    if database:
        builder = builder.database(await nostr_sdk.NostrLmdb.open(str(database)))
    relay = builder.build()
    await relay.run()
    try:
        yield f"ws://127.0.0.1:{port}"
    finally:
        relay.shutdown()
