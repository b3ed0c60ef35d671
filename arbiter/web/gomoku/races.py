"""The record of races, in the API and on its page."""

from aiohttp import web

from arbiter.races import Race, race_of
from arbiter.web.context import RequestContext
from arbiter.web.list_pages import DatedQuery, ListPage, verdict_page
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine import jsontext
from engine.gomoku.race_lists import RACES
from engine.gomoku.verdict import Verdict
from workers.store import races

api_routes = Routes("games")
page_routes = Routes()


@api_routes.get("/api/v1/races")
def list_races(context: RequestContext, asked: DatedQuery) -> ListPage[Race]:
    """Who ruled on each disputed match and who won, the latest dispute first.

    Each ruling comes with its signer's counts of right and wrong rulings.
    """
    found = verdict_page(context, RACES, asked)
    matches = (jsontext.loads_as(stored.json, Verdict) for stored in found.items)
    return ListPage([race_of(context.store, match) for match in matches if match.dispute], found.next)


@page_routes.get("/races")
def race_list(context: RequestContext, asked: DatedQuery) -> web.Response:
    won, lost = races.won_and_lost(context.store)
    return page(context, "gomoku/races.html", found=list_races(context, asked), won=won, lost=lost)
