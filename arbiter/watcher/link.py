"""One connection to one relay, with what the parts of a session share."""

from collections.abc import Callable

from arbiter.relay.connection import Connection
from arbiter.relay.paging import Pager
from arbiter.watcher.intake import Intake
from engine.events import Event
from engine.games import BROADCAST_KINDS, STAGES
from workers import coverage
from workers.coverage import PROBE_EVERY_S, RelayState
from workers.limits import ACTIVE_S
from workers.store import Store

_PROBE_SLACK_S = 3
_LOOK_DELAY_S = 1  # A read brings a game in pieces. Waiting a moment saves judging each piece.


class Link:
    def __init__(
        self,
        connection: Connection,
        state: RelayState,
        store: Store,
        intake: Intake,
        clock: Callable[[], float],
    ) -> None:
        self.url = connection.url
        self.connection = connection
        self.pager = Pager(connection)
        self.state, self.store, self.clock = state, store, clock
        self._intake = intake

    def save(self) -> None:
        coverage.save(self.store, self.url, self.state)

    def arrival(self) -> float:
        """`seen` for a pushed event. After a stall, it may have waited since the last probe."""
        now = self.clock()
        return now if now - self.state.heard_at <= PROBE_EVERY_S + _PROBE_SLACK_S else self.state.heard_at

    async def keep(self, events: list[Event], *, wake: bool = True) -> None:
        """Store a page of a read."""
        sighted = [(event, self._known_absent_at(event)) for event in events]
        await self._intake.take(sighted, read_from=self.url, look_at=self.clock() + _LOOK_DELAY_S, wake=wake)

    def _known_absent_at(self, event: Event) -> float | None:
        """The last read of the whole relay that would have brought this event."""
        gapless_at = self.state.gapless_at
        if gapless_at and event.kind in STAGES[0] and event.created_at >= gapless_at - ACTIVE_S:
            return gapless_at
        return self.state.history_at if event.kind in BROADCAST_KINDS else None
