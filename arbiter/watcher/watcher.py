"""The watcher: a session on each relay, started again with backoff whenever it ends.

Whatever goes wrong in a session ends that session alone, unless it is the store that has failed.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from msgspec.structs import astuple

from arbiter.errors import first_of
from arbiter.keys import Key
from arbiter.relay.connection import Stalling, connect
from arbiter.relay.socket import Dial, RelayError, dial_websocket
from arbiter.relay.witness import SteadyClock
from arbiter.retry import Restarts, keep_restarting
from arbiter.settings import Settings
from arbiter.watcher.housekeeper import StoreFull
from arbiter.watcher.intake import Intake, JudgeAtOnce, LiveQueue, Sighted, awaited_games
from arbiter.watcher.outages import Outages
from arbiter.watcher.read_requests import ReadRequests
from arbiter.watcher.relay_link import RelayLink, Shared
from arbiter.watcher.session import Session
from engine import games
from workers.bus import ReadRequest
from workers.store import Store, StoreLost, archive, coverage
from workers.store.archive import Appended, Occasion
from workers.store.coverage import STALLED_AFTER_S, RelayState, Stall

log = logging.getLogger(__name__)

# The longest wait is under `coverage.GRACE_S`, so that after a fault of ours no relay is left out untried.
_RECONNECTS = Restarts(first_wait_s=0.5, longest_wait_s=16, steady_after_s=30)
_FAILURES_A_STALL = 3
_IN_A_ROW_S = 60


class Watcher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        judge_at_once: JudgeAtOnce,
        wake_publisher: Callable[[str], None],
        clock: Callable[[], float],
        dial: Dial = dial_websocket,
        signer: Key | None = None,
    ) -> None:
        """`signer` answers NIP-42 challenges. Without it, each connection has a throwaway key."""
        self._store, self._settings, self._signer = store, settings, signer
        self._clock, self._dial = clock, dial
        steady = SteadyClock(clock, not_before=_latest_time(store))
        self._intake = Intake(store, judge_at_once, steady)
        self._shared = Shared(
            store, settings, self._intake, steady, self.request_read, wake_publisher, [], Outages()
        )
        self._states: dict[str, RelayState] = {}
        self._live = {url: LiveQueue(partial(self._take_live, url)) for url in settings.relays}
        self._broken_at: dict[str, list[float]] = {url: [] for url in settings.relays}
        """When the latest sessions in a row broke, of those that had subscribed."""
        self._requests = {url: ReadRequests() for url in settings.relays}

    async def run(self) -> None:
        self._states = coverage.watch(self._store, self._settings.relays)
        self._shared.outages.watch(self._states)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._intake.housekeeper.run())
            for url, state in self._states.items():
                tasks.create_task(self._live[url].run())
                tasks.create_task(keep_restarting(partial(self._watch, url, state), _RECONNECTS))

    def request_read(self, request: ReadRequest) -> None:
        for requests in self._requests.values():
            (requests.urgent if request.urgent else requests.background).add(request.topic, request.after)

    async def _watch(self, url: str, state: RelayState) -> None:
        await self._intake.housekeeper.until_there_is_room()
        try:
            dialled_url = self._settings.dialled_url(url)
            async with connect(dialled_url, self._signer, dial=self._dial, clock=self._clock) as connection:
                await self._run_session(RelayLink(connection, state, self._live[url], self._shared))
        except* StoreLost:
            raise
        except* StoreFull as errors:
            state.error = str(first_of(errors))
            self._broken_at[url].clear()  # The relay is not to blame.
            coverage.save(self._store, url, state)
        except* Exception as errors:
            self._note_failure(url, state, first_of(errors))

    async def _run_session(self, link: RelayLink) -> None:
        state = link.state
        checkpoint = astuple(state.backfill) if state.backfill else None
        self._shared.open_links.append(link)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._intake.housekeeper.fail_when_full())
                await Session(link, self._requests[link.url], self._settings.round_s).run()
        finally:  # Before the socket is closed, which may take a while.
            self._shared.open_links.remove(link)
            if checkpoint and state.backfill and astuple(state.backfill) != checkpoint:
                self._broken_at[link.url].clear()  # Some relays cut every long backfill.
            elif state.live_since is not None:
                self._note_break(link.url)
            state.live_since = None
            link.save()

    def _note_break(self, url: str) -> None:
        now, times = self._clock(), self._broken_at[url]
        if times and not 0 <= now - times[-1] <= _IN_A_ROW_S:
            times.clear()
        times.append(now)

    def _keeps_breaking(self, url: str) -> bool:
        """A relay that takes our subscription, and fails each time that we read, is not merely down."""
        times = self._broken_at[url]
        return len(times) >= _FAILURES_A_STALL and times[-1] - times[0] >= STALLED_AFTER_S / 2

    def _note_failure(self, url: str, state: RelayState, error: BaseException) -> None:
        is_expected = isinstance(error, RelayError)
        reason = str(error) if is_expected else f"we could not handle its answer ({type(error).__name__})"
        if reason != state.error:
            context = {"relay": url, "reason": reason}
            log.warning(
                "lost the relay; reconnecting", extra=context, exc_info=None if is_expected else error
            )
        state.error = reason
        state.read_at = state.read_at and min(state.read_at, self._clock())  # It may have been set back.
        coverage.save(self._store, url, state)
        if isinstance(error, Stalling) or self._keeps_breaking(url):
            self._broken_at[url].clear()
            coverage.note_stall(self._store, url, Stall(self._clock(), reason))

    async def _take_live(self, url: str, sighted: list[Sighted]) -> None:
        awaited = awaited_games(self._store, sighted)
        occasion = Occasion(outage=self._shared.outages.unconfirmed(url, self._clock()))
        if awaited:
            appended = await self._intake.take_urgently(sighted, occasion, awaited)
            self._read_ahead(awaited, appended)
        else:
            appended = await self._intake.take(sighted, occasion)
        self._note_openings(url, sighted, set(appended.games))
        for topic in appended.orphans:  # Its game may be on the relay, and we missed or shed it.
            self.request_read(ReadRequest(topic, 0, urgent=False))

    def _read_ahead(self, awaited: set[str], appended: Appended) -> None:
        """Somebody waits on a game that we do not know, or that a catch-up may be slow to reach."""
        for url, state in self._states.items():
            unread = appended.orphans + ([] if state.is_caught_up(self._clock()) else appended.games)
            for topic in awaited.intersection(unread):
                self._requests[url].urgent.add(topic, 0)

    def _note_openings(self, url: str, pushes: list[Sighted], changed: set[str]) -> None:
        """A game's other events may have come before its opening, so it is read."""
        opened: dict[str, float] = {}
        for event, (seen, _) in pushes:
            filings = games.filings(event) if event.kind in games.STAGES[0] else []
            for game_ref in (filing.topic for filing in filings if filing.opens):
                opened.setdefault(game_ref, seen or 0)
                if game_ref in changed:
                    self.request_read(ReadRequest(game_ref, 0, urgent=False))
        if opened:
            coverage.mark(self._store, url, min(opened.values()), opened, [coverage.PUSHED])


def _latest_time(store: Store) -> float:
    """That an earlier watcher gave out."""
    states = coverage.all_states(store).values()
    return max([archive.latest_sighting(store), *(max(state.heard_at, state.saved_at) for state in states)])
