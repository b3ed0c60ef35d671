"""The page that steps through one finding of a review: its better move, or its forced win."""

from aiohttp import web
from msgspec import structs

from arbiter.web.context import RequestContext
from arbiter.web.gomoku import reviews
from arbiter.web.gomoku.pages import MatchAtPly, spots
from arbiter.web.pages.rendering import page, redirect
from arbiter.web.routes import Routes
from engine import jsontext
from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.stones import winning_line
from engine.gomoku.verdict import Verdict

routes = Routes()


class LineAtPly(MatchAtPly, kw_only=True):
    finding: str


@routes.get("/matches/{id}/review/{finding}")
def review_line(context: RequestContext, asked: LineAtPly) -> web.Response:
    game_ref, stored = asked.find(context.store)
    match = jsontext.loads_as(stored.json, Verdict)
    findings = reviews.for_page(context, match) or []
    finding = next((each for each in findings if each.name == asked.finding), None)
    if finding is None:
        return redirect(context, f"{context.game_path(game_ref)}#review")
    moves = match.moves[: finding.start] + finding.line
    five = [POINTS[point] for point in winning_line([POINT_NUMBERS[move] for move in moves])]
    return page(
        context,
        "gomoku/review_line.html",
        match=structs.replace(
            match, moves=moves, move_times=match.move_times[: finding.start], winning_line=five
        ),
        finding=finding,
        line_name=finding.name,
        findings=findings,
        ply=asked.ply_among(len(moves)) if asked.ply else finding.start + 1,
        spots=spots,
    )
