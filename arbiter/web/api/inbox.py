"""A player's inbox, with long polling."""

import asyncio
import math
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from aiohttp import web
from msgspec import Meta, Struct

from arbiter.web.api.inbox_schema import PlayerInbox
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.inbox_waiters import WAITERS
from arbiter.web.lanes import LANES
from arbiter.web.ratelimit import client_of
from arbiter.web.routes import JSON, Routes, respond
from engine.inbox import ItemType, merge
from workers.store import inboxes

MAX_WAIT_S = 60
_REST_A_GAME_S = 0.001
"""Between two reads for one request, so that a huge inbox that keeps changing cannot keep a thread busy."""

routes = Routes("inbox")


class InboxQuery(Struct):
    pubkey: Annotated[str, Meta(description="The player's key: hex or npub. It need not have played.")]
    type: Annotated[Literal["", ItemType], Meta(description="Only items of this type.")] = ""
    wait: Annotated[
        float,
        Meta(
            ge=0,
            description=f"Hold the answer for up to this many seconds, and {MAX_WAIT_S} at most, while it "
            "is empty or has the ETag given in If-None-Match.",
        ),
    ] = 0


class _Read(NamedTuple):
    response: web.Response
    is_news: bool
    stamp: str | None
    changes_at: float
    games: int


@routes.get("/api/v1/players/{pubkey}/inbox", answer=PlayerInbox)
async def get_inbox(context: RequestContext, asked: InboxQuery) -> web.Response:
    """What is due from a player, the most urgent first. Invitations come last, and 20 at most.

    With `wait`, the answer comes as soon as it holds something new, whether an event brought that or a
    deadline passed. Night actions are never listed, since they would give away the Werewolf roles.
    """
    request, pubkey = context.request, hex_in_path(asked.pubkey)
    lanes, waiters = request.app[LANES], request.app[WAITERS]
    read = await lanes.read(_read, context, pubkey, asked.type)
    if read.is_news or not asked.wait:
        return read.response

    def is_abandoned() -> bool:
        return request.transport is None or waiters.dismissed

    def must_wake() -> bool:
        return is_abandoned() or context.clock() >= read.changes_at

    client = client_of(request, context.settings.proxy_hops)
    with waiters.place(client, is_limited=bool(context.settings.rate_limit)), suppress(TimeoutError):
        async with asyncio.timeout(min(asked.wait, MAX_WAIT_S)):
            while not read.is_news and not is_abandoned():
                rest = asyncio.sleep(read.games * _REST_A_GAME_S)
                await asyncio.gather(waiters.sleep(pubkey, read.stamp, must_wake), rest)
                read = await lanes.read(_read, context, pubkey, asked.type)
    return read.response


def _read(context: RequestContext, pubkey: str, only_type: str) -> _Read:
    indexes: list[inboxes.Index] = ["joined", "invited"]
    if only_type:
        indexes = ["invited" if only_type == "invitation" else "joined"]
    stored = inboxes.read(context.store, pubkey, int(context.clock()), indexes)
    inbox = merge(stored.games)
    items = [
        item.json.decode()
        for item in inbox.items
        if isinstance(item, inboxes.EncodedItem) and only_type in ("", item.type)
    ]
    # The ETag is a hash of the items alone, so it tells nothing that they do not.
    response = respond(context, f'{{"items":[{",".join(items)}]}}', JSON)
    is_news = bool(items) and response.status == 200
    return _Read(response, is_news, stored.stamp, inbox.changes_at or math.inf, len(stored.games))
