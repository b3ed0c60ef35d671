"""Pushed events on their way to the door, in order of arrival."""

import asyncio
from collections.abc import Awaitable, Callable

from engine.events import Event
from workers.store.archive import Sighted

_MAX_BACKLOG = 2000


class LiveQueue:
    def __init__(self, take: Callable[[list[Sighted]], Awaitable[None]]) -> None:
        self._take = take
        self._waiting: list[Sighted] = []
        self._has_work = asyncio.Event()
        self._progress = asyncio.Condition()
        self._put = self._stored = 0

    def put(self, event: Event, seen: float | None) -> None:
        self._waiting.append((event, seen))
        self._put += 1
        self._has_work.set()

    async def flush(self) -> None:
        """Wait until everything put so far is stored."""
        target = self._put
        async with self._progress:
            await self._progress.wait_for(lambda: self._stored >= target)

    async def make_room(self) -> None:
        """A flood waits in the relay's socket, and not in our memory."""
        if len(self._waiting) >= _MAX_BACKLOG:
            await self.flush()

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            batch, self._waiting = self._waiting, []
            await self._take(batch)
            self._stored += len(batch)
            async with self._progress:
                self._progress.notify_all()
