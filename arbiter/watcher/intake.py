"""The one way by which an event from a relay enters the store.

An event is verified once, however many relays bring it: ids that the store holds are dropped unread,
and a copy that another task is verifying waits for that task. It is then considered again, since the
other copy may have been forged (E1).

The ids of the latest events are remembered even if the store drops them. Each catch-up goes back a quarter
of an hour, and would otherwise have a flood verified, stored and shed again, eight times over.
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from arbiter.watcher.housekeeper import Housekeeper
from engine import games
from engine.admission import MAX_NAMED_GAMES
from engine.events import Event, is_genuine
from workers.store import Store, archive
from workers.store.archive import Filed, Sighted
from workers.store.filing_plan import ReadFrom

log = logging.getLogger(__name__)

_INLINE = 8  # So few signatures cost less than the trip to a thread.
_CHUNK = 250
_GIVE_WAY_S = 0.05  # A backfill leaves the cores to a dispute for about as long as its ruling takes.
_REPORT_EVERY_S = 60
_MAX_RECENT_IDS = 100_000  # About 20 MB.
_HEAD_START_S = 0.5  # For an urgent job, so that the sweep does not queue a second one beside it.

JudgeAtOnce = Callable[[list[str], float], None]


class Source(NamedTuple):
    """How some events came, and how soon their games are to be judged."""

    read_from: ReadFrom | None = None
    """None if they were pushed."""
    judge_in_s: float = 0
    wake: bool = True


class Intake:
    def __init__(self, store: Store, judge_at_once: JudgeAtOnce, clock: Callable[[], float]) -> None:
        self._store, self._judge_at_once, self._clock = store, judge_at_once, clock
        self._verifying: dict[str, asyncio.Event] = {}
        self._recent_ids: OrderedDict[str, None] = OrderedDict()
        self.housekeeper = Housekeeper(store, clock)
        self._urgent_at = 0.0
        self._unreported_forgeries, self._reported_at = 0, 0.0

    async def take_urgently(
        self, sighted: list[Sighted], source: Source, awaited: set[str] | None = None
    ) -> Filed:
        """For games in which somebody waits for a ruling: the `awaited` ones, or else all."""
        self._urgent_at = self._clock()
        filed = await self._take(sighted, source._replace(judge_in_s=_HEAD_START_S))
        urgent = [
            game_ref for game_ref in dict.fromkeys(filed.games) if awaited is None or game_ref in awaited
        ]
        self._judge_at_once(urgent, self._clock())
        await self.housekeeper.tidy_after(filed)
        return filed

    async def take(self, sighted: list[Sighted], source: Source) -> Filed:
        filed = await self._take(sighted, source)
        await self.housekeeper.tidy_after(filed)
        return filed

    def not_lately_taken(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.id not in self._recent_ids]

    async def _take(self, sighted: list[Sighted], source: Source) -> Filed:
        filed = Filed()
        while sighted:
            if len(sighted) >= _CHUNK and self._clock() - self._urgent_at < _GIVE_WAY_S:
                await asyncio.sleep(_GIVE_WAY_S)
            chunk: dict[str, Sighted] = {}
            later = []
            for pair in sighted:
                event_id = pair[0].id
                if event_id in self._verifying or event_id in chunk or len(chunk) == _CHUNK:
                    later.append(pair)
                else:
                    chunk[event_id] = pair
            if chunk:
                filed.add(await self._take_chunk(chunk, source))
            else:
                await self._verifying[later[0][0].id].wait()
            sighted = later
        return filed

    async def _take_chunk(self, chunk: dict[str, Sighted], source: Source) -> Filed:
        done = asyncio.Event()
        self._verifying.update(dict.fromkeys(chunk, done))
        try:
            held = archive.held_ids(self._store, list(chunk))
            # A held event of several topics is filed again, since one of them may not have it yet.
            new = [
                pair for pair in chunk.values() if pair[0].id not in held or len(games.filings(pair[0])) > 1
            ]
            genuine = await asyncio.to_thread(_genuine, new) if len(new) > _INLINE else _genuine(new)
            now = self._clock()
            self._report_forgeries(len(new) - len(genuine), now)
            filed = archive.file(
                self._store,
                genuine,
                now,
                judge_at=now + source.judge_in_s,
                read_from=source.read_from,
                pushed=source.read_from is None,
                wake=source.wake,
            )
            if source.wake and not filed.was_full:
                self._remember(genuine)
            return filed
        finally:
            for event_id in chunk:
                del self._verifying[event_id]
            done.set()

    def _remember(self, taken: list[Sighted]) -> None:
        for event, _ in taken:
            self._recent_ids[event.id] = None
        while len(self._recent_ids) > _MAX_RECENT_IDS:
            self._recent_ids.popitem(last=False)

    def _report_forgeries(self, count: int, now: float) -> None:
        """Summed up, so that a relay cannot fill the log with them."""
        self._unreported_forgeries += count
        if self._unreported_forgeries and now - self._reported_at >= _REPORT_EVERY_S:
            log.warning("dropped forged or oversized events", extra={"count": self._unreported_forgeries})
            self._unreported_forgeries, self._reported_at = 0, now


def awaited_games(sighted: list[Sighted]) -> set[str]:
    """Where somebody may be waiting for a ruling. One event cannot make hundreds of games urgent."""
    alerts = (event for event, _ in sighted if event.kind in games.ALERT_KINDS)
    return {filing.topic for event in alerts for filing in games.filings(event)[:MAX_NAMED_GAMES]}


def _genuine(sighted: list[Sighted]) -> list[Sighted]:
    return [pair for pair in sighted if is_genuine(pair[0])]
