"""What the shared routes and pages ask of a game type.

The feed, the ladders, the players' pages, the search and the home page show every game type, and ask a
`GameViews` for whatever differs. A game type with a folder here subclasses it, and is named in
`game_types.py`. One without a folder gets this class as it stands: its games are in the feed and in the
players' histories, and link to its ladder.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from engine import jsontext
from engine.games import GAMES
from workers.store import Store
from workers.store.verdicts import Stored

if TYPE_CHECKING:  # These import this module.
    from arbiter.web.api.ratings import Change
    from arbiter.web.context import RequestContext
    from arbiter.web.routes import Route


class Link(NamedTuple):
    label: str
    path: str


class Preview(NamedTuple):
    """The first few games of a list, as one section of a page."""

    heading: str
    games: Sequence[object]
    more: Link | None = None
    if_empty: str = ""


class GameViews:
    api_routes: Sequence[Route] = ()
    page_routes: Sequence[Route] = ()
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

    def rating_title(self, game_id: str, changes: Sequence[Change]) -> str:
        """The title of a rated game in the feed."""
        return f"{self.game_type.title()}: {', '.join(change.label for change in changes)}"

    def home_previews(self, context: RequestContext) -> list[Preview]:
        return []

    def player_previews(self, context: RequestContext, pubkey: str) -> list[Preview]:
        """None at all if the player has no game of this type."""
        return []

    def game_ref(self, verdict: Any) -> str:
        return f"{self.game_type}/{verdict.id}"

    def list_row(self, context: RequestContext, stored: Stored) -> object:
        """What `list_row.html` gets as `game`."""
        return jsontext.loads_as(stored.json, GAMES[self.game_type].RATING.VERDICT)

    def games_called(self, store: Store, text: str) -> list[str]:
        """By `game_ref`, the games that go by this text, if hosts choose the ids of this type."""
        return []

    def games_reading(self, store: Store, topic: str) -> list[str]:
        """The games whose evidence shows the events of this topic, which is no game's own."""
        return []

    def naming_list(self, pubkey: str) -> str | None:
        """The list of this player's games, if players give their names in games of this type."""
        return None

    def player_name(self, store: Store, pubkey: str) -> str | None:
        """It is asked again only when the length of `naming_list` has changed."""
        return None
