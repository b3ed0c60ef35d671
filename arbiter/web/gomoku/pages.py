"""The pages of a match, and of the lists of matches and disputes."""

import re
from collections import defaultdict
from typing import NamedTuple, get_args

from aiohttp import web

from arbiter.web.api import ratings
from arbiter.web.context import RequestContext
from arbiter.web.gomoku import api, disputes, reviews
from arbiter.web.gomoku.api import MatchFilter, MatchQuery, OneMatch
from arbiter.web.list_pages import ListPage
from arbiter.web.pages.rendering import list_page, page, redirect
from arbiter.web.routes import Routes
from engine import jsontext
from engine.gomoku.protocol import SIZE
from engine.gomoku.verdict import ForkReading, Status, Verdict
from engine.gomoku.wording import COLOURS, describe

routes = Routes()


class Spot(NamedTuple):
    """In board lines from 1, counted from the top left."""

    x: int
    y: int


class MatchAtPly(OneMatch):
    ply: str = ""

    def ply_among(self, plies: int) -> int:
        """A link that was pasted may end in punctuation. One that names no ply leads to the latest."""
        digits = re.match(r"[0-9]{1,9}", self.ply.strip())
        return min(int(digits[0]), plies) if digits else plies


@routes.get("/matches")
def match_list(context: RequestContext, asked: MatchQuery) -> web.Response:
    found = asked.page(context)
    matches = ListPage([jsontext.loads_as(stored.json, Verdict) for stored in found.items], found.next)
    heading = "Accepted Gomoku matches" if asked.accepted else "Gomoku matches"
    statuses = [status for status in get_args(Status) if not (asked.accepted and status == "open")]
    return list_page(context, heading, matches, asked, statuses, "gomoku/matches.html")


@routes.get("/disputes")
def dispute_list(context: RequestContext, asked: MatchFilter) -> web.Response:
    statuses = ("disputed", "final", "overdue", "playing")
    found = api.list_disputes(context, asked)
    return list_page(context, "Disputes", found, asked, statuses, "gomoku/matches.html")


@routes.get("/disputes/{id}")
def dispute(context: RequestContext, asked: OneMatch) -> web.Response:
    """The API has this address, so people try it."""
    game_ref, _ = asked.find(context.store)
    return redirect(context, f"{context.game_path(game_ref)}#dispute")


@routes.get("/matches/{id}")
def match(context: RequestContext, asked: MatchAtPly) -> web.Response:
    game_ref, stored = asked.find(context.store)
    report = disputes.report(context, stored)
    # Anyone can add a stranger's events, and they must not push the ones that matter out of view.
    ours = {ruling.id for ruling in report.our_rulings} | {report.ruling}
    return page(
        context,
        "gomoku/match.html",
        match=report,
        ply=asked.ply_among(len(report.moves)),
        spots=spots,
        review=reviews.for_page(context, report),
        readings=_readings_by_game(report),
        to_sign=_to_sign(report),
        results=sorted(report.results, key=lambda result: result.grade == "not-a-player"),
        rulings=sorted(report.rulings, key=lambda ruling: ruling.id not in ours),
        ignored=sorted(report.ignored, key=lambda entry: entry.why in ("not-a-player", "not-invited")),
        rating=ratings.rating_of(context, game_ref, report),
        colours=COLOURS,
        describe=describe,
    )


def spots(points: list[str]) -> list[Spot]:
    """Row 1 is at the bottom."""
    return [Spot(ord(point[0]) - ord("a") + 1, SIZE + 1 - int(point[1:])) for point in points]


def _readings_by_game(match: Verdict) -> list[list[ForkReading]]:
    """A fork's readings, with those that give the same game together."""
    alike = defaultdict(list)
    for reading in match.fork.readings if match.fork else ():
        alike[reading.second, tuple(reading.moves), reading.outcome].append(reading)
    return list(alike.values())


def _to_sign(match: Verdict) -> dict[str, ForkReading]:
    """By player, the reading that it won or drew, and that waits for its signature.

    We never ask anyone to sign a defeat, which its opponent may have made up.
    """
    found: dict[str, ForkReading] = {}
    for reading in match.fork.readings if match.fork else ():
        winner = reading.outcome and reading.outcome.winner([match.first, reading.second])
        for pubkey in reading.awaits:
            if winner in (pubkey, None):
                found.setdefault(pubkey, reading)
    return found
