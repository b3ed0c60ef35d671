"""Werewolf's part in the shared routes and pages."""

from collections.abc import Sequence
from pathlib import Path

from arbiter.nostr.nip19 import npub
from arbiter.web.game_views import GameViews, Link, Preview, Score
from arbiter.web.list_pages import (
    AMONG_OWNERS,
    ON_HOME_PAGE,
    ON_PLAYER_PAGE,
    DatedQuery,
    one_from_each,
    verdict_page,
)
from arbiter.web.site import Site
from arbiter.web.werewolf import api
from engine import jsontext
from engine.werewolf.pipeline import naming_list, werewolf_ref
from engine.werewolf.protocol import is_game_id
from engine.werewolf.verdict import Verdict
from workers.store import Store, lists, verdicts

_MAX_SEARCH_RESULTS = 50


class WerewolfViews(GameViews):
    navigation = (Link("Werewolf", "/werewolf"),)
    templates = Path(__file__).parent / "templates"

    def path(self, game_id: str) -> str:
        return f"/werewolf/{game_id}"

    def rating_title(self, game_id: str, scores: Sequence[Score]) -> str:
        winners = "wolves" if scores[0].score else "village"  # The wolves come first.
        return f"The {winners} won {game_id.rpartition('/')[2]}"

    def home_previews(self, site: Site) -> list[Preview]:
        opened = one_from_each(_on_time(site, "werewolf/status/open"), lambda game: game.host)
        running = opened + _on_time(site, "werewolf/status/playing")[:ON_HOME_PAGE]
        games = running or _latest(site, "werewolf")
        more = Link("All games", "/werewolf")
        if_empty = "No listed host has opened a game yet. The games of unlisted hosts are left out."
        return [Preview("Werewolf", games, more, if_empty)]

    def player_previews(self, site: Site, pubkey: str) -> list[Preview]:
        previews = []
        failed = _latest(site, api.failed_games_list(pubkey), ON_PLAYER_PAGE)
        if failed:
            previews.append(Preview("Hosted games that failed verification", failed))
        total = lists.size(site.store, f"werewolf/player/{pubkey}")
        if total:
            games = _latest(site, f"werewolf/player/{pubkey}", ON_PLAYER_PAGE)
            more = Link(f"All {total}", f"/werewolf?player={npub(pubkey)}") if total > len(games) else None
            previews.append(Preview("Latest Werewolf games", games, more))
        for heading, list_name in (
            ("Latest Werewolf games of unlisted hosts", f"werewolf-unlisted/player/{pubkey}"),
            ("Latest Werewolf sign-ups without a seat", f"werewolf-sign-up/{pubkey}"),
        ):
            games = _latest(site, list_name, ON_PLAYER_PAGE)
            if games:
                previews.append(Preview(heading, games))
        return previews

    def game_ref(self, verdict: Verdict) -> str:
        return werewolf_ref(verdict.host, verdict.id)

    def list_row(self, site: Site, stored: verdicts.Stored) -> api.ListedGame:
        return api.listed_game(site, stored)

    def games_called(self, store: Store, text: str) -> list[str]:
        """Anyone can reuse an id, so there may be several games."""
        if not is_game_id(text):
            return []
        return lists.listing(store, f"werewolf-id/{text}", _MAX_SEARCH_RESULTS).games

    def games_reading(self, store: Store, topic: str) -> list[str]:
        topic_type, _, name = topic.partition("/")
        if topic_type == "dm":  # A game is in this list only once its reveal has opened its DMs.
            return lists.listing(store, f"werewolf-dm/{name}", _MAX_SEARCH_RESULTS).games
        return self.games_called(store, name) if topic_type == "table" else []

    def naming_list(self, pubkey: str) -> str:
        return naming_list(pubkey)

    def player_name(self, stored: verdicts.Stored, pubkey: str) -> str | None:
        return jsontext.loads_as(stored.json, Verdict).names.get(pubkey)


def _on_time(site: Site, list_name: str) -> list[api.ListedGame]:
    """A game that its host has left stays open or playing for good, and must not take a live one's place."""
    return [game for game in _latest(site, list_name, AMONG_OWNERS) if not game.overdue]


def _latest(site: Site, list_name: str, limit: int = ON_HOME_PAGE) -> list[api.ListedGame]:
    page = verdict_page(site, list_name, DatedQuery(limit=limit))
    return [api.listed_game(site, stored) for stored in page.items]
