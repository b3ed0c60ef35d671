"""Room for requests: the threads in which handlers run, and the memory for what is posted."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from aiohttp import web
from msgspec import Struct

from arbiter.web.site import MIB, HttpError, Limits
from engine.events import Event
from engine.jsontext import means

Answer = TypeVar("Answer")


class Lanes:
    """Threads for reading. What is posted and what is streamed have one each, and so hold up no reader."""

    def __init__(self, limits: Limits) -> None:
        self._reading = ThreadPoolExecutor(4)
        self._posting, self._streaming = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._places_to_post = asyncio.Semaphore(limits.bodies_to_check)

    async def read(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._reading, function, *arguments)

    def stream(self, function: Callable[..., Answer], *arguments: Any) -> asyncio.Future[Answer]:
        return asyncio.get_running_loop().run_in_executor(self._streaming, function, *arguments)

    async def post(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._places_to_post.locked():
            raise HttpError(503, "too many files are being checked: try again shortly", {"Retry-After": "5"})
        async with self._places_to_post:
            return await asyncio.get_running_loop().run_in_executor(self._posting, function, *arguments)

    async def close(self, _app: web.Application) -> None:
        for lane in (self._reading, self._posting, self._streaming):
            lane.shutdown(wait=False, cancel_futures=True)


LANES = web.AppKey("lanes", Lanes)


class Events(Struct):
    """Signed Nostr events."""

    events: Annotated[list[Event], means("The events, in any order.")]


class Bodies:
    """Only bytes that have arrived count, so a client that sends nothing takes no room from others."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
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
            async with asyncio.timeout(self._limits.body_timeout_s):
                async for part in request.content.iter_any():
                    self._check_room(len(body), len(part))
                    body.extend(part)
                    self._held_bytes += len(part)
        except TimeoutError:
            detail = f"the body took over {self._limits.body_timeout_s} s to arrive"
            raise HttpError(408, detail) from None
        except (web.RequestPayloadError, ConnectionError):
            raise HttpError(400, "the body is cut short, or is not in the encoding that it names") from None

    def _check_room(self, body_bytes: int, more_bytes: int) -> None:
        if body_bytes + more_bytes > self._limits.body_bytes:
            raise HttpError(413, f"the body is over {self._limits.body_bytes // MIB} MiB: send it in parts")
        if self._held_bytes + more_bytes > self._limits.all_bodies_bytes:
            raise HttpError(503, "too many files are arriving: try again shortly", {"Retry-After": "5"})


BODIES = web.AppKey("bodies", Bodies)
