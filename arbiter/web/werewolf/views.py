"""Werewolf's part in the shared routes and pages."""

from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from arbiter.nostr.nip19 import npub
from arbiter.web.api.ratings import Change
from arbiter.web.context import RequestContext
from arbiter.web.game_views import GameViews, Link, Preview
from arbiter.web.list_pages import (
    AMONG_OWNERS,
    ON_HOME_PAGE,
    ON_PLAYER_PAGE,
    DatedQuery,
    ListPage,
    one_from_each,
    verdict_page,
)
from arbiter.web.lookup import decode
from arbiter.web.pages.rendering import list_page, redirect
from arbiter.web.werewolf import api, hand_in, pages
from engine.werewolf.protocol import is_game_id
from engine.werewolf.verdict import Verdict
from workers.store import Store, verdicts

_MAX_SEARCH_RESULTS = 50


class WerewolfViews(GameViews):
    api_routes = (*api.routes, *hand_in.routes)
    page_routes = pages.routes
    navigation = (Link("Werewolf", "/werewolf"),)
    templates = Path(__file__).parent / "templates"

    def path(self, game_id: str) -> str:
        return f"/werewolf/{game_id}"

    def rating_title(self, game_id: str, changes: Sequence[Change]) -> str:
        winners = "wolves" if changes[0].score else "village"  # The wolves come first.
        return f"The {winners} won {game_id.rpartition('/')[2]}"

    def home_previews(self, context: RequestContext) -> list[Preview]:
        opened = one_from_each(_on_time(context, "werewolf/status/open"), lambda game: game.host)
        running = opened + _on_time(context, "werewolf/status/playing")[:ON_HOME_PAGE]
        games = running or _latest(context, "werewolf")
        more = Link("All games", "/werewolf")
        if_empty = "No listed host has opened a game yet. The games of unlisted hosts are left out."
        return [Preview("Werewolf", games, more, if_empty)]

    def player_previews(self, context: RequestContext, pubkey: str) -> list[Preview]:
        previews = []
        failed = _latest(context, api.failed_games_list(pubkey), ON_PLAYER_PAGE)
        if failed:
            previews.append(Preview("Hosted games that failed verification", failed))
        total = verdicts.list_size(context.store, self.naming_list(pubkey))
        if total:
            games = _latest(context, self.naming_list(pubkey), ON_PLAYER_PAGE)
            more = Link(f"All {total}", f"/werewolf?player={npub(pubkey)}") if total > len(games) else None
            previews.append(Preview("Latest Werewolf games", games, more))
        return previews

    def search_text(self, context: RequestContext, text: str) -> web.Response | None:
        """Anyone can reuse an id, so there may be several games."""
        games = _latest(context, f"werewolf-id/{text}", _MAX_SEARCH_RESULTS) if is_game_id(text) else []
        if not games:
            return None
        if len(games) == 1:
            return redirect(f"/werewolf/{games[0].host}/{text}")
        return list_page(context, f"Games called {text}", ListPage(games, None))

    def search_topic(self, context: RequestContext, topic: str) -> web.Response | None:
        topic_type, _, game_id = topic.partition("/")
        return self.search_text(context, game_id) if topic_type == "table" else None

    def naming_list(self, pubkey: str) -> str:
        return f"werewolf/player/{pubkey}"

    def player_name(self, store: Store, pubkey: str) -> str | None:
        """From its sign-up for its latest game."""
        latest = verdict_page(store, self.naming_list(pubkey), DatedQuery(limit=1)).items
        return decode(latest[0].json, Verdict).names.get(pubkey) if latest else None


def _on_time(context: RequestContext, list_name: str) -> list[api.ListedGame]:
    """A game that its host has left stays open or playing for good, and must not take a live one's place."""
    return [game for game in _latest(context, list_name, AMONG_OWNERS) if not game.overdue]


def _latest(context: RequestContext, list_name: str, limit: int = ON_HOME_PAGE) -> list[api.ListedGame]:
    page = verdict_page(context.store, list_name, DatedQuery(limit=limit))
    return [api.listed_game(context, stored) for stored in page.items]
