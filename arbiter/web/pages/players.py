"""A player's pages: its ratings and latest games, and in full its rating changes and its opponents."""

from typing import NamedTuple

from aiohttp import web

from arbiter.web.api import ratings
from arbiter.web.api.ratings import OneHistory, OpponentRecord, RatedGame
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import MAX_LIMIT, ListPage
from arbiter.web.pages.chart import Chart, rating_chart
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.ratings.standing import MIN_GAMES, MIN_OPPONENTS, Rating
from workers.ratings import ladders

_OPPONENTS_SHOWN = 5

routes = Routes()


class OnLadder(NamedTuple):
    """A player's section for one game type."""

    row: Rating
    history: list[RatedGame]
    chart: Chart
    opponent_count: int
    opponents: ListPage[OpponentRecord]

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
    return OnLadder(row, games, rating_chart(games[::-1]), opponent_count, records)
