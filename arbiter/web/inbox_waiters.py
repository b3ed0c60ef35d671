"""The clients that are waiting for an inbox to change.

None of them holds a thread or a Redis connection. While anybody waits, one task asks the store five times
a second for the stamps of all their inboxes, and wakes each client whose stamp has changed, whose moment
has come or who has hung up. A stamp is state and not a message, so no change can be missed.
"""

import asyncio
import resource
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from aiohttp import web

from arbiter.web.context import HttpError
from arbiter.web.lanes import Lanes
from workers.store import Store, StoreLost, inboxes

MAX_WAITING = 2000
MAX_WAITING_A_CLIENT = 50
_POLL_EVERY_S = 0.2
_OTHER_FILES = 500  # For the requests that do not wait, the streams and Redis.


class _Sleeper(NamedTuple):
    pubkey: str
    stamp: str | None
    has_other_reason: Callable[[], bool]


class Waiters:
    def __init__(self, store: Store, lanes: Lanes) -> None:
        self._store, self._lanes = store, lanes
        self.capacity = min(MAX_WAITING, _allow_open_files(MAX_WAITING + _OTHER_FILES) - _OTHER_FILES)
        self.by_client: Counter[str] = Counter()
        self.dismissed = False
        self._count = 0
        self._sleepers: dict[asyncio.Event, _Sleeper] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def place(self, client: str, *, is_limited: bool) -> Iterator[None]:
        if is_limited and self.by_client[client] >= MAX_WAITING_A_CLIENT:
            detail = f"{MAX_WAITING_A_CLIENT} of your requests are waiting already: ask without `wait`"
            raise HttpError(429, detail, {"Retry-After": "5"})
        if self._count >= self.capacity:
            raise HttpError(503, "too many requests are waiting: ask without `wait`", {"Retry-After": "5"})
        self._count += 1
        self.by_client[client] += 1
        try:
            yield
        finally:
            self._count -= 1
            self.by_client[client] -= 1
            if not self.by_client[client]:
                del self.by_client[client]

    async def sleep(self, pubkey: str, stamp: str | None, has_other_reason: Callable[[], bool]) -> None:
        """Until this inbox has another stamp, or there is another reason to wake."""
        woken = asyncio.Event()
        self._sleepers[woken] = _Sleeper(pubkey, stamp, has_other_reason)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await woken.wait()
        finally:
            del self._sleepers[woken]

    async def dismiss(self, _app: web.Application) -> None:
        self.dismissed = True
        if self._polling:
            self._polling.cancel()
        for woken in self._sleepers:
            woken.set()

    async def _poll(self) -> None:
        while self._sleepers:
            sleepers = dict(self._sleepers)
            pubkeys = [sleeper.pubkey for sleeper in sleepers.values()]
            try:
                stamps = await self._lanes.read(inboxes.stamps, self._store, pubkeys)
            except StoreLost:  # Each one's own read then gets it a 503.
                for woken in sleepers:
                    woken.set()
            else:
                for (woken, sleeper), stamp in zip(sleepers.items(), stamps, strict=True):
                    if stamp != sleeper.stamp or sleeper.has_other_reason():
                        woken.set()
            await asyncio.sleep(_POLL_EVERY_S)


def _allow_open_files(wanted: int) -> int:
    """Each client is an open file, and the usual soft limit is 1,024. Returns how many may be open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed


WAITERS = web.AppKey("waiters", Waiters)
