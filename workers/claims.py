"""One database to one Redis.

The locks in Redis keep a role to one process, and the database holds what that process must know. So all the
processes of a service need the same two, and each side names the other:

- Redis holds a *claim* by the database that it serves. Whoever comes with another database is refused. A
  database that was restored from a backup takes the claim over from the one that it replaces.
- The running service notes a *pulse* in the database. Whoever sees it beat, and finds no lock in its own
  Redis, is refused.
"""

import asyncio
import time
from typing import NoReturn

import msgspec

from workers import old_formats
from workers.bus import Bus
from workers.store import Store, StoreError

_CLAIM = "arbiter2:database"
_PULSE_EVERY_S = 2


class Claim(msgspec.Struct):
    store_id: str
    restored_at: float
    path: str | None
    """Of a SQLite file, so that a command on that machine which is given only `--redis` finds it."""


def claim_on(bus: Bus) -> Claim | None:
    text = bus.redis.get(_CLAIM)
    return msgspec.json.decode(text, type=Claim) if text else None


def claim_redis(store: Store, bus: Bus) -> None:
    """Raises unless this Redis serves this database from now on, and no earlier release runs on it."""
    if old_formats.is_running(bus):
        raise StoreError(old_formats.STILL_RUNNING)
    ours = _claim_by(store)
    bus.redis.set(_CLAIM, msgspec.json.encode(ours), nx=True)
    found = claim_on(bus)
    check_claim(store, found)
    if found != ours:
        bus.redis.set(_CLAIM, msgspec.json.encode(ours))


def check_claim(store: Store, found: Claim | None) -> None:
    """Raises if the claim is another database's."""
    ours = _claim_by(store)
    if found and (found.store_id != ours.store_id or found.restored_at > ours.restored_at):
        raise serves_another(found)


def serves_another(claim: Claim) -> StoreError:
    return StoreError(
        f"this Redis serves another database ({claim.path or 'on PostgreSQL'}). Since 2.0 the record is not "
        "in Redis, so give every machine the same --database postgresql://…, as the upgrade steps in "
        f"CHANGELOG.md say. If that database is gone for good, delete the key {_CLAIM}"
    )


def _claim_by(store: Store) -> Claim:
    path = str(store.path.resolve()) if store.path else None
    return Claim(store.meta("store_id") or "", float(store.meta("restored_at") or 0), path)


async def keep_pulsing(store: Store, bus: Bus) -> NoReturn:
    """For the holder of the `sweep` lock. Each beat also shows that the database takes writes."""
    while True:
        store.set_note("pulse", "", f"{time.time()} {bus.place}")
        bus.note_store_fault(None)
        await asyncio.sleep(_PULSE_EVERY_S)


def check_no_other_service_runs(store: Store, bus: Bus) -> None:
    """It waits for a beat only if the last one is recent, and came with another Redis."""
    pulse = store.note("pulse", "")
    beat_at, _, place = (pulse or "0").partition(" ")
    if place == bus.place or time.time() - float(beat_at) > 30 * _PULSE_EVERY_S or _is_served(bus):
        return
    time.sleep(1.5 * _PULSE_EVERY_S)
    if store.note("pulse", "") != pulse and not _is_served(bus):
        raise StoreError(
            f"another arbiter is running on the database {store.name}, with another Redis: "
            "stop it, or give both the same --redis"
        )


def _is_served(bus: Bus) -> bool:
    return bus.is_up() and bus.is_locked("sweep")
