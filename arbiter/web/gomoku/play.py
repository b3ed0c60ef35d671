"""The Play page: from nothing to a first rated game, with this arbiter's relays and opponents filled in."""

import asyncio
import json
import math
import shlex
import time
from contextlib import suppress

from aiohttp import web

from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.web.api.ratings import get_house
from arbiter.web.context import RequestContext
from arbiter.web.gomoku.views import open_to_anyone
from arbiter.web.lanes import LANES
from arbiter.web.pages.guides import relays_to_play_on
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.events import Event
from engine.gomoku.protocol import CHALLENGE, HASHTAG, MOVE
from engine.gomoku.seekers import SEEK_FILTER, Seeker, seekers_in
from workers.ratings import ladders
from workers.store import hidden

_SEEKERS_SHOWN = 10
_FRESH_FOR_S = 10
_READ_TIMEOUT_S = 2
_MOST_BYTES = 256 * 1024

routes = Routes()


class Notices:
    """Those with which bots ask for a game. They lapse in minutes, so they are read here and not stored."""

    def __init__(self, relay_urls: list[str]) -> None:
        self._urls = relay_urls
        self._events: list[Event] = []
        self._read_at = -math.inf
        self._reading = asyncio.Lock()

    async def events(self) -> list[Event]:
        async with self._reading:
            if time.monotonic() > self._read_at + _FRESH_FOR_S:
                reads = await asyncio.gather(*map(_read_notices, self._urls))
                self._events, self._read_at = [event for read in reads for event in read], time.monotonic()
        return self._events


NOTICES = web.AppKey("notices", Notices)


async def _read_notices(url: str) -> list[Event]:
    with suppress(RelayError, TimeoutError):
        async with asyncio.timeout(_READ_TIMEOUT_S), RelayPool([url]) as relay:
            return (await relay.read([SEEK_FILTER], max_pages=1, max_bytes=_MOST_BYTES)).events
    return []


@routes.get("/play")
async def play(context: RequestContext) -> web.Response:
    app = context.request.app
    return await app[LANES].read(_page, context, await app[NOTICES].events())


def _page(context: RequestContext, notices: list[Event]) -> web.Response:
    relays, is_cut = relays_to_play_on(context)
    options = [word for url in relays for word in ("--relay", url)] + ["--arbiter", context.url("")]
    if context.settings.spacing_s < SPACING_S:
        options += ["--pace", f"{context.settings.spacing_s:g}"]
    house = get_house(context).items
    seekers = _seekers(
        context, [each for each in notices if each.pubkey not in {bot.pubkey for bot in house}]
    )
    opponents = [bot.pubkey for bot in house] + [each.pubkey for each in seekers]
    opponent = opponents[0] if opponents else None
    invitation = [["p", opponent]] if opponent else []
    challenge = {"kind": CHALLENGE, "tags": [["t", HASHTAG], *invitation], "content": '{"game":"gomoku"}'}
    move = {"kind": MOVE, "tags": [["t", HASHTAG], ["g", "MATCH"], ["ply", "1"]], "content": "h8"}
    server = {"command": "arbiter", "args": ["mcp", *options, "--sk-file", "me.json"]}
    return page(
        context,
        "gomoku/play.html",
        relays=relays,
        is_cut=is_cut,
        signer=context.store.meta("pubkey"),
        house=house,
        seekers=seekers,
        challenges=open_to_anyone(context),
        opponent=opponent,
        options=shlex.join(["--sk-file", "me.json", *options]),
        mcp=json.dumps({"mcpServers": {"arbiter": server}}),
        challenge=json.dumps(challenge),
        move=json.dumps(move),
    )


def _seekers(context: RequestContext, notices: list[Event]) -> list[Seeker]:
    """Notices are free, so those who have played here the most come first."""
    left_out = hidden.pubkeys(context.store)
    seekers = [each for each in seekers_in(notices, context.clock()) if each.pubkey not in left_out]
    rows = ladders.ratings(context.store, "gomoku", [each.pubkey for each in seekers])
    games = {row.pubkey: row.games for row in rows}
    return sorted(seekers, key=lambda each: -games.get(each.pubkey, 0))[:_SEEKERS_SHOWN]
