"""The feed as it happens: the latest few items to poll for, and a stream.

The stream is of server-sent events. Streams read the store twice a second, in a thread that serves nothing
else, and those that are at the same place share one read. A client that stops reading soon fills its small
send buffer, and is then dropped.
"""

import asyncio
import socket
from collections import Counter
from typing import Annotated, NamedTuple

from aiohttp import web
from aiohttp_sse import EventSourceResponse, sse_response
from msgspec import Meta, Struct
from msgspec.structs import astuple

from arbiter.nostr import nip19
from arbiter.web.api.feed import FeedItem, OnlyGame, OnlyPlayer, OnlyType, describe
from arbiter.web.context import RequestContext
from arbiter.web.lanes import LANES
from arbiter.web.ratelimit import client_of
from arbiter.web.routes import CORS, Routes
from arbiter.web.site import HttpError
from engine import jsontext
from engine.games import GAMES
from engine.jsontext import means
from workers.ratings import feed
from workers.store import Store, StoreLost
from workers.store.ratings.feed import Item, Mark

_SEND_BUFFER_BYTES = 16 * 1024
_POLL_EVERY_S = 0.5
_SHARED_FOR_S = _POLL_EVERY_S / 2
_BATCH = 50

routes = Routes("stream")


class Selection(Struct):
    type: OnlyType = ""
    game: OnlyGame = ""
    player: OnlyPlayer = ""

    def __post_init__(self) -> None:
        # Here, since a stream cannot be refused once it has begun.
        self.player = self.player and nip19.to_hex(self.player)

    def among(self, store: Store, items: list[Item]) -> list[Item]:
        items = [item for item in items if self.type in ("", item.type) and self.game in ("", item.game_type)]
        return feed.concerning(store, self.player, items) if self.player else items


class LatestQuery(Selection):
    limit: Annotated[int, Meta(ge=1, le=_BATCH, description="The most items to give.")] = 10


class LatestItems(Struct):
    """The feed's latest news."""

    items: Annotated[list[FeedItem], means("The latest comes first.")]


class _News(NamedTuple):
    events: bytes
    """Ready to send, so that each further stream costs one write."""
    reached: int


class Listeners:
    def __init__(self) -> None:
        self.by_client: Counter[str] = Counter()
        self.dismissed = False
        self._reads: dict[object, asyncio.Future[_News]] = {}

    async def news(self, context: RequestContext, asked: Selection, place: int) -> _News:
        key = (context.url(""), astuple(asked), place)
        if key not in self._reads:
            read = self._reads[key] = context.request.app[LANES].stream(_news, context, asked, place)
            read.add_done_callback(lambda _: read.get_loop().call_later(_SHARED_FOR_S, self._reads.pop, key))
        return await asyncio.shield(self._reads[key])

    async def dismiss(self, _app: web.Application) -> None:
        self.dismissed = True


LISTENERS = web.AppKey("listeners", Listeners)


@routes.get("/api/v1/feed/latest", tag="feed")
def get_latest_items(context: RequestContext, asked: LatestQuery) -> LatestItems:
    """The feed's newest items, for a page that embeds them.

    A win on time stands here at its claim. In the feed it is dated at the missed deadline, far down.
    """
    types, game_types = [asked.type] if asked.type else feed.TYPES, [asked.game] if asked.game else GAMES
    items = feed.latest(context.store, asked.limit, types, game_types, asked.player)
    return LatestItems(describe(context, items))


@routes.get("/api/v1/feed/stream", media_type="text/event-stream")
async def stream_feed(context: RequestContext, asked: Selection) -> web.StreamResponse:
    """New feed items as server-sent events, in the order in which the arbiter learns of them.

    It leaves out items that are over a week older than the newest.
    It resumes after `Last-Event-ID`. If that is no longer among the latest 10,000 items, the first
    event is a `reset`: read the feed afresh.
    """
    request, limits, listeners = context.request, context.limits, context.request.app[LISTENERS]
    if request.method == "HEAD":
        return web.Response(content_type="text/event-stream", headers=CORS)
    client = client_of(request, context.settings.proxy_hops)
    if context.settings.rate_limit and listeners.by_client[client] >= limits.streams_a_client:
        raise HttpError(429, f"over {limits.streams_a_client} streams: close one", {"Retry-After": "30"})
    if listeners.by_client.total() >= limits.streams:
        raise HttpError(503, "too many streams are open: poll the feed instead", {"Retry-After": "30"})
    listeners.by_client[client] += 1
    try:
        mark, lost = await request.app[LANES].stream(_starting_mark, context)
        if request.transport:
            connection = request.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        async with sse_response(request, headers=CORS, sep="\n", send_timeout=limits.stream_send_s) as stream:
            try:
                if lost:
                    await stream.send("{}", mark.id, "reset")
                else:
                    # An id alone is no event, but a client that is cut off before its first resumes from it.
                    await stream.write(f"id: {mark.id}\n\n".encode())
                await _tell(context, asked, stream, mark.place)
            except (ConnectionError, TimeoutError, StoreLost):  # The client will come back.
                if request.transport:
                    request.transport.abort()
        return stream
    finally:
        listeners.by_client -= Counter([client])


def _starting_mark(context: RequestContext) -> tuple[Mark, bool]:
    """Where to begin, and whether the client has missed something that we cannot give."""
    last_id = context.request.headers.get("Last-Event-ID", "")
    mark = feed.mark_of(context.store, last_id) if last_id and last_id.isascii() else None
    return mark or feed.latest_news(context.store), bool(last_id) and mark is None


async def _tell(context: RequestContext, asked: Selection, stream: EventSourceResponse, place: int) -> None:
    listeners = context.request.app[LISTENERS]
    while context.request.transport and not listeners.dismissed:
        events, reached = await listeners.news(context, asked, place)
        if events:
            async with asyncio.timeout(context.limits.stream_send_s):
                await stream.write(events)
        await asyncio.sleep(_POLL_EVERY_S if reached == place else 0)
        place = reached


def _news(context: RequestContext, asked: Selection, place: int) -> _News:
    items, reached = feed.news(context.store, place, _BATCH)
    described = describe(context, asked.among(context.store, items))
    events = "".join(f"id: {item.id}\ndata: {jsontext.dumps(item)}\n\n" for item in described)
    return _News(events.encode(), reached)
