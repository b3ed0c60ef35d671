"""The watcher: a session on each relay, started again with backoff whenever it ends."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from arbiter.errors import first_of
from arbiter.relay.connection import connect
from arbiter.relay.socket import Dial, RelayError, dial_websocket
from arbiter.retry import Restarts, keep_restarting
from arbiter.settings import Settings
from arbiter.watcher.intake import Intake
from arbiter.watcher.link import Link
from arbiter.watcher.live import LiveQueue
from arbiter.watcher.session import Post, Session
from engine import games
from workers.store import Store, coverage
from workers.store.archive import Filed, Sighted
from workers.store.coverage import RelayState, Want

log = logging.getLogger(__name__)

# The longest wait is under `coverage.GRACE_S`, so that after a fault of ours no relay is left out untried.
_RECONNECTS = Restarts(first_wait_s=0.5, longest_wait_s=16, steady_after_s=30)


class Watcher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        judge_at_once: Callable[[list[str]], None],
        clock: Callable[[], float],
        dial: Dial = dial_websocket,
    ) -> None:
        self._store, self._settings, self._clock, self._dial = store, settings, clock, dial
        self._intake = Intake(store, judge_at_once, clock)
        self._states: dict[str, RelayState] = {}
        self._live = LiveQueue(self._take_live)
        self._posts = {url: Post() for url in settings.relays}

    async def run(self) -> None:
        self._states = coverage.watch(self._store, self._settings.relays)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._live.run())
            for url, state in self._states.items():
                tasks.create_task(keep_restarting(partial(self._watch, url, state), _RECONNECTS))

    def want(self, request: Want) -> None:
        for post in self._posts.values():
            (post.urgent if request.urgent else post.background).add(request.topic, request.after)

    async def _watch(self, url: str, state: RelayState) -> None:
        try:
            async with connect(url, dial=self._dial, clock=self._clock) as connection:
                link = Link(connection, state, self._store, self._intake, self._live, self._clock)
                try:
                    await Session(link, self._posts[url], self._settings.round_s).run()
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

    async def _take_live(self, sighted: list[Sighted]) -> None:
        kinds = {event.kind for event, _ in sighted}
        if kinds.isdisjoint(games.ALERT_KINDS):
            filed = await self._intake.take(sighted)
        else:
            filed = await self._intake.take_urgently(sighted)
            self._read_ahead(filed)
        # A game has opened, and its other events may have come first.
        for event, _ in sighted if not kinds.isdisjoint(games.STAGES[0]) else ():
            for filing in games.filings(event):
                if filing.opens and filing.topic in filed.games:
                    self.want(Want(filing.topic, 0, urgent=False))

    def _read_ahead(self, filed: Filed) -> None:
        """Somebody waits on a game that we do not know, or that a catch-up may be slow to reach."""
        for url, state in self._states.items():
            for topic in filed.orphans + ([] if state.is_caught_up(self._clock()) else filed.games):
                self._posts[url].urgent.add(topic, 0)
