"""The bodies that clients post. Each is bounded, and so are all that we hold at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from aiohttp import web
from msgspec import Struct

from arbiter.web.context import HttpError
from engine.events import Event
from engine.jsontext import means

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_HELD_BYTES = 8 * MAX_BODY_BYTES
BODY_TIMEOUT_S = 60


class Events(Struct):
    """Signed Nostr events."""

    events: Annotated[list[Event], means("The events, in any order.")]


class Bodies:
    """Only bytes that have arrived count, so a client that sends nothing takes no room from others."""

    def __init__(self) -> None:
        self._held_bytes = 0

    @asynccontextmanager
    async def receive(self, request: web.Request) -> AsyncIterator[bytearray]:
        body = bytearray()
        try:
            await self._read_into(body, request)
            yield body
        finally:
            self._held_bytes -= len(body)

    async def _read_into(self, body: bytearray, request: web.Request) -> None:
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for part in request.content.iter_any():
                    self._check_room(len(body), len(part))
                    body.extend(part)
                    self._held_bytes += len(part)
        except TimeoutError:
            raise HttpError(408, f"the body took over {BODY_TIMEOUT_S} s to arrive") from None
        except (web.RequestPayloadError, ConnectionError):
            raise HttpError(400, "the body is cut short, or is not in the encoding that it names") from None

    def _check_room(self, body_bytes: int, more_bytes: int) -> None:
        if body_bytes + more_bytes > MAX_BODY_BYTES:
            raise HttpError(413, f"the body is over {MAX_BODY_BYTES // 2**20} MiB: send it in parts")
        if self._held_bytes + more_bytes > MAX_HELD_BYTES:
            raise HttpError(503, "too many files are arriving: try again shortly", {"Retry-After": "5"})


BODIES = web.AppKey("bodies", Bodies)
