"""One relay's pushed events on their way to the store, in order of arrival.

Each relay has a queue of its own, so that one relay's flood holds up only that relay.
"""

import asyncio
from collections.abc import Awaitable, Callable

from engine.events import Event

_MAX_BACKLOG_BYTES = 1024 * 1024


Push = tuple[Event, float]
"""An event and its `seen`."""


class LiveQueue:
    def __init__(self, take: Callable[[list[Push]], Awaitable[None]]) -> None:
        self._take = take
        self._waiting: list[Push] = []
        self._has_work = asyncio.Event()
        self._progress = asyncio.Condition()
        self._put = self._stored = 0
        self._backlog_bytes = 0

    def put(self, push: Push) -> None:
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
