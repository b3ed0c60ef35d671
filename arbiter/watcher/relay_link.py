"""One connection to one relay, with what the parts of a session share.

A relay answers a request at once, but pushes an event some time after it stored it: strfry takes about
100 ms. So the answer to a later request can overtake a push. Say that a move is stored at 5.00, and we
send a probe at 5.05. Its EOSE is here at 5.06, and the move at 5.11. The probe therefore proves only
that we have heard what was stored some time before it was sent.
"""

import asyncio
import math
from collections.abc import Callable

from arbiter.relay.connection import Connection
from arbiter.relay.paging import Pager
from arbiter.watcher.intake import Intake
from arbiter.watcher.live import LiveQueue
from engine.events import Event, Filter
from engine.games import BROADCAST_KINDS
from workers.bus import ReadRequest
from workers.store import Store, archive, coverage
from workers.store.archive import Occasion
from workers.store.coverage import PROBE_EVERY_S, ReadFrom, RelayState

_PROBE: Filter = {"kinds": BROADCAST_KINDS, "#g": ["commons-arbiter probe"], "limit": 1}
_PROBE_SLACK_S = 3
_USUAL_PUSH_DELAY_S, _LONGEST_PUSH_DELAY_S = 0.1, 0.25
_CHECK_PUSHES_EVERY_S = 0.025
JUDGE_DELAY_S = 0.3  # A read brings a game in pieces. Waiting a moment saves judging each piece.


class RelayLink:
    def __init__(
        self,
        connection: Connection,
        state: RelayState,
        store: Store,
        intake: Intake,
        live: LiveQueue,
        open_links: list["RelayLink"],
        clock: Callable[[], float],
        request_read: Callable[[ReadRequest], None],
        wake_publisher: Callable[[str], None],
    ) -> None:
        self.url = connection.url
        self.connection = connection
        self.resting: dict[str, float] = {}
        """By topic, until when it is left alone after a gap."""
        self._request_read, self.wake_publisher = request_read, wake_publisher
        self.pager = Pager(connection)
        self.state, self.store, self.clock = state, store, clock
        self._intake, self.live, self._open_links = intake, live, open_links

    def others(self) -> list["RelayLink"]:
        """The links to the other relays that are connected."""
        return [link for link in self._open_links if link is not self and link.state.is_live(self.clock())]

    def save(self) -> None:
        coverage.save(self.store, self.url, self.state)

    def seen_by_push(self) -> float:
        """For an event that arrives now. After a silence, it may have waited since the last probe."""
        now = self.clock()
        is_prompt = now - self.state.heard_at <= PROBE_EVERY_S + _PROBE_SLACK_S
        return max(now - _USUAL_PUSH_DELAY_S, self.state.heard_at) if is_prompt else self.state.heard_at

    async def probe(self) -> None:
        """Frames come in order, so the answer shows that all which was pushed before it has arrived."""
        heard_at = self.clock() - _LONGEST_PUSH_DELAY_S
        await self.connection.query(_PROBE)
        await self.live.flush()
        self.state.heard_at = max(self.state.heard_at, heard_at)

    async def hear_pushes(self, stored_before: float) -> None:
        """Wait until we have stored the pushes of all that the relay had by then."""
        if self.state.heard_at < stored_before:
            await asyncio.sleep(max(stored_before + _LONGEST_PUSH_DELAY_S - self.clock(), 0))
            await self.probe()

    async def keep(
        self,
        events: list[Event],
        *,
        is_history: bool = False,
        urgent: bool = False,
        by_name: bool = False,
        judge_in_s: float = JUDGE_DELAY_S,
    ) -> None:
        """Store a page of a read.

        A read can overtake the push of a new event, and would give it a much older `seen`. A rewrite of
        the move before it would then pass (W2), so pushes go first. A backfill does not wait for them.
        """
        if not is_history and not self.connection.is_paused:
            await self._let_pushes_come(events)
        await self.live.flush()
        state = self.state
        is_catching_up = (state.caught_up_at or 0) < (state.live_since or math.inf)
        occasion = Occasion(ReadFrom(self.url, state), judge_in_s, not is_history, is_catching_up)
        take = self._intake.take_urgently if urgent else self._intake.take
        appended = await take([(event, None) for event in events], occasion)
        # Another relay's catch-up may have ended without these games. An orphan's may be too old for ours.
        unread = [] if by_name else appended.orphans + ([] if is_history else appended.games)
        for topic in dict.fromkeys(unread):
            self._request_read(ReadRequest(topic, 0, urgent=False))

    async def keep_new(self, events: list[Event]) -> None:
        """For a read by kind."""
        await self.keep(self._intake.not_lately_shed(events))

    async def _let_pushes_come(self, events: list[Event]) -> None:
        """It takes no time if we hold them all, and no longer than their pushes do."""
        awaited = {event.id for event in events if event.kind in BROADCAST_KINDS}
        for _ in range(round(_LONGEST_PUSH_DELAY_S / _CHECK_PUSHES_EVERY_S)):
            awaited -= archive.held_ids(self.store, list(awaited))
            if not awaited:
                return
            await asyncio.sleep(_CHECK_PUSHES_EVERY_S)
