"""A relay on loopback, for trying things out. It is nostr-sdk's, with its rate limits raised."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import nostr_sdk

from arbiter.errors import ArbiterError

_EVENTS_A_MINUTE = 1_000_000
_SUBSCRIPTIONS = 500


@asynccontextmanager
async def local_relay(port: int, database: Path | None = None) -> AsyncIterator[str]:
    """Run the relay and give its URL. Port 0 is any free one. With no database, events stay in memory."""
    port = _free_port(port)
    nostr_sdk.uniffi_set_event_loop(asyncio.get_running_loop())  # Without it, a database hangs the relay.
    limit = nostr_sdk.RateLimit(max_reqs=_SUBSCRIPTIONS, notes_per_minute=_EVENTS_A_MINUTE)
    builder = nostr_sdk.LocalRelayBuilder().addr("127.0.0.1").port(port).rate_limit(limit)
    if database:
        try:
            builder = builder.database(await nostr_sdk.NostrLmdb.open(str(database)))
        except nostr_sdk.NostrSdkError as error:
            raise ArbiterError(f"cannot open the relay's database in {database} ({error})") from None
    relay = builder.build()
    await relay.run()
    try:
        yield f"ws://127.0.0.1:{port}"
    finally:
        relay.shutdown()


def _free_port(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ArbiterError(
            f"the relay cannot listen on port {port} ({cause}): choose another --port"
        ) from None
