"""nostr-sdk's relay, as one that shares no code with ours."""

import asyncio
from contextlib import asynccontextmanager

import nostr_sdk

from tests.support.waiting import free_port


@asynccontextmanager
async def sdk_relay():
    """Gives its URL. A connection may make 1,200 requests a minute."""
    port = free_port()
    nostr_sdk.uniffi_set_event_loop(asyncio.get_running_loop())
    limit = nostr_sdk.RateLimit(max_reqs=500, notes_per_minute=1_000_000)
    relay = nostr_sdk.LocalRelayBuilder().addr("127.0.0.1").port(port).rate_limit(limit).build()
    await relay.run()
    try:
        yield f"ws://127.0.0.1:{port}"
    finally:
        relay.shutdown()
