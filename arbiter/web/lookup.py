"""Finding a game from whatever id someone has, and reading its stored verdict."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from arbiter.web.visit import Refusal, hex_in_path
from engine import games, jsontext
from engine.gomoku.pipeline import match_key
from engine.werewolf.pipeline import game_key
from engine.werewolf.protocol import is_game_id
from workers.store import Store, archive, verdicts

_MAX_GAMES_AN_EVENT = 20

Shape = TypeVar("Shape")


class OneMatch(Struct):
    id: Annotated[str, Meta(description="The match id or the id of any event in it: hex, note or nevent.")]

    def find(self, store: Store) -> tuple[str, verdicts.Stored]:
        """The match's key and verdict."""
        event_id = hex_in_path(self.id)
        if stored := verdicts.get(store, key := match_key(event_id)):
            return key, stored
        for key in topics_of(store, event_id):
            if key.startswith("gomoku/") and (stored := verdicts.get(store, key)):
                return key, stored
        raise Refusal(404, "no match with this id, or with an event of this id, has reached this arbiter")


class OneWerewolfGame(Struct):
    host: Annotated[str, Meta(description="The host's key: hex or npub.")]
    id: Annotated[str, Meta(description="The game id that the host chose.")]

    @property
    def key(self) -> str:
        if not is_game_id(self.id):
            raise Refusal(404, "not a game id: it has lower-case letters, digits and hyphens")
        return game_key(hex_in_path(self.host), self.id)

    def find(self, store: Store) -> tuple[str, verdicts.Stored]:
        if stored := verdicts.get(store, key := self.key):
            return key, stored
        raise Refusal(404, "no game by this host with this id has reached this arbiter")


def topics_of(store: Store, event_id: str) -> list[str]:
    """Where the event with this id is filed, if we hold it."""
    event = archive.get(store, event_id)
    return [filing.topic for filing in games.filings(event)[:_MAX_GAMES_AN_EVENT]] if event else []


def failed_games(store: Store, host: str) -> int:
    """A host with any is flagged."""
    return verdicts.list_size(store, f"werewolf-host/{host}/status/failed")


def decode(text: str, shape: type[Shape]) -> Shape:
    return msgspec.convert(jsontext.loads(text), shape)
