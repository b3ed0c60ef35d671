"""What the shared routes and pages ask of a game type.

The feed, the ladders, the players' pages, the search and the home page show every game type, and ask a
`GameViews` for whatever differs. A game type with a folder here subclasses it, and is named in
`catalogue.py`. One without a folder gets this class as it stands: its games are in the feed and in the
players' histories, and link to its ladder.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arbiter.web.site import Site
from engine import jsontext
from engine.games import GAMES, filings
from workers.store import Store, archive
from workers.store.verdicts import Stored

_MAX_GAMES_AN_EVENT = 20


class Link(NamedTuple):
    label: str
    path: str


class Preview(NamedTuple):
    """The first few games of a list, as one section of a page."""

    heading: str
    games: Sequence[object]
    more: Link | None = None
    if_empty: str = ""


class Score(NamedTuple):
    """One player's part in a rated game."""

    label: str
    score: float


class GameViews:
    navigation: tuple[Link, ...] = ()
    templates: Path | None = None
    """Its templates are named `<game type>/<file>`, and take the place of those in `templates/default`."""

    def __init__(self, game_type: str) -> None:
        self.game_type = game_type

    def template(self, name: str) -> list[str]:
        """For `include`, which takes the first that exists."""
        return [f"{self.game_type}/{name}", f"default/{name}"]

    def path(self, game_id: str) -> str:
        """Where a game is shown."""
        return f"/ratings/{self.game_type}"

    def rating_title(self, game_id: str, scores: Sequence[Score]) -> str:
        """The title of a rated game in the feed."""
        return f"{self.game_type.title()}: {', '.join(each.label for each in scores)}"

    def home_previews(self, site: Site) -> list[Preview]:
        return []

    def player_previews(self, site: Site, pubkey: str) -> list[Preview]:
        """None at all if the player has no game of this type."""
        return []

    def game_ref(self, verdict: Any) -> str:
        return f"{self.game_type}/{verdict.id}"

    def list_row(self, site: Site, stored: Stored) -> object:
        """What `list_row.html` gets as `game`."""
        return jsontext.loads_as(stored.json, GAMES[self.game_type].RATING.VERDICT)

    def games_called(self, store: Store, text: str) -> list[str]:
        """By `game_ref`, the games that go by this text, if hosts choose the ids of this type."""
        return []

    def games_reading(self, store: Store, topic: str) -> list[str]:
        """The games whose evidence shows the events of this topic, which is no game's own."""
        return []

    def naming_list(self, pubkey: str) -> str | None:
        """The list of the games in which this player gave a name, if players do in this type."""
        return None

    def player_name(self, stored: Stored, pubkey: str) -> str | None:
        """The name that it gave in one of those games."""
        return None


def topics_of(store: Store, event_id: str) -> list[str]:
    """Where the event with this id is filed, if we hold it."""
    event = archive.get(store, event_id)
    if event is None:
        return []
    return [filing.topic for filing in filings(event)[:_MAX_GAMES_AN_EVENT]]
