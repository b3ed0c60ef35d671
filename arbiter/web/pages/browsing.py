"""The pages that span the game types: home, the ladders, the feed, the status and the API reference."""

from aiohttp import web

from arbiter.web import catalogue
from arbiter.web.api import feed, operations, ratings
from arbiter.web.context import RequestContext
from arbiter.web.list_pages import ON_HOME_PAGE
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.games import GAMES

routes = Routes()


@routes.get("/")
def home(context: RequestContext) -> web.Response:
    rulings = feed.get_feed(context, feed.FeedQuery(limit=ON_HOME_PAGE, type="ruling")).items
    previews = [each for views in context.game_views.values() for each in views.home_previews(context)]
    return page(context, "home.html", rulings=rulings, previews=previews)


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


@routes.get("/status")
def status(context: RequestContext) -> web.Response:
    return page(context, "status.html", health=operations.get_status(context))


@routes.get("/api")
def reference(context: RequestContext) -> web.Response:
    return page(context, "api.html", api=catalogue.document())
