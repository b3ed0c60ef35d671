"""The pages of the ladders, and of the feed."""

from aiohttp import web

from arbiter.web.api import feed, ratings
from arbiter.web.context import RequestContext
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.games import GAMES

routes = Routes()


@routes.get("/ratings")
def leaderboards(context: RequestContext) -> web.Response:
    tops = {game: ratings.get_ladder(context, ratings.OneLadder(game=game, limit=20)) for game in GAMES}
    return page(context, "ratings.html", ladders=tops)


@routes.get("/ratings/{game}")
def leaderboard(context: RequestContext, asked: ratings.OneLadder) -> web.Response:
    return page(context, "ratings.html", ladders={asked.game: ratings.get_ladder(context, asked)})


@routes.get("/feed")
def news(context: RequestContext, asked: feed.FeedQuery) -> web.Response:
    return page(context, "feed.html", found=feed.get_feed(context, asked), asked=asked)
