"""Serving evidence, which spam can swell to tens of megabytes for one game.

A bundle is first built, in a thread, and then sent. Each step has its own bound.

Building. Two threads build bundles, and nothing else runs in them. Requests for one game take turns, so
they occupy one thread at most: if ten clients ask for a heavy match and then one asks for a light one, the
light one is built at once, in the other thread. A request that waits for its turn holds no events.

Sending. The bundle is held once, as parts of its JSON, and each part is dropped when it has been sent. A
slow client keeps the rest in memory, so only a few large bundles are sent at once, each within a time
limit. An ordinary game's bundle is not large, and is never refused for want of such a place.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple
from weakref import WeakValueDictionary

from aiohttp import web

from arbiter.web.context import HttpError
from arbiter.web.routes import JSON, client_has, headers_for

BUILDERS = 2
MAX_WAIT_S = 20
LARGE_BYTES = 1024 * 1024
MAX_LARGE_DOWNLOADS = 4
SEND_TIMEOUT_S = 120
_PART_BYTES = 128 * 1024


class EncodedBundle(NamedTuple):
    parts: deque[bytes]
    size: int
    headers: dict[str, str]


class Downloads:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(BUILDERS)
        self._free_threads = asyncio.Semaphore(BUILDERS)
        self._game_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._large_places = asyncio.Semaphore(MAX_LARGE_DOWNLOADS)

    async def serve(
        self, request: web.Request, game_ref: str, build: Callable[[], Iterator[str]]
    ) -> web.StreamResponse:
        async with self._turn(game_ref):
            if request.transport is None:
                raise HttpError(408, "the client left while it waited")
            loop = asyncio.get_running_loop()
            encoded = await loop.run_in_executor(self._threads, lambda: _encode(build()))
        if client_has(request, encoded.headers["ETag"]):
            return web.Response(status=304, headers=encoded.headers)
        if encoded.size <= LARGE_BYTES:
            return await _send(request, encoded)
        if self._large_places.locked():
            encoded.parts.clear()  # The traceback would keep them.
            raise _busy()
        async with self._large_places:
            return await _send(request, encoded)

    @asynccontextmanager
    async def _turn(self, game_ref: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(MAX_WAIT_S):
                    await held.enter_async_context(self._game_locks.setdefault(game_ref, asyncio.Lock()))
                    await held.enter_async_context(self._free_threads)
            except TimeoutError:
                raise _busy() from None
            yield

    async def close(self, _app: web.Application) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


DOWNLOADS = web.AppKey("downloads", Downloads)


def _busy() -> HttpError:
    return HttpError(503, "too much evidence is being served: try again shortly", {"Retry-After": "5"})


def _encode(pieces: Iterator[str]) -> EncodedBundle:
    parts: deque[bytes] = deque()
    part = bytearray()
    for piece in pieces:
        if len(part) >= _PART_BYTES:
            parts.append(bytes(part))
            part.clear()
        part += piece.encode()
    parts.append(bytes(part))
    return EncodedBundle(parts, sum(map(len, parts)), headers_for(parts))


async def _send(request: web.Request, encoded: EncodedBundle) -> web.StreamResponse:
    response = web.StreamResponse(headers=encoded.headers)
    response.content_type, response.content_length = JSON, encoded.size
    try:
        async with asyncio.timeout(SEND_TIMEOUT_S):
            await response.prepare(request)
            while encoded.parts and request.method != "HEAD":
                await response.write(encoded.parts.popleft())
            await response.write_eof()
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return response
