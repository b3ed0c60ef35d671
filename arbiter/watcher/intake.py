"""The door through which every event from a relay enters the store.

An event is verified once, however many relays bring it: ids that the store holds are dropped unread,
and a copy that another task is verifying waits for that task. It is then looked at again, since the
other copy may have been forged (E1).
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from engine import games
from engine.events import is_genuine
from workers.store import Store, archive
from workers.store.archive import Filed, Sighted

log = logging.getLogger(__name__)

_INLINE = 8  # So few signatures cost less than the trip to a thread.
_CHUNK = 250
_GIVE_WAY_S = 0.05  # A backfill leaves the cores to a dispute for about as long as its ruling takes.
_HEAD_START_S = 0.5  # For an urgent job, so that the sweep does not queue a second one beside it.


class Intake:
    def __init__(
        self, store: Store, judge_at_once: Callable[[list[str]], None], clock: Callable[[], float]
    ) -> None:
        self._store, self._judge_at_once, self._clock = store, judge_at_once, clock
        self._verifying: dict[str, asyncio.Event] = {}
        self._urgent_at = 0.0

    async def take_urgently(self, sighted: list[Sighted], **how: Any) -> Filed:
        """For games in which somebody waits for a ruling."""
        self._urgent_at = self._clock()
        filed = await self.take(sighted, look_at=self._clock() + _HEAD_START_S, **how)
        self._judge_at_once(list(dict.fromkeys(filed.games)))
        return filed

    async def take(self, sighted: list[Sighted], **how: Any) -> Filed:
        """Verify and store events. `how` is for `archive.file`."""
        total = Filed(0, [], [])
        while sighted:
            if len(sighted) >= _CHUNK and self._clock() - self._urgent_at < _GIVE_WAY_S:
                await asyncio.sleep(_GIVE_WAY_S)
            ours: dict[str, Sighted] = {}
            later = []
            for pair in sighted:
                event_id = pair[0].id
                if event_id in self._verifying or event_id in ours or len(ours) == _CHUNK:
                    later.append(pair)
                else:
                    ours[event_id] = pair
            if ours:
                filed = await self._take_chunk(ours, how)
                total = Filed(
                    total.new_events + filed.new_events,
                    total.games + filed.games,
                    total.orphans + filed.orphans,
                )
            else:
                await self._verifying[later[0][0].id].wait()
            sighted = later
        return total

    async def _take_chunk(self, chunk: dict[str, Sighted], how: dict[str, Any]) -> Filed:
        done = asyncio.Event()
        self._verifying.update(dict.fromkeys(chunk, done))
        try:
            held = archive.held(self._store, list(chunk))
            new = [pair for event_id, pair in chunk.items() if event_id not in held]
            genuine = await asyncio.to_thread(_genuine, new) if len(new) > _INLINE else _genuine(new)
            return archive.file(self._store, genuine + self._shared(chunk, held), self._clock(), **how)
        finally:
            for event_id in chunk:
                del self._verifying[event_id]
            done.set()

    def _shared(self, chunk: dict[str, Sighted], held: set[str]) -> list[Sighted]:
        """Held events of several topics are filed again, from our copy: one topic may have had no room."""
        shared = (event_id for event_id in held if len(games.filings(chunk[event_id][0])) > 1)
        return [(event, None) for event_id in shared if (event := archive.get(self._store, event_id))]


def _genuine(sighted: list[Sighted]) -> list[Sighted]:
    genuine = [pair for pair in sighted if is_genuine(pair[0])]
    if len(genuine) < len(sighted):
        log.warning("dropped forged or oversized events", extra={"count": len(sighted) - len(genuine)})
    return genuine
