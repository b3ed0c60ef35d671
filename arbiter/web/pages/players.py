"""A player's page: its ratings, their history, and its latest games of each type."""

from aiohttp import web

from arbiter.web.api import ratings
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import MAX_LIMIT
from arbiter.web.pages.chart import rating_chart
from arbiter.web.pages.rendering import page
from arbiter.web.routes import Routes
from engine.games import GAMES

routes = Routes()


@routes.get("/players/{pubkey}")
def player(context: RequestContext, asked: ratings.OnePlayer) -> web.Response:
    pubkey = hex_in_path(asked.pubkey)
    histories = {
        game: ratings.get_history(
            context, ratings.OneHistory(pubkey=pubkey, game=game, limit=MAX_LIMIT)
        ).items
        for game in GAMES
    }
    previews = [
        each for views in context.game_views.values() for each in views.player_previews(context, pubkey)
    ]
    return page(
        context,
        "player.html",
        player=ratings.record_of(context, pubkey),
        histories=histories,
        charts={game: rating_chart(history[::-1]) for game, history in histories.items() if history},
        previews=previews,
    )
