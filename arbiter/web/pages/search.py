"""The search box. An id leads straight to its page, and a name to a list of the players who bear it."""

from typing import NamedTuple

from aiohttp import web

from arbiter.nostr import nip19
from arbiter.web.api import ratings
from arbiter.web.context import RequestContext
from arbiter.web.game_views import topics_of
from arbiter.web.list_pages import MAX_LIMIT, ListPage, ListQuery
from arbiter.web.pages.rendering import page, redirect
from arbiter.web.people import People, people_named
from arbiter.web.routes import Routes
from arbiter.web.search_text import SearchText, WholeId
from engine.games import GAMES, is_game_ref
from engine.profiles import searchable
from engine.ratings.results import game_type_of
from workers.ratings import ladders
from workers.store import hidden, search_index, verdicts

_MOST_FITTING = 20
"""Games, or keys, that are shown for one short id."""

routes = Routes()


class Search(ListQuery, kw_only=True):
    q: str = ""


class Found(NamedTuple):
    game_refs: list[str]
    pubkeys: list[str]


@routes.get("/search")
def search(context: RequestContext, asked: Search) -> web.Response:
    text = SearchText(asked.q)
    if not text.typed:
        return redirect(context, "/")
    found, named = Found([], []), ListPage[str]([], None)
    if not text.is_secret_key:
        exact = _by_whole_id(context, text)
        found = exact or _by_short_id(context, text)
        named = named if exact else _by_name(context, text.words, asked)

    if len(found.game_refs) + len(found.pubkeys) == 1 and not named.items:
        paths = [
            *map(context.game_path, found.game_refs),
            *(f"/players/{nip19.npub(each)}" for each in found.pubkeys),
        ]
        return redirect(context, paths[0])
    games, pubkeys = _list_rows(context, found.game_refs), list(dict.fromkeys(found.pubkeys + named.items))
    is_empty = not (games or pubkeys or named.next)
    response = page(
        context,
        "search.html",
        text=text,
        is_empty=is_empty,
        games=games,
        pubkeys=pubkeys,
        people=People(context, pubkeys),
        ratings={game: ladders.ratings(context.store, game, pubkeys) for game in GAMES},
        next=named.next,
    )
    response.headers["Cache-Control"] = "no-store"  # Its address may hold a secret.
    if is_empty:
        response.set_status(404)
    return response


def _by_whole_id(context: RequestContext, text: SearchText) -> Found | None:
    """Of several ids, as in a log line, the first that we know."""
    hosted = _existing(context, text.hosted_games())
    if hosted:
        return Found(hosted[:1], [])
    for whole_id in text.whole_ids():
        found = _named_by(context, whole_id)
        if found.game_refs or found.pubkeys:
            return found
    return None


def _named_by(context: RequestContext, whole_id: WholeId) -> Found:
    if whole_id.is_pubkey or ratings.is_known(context, ratings.record_of(context, whole_id.hex)):
        return Found([], [whole_id.hex])
    topics = topics_of(context.store, whole_id.hex)
    homes = _existing(context, [f"{game_type}/{whole_id.hex}" for game_type in GAMES] + topics)
    game_refs = _shown(context, homes)[:1]
    for topic in topics:
        for views in context.game_views.values():
            game_refs = game_refs or _shown(context, views.games_reading(context.store, topic))
    authors = [topic.removeprefix("profile/") for topic in topics if topic.startswith("profile/")]
    return Found(game_refs, authors)


def _by_short_id(context: RequestContext, text: SearchText) -> Found:
    """Anyone can choose an id that looks like another's start, so all that fit are given."""
    store, game_refs, pubkeys = context.store, [], []
    digits, short_npub = text.short_hex(), text.short_npub()
    if digits:
        game_refs += search_index.games_showing(store, digits, _MOST_FITTING)
        pubkeys += search_index.pubkeys_starting(store, digits, _MOST_FITTING)
    if short_npub:
        pubkeys += filter(
            short_npub.fits, search_index.pubkeys_starting(store, short_npub.hex_digits, _MOST_FITTING)
        )
    for views in context.game_views.values():
        game_refs += views.games_called(store, text.words.lower())
    return Found(_shown(context, list(dict.fromkeys(game_refs))), pubkeys)


def _by_name(context: RequestContext, words: str, asked: Search) -> ListPage[str]:
    """If a crowd has taken a name, those of them who are high on a ladder come first."""
    named = people_named(context, words, asked)
    pubkeys = [person.pubkey for person in named.items]
    if named.next and not asked.cursor:
        leaders = [
            row.pubkey for game in GAMES for row in ladders.leaderboard(context.store, game, MAX_LIMIT)
        ]
        people = People(context, leaders)
        pubkeys[:0] = [pubkey for pubkey in leaders if searchable(words) in searchable(people[pubkey].name)]
    return ListPage(pubkeys, named.next)


def _shown(context: RequestContext, game_refs: list[str]) -> list[str]:
    """A hidden host's game is found only by its whole address."""
    hidden_pubkeys = hidden.pubkeys(context.store)
    return [game_ref for game_ref in game_refs if not hidden.has_hidden_host(hidden_pubkeys, game_ref)]


def _existing(context: RequestContext, topics: list[str]) -> list[str]:
    game_refs = list(filter(is_game_ref, topics))
    sizes = verdicts.sizes(context.store, game_refs)
    return [game_ref for game_ref, size in zip(game_refs, sizes, strict=True) if size]


def _list_rows(context: RequestContext, game_refs: list[str]) -> list[object]:
    """Bounded in bytes, as any list of verdicts is."""
    rows, loaded_bytes = [], 0
    for game_ref in game_refs:
        stored = verdicts.get(context.store, game_ref) if loaded_bytes < context.limits.page_bytes else None
        if stored:
            rows.append(context.views(game_type_of(game_ref)).list_row(context, stored))
            loaded_bytes += len(stored.json)
    return rows
