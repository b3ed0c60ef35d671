"""Gomoku's part in the shared routes and pages."""

from collections.abc import Sequence
from pathlib import Path

from arbiter.nostr.nip19 import npub
from arbiter.web.game_views import GameViews, Link, Preview, Score
from arbiter.web.gomoku import reviews
from arbiter.web.list_pages import (
    AMONG_OWNERS,
    ON_HOME_PAGE,
    ON_PLAYER_PAGE,
    DatedQuery,
    one_from_each,
    verdict_page,
)
from arbiter.web.site import Site
from engine import jsontext
from engine.gomoku.verdict import Verdict
from workers.store import lists


class GomokuViews(GameViews):
    navigation = (
        Link("Play", "/play"),
        Link("Gomoku", "/matches"),
        Link("Disputes", "/disputes"),
        Link("Races", "/races"),
    )
    templates = Path(__file__).parent / "templates"
    recent_losses = staticmethod(reviews.recent_losses)  # For `player.html`.

    def path(self, game_id: str) -> str:
        return f"/matches/{game_id}"

    def rating_title(self, game_id: str, scores: Sequence[Score]) -> str:
        winner, loser = sorted(scores, key=lambda each: -each.score)
        return f"{winner.label} {'beat' if winner.score == 1 else 'drew with'} {loser.label}"

    def home_previews(self, site: Site) -> list[Preview]:
        """Challenges are free, so they have a section of their own and can crowd no other."""
        return [
            Preview(
                "Latest disputes",
                _latest(site, "disputes"),
                Link("All disputes", "/disputes"),
                "No match has been disputed yet.",
            ),
            Preview(
                "Matches in play",
                _latest(site, "matches/status/playing"),
                Link("All in play", "/matches?status=playing"),
                "Nobody is playing just now.",
            ),
            Preview(
                "Latest matches",
                _latest(site, "matches/accepted"),
                Link("All matches", "/matches?accepted=true"),
                "No challenge has been accepted yet.",
            ),
            Preview(
                "Open challenges",
                open_to_anyone(site),
                Link("With invitations", "/matches?status=open"),
                "No recent challenge is open to anyone.",
            ),
        ]

    def player_previews(self, site: Site, pubkey: str) -> list[Preview]:
        list_name = f"matches/player/{pubkey}"
        total = lists.size(site.store, list_name)
        matches = _latest(site, list_name, ON_PLAYER_PAGE)
        more = Link(f"All {total}", f"/matches?player={npub(pubkey)}") if total > len(matches) else None
        invitations = _latest(site, f"matches/invited/{pubkey}", ON_HOME_PAGE)
        previews = [
            Preview("Latest matches", matches, more),
            Preview("Invitations received", invitations),
        ]
        return [preview for preview in previews if preview.games]


def open_to_anyone(site: Site) -> list[Verdict]:
    unaccepted = _latest(site, "matches/status/open", AMONG_OWNERS)
    return one_from_each([match for match in unaccepted if not match.invited], lambda match: match.first)


def _latest(site: Site, list_name: str, limit: int = ON_HOME_PAGE) -> list[Verdict]:
    page = verdict_page(site, list_name, DatedQuery(limit=limit))
    return [jsontext.loads_as(stored.json, Verdict) for stored in page.items]
