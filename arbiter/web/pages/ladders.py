"""The pages of the ladders, and of the feed."""

from typing import Literal, NamedTuple

from aiohttp import web

from arbiter.web.api import feed, ratings
from arbiter.web.context import RequestContext
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.games import GAMES
from engine.ratings.proven import Anchors
from workers.ratings import ladders
from workers.store.ratings.standings import Order

routes = Routes()


class LadderChoice(ratings.OneLadder, kw_only=True):
    order: Literal["", "elo", "proven"] = ""
    """By default the proven one, where there are anchors."""


class Table(NamedTuple):
    page: ratings.LadderPage
    order: Order
    anchors: Anchors


@routes.get("/ratings")
def leaderboards(context: RequestContext) -> web.Response:
    tops = {game: _table(context, LadderChoice(game=game, limit=20)) for game in GAMES}
    return page(context, "ratings.html", tables=tops)


@routes.get("/ratings/{game}")
def leaderboard(context: RequestContext, asked: LadderChoice) -> web.Response:
    return page(context, "ratings.html", tables={asked.game: _table(context, asked)})


def _table(context: RequestContext, asked: LadderChoice) -> Table:
    anchors = ladders.anchors_of(context.store, asked.game)
    order: Order = "proven" if anchors and asked.order != "elo" else "elo"
    query = ratings.LadderQuery(game=asked.game, limit=asked.limit, cursor=asked.cursor, order=order)
    return Table(ratings.get_ladder(context, query), order, anchors)


@routes.get("/feed")
def news(context: RequestContext, asked: feed.FeedQuery) -> web.Response:
    return page(context, "feed.html", found=feed.get_feed(context, asked), asked=asked)
