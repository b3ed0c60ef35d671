"""A game's evidence, as a bundle that `arbiter verify` reads. Spam can swell one to tens of megabytes.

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
from typing import Annotated, NamedTuple
from weakref import WeakValueDictionary

from aiohttp import web
from msgspec import Struct
from msgspec.structs import asdict

from arbiter.web.context import RequestContext
from arbiter.web.routes import JSON, client_has, headers_for
from arbiter.web.site import HttpError, Limits
from engine import jsontext
from engine.events import Event
from engine.evidence import Evidence
from engine.jsontext import means
from engine.selection import Held
from workers.store import archive, selecting


class Bundle(Struct):
    """All that a verdict depends on. `arbiter verify` reads it."""

    id: Annotated[str, means("The game's id.")]
    host: Annotated[str | None, means("The host's key, for a Werewolf game.")]
    now: Annotated[int, means("The time as of which the game was judged.")]
    dispute_wait_s: Annotated[
        int, means("The seconds from a disputed match's last move until a ruling is due.")
    ]
    listed_hosts: Annotated[
        list[str], means("The Werewolf hosts whom the operator lists without proof of work.")
    ]
    seen: Annotated[
        dict[str, float],
        means("By event id, the last moment at which the relay that brought it was known not to have it."),
    ]
    arrived: Annotated[
        dict[str, float],
        means(
            "By event id, when it reached the arbiter. Only for events that were fetched rather than pushed."
        ),
    ]
    omitted: Annotated[int, means("How many ids `omitted_ids` has.")]
    omitted_ids: Annotated[
        list[str],
        means(
            "Padded events of which this arbiter kept only what a judge reads. A relay may still serve them."
        ),
    ]
    events: Annotated[
        list[Event],
        means("The signed events, the earliest first. The other fields are only the arbiter's word."),
    ]


def as_json(
    context: RequestContext, game_ref: str, now: int | None = None, host: str | None = None
) -> Iterator[str]:
    """A `Bundle` in pieces, an event at a time. With no `now`, it is as of its latest event.

    One call to encode a heavy bundle would keep the interpreter's lock, and so stop the event loop.
    """
    evidence, held = _load(context, game_ref, int(context.clock()) if now is None else now)
    if now is None:
        dates = (event.created_at for event in evidence.events if not evidence.is_far_future(event))
        now = min(max(dates, default=0), evidence.now)
    shown: list[str] = []
    omitted: list[str] = []
    yield '{"events":['
    for each in held:
        if each.is_abridged:
            omitted.append(each.event.id)
        else:
            yield ("," if shown else "") + jsontext.dumps(each.event)
            shown.append(each.event.id)
    bundle = Bundle(
        id=game_ref.rpartition("/")[2],
        host=host,
        now=now,
        dispute_wait_s=evidence.dispute_wait_s,
        listed_hosts=evidence.listed_hosts,
        seen={event_id: evidence.seen[event_id] for event_id in shown + omitted if event_id in evidence.seen},
        arrived={event_id: evidence.arrived[event_id] for event_id in shown if event_id in evidence.arrived},
        omitted=len(omitted),
        omitted_ids=omitted,
        events=[],
    )
    other_fields = {name: value for name, value in asdict(bundle).items() if name != "events"}
    yield "]," + jsontext.dumps(other_fields).removeprefix("{")


def _load(context: RequestContext, game_ref: str, now: int) -> tuple[Evidence, Iterator[Held]]:
    """A game's evidence, and its events as they were published, the earliest first."""
    loaded = selecting.load(context.store, game_ref, now)
    if loaded is None:
        raise HttpError(404, "this game is being rebuilt: try again shortly")
    held = sorted(loaded.held, key=lambda each: (each.event.created_at, each.event.id))
    return loaded.evidence, archive.as_signed(context.store, held)


_BUILDERS = 2
_PART_BYTES = 128 * 1024


class EncodedBundle(NamedTuple):
    parts: deque[bytes]
    size: int
    headers: dict[str, str]


class Downloads:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._threads = ThreadPoolExecutor(_BUILDERS)
        self._free_threads = asyncio.Semaphore(_BUILDERS)
        self._game_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._large_places = asyncio.Semaphore(limits.large_bundles)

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
        if encoded.size <= self._limits.large_bundle_bytes:
            return await _send(request, encoded, self._limits.bundle_send_s)
        if self._large_places.locked():
            encoded.parts.clear()  # The traceback would keep them.
            raise _busy()
        async with self._large_places:
            return await _send(request, encoded, self._limits.bundle_send_s)

    @asynccontextmanager
    async def _turn(self, game_ref: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(self._limits.bundle_wait_s):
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


async def _send(request: web.Request, encoded: EncodedBundle, timeout_s: float) -> web.StreamResponse:
    response = web.StreamResponse(headers=encoded.headers)
    response.content_type, response.content_length = JSON, encoded.size
    try:
        async with asyncio.timeout(timeout_s):
            await response.prepare(request)
            while encoded.parts and request.method != "HEAD":
                await response.write(encoded.parts.popleft())
            await response.write_eof()
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return response
