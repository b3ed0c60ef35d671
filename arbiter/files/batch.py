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
    arrived: dict[str, Seconds | None] | None = None
    dispute_wait_s: Seconds = DAY_S
    listed_hosts: list[str] = []
    witness: bool = True

    def seen_of(self, events: list[Event]) -> dict[str, float]:
        """By id, the `seen` of each of these events that was witnessed."""
        return self._moments_of(events, self.seen)

    def arrived_of(self, events: list[Event]) -> dict[str, float]:
        """By id, the `arrived` of each of these events that has one."""
        return self._moments_of(events, self.arrived)

    def _moments_of(self, events: list[Event], known: dict[str, float | None] | None) -> dict[str, float]:
        if not self.witness or not known:
            return {}
        moments = {event.id: known.get(event.id) for event in events}
        return {event_id: moment for event_id, moment in moments.items() if moment is not None}

    def selects(self, game_ref: str) -> bool:
        """Whether a game is the one that the bundle names, if it names one.

        A `game_ref` is `<game type>/<event id>`, or `<game type>/<host>/<id>` for a hosted game.
        """
        _game_type, _, rest = game_ref.partition("/")
        host, _, game_id = rest.rpartition("/")
        if host and self.host and nip19.to_hex(self.host) != host:
            return False
        # Bundles use `game` for an id or for a game type, and a game type selects nothing.
        named_id = self.id or (None if self.game in games.GAMES else self.game)
        if not named_id or named_id == game_id:
            return True
        return not host and _as_hex(named_id) == game_id


class Batch(msgspec.Struct):
    events: list[Event] = []
    terms: Terms = msgspec.field(default_factory=Terms)

    def evidence_by_game(self, now: int | None, clock_now: int) -> Iterator[tuple[str, Evidence]]:
        """`now` is the user's choice, which comes before the bundle's, and that before the clock's."""
        terms = self.terms
        if now is None:
            now = clock_now if terms.now is None else int(terms.now)
        for game_ref, events in games.group_by_game(self.events):
            if terms.selects(game_ref):
                seen, arrived = terms.seen_of(events), terms.arrived_of(events)
                wait_s = int(terms.dispute_wait_s)
                yield game_ref, Evidence(events, now, seen, wait_s, terms.listed_hosts, arrived)

    def verdicts(self, now: int | None, clock_now: int) -> Iterator[Any]:
        for game_ref, evidence in self.evidence_by_game(now, clock_now):
            game_type, game_id = games.split_ref(game_ref)
            verdict = game_type.verdict(game_id, evidence)
            if verdict:
                yield verdict


def _as_hex(text: str) -> str | None:
    try:
        return nip19.to_hex(text)
    except ArbiterError:
        return None
