"""Everything that the site serves. A game type with a folder here adds its views and its routes."""

from functools import cache

from aiohttp import web

from arbiter.web import openapi
from arbiter.web.api import feed, inbox, operations, ratings, stream, verify
from arbiter.web.context import RequestContext
from arbiter.web.gomoku import api as gomoku_api
from arbiter.web.gomoku import pages as gomoku_pages
from arbiter.web.gomoku import play, races, review_line, reviews, saved_games
from arbiter.web.gomoku.views import GomokuViews
from arbiter.web.pages import browsing, guides, ladders, players, search
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from arbiter.web.werewolf import api as werewolf_api
from arbiter.web.werewolf import hand_in
from arbiter.web.werewolf import pages as werewolf_pages
from arbiter.web.werewolf.views import WerewolfViews

VIEWS = (GomokuViews("gomoku"), WerewolfViews("werewolf"))

api_routes = Routes("catalogue")
api_routes += gomoku_api.routes + reviews.routes + saved_games.routes + races.api_routes
api_routes += werewolf_api.routes + hand_in.routes
api_routes += verify.routes + ratings.routes + inbox.routes + feed.routes + stream.routes + operations.routes

page_routes = Routes()
page_routes += gomoku_pages.routes + review_line.routes + play.routes + races.page_routes
page_routes += werewolf_pages.routes
page_routes += browsing.routes + guides.routes + ladders.routes + players.routes + search.routes


@api_routes.get("/openapi.json")
def get_openapi(context: RequestContext) -> openapi.Schema:
    """This API in OpenAPI 3.1."""
    return {**document(), "servers": [{"url": context.prefix or "/"}]}


@page_routes.get("/api")
def reference(context: RequestContext) -> web.Response:
    return page(context, "api.html", api=document())


@cache
def document() -> openapi.Schema:
    return openapi.document(api_routes)
