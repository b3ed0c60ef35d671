"""Running a role in one process at a time. Others wait, and take over soon after it dies."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from workers import claims
from workers.bus import Bus, BusLost
from workers.store import Store, StoreLost

log = logging.getLogger(__name__)

LEASE_S = 8
_RENEW_EVERY_S = 2
_TRY_EVERY_S = 0.25


class Lease:
    def __init__(self, store: Store, bus: Bus, role: str) -> None:
        self.store, self.bus = store, bus
        self._lock = bus.lock(role, LEASE_S)
        self._role = role
        self._renewed_at = 0.0

    def confirm(self) -> None:
        """Raise if the lock may have passed to another while this process stood still."""
        if time.time() - self._renewed_at >= LEASE_S:
            raise StoreLost(f"the {self._role} lock has expired")

    async def hold_for(self, work: Callable[["Lease"], Awaitable[None]]) -> None:
        """Wait for the lock, and do the work for as long as we have it, and Redis serves our database."""
        if not self._acquire():
            log.info("standing by, as another process has the lock", extra={"lock": self._role})
            while not self._acquire():
                await asyncio.sleep(_TRY_EVERY_S)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_renewing())
                await work(self)
        finally:
            with suppress(BusLost):
                self._lock.release()

    def _acquire(self) -> bool:
        claims.claim_redis(self.store, self.bus)
        self._renewed_at = time.time()
        return bool(self._lock.acquire(blocking=False))

    async def _keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_EVERY_S)
            asked_at = time.time()
            self._lock.reacquire()
            self._renewed_at = asked_at
            claims.claim_redis(self.store, self.bus)
