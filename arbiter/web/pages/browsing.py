"""The pages for finding things: home, search, the lists, the ladders, the feed and the status."""

from typing import get_args

from aiohttp import web
from msgspec import Struct

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.web import catalogue, lookup
from arbiter.web.api import feed, games, operations, ratings
from arbiter.web.pages.rendering import page
from arbiter.web.paging import Dated, Page, verdict_page
from arbiter.web.routes import Routes
from arbiter.web.visit import Refusal, Visit, game_path
from engine.gomoku import verdict as gomoku
from engine.gomoku.pipeline import match_key
from engine.ratings.results import GameName
from engine.werewolf import verdict as werewolf
from engine.werewolf.protocol import is_game_id
from workers.store import verdicts

_PREVIEW = 5
_NOTHING_FOUND = "no match, event, player or Werewolf game with this id has reached this arbiter"

routes = Routes()


class Search(Struct):
    q: str = ""


@routes.get("/")
def home(visit: Visit) -> web.Response:
    few = Dated(limit=_PREVIEW)
    tables = [tables_in(visit, f"werewolf/status/{status}", few).items for status in ("open", "playing")]
    return page(
        visit,
        "home.html",
        rulings=feed.get_feed(visit, feed.FeedPage(limit=_PREVIEW, type="ruling")).items,
        challenges=matches_in(visit, "matches/status/open", few).items,
        playing=matches_in(visit, "matches/status/playing", few).items,
        tables=tables[0] + tables[1] or tables_in(visit, "werewolf", few).items,
    )


@routes.get("/search")
def search(visit: Visit, asked: Search) -> web.Response:
    """The page of whatever the text names. It is never shown again, as it may be a secret key."""
    text = asked.q.strip().lower().removeprefix("nostr:")
    if not text:
        return _go_to("/")
    if is_game_id(text) and (found := _werewolf_games(visit, text)):
        return found
    try:
        given = nip19.to_hex(text)
    except ArbiterError as error:
        raise Refusal(
            404, str(error) if text.startswith(("nsec1", "npub1", "note1", "nevent1")) else _NOTHING_FOUND
        ) from None
    if text.startswith(("npub", "nprofile")) or ratings.has_played(ratings.record_of(visit, given)):
        return _go_to(f"/players/{nip19.npub(given)}")
    for topic in (match_key(given), *lookup.topics_of(visit.store, given)):
        if verdicts.get(visit.store, topic):
            return _go_to(game_path(topic))
        if topic.startswith("table/") and (found := _werewolf_games(visit, topic.removeprefix("table/"))):
            return found
    raise Refusal(404, _NOTHING_FOUND)


@routes.get("/matches")
def matches(visit: Visit, asked: games.MatchFilter) -> web.Response:
    found = matches_in(visit, asked.list_name("matches"), asked)
    return _list(visit, "Gomoku matches", found, asked, get_args(gomoku.Status))


@routes.get("/disputes")
def disputes(visit: Visit, asked: games.MatchFilter) -> web.Response:
    return _list(
        visit,
        "Disputes",
        games.list_disputes(visit, asked),
        asked,
        ("disputed", "final", "overdue", "playing"),
    )


@routes.get("/werewolf")
def werewolf_games(visit: Visit, asked: games.WerewolfFilter) -> web.Response:
    return _list(
        visit, "Werewolf games", games.list_werewolf_games(visit, asked), asked, get_args(werewolf.Status)
    )


@routes.get("/ratings")
def leaderboards(visit: Visit) -> web.Response:
    tops = {
        game: ratings.get_ladder(visit, ratings.OneLadder(game=game, limit=20)) for game in get_args(GameName)
    }
    return page(visit, "ratings.html", ladders=tops)


@routes.get("/ratings/{game}")
def leaderboard(visit: Visit, asked: ratings.OneLadder) -> web.Response:
    return page(visit, "ratings.html", ladders={asked.game: ratings.get_ladder(visit, asked)})


@routes.get("/feed")
def news(visit: Visit, asked: feed.FeedPage) -> web.Response:
    return page(visit, "feed.html", found=feed.get_feed(visit, asked), asked=asked)


@routes.get("/status")
def status(visit: Visit) -> web.Response:
    return page(visit, "status.html", health=operations.get_status(visit))


@routes.get("/api")
def reference(visit: Visit) -> web.Response:
    return page(visit, "api.html", api=catalogue.document())


def matches_in(visit: Visit, name: str, asked: Dated) -> Page[gomoku.Verdict]:
    found = verdict_page(visit.store, name, asked)
    return Page([lookup.decode(text, gomoku.Verdict) for text in found.items], found.next)


def tables_in(visit: Visit, name: str, asked: Dated) -> Page[games.ListedGame]:
    found = verdict_page(visit.store, name, asked)
    return Page([games.listed_game(visit, text) for text in found.items], found.next)


def _werewolf_games(visit: Visit, game_id: str) -> web.Response | None:
    """Anyone can reuse an id, so there may be several."""
    found = tables_in(visit, f"werewolf-id/{game_id}", Dated()).items
    if len(found) == 1:
        return _go_to(f"/werewolf/{found[0].host}/{game_id}")
    return _list(visit, f"Games called {game_id}", Page(found, None), None, ()) if found else None


def _list(
    visit: Visit, heading: str, found: object, asked: object, statuses: tuple[str, ...]
) -> web.Response:
    return page(visit, "games.html", heading=heading, found=found, asked=asked, statuses=statuses)


def _go_to(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})
