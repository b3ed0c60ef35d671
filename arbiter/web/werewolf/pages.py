"""The pages of a Werewolf game, and of the list of them."""

from collections import Counter
from typing import get_args

from aiohttp import web

from arbiter.web.api import ratings
from arbiter.web.context import RequestContext
from arbiter.web.pages.hearing import watched_relays
from arbiter.web.pages.rendering import list_page, page
from arbiter.web.people import People
from arbiter.web.routes import Routes
from arbiter.web.werewolf import api
from arbiter.web.werewolf.joining import how_to_join
from arbiter.web.werewolf.proof import Proof
from arbiter.web.werewolf.queries import OneWerewolfGame, WerewolfQuery
from engine.werewolf.exhibits import VERBS
from engine.werewolf.narration import explanations
from engine.werewolf.verdict import Status

routes = Routes()


@routes.get("/werewolf")
def game_list(context: RequestContext, asked: WerewolfQuery) -> web.Response:
    found = api.list_werewolf_games(context, asked)
    return list_page(context, "Werewolf games", found, asked, get_args(Status), "werewolf/list.html")


@routes.get("/werewolf/{host}/{id}")
def werewolf_game(context: RequestContext, asked: OneWerewolfGame) -> web.Response:
    game = api.listed_game(context, asked.find(context.store))
    people = People(context)
    for pubkey, name in game.names.items():  # At this table, they call each other by these names.
        people[pubkey].name = name
    return page(
        context,
        "werewolf/game.html",
        game=game,
        people=people,
        proof=Proof(context.store, game),
        explanations=explanations(game),
        joining=how_to_join(game, watched_relays(context), context.clock()),
        verbs=VERBS,
        tallies={
            each.phase: Counter(vote.target for vote in each.votes).most_common() for each in game.timeline
        },
        rating=ratings.rating_of(context, asked.game_ref, game),
    )
