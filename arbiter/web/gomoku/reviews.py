"""Reviews on the site: the route, a match page's findings, and how a player's recent matches were lost."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from arbiter.web.context import RequestContext
from arbiter.web.gomoku.api import OneMatch
from arbiter.web.lanes import LANES
from arbiter.web.list_pages import DatedQuery, verdict_page
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError, Site
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.review.findings import Finding, Review
from engine.gomoku.verdict import Verdict
from workers import reviews as jobs
from workers.store import reviews

routes = Routes("games")

WAITING_FOR_REVIEWS = web.AppKey("waiting_for_reviews", asyncio.Semaphore)
"""Places for requests that wait."""

_POLL_S = 0.1
_MATCHES_LOOKED_AT, _LOSSES_SHOWN = 50, 10
_WAYS_TO_LOSE = {"missed-block": "Missed a block", "allowed-win": "Allowed a forced win"}


@routes.get("/api/v1/matches/{id}/review", answer=Review)
async def get_match_review(context: RequestContext, asked: OneMatch) -> str:
    """Where a match was won and lost, with a proof of each win.

    A review is made when it is first asked for. If that takes too long the status is 202: ask again. A
    match that is contested or has no outcome gets 409, as its review would be advice.
    """
    lanes, places = context.request.app[LANES], context.request.app[WAITING_FOR_REVIEWS]
    text = await lanes.read(_review_or_ask, context, asked)
    if text is None and not places.locked():
        with suppress(TimeoutError):
            async with places, asyncio.timeout(context.limits.review_wait_s):
                while text is None:
                    await asyncio.sleep(_POLL_S)
                    text = await lanes.read(_review_or_ask, context, asked)
    if text is None:
        raise HttpError(202, "the review is being made: ask again shortly", {"Retry-After": "5"})
    return text


def _is_decided(match: Verdict) -> bool:
    """A contested match's outcome is one reading's, and by another it may be reversed or still in play."""
    return match.outcome is not None and not match.contested


def _review_or_ask(site: Site, asked: OneMatch) -> str | None:
    game_ref, stored = asked.find(site.store)
    match = jsontext.loads_as(stored.json, Verdict)
    if not _is_decided(match):
        state = "is contested" if match.contested else "has no outcome yet"
        raise HttpError(409, f"this match {state}, and a review of it would be advice")
    text = reviews.json_of(site.store, match)
    if text is None:
        jobs.ask(site.queues.reviews, game_ref)
    return text


def _findings_or_ask(site: Site, match: Verdict) -> list[Finding] | None:
    found = reviews.findings_of(site.store, match)
    if found is None:
        jobs.ask(site.queues.reviews, match_ref(match.id))
    return found


def for_page(site: Site, match: Verdict) -> list[Finding] | None:
    """None while the review is being made."""
    return _findings_or_ask(site, match) if _is_decided(match) and match.moves else []


class Loss(NamedTuple):
    match: Verdict
    finding: Finding | None
    """The loser's last missed block or allowed win."""


def recent_losses(site: Site, pubkey: str) -> dict[str, list[Loss]] | None:
    """A player's latest, by how they came about, the commonest way first. None if it has no matches."""
    page = verdict_page(site, f"matches/player/{pubkey}", DatedQuery(limit=_MATCHES_LOOKED_AT))
    matches = [jsontext.loads_as(stored.json, Verdict) for stored in page.items]
    lost = [
        each
        for each in filter(_is_decided, matches)
        if each.outcome and each.outcome.winner(each.players) not in (None, pubkey)
    ]
    ways: dict[str, list[Loss]] = {}
    for match in lost[:_LOSSES_SHOWN]:
        way, finding = _how_lost(site, match, pubkey)
        ways.setdefault(way, []).append(Loss(match, finding))
    return dict(sorted(ways.items(), key=lambda way: -len(way[1]))) if matches else None


def _how_lost(site: Site, match: Verdict, loser: str) -> tuple[str, Finding | None]:
    reason = match.outcome and match.outcome.reason
    if reason == "timeout":
        return "Lost on time", None
    found = _findings_or_ask(site, match)
    if found is None:
        return "Being reviewed (reload shortly)", None
    for finding in reversed(found):
        is_losers = finding.ply % 2 == (loser == match.first)
        if is_losers and finding.type in _WAYS_TO_LOSE:
            return _WAYS_TO_LOSE[finding.type], finding
        if not is_losers and finding.type in ("missed-win", "missed-five") and reason != "five":
            break  # The winner let its win go, so what came before did not lose the match.
    return "Resigned" if reason == "resign" else "Lost in another way", None
