"""A player's pages: its ratings and latest games, and in full its rating changes and its opponents."""

from typing import NamedTuple

from aiohttp import web

from arbiter.web.api import ratings
from arbiter.web.api.ratings import OneHistory, OpponentRecord, RatedGame
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import MAX_LIMIT, ListPage
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.ratings.proven import Anchors
from engine.ratings.standing import MIN_GAMES, MIN_OPPONENTS, Rating
from workers.ratings import ladders

_OPPONENTS_SHOWN = 5

routes = Routes()

_GRID_STEPS = (10, 25, 50, 100, 250, 500, 1000)
_MOST_GRID_LINES = 5


class Spot(NamedTuple):
    x: float
    y: float


class Chart(NamedTuple):
    """In percent of the chart's width and height, from its top left."""

    line: list[Spot]
    """The rating before the first game, and after each."""
    grid: dict[int, float]
    """Rating to height."""
    points: list[tuple[Spot, RatedGame]]
    """Where each game took the line."""


class OnLadder(NamedTuple):
    """A player's section for one game type."""

    row: Rating
    history: list[RatedGame]
    chart: Chart
    opponent_count: int
    opponents: ListPage[OpponentRecord]
    anchors: Anchors
    proofs: list[ladders.Proof]

    @property
    def progress(self) -> list[str]:
        """What a provisional player has, of what it still lacks."""
        needs = [(self.row.games, MIN_GAMES, "games"), (self.opponent_count, MIN_OPPONENTS, "opponents")]
        return [f"{has} of {needed} {what}" for has, needed, what in needs if has < needed]


@routes.get("/players/{pubkey}")
def player(context: RequestContext, asked: ratings.OnePlayer) -> web.Response:
    record = ratings.record_of(context, hex_in_path(asked.pubkey))
    sections = {game: _on_ladder(context, game, row) for game, row in record.ratings.items() if row}
    previews = [
        each
        for views in context.game_views.values()
        for each in views.player_previews(context, record.pubkey)
    ]
    return page(
        context,
        "player.html",
        player=record,
        is_known=ratings.is_known(context, record),
        sections={game: section for game, section in sections.items() if section},
        previews=previews,
    )


@routes.get("/players/{pubkey}/history/{game}")
def history(context: RequestContext, asked: OneHistory) -> web.Response:
    found = ratings.get_history(context, asked)
    return page(
        context, "player_history.html", pubkey=hex_in_path(asked.pubkey), game=asked.game, found=found
    )


@routes.get("/players/{pubkey}/opponents/{game}")
def opponents(context: RequestContext, asked: OneHistory) -> web.Response:
    found = ratings.get_opponents(context, asked)
    return page(
        context, "player_opponents.html", pubkey=hex_in_path(asked.pubkey), game=asked.game, found=found
    )


def _on_ladder(context: RequestContext, game: str, row: Rating) -> OnLadder | None:
    games = ratings.get_history(context, OneHistory(pubkey=row.pubkey, game=game, limit=MAX_LIMIT)).items
    if not games:  # Its only game was withdrawn a moment ago.
        return None
    records = ratings.get_opponents(context, OneHistory(pubkey=row.pubkey, game=game, limit=_OPPONENTS_SHOWN))
    opponent_count = ladders.opponent_count(context.store, game, row.pubkey)
    anchors, proofs = ladders.anchors_of(context.store, game), ladders.proofs(context.store, game, row.pubkey)
    return OnLadder(row, games, rating_chart(games[::-1]), opponent_count, records, anchors, proofs)


def rating_chart(games: list[RatedGame]) -> Chart:
    """From rated games, the earliest first."""
    ratings = [games[0].rating - games[0].change, *(game.rating for game in games)]
    low, high = min(ratings), max(ratings)
    step = next((step for step in _GRID_STEPS if high - low <= step * (_MOST_GRID_LINES - 2)), high - low)
    bottom, top = low // step * step, (high // step + 1) * step

    def height(rating: int) -> float:
        return round(100 * (top - rating) / (top - bottom), 2)

    line = [Spot(round(100 * place / len(games), 2), height(rating)) for place, rating in enumerate(ratings)]
    grid = {rating: height(rating) for rating in range(bottom, top + 1, step)}
    return Chart(line, grid, list(zip(line[1:], games, strict=True)))
