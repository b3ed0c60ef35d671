"""The one way by which an event from a relay enters the store.

An event is verified once, however many relays bring it: ids that the store holds are dropped unread,
and a copy that another task is verifying waits for that task. It is then considered again, since the
other copy may have been forged (E1).
"""

import asyncio
import logging
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable

from arbiter.relay.witness import Sighting, SteadyClock
from arbiter.watcher.housekeeper import Housekeeper
from engine import games
from engine.events import Event, is_genuine
from engine.selection import Held
from workers.store import Store, archive, topics, verdicts
from workers.store.archive import Appended, Occasion
from workers.store.coverage import floor_ms

log = logging.getLogger(__name__)

_INLINE = 8  # So few signatures cost less than the trip to a thread.
_CHUNK, _CHUNK_TAGS = 250, 4000
_GIVE_WAY_S = 0.05  # A backfill leaves the cores to a dispute for about as long as its ruling takes.
_REPORT_EVERY_S = 60
_MAX_BACKLOG_BYTES = 1024 * 1024
_MAX_RECENT_IDS = 100_000  # About 20 MB.
_QUICK_EVENTS = 150  # A game with no more is judged in a few milliseconds.
_HEAD_START_S = 0.5  # For an urgent job, so that the sweep does not queue a second one beside it.

JudgeAtOnce = Callable[[list[str], float], None]
Sighted = tuple[Event, Sighting]


class Intake:
    def __init__(self, store: Store, judge_at_once: JudgeAtOnce, clock: SteadyClock) -> None:
        self._store, self._judge_at_once, self._clock = store, judge_at_once, clock
        self._verifying: dict[str, asyncio.Event] = {}
        self._recent_ids: OrderedDict[str, None] = OrderedDict()
        self.housekeeper = Housekeeper(store, clock)
        self._urgent_at = 0.0
        self._unreported_forgeries, self._reported_at = 0, 0.0

    async def take_urgently(
        self, sighted: list[Sighted], occasion: Occasion, awaited: set[str] | None = None
    ) -> Appended:
        """For games in which somebody waits for a ruling: the `awaited` ones, or else all."""
        self._urgent_at = self._clock()
        appended = await self._take(sighted, occasion._replace(judge_in_s=_HEAD_START_S))
        changed = dict.fromkeys(appended.games)
        self._judge_at_once(
            [game for game in changed if awaited is None or game in awaited], self._clock.system()
        )
        await self._tidy_after(appended)
        return appended

    async def take(self, sighted: list[Sighted], occasion: Occasion) -> Appended:
        appended = await self._take(sighted, occasion)
        await self._tidy_after(appended)
        return appended

    def not_lately_shed(self, events: list[Event]) -> list[Event]:
        """Each catch-up goes back 15 minutes, and would have a flood stored and shed eight times."""
        recent = {event.id for event in events if event.id in self._recent_ids}
        shed = recent - archive.held_ids(self._store, recent)
        if shed:  # It is as if we had stored them and shed them again.
            topics.note_unknown_shed(self._store, self._clock())
        return [event for event in events if event.id not in shed]

    async def _tidy_after(self, appended: Appended) -> None:
        if appended.new_events:
            await self.housekeeper.after_appending()

    async def _take(self, sighted: list[Sighted], occasion: Occasion) -> Appended:
        appended = Appended()
        while sighted:
            if len(sighted) >= _CHUNK and self._clock() - self._urgent_at < _GIVE_WAY_S:
                await asyncio.sleep(_GIVE_WAY_S)
            chunk: dict[str, Sighted] = {}
            later, tags = [], 0
            for pair in sighted:
                event = pair[0]
                if (
                    event.id in self._verifying
                    or event.id in chunk
                    or len(chunk) == _CHUNK
                    or tags > _CHUNK_TAGS
                ):
                    later.append(pair)
                else:
                    chunk[event.id] = pair
                    tags += len(event.tags)
            if chunk:
                appended.add(await self._take_chunk(chunk, occasion))
            else:
                await self._verifying[later[0][0].id].wait()
            sighted = later
            if later:
                await asyncio.sleep(0)
        return appended

    async def _take_chunk(self, chunk: dict[str, Sighted], occasion: Occasion) -> Appended:
        done = asyncio.Event()
        self._verifying.update(dict.fromkeys(chunk, done))
        try:
            offered = [event for event, _ in chunk.values()]
            wanted = archive.worth_verifying(self._store, offered)
            wanted |= archive.to_file_again(self._store, offered, occasion, self._clock())
            new = [pair for event_id, pair in chunk.items() if event_id in wanted]
            genuine = await asyncio.to_thread(_genuine, new) if len(new) > _INLINE else _genuine(new)
            now = self._clock.system()
            self._report_forgeries(len(new) - len(genuine), now)
            if occasion.wakes:
                self._remember(genuine)
            if self.housekeeper.is_filling_up:
                occasion = occasion._replace(sheds_at=self._clock())
            return archive.append(self._store, [_held(*pair) for pair in genuine], now, occasion)
        finally:
            for event_id in chunk:
                del self._verifying[event_id]
            done.set()

    def _remember(self, taken: list[Sighted]) -> None:
        self._recent_ids.update(dict.fromkeys(event.id for event, _ in taken))
        while len(self._recent_ids) > _MAX_RECENT_IDS:
            self._recent_ids.popitem(last=False)

    def _report_forgeries(self, count: int, now: float) -> None:
        """Summed up, so that a relay cannot fill the log with them."""
        self._unreported_forgeries += count
        if self._unreported_forgeries and abs(now - self._reported_at) >= _REPORT_EVERY_S:
            log.warning("dropped forged or oversized events", extra={"count": self._unreported_forgeries})
            self._unreported_forgeries, self._reported_at = 0, now


class LiveQueue:
    """One relay's pushed events on their way in, in order. Each has its own, so a flood holds up only it."""

    def __init__(self, take: Callable[[list[Sighted]], Awaitable[None]]) -> None:
        self._take = take
        self._waiting: list[Sighted] = []
        self._has_work = asyncio.Event()
        self._progress = asyncio.Condition()
        self._put = self._stored = 0
        self._backlog_bytes = 0

    def put(self, push: Sighted) -> None:
        self._waiting.append(push)
        self._put += 1
        self._has_work.set()

    async def flush(self) -> None:
        """Wait until everything put so far is stored."""
        target = self._put
        async with self._progress:
            await self._progress.wait_for(lambda: self._stored >= target)

    async def make_room(self, frame_bytes: int) -> None:
        """Call it after each frame. A flood then waits in the relay's socket, and not in our memory."""
        self._backlog_bytes = self._backlog_bytes + frame_bytes if self._waiting else 0
        if self._backlog_bytes >= _MAX_BACKLOG_BYTES:
            await self.flush()

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            batch, self._waiting, self._backlog_bytes = self._waiting, [], 0
            await self._take(batch)
            self._stored += len(batch)
            async with self._progress:
                self._progress.notify_all()


def awaited_games(store: Store, sighted: list[Sighted]) -> set[str]:
    """Where somebody may be waiting for a ruling.

    One event cannot make hundreds of games urgent, and a stranger's cannot make one that is slow to judge.
    """
    signers: defaultdict[str, set[str]] = defaultdict(set)
    for event in (event for event, _ in sighted if event.kind in games.ALERT_KINDS):
        for filing in games.filings(event)[: archive.MAX_ORPHANS_AN_EVENT]:
            signers[filing.topic].add(event.pubkey)
    slow = (name for name, topic in topics.known(store, signers).items() if topic.events > _QUICK_EVENTS)
    by_strangers = {
        name
        for name in filter(games.is_game_ref, slow)
        if signers[name].isdisjoint(verdicts.members(store, [name]))
    }
    return signers.keys() - by_strangers


def _held(event: Event, sighting: Sighting) -> Held:
    seen, arrived = sighting
    return Held(event, seen and floor_ms(seen), arrived and floor_ms(arrived))


def _genuine(sighted: list[Sighted]) -> list[Sighted]:
    return [pair for pair in sighted if is_genuine(pair[0])]
