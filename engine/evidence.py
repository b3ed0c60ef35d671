"""What a judge is given, and the time that it gives each event.

Whoever signs an event chooses its date. A running arbiter therefore notes `seen`: the last moment at
which the relay that brought the event was known not to have it. For an event that the relay pushes,
that is the moment it arrives. For one that we find by reading, it is our previous complete read, and
`arrived` says when it reached us.

Say that we lose a relay at 50, and read it again at 300. It has a move dated 105, so `seen` is 50 and
`arrived` is 300. Another relay pushed an acceptance at 100, whose `seen` is 100. The move has the lower
`seen`, and yet it may well have come second.

The invariant is `seen` <= the moment of publication <= `arrived`. So `seen` can show that an event came
late, but not that it came early. To say that B came after A, compare `Witness.seen(B)` with
`Witness.there_by(A)`, which for the move above is 105.

An event from a first backfill has an `arrived` and no `seen`, and counts as seen before all others. One
from somebody else's file has neither, and never reached us. If none did, a verdict goes by dates alone.
"""

import math
from collections.abc import Iterable

import msgspec

from engine.events import Event

DAY_S = 86_400
TOLERANCE_S = 600  # How far a date may be from the truth (E3, W1).
BEFORE_ALL, NEVER = -math.inf, math.inf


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
    """By event id, when the event reached us. Only events that came from a read have an entry."""

    def is_far_future(self, event: Event) -> bool:
        """E3."""
        return event.created_at > self.now + TOLERANCE_S

    def next_change(self) -> int | None:
        """When an event dated ahead next starts to count, or stops being ahead."""
        moments = []
        for event in self.events:
            if self.is_far_future(event):
                moments.append(event.created_at - TOLERANCE_S)
            elif event.created_at > self.now:
                moments.append(event.created_at)
        return min(moments, default=None)


class Witness:
    """When the events of one game happened, by their dates and by what we saw."""

    def __init__(
        self, seen: dict[str, float], first_event: Event, arrived: dict[str, float] | None = None
    ) -> None:
        self._seen = seen
        self._arrived = {} if arrived is None else arrived
        self._game_seen = seen.get(first_event.id, BEFORE_ALL)

    def seen(self, event: Event) -> float:
        """An event that we did not witness counts as seen before all others."""
        return self._seen.get(event.id, BEFORE_ALL)

    def reached(self, event: Event) -> float:
        """When it reached us, or NEVER."""
        arrived = self._arrived.get(event.id)
        return self._seen.get(event.id, NEVER) if arrived is None else max(arrived, self.seen(event))

    def pushed(self, event: Event) -> float:
        """When a relay pushed it to us, or NEVER."""
        return NEVER if event.id in self._arrived else self._seen.get(event.id, NEVER)

    def there_by(self, event: Event) -> float:
        """The moment by which we take the event to have been published (W2), or NEVER.

        For an event that came from a read, we believe its date as far as `seen` and `arrived` allow.
        Believing a date past `arrived` would let a move that is dated ahead be rewritten until then.
        """
        if event.id not in self._seen:
            return self.reached(event)
        return max(self.seen(event), min(event.created_at, self.reached(event)))

    def came_before(self, first: Event, second: Event) -> bool:
        """A read brings events in any order, so only a push or a `seen` can show which came first (W5)."""
        return self.pushed(first) < self.reached(second) < NEVER or self.reached(first) < self.seen(second)

    def first_ones(self, events: Iterable[Event]) -> list[Event]:
        """One or two of the events. If any of them all came before some event, one of these did."""
        events = list(events)
        if len(events) < 2:
            return events
        return [min(events, key=self.pushed), min(events, key=self.reached)]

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
