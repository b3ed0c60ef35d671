"""Keeping the store on its disk and within its budget, beside the watcher's reading.

The work runs in a thread, and events keep coming in meanwhile, so that a dispute does not wait for it. Only
when the budget is reached does the intake wait, and a flood then slows to the pace at which we shed it. If
nothing is left to shed, the watcher hangs up until there is room.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from workers.store import Store, room

log = logging.getLogger(__name__)

_FLUSH_EVERY_S = 1
"""So a power cut loses about this much, and the proof of reading with it."""
_LOOK_EVERY_S = 0.25  # Shedding a tenth of a large store takes minutes, and nobody waits for all of that.
_IDLE_ROUNDS = 10  # Verdicts and ratings take room too, so we look this often even if nothing has come.


class StoreFull(Exception):
    """The budget is reached, and nothing more may be shed."""


class Housekeeper:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._has_appended = True
        self.is_filling_up = False
        self._is_short_of_room = asyncio.Event()
        self._is_full = asyncio.Event()
        """And nothing is left to shed."""

    async def after_appending(self) -> None:
        self._has_appended = True
        while not self._is_full.is_set() and self._look().is_full:
            await asyncio.sleep(_LOOK_EVERY_S)

    async def until_there_is_room(self) -> None:
        while self._is_full.is_set() or self._look().is_full:
            await asyncio.sleep(_LOOK_EVERY_S)

    def _look(self) -> room.Usage:
        usage = room.usage(self._store)
        self.is_filling_up = usage.is_filling_up
        if usage.is_short_of_room:
            self._is_short_of_room.set()
        return usage

    async def fail_when_full(self) -> NoReturn:
        await self._is_full.wait()
        raise StoreFull("the store is full, so we have stopped reading")

    async def run(self) -> NoReturn:
        room.look_for_orphans_again(self._store)
        while True:
            self._has_appended = False
            self._is_short_of_room.clear()
            self._note(await asyncio.to_thread(self._tidy))
            await self._rest()

    def _tidy(self) -> room.Usage:
        room.shed(self._store, self._clock)
        self._store.flush()
        return room.usage(self._store)

    def _note(self, usage: room.Usage) -> None:
        if usage.is_full and not self._is_full.is_set():
            log.error("the store is full, so reading stops", extra={"bytes": usage.used_bytes})
            self._is_full.set()
        elif self._is_full.is_set() and not usage.is_full:
            log.info("the store has room again")
            self._is_full.clear()

    async def _rest(self) -> None:
        for _ in range(_IDLE_ROUNDS):
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_EVERY_S):
                    await self._is_short_of_room.wait()
            if self._has_appended or self._is_full.is_set():
                return
