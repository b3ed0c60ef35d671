"""One connection to one relay, with what the parts of a session share."""

import asyncio
import math
from collections.abc import Callable

from arbiter.relay.connection import Connection
from arbiter.relay.paging import Pager
from arbiter.watcher.intake import Intake, Source
from arbiter.watcher.live import LiveQueue
from engine.events import Event
from engine.games import BROADCAST_KINDS, STAGES
from workers.store import Store, archive, coverage
from workers.store.coverage import PROBE_EVERY_S, RelayState
from workers.store.filing_plan import ReadFrom
from workers.store.limits import ACTIVE_S

_PROBE_SLACK_S = 3
_PUSH_GRACE_S = 0.25
_JUDGE_DELAY_S = 0.3  # A read brings a game in pieces. Waiting a moment saves judging each piece.


class RelayLink:
    def __init__(
        self,
        connection: Connection,
        state: RelayState,
        store: Store,
        intake: Intake,
        live: LiveQueue,
        clock: Callable[[], float],
    ) -> None:
        self.url = connection.url
        self.connection = connection
        self.pager = Pager(connection)
        self.state, self.store, self.clock = state, store, clock
        self._intake, self.live = intake, live

    def save(self) -> None:
        coverage.save(self.store, self.url, self.state)

    def arrival(self) -> float:
        """`seen` for a pushed event. After a stall, it may have waited since the last probe."""
        now = self.clock()
        return now if now - self.state.heard_at <= PROBE_EVERY_S + _PROBE_SLACK_S else self.state.heard_at

    async def keep(
        self, events: list[Event], *, wake: bool = True, urgent: bool = False, by_name: bool = False
    ) -> None:
        """Store a page of a read.

        A read can overtake the push of a new event, and would give it a much older `seen`. A rewrite of
        the move before it would then pass (W2), so pushes go first.
        """
        can_hear_pushes = self.state.is_caught_up(self.clock()) and not self.connection.is_paused
        if can_hear_pushes and self._has_news(events):
            await asyncio.sleep(_PUSH_GRACE_S)
        await self.live.flush()
        sighted = [(event, self._known_absent_at(event)) for event in events]
        is_catching_up = (self.state.caught_up_at or 0) < (self.state.live_since or math.inf)
        source = Source(
            ReadFrom(self.url, self.state.live_since, self.state.history_at, by_name, is_catching_up),
            _JUDGE_DELAY_S,
            wake,
        )
        await (self._intake.take_urgently if urgent else self._intake.take)(sighted, source)

    def _has_news(self, events: list[Event]) -> bool:
        pushed = {event.id for event in events if event.kind in BROADCAST_KINDS}
        return len(archive.held_ids(self.store, list(pushed))) < len(pushed)

    def _known_absent_at(self, event: Event) -> float | None:
        """The last read of the whole relay that would have brought this event."""
        deep_read_at = self.state.deep_read_at
        if deep_read_at and event.kind in STAGES[0] and event.created_at >= deep_read_at - ACTIVE_S:
            return deep_read_at
        return self.state.history_at if event.kind in BROADCAST_KINDS else None
