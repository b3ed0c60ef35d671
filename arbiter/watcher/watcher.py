"""The watcher: a session on each relay, started again with backoff whenever it ends."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from arbiter.errors import first_of
from arbiter.relay.connection import connect
from arbiter.relay.socket import Dial, RelayError, dial_websocket
from arbiter.retry import Restarts, keep_restarting
from arbiter.settings import Settings
from arbiter.watcher.intake import Intake, JudgeAtOnce, Source, awaited_games
from arbiter.watcher.live import LiveQueue, Push
from arbiter.watcher.read_requests import ReadRequests
from arbiter.watcher.relay_link import RelayLink
from arbiter.watcher.session import Session
from engine import games
from workers.store import Store, coverage
from workers.store.archive import Filed
from workers.store.coverage import RelayState
from workers.store.messages import ReadRequest

log = logging.getLogger(__name__)

# The longest wait is under `coverage.GRACE_S`, so that after a fault of ours no relay is left out untried.
_RECONNECTS = Restarts(first_wait_s=0.5, longest_wait_s=16, steady_after_s=30)


class Watcher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        judge_at_once: JudgeAtOnce,
        clock: Callable[[], float],
        dial: Dial = dial_websocket,
    ) -> None:
        self._store, self._settings, self._clock, self._dial = store, settings, clock, dial
        self._intake = Intake(store, judge_at_once, clock)
        self._states: dict[str, RelayState] = {}
        self._live = LiveQueue(self._take_live)
        self._requests = {url: ReadRequests() for url in settings.relays}

    async def run(self) -> None:
        self._states = coverage.watch(self._store, self._settings.relays)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._intake.housekeeper.run())
            tasks.create_task(self._live.run())
            for url, state in self._states.items():
                tasks.create_task(keep_restarting(partial(self._watch, url, state), _RECONNECTS))

    def request_read(self, request: ReadRequest) -> None:
        for requests in self._requests.values():
            (requests.urgent if request.urgent else requests.background).add(request.topic, request.after)

    async def _watch(self, url: str, state: RelayState) -> None:
        try:
            async with connect(url, dial=self._dial, clock=self._clock) as connection:
                link = RelayLink(connection, state, self._store, self._intake, self._live, self._clock)
                try:
                    await Session(link, self._requests[url], self._settings.round_s).run()
                finally:  # Before the socket is closed, which may take a while.
                    state.live_since = None
                    link.save()
        except* RelayError as errors:
            self._note_failure(url, state, errors)

    def _note_failure(self, url: str, state: RelayState, errors: BaseException) -> None:
        reason = str(first_of(errors))
        if reason != state.error:
            log.warning("lost the relay; reconnecting", extra={"relay": url, "reason": reason})
        state.error = reason
        coverage.save(self._store, url, state)

    async def _take_live(self, pushes: list[Push]) -> None:
        sighted = [(push.event, push.seen) for push in pushes]
        awaited = awaited_games(sighted)
        if awaited:
            filed = await self._intake.take_urgently(sighted, Source(), awaited)
            self._read_ahead(awaited, filed)
        else:
            filed = await self._intake.take(sighted, Source())
        self._note_openings(pushes, set(filed.games))
        for topic in filed.orphans:  # Its game may be on the relay, and we missed or shed it.
            self.request_read(ReadRequest(topic, 0, urgent=False))

    def _read_ahead(self, awaited: set[str], filed: Filed) -> None:
        """Somebody waits on a game that we do not know, or that a catch-up may be slow to reach."""
        for url, state in self._states.items():
            unread = filed.orphans + ([] if state.is_caught_up(self._clock()) else filed.games)
            for topic in awaited.intersection(unread):
                self._requests[url].urgent.add(topic, 0)

    def _note_openings(self, pushes: list[Push], changed: set[str]) -> None:
        """A game's other events may have come before its opening, so it is read."""
        by_relay: defaultdict[str, list[tuple[str, float]]] = defaultdict(list)
        for event, seen, url in pushes:
            filings = games.filings(event) if event.kind in games.STAGES[0] else []
            for game_ref in (filing.topic for filing in filings if filing.opens):
                if game_ref in changed:
                    self.request_read(ReadRequest(game_ref, 0, urgent=False))
                if seen is not None:
                    by_relay[url].append((game_ref, seen))
        for url, openings in by_relay.items():
            first_seen = min(seen for _, seen in openings)
            coverage.mark_pushed(self._store, url, first_seen, (game_ref for game_ref, _ in openings))
