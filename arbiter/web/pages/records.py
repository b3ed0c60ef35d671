"""The pages about one thing: a match, a Werewolf game or a player."""

from collections import Counter
from typing import Annotated, get_args

from aiohttp import web
from msgspec import Meta

from arbiter.web import disputes
from arbiter.web.api import games, ratings
from arbiter.web.lookup import OneMatch, OneWerewolfGame
from arbiter.web.pages import drawing
from arbiter.web.pages.browsing import matches_in, tables_in
from arbiter.web.pages.rendering import page
from arbiter.web.paging import MAX_LIMIT, Dated
from arbiter.web.people import People
from arbiter.web.routes import Routes
from arbiter.web.visit import Visit, hex_in_path
from engine.gomoku.wording import COLOURS, describe
from engine.ratings.results import GameName
from engine.werewolf.wording import short

_LATEST = 8

routes = Routes()


class MatchAtPly(OneMatch):
    ply: Annotated[int, Meta(ge=0)] = 225


@routes.get("/matches/{id}")
def match(visit: Visit, asked: MatchAtPly) -> web.Response:
    key, stored = asked.find(visit.store)
    report = disputes.report(visit, stored.json)
    # Anyone can add a stranger's events, and they must not push the ones that matter out of view.
    ours = {ruling.id for ruling in report.our_rulings} | {report.ruling}
    return page(
        visit,
        "match.html",
        match=report,
        ply=min(asked.ply, len(report.moves)),
        stones=[drawing.spot(move) for move in report.moves],
        line=[drawing.spot(move) for move in report.winning_line or ()],
        results=sorted(report.results, key=lambda result: result.grade == "not-a-player"),
        rulings=sorted(report.rulings, key=lambda ruling: ruling.id not in ours),
        ignored=sorted(report.ignored, key=lambda entry: entry.why in ("not-a-player", "not-invited")),
        rating=ratings.rating_of(visit, key, report),
        colours=COLOURS,
        describe=describe,
    )


@routes.get("/werewolf/{host}/{id}")
def werewolf_game(visit: Visit, asked: OneWerewolfGame) -> web.Response:
    key, stored = asked.find(visit.store)
    game = games.listed_game(visit, stored.json)
    people = People(visit)
    for pubkey, name in game.names.items():  # At this table, they call each other by these names.
        people[pubkey].name = name
    return page(
        visit,
        "werewolf.html",
        game=game,
        people=people,
        short_keys={short(pubkey): pubkey for pubkey in [game.host, *game.players]},
        tallies={
            each.phase: Counter(vote.target for vote in each.votes).most_common() for each in game.timeline
        },
        rating=ratings.rating_of(visit, key, game),
    )


@routes.get("/players/{pubkey}")
def player(visit: Visit, asked: ratings.OnePlayer) -> web.Response:
    pubkey, few = hex_in_path(asked.pubkey), Dated(limit=_LATEST)
    histories = {
        game: ratings.get_history(visit, ratings.OneHistory(pubkey=pubkey, game=game, limit=MAX_LIMIT)).items
        for game in get_args(GameName)
    }
    return page(
        visit,
        "player.html",
        player=ratings.record_of(visit, pubkey),
        histories=histories,
        charts={game: drawing.chart(history[::-1]) for game, history in histories.items() if history},
        matches=matches_in(visit, f"matches/player/{pubkey}", few),
        tables=tables_in(visit, f"werewolf/player/{pubkey}", few),
        failed=tables_in(visit, f"werewolf-host/{pubkey}/status/failed", few),
    )
