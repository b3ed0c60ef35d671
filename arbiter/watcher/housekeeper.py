"""Sorting and shedding, beside the watcher's reading.

The work runs in a thread, as it loads heavy games and the loop must keep renewing the watcher's lock.
Events keep coming in meanwhile, so that a dispute does not wait for it. Only when the store has no room
left does the intake wait, and a flood then slows to the pace at which we get rid of it.
"""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from workers import housekeeping
from workers.store import Store
from workers.store.archive import Filed

_CHECK_EVERY_S = 10


class Housekeeper:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._waiting = Filed()
        self._has_work = asyncio.Event()
        self._waiting_is_done = asyncio.Event()

    async def tidy_after(self, filed: Filed) -> None:
        if not (filed.overgrown or filed.needs_shedding):
            return
        # A topic that overgrows again before its sort has begun is growing faster than we sort it.
        is_behind = not set(filed.overgrown).isdisjoint(self._waiting.overgrown)
        self._waiting.add(Filed(overgrown=filed.overgrown, needs_shedding=filed.needs_shedding))
        self._has_work.set()
        if filed.is_out_of_room or is_behind:
            await self._waiting_is_done.wait()

    async def run(self) -> NoReturn:
        while True:
            try:
                await asyncio.wait_for(self._has_work.wait(), _CHECK_EVERY_S)
            except TimeoutError:  # Verdicts and ratings take room too.
                self._waiting.needs_shedding = True
            self._has_work.clear()
            work, is_done = self._waiting, self._waiting_is_done
            self._waiting, self._waiting_is_done = Filed(), asyncio.Event()
            await asyncio.to_thread(housekeeping.tidy, self._store, work, self._clock())
            is_done.set()
