"""What a judge is given, and the time that it gives each event."""

import math
from collections.abc import Iterable

import msgspec

from engine.events import Event

DAY_S = 86_400
TOLERANCE_S = 600  # How far a date may be from the truth (E3, W1).
BEFORE_ALL = -math.inf


class Evidence(msgspec.Struct, frozen=True):
    """Everything that a verdict depends on. The events are verified; order and repeats do not matter."""

    events: list[Event]
    now: int
    seen: dict[str, float] = {}
    """By event id, the last moment at which the relay that brought it was known not to have it."""
    dispute_wait_s: int = DAY_S
    listed_hosts: list[str] = []
    """Werewolf hosts that the operator lists without proof of work."""
    arrived: dict[str, float] = {}
    """By event id, when the event reached us. Only events whose `seen` came from a read have an entry."""

    def is_far_future(self, event: Event) -> bool:
        """E3."""
        return event.created_at > self.now + TOLERANCE_S

    def next_change(self) -> int | None:
        """When an event dated ahead next starts to count, or stops being ahead."""
        moments = (
            event.created_at - TOLERANCE_S if self.is_far_future(event) else event.created_at
            for event in self.events
            if event.created_at > self.now
        )
        return min(moments, default=None)


class Witness:
    """When the events of one game happened, by their dates and by what we saw."""

    def __init__(self, seen: dict[str, float], first_event: Event) -> None:
        self._seen = seen
        self._game_seen = seen.get(first_event.id, BEFORE_ALL)

    def seen(self, event: Event) -> float:
        """An event that we did not witness counts as seen before all others."""
        return self._seen.get(event.id, BEFORE_ALL)

    def time(self, event: Event) -> int:
        """Its date, unless it reached the relays much later than that and than its game (E4, W1)."""
        seen = self._seen.get(event.id, BEFORE_ALL)
        if seen > event.created_at + TOLERANCE_S and seen > self._game_seen + TOLERANCE_S:
            return int(seen)
        return event.created_at

    def order(self, event: Event) -> tuple[int, str]:
        """The sort key for "earliest" (E4)."""
        return self.time(event), event.id

    def in_order(self, events: Iterable[Event]) -> list[Event]:
        return sorted(events, key=self.order)
