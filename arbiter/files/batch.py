"""Events that are judged together, and the choice of games among them."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from engine import games
from engine.events import MAX_DATE, Event
from engine.evidence import DAY_S, Evidence

Seconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_DATE)]


class Terms(msgspec.Struct):
    """What a bundle, or the first line of an export, says beside its events."""

    id: str | None = None
    game: str | None = None
    host: str | None = None
    now: Seconds | None = None
    seen: dict[str, Seconds | None] | None = None
    dispute_wait_s: Seconds = DAY_S
    listed_hosts: list[str] = []
    witness: bool = True

    def wants(self, key: str) -> bool:
        """Whether a game is the one that the bundle names, if it names one."""
        *_, host, game_id = key.split("/")
        wanted = self.id or (None if self.game in games.GAMES and self.game != game_id else self.game)
        if self.host and key.count("/") > 1 and nip19.to_hex(self.host) != host:
            return False
        return not wanted or wanted == game_id or (key.count("/") == 1 and _as_hex(wanted) == game_id)


class Batch(msgspec.Struct):
    events: list[Event] = []
    terms: Terms = msgspec.field(default_factory=Terms)

    def evidence_by_game(self, now: int | None, clock_now: int) -> Iterator[tuple[str, Evidence]]:
        """`now` is the user's choice, which comes before the bundle's, and that before the clock's."""
        terms = self.terms
        seen = (terms.witness and terms.seen) or {}
        now = now if now is not None else int(clock_now if terms.now is None else terms.now)
        for key, events in games.group_by_game(self.events):
            if terms.wants(key):
                sightings = {event.id: at for event in events if (at := seen.get(event.id)) is not None}
                yield key, Evidence(events, now, sightings, int(terms.dispute_wait_s), terms.listed_hosts)

    def verdicts(self, now: int | None, clock_now: int) -> Iterator[Any]:
        for key, evidence in self.evidence_by_game(now, clock_now):
            game, game_id = games.split_key(key)
            if verdict := game.verdict(game_id, evidence):
                yield verdict


def _as_hex(text: str) -> str | None:
    try:
        return nip19.to_hex(text)
    except ArbiterError:
        return None
