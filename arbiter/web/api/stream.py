"""The feed in the order in which we learn of its items: the latest few to poll for, and a stream.

The stream is of server-sent events. Each one polls the store twice a second.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from aiohttp_sse import EventSourceResponse, sse_response
from msgspec import Meta, Struct

from arbiter.nostr import nip19
from arbiter.web.api.feed import FeedItem, OnlyGame, OnlyPlayer, OnlyType, describe
from arbiter.web.context import HttpError, RequestContext
from arbiter.web.lanes import LANES
from arbiter.web.ratelimit import client_of
from arbiter.web.routes import CORS, Routes
from engine import jsontext
from engine.games import GAMES
from workers.ratings import feed
from workers.store import Store, StoreLost

MAX_STREAMS = 200
MAX_STREAMS_A_CLIENT = 20
_POLL_EVERY_S = 0.5
_BATCH = 50
_MOST_SEARCHED = 200
"""Of the news, for the latest items that a filter lets through."""

routes = Routes("stream")


class Selection(Struct):
    type: OnlyType = ""
    game: OnlyGame = ""
    player: OnlyPlayer = ""

    def __post_init__(self) -> None:
        self.player = self.player and nip19.to_hex(
            self.player
        )  # A stream cannot be refused once it has begun.

    def among(self, store: Store, items: list[feed.Item]) -> list[feed.Item]:
        items = [item for item in items if self.type in ("", item.type) and self.game in ("", item.game_type)]
        return feed.concerning(store, self.player, items) if self.player else items


class LatestQuery(Selection):
    limit: Annotated[int, Meta(ge=1, le=_BATCH, description="The most items to give.")] = 10


class LatestItems(Struct):
    """The feed's latest news."""

    items: Annotated[list[FeedItem], Meta(description="The one that the arbiter learnt of last comes first.")]


class Listeners:
    def __init__(self) -> None:
        self.by_client: Counter[str] = Counter()
        self.dismissed = False

    async def dismiss(self, _app: web.Application) -> None:
        self.dismissed = True


LISTENERS = web.AppKey("listeners", Listeners)


@routes.get("/api/v1/feed/latest", tag="feed")
def get_latest_items(context: RequestContext, asked: LatestQuery) -> LatestItems:
    """The feed items that the arbiter learnt of last, whatever their times.

    A win on time is dated at the missed deadline, so it may be far down the feed when it is claimed.
    """
    found: dict[str, feed.Item] = {}
    newest = feed.latest_news(context.store).place
    for end in range(newest, max(newest - _MOST_SEARCHED, 0), -asked.limit):
        items, _ = feed.news(context.store, max(end - asked.limit, 0), asked.limit)
        found |= {item.id: item for item in reversed(asked.among(context.store, items))}
        if len(found) >= asked.limit:
            break
    else:  # The news holds too few, so the rest are the latest by their times.
        types, game_types = [asked.type] if asked.type else feed.TYPES, [asked.game] if asked.game else GAMES
        found |= {
            item.id: item
            for item in feed.page(context.store, asked.limit, None, types, game_types, asked.player).items
        }
    return LatestItems(describe(context, list(found.values())[: asked.limit]))


@routes.get("/api/v1/feed/stream", media_type="text/event-stream")
async def stream_feed(context: RequestContext, asked: Selection) -> web.StreamResponse:
    """New feed items as server-sent events, in the order in which the arbiter learns of them.

    It resumes after `Last-Event-ID`. If that is no longer among the latest 10,000 items, the first
    event is a `reset`: read the feed afresh.
    """
    request, listeners = context.request, context.request.app[LISTENERS]
    if request.method == "HEAD":
        return web.Response(content_type="text/event-stream", headers=CORS)
    client = client_of(request, context.settings.proxy_hops)
    if context.settings.rate_limit and listeners.by_client[client] >= MAX_STREAMS_A_CLIENT:
        raise HttpError(429, f"over {MAX_STREAMS_A_CLIENT} streams: close one", {"Retry-After": "30"})
    if listeners.by_client.total() >= MAX_STREAMS:
        raise HttpError(503, "too many streams are open: poll the feed instead", {"Retry-After": "30"})
    listeners.by_client[client] += 1
    try:
        mark, lost = await request.app[LANES].read(_starting_mark, context)
        async with sse_response(request, headers=CORS, sep="\n") as stream:
            with suppress(ConnectionError, TimeoutError, StoreLost):  # The client will come back.
                if lost:
                    await stream.send("{}", mark.id, "reset")
                else:
                    # An id alone is no event, but a client that is cut off before its first resumes from it.
                    await stream.write(f"id: {mark.id}\n\n".encode())
                await _tell(context, asked, stream, mark.place)
        return stream
    finally:
        listeners.by_client -= Counter([client])


def _starting_mark(context: RequestContext) -> tuple[feed.Mark, bool]:
    """Where to begin, and whether the client has missed something that we cannot give."""
    last_id = context.request.headers.get("Last-Event-ID", "")
    mark = feed.mark_of(context.store, last_id) if last_id and last_id.isascii() else None
    return mark or feed.latest_news(context.store), bool(last_id) and mark is None


async def _tell(context: RequestContext, asked: Selection, stream: EventSourceResponse, place: int) -> None:
    app = context.request.app
    while context.request.transport and not app[LISTENERS].dismissed:
        items, reached = await app[LANES].read(_news, context, asked, place)
        for item in items:
            await stream.send(jsontext.dumps(item), item.id)
        if reached == place:
            await asyncio.sleep(_POLL_EVERY_S)
        place = reached


def _news(context: RequestContext, asked: Selection, place: int) -> tuple[list[FeedItem], int]:
    items, reached = feed.news(context.store, place, _BATCH)
    return describe(context, asked.among(context.store, items)), reached
