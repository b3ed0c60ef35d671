"""Taking things out of the store. `workers.housekeeping` chooses what."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from engine import jsontext
from engine.admission import Held, Sorting
from engine.evidence import TOLERANCE_S
from workers.store import redis_keys
from workers.store.archive import StoredTopic
from workers.store.connection import Store
from workers.store.filing_plan import Sighting
from workers.store.limits import MAX_LATE_OPENINGS, MAX_ORPHAN_TOPICS, SORT_EVERY_BYTES

GameTier = Literal["untaken", "unplayed"]
_GAME_TIERS = {"untaken": redis_keys.UNTAKEN, "unplayed": redis_keys.UNPLAYED}


def apply_sorting(
    store: Store, stored: StoredTopic, sorting: Sorting, now: float, *, is_thorough: bool
) -> None:
    """A thorough sort has left nothing to shed."""
    dropped = set(sorting.dropped)
    kept_bytes = sum(each.size for each in stored.held if each.event.id not in dropped)
    change = {
        "topic": stored.topic,
        "now": now,
        "sorts": stored.sorts,
        "sort_at": stored.received_bytes + max(SORT_EVERY_BYTES, kept_bytes // 4),
        "is_thorough": is_thorough,
        "members": sorting.members,
        "members_as_loaded": stored.members,
        "dropped": sorting.dropped,
        "bodies_dropped": sorting.bodies_dropped,
        "losses": msgspec.json.encode(sorting.losses).decode() if sorting.losses else None,
        "is_sealed": sorting.is_sealed,
    }
    store._run("apply_sorting", change)


def shed(
    store: Store,
    *,
    orphans: Sequence[str] = (),
    bodies: Sequence[str] = (),
    games: Mapping[str, int] | None = None,
) -> None:
    """`games` gives each one's version as it was loaded. One that has changed since then stays."""
    if orphans or bodies or games:
        store._run("shed", {"orphans": orphans, "bodies": bodies, "games": games or {}})


def remember_late_openings(store: Store, openings: Sequence[Held]) -> None:
    """Without the `seen` of a rebroadcast opening, the events rebroadcast with it would look late (W1)."""
    sightings = {
        held.event.id: jsontext.dumps(Sighting(held.seen, held.arrived))
        for held in openings
        if held.seen and held.seen > held.event.created_at + TOLERANCE_S
    }
    if not sightings:
        return
    if store._redis.hlen(redis_keys.LATE_OPENINGS) + len(sightings) > MAX_LATE_OPENINGS:
        store._redis.unlink(redis_keys.LATE_OPENINGS)
    store._redis.hset(redis_keys.LATE_OPENINGS, mapping=sightings)


def oldest_orphans(store: Store, limit: int) -> list[str]:
    return store._redis.zrange(redis_keys.ORPHANS, 0, limit - 1)


def surplus_orphans(store: Store) -> list[str]:
    surplus = store._redis.zcard(redis_keys.ORPHANS) - MAX_ORPHAN_TOPICS
    return oldest_orphans(store, surplus) if surplus > 0 else []


def take_junkiest_topic(store: Store, least_bytes: int) -> str | None:
    found = store._redis.zrangebyscore(redis_keys.UNSORTED, "-inf", -least_bytes, 0, 1)
    if not found:
        return None
    store._redis.zrem(redis_keys.UNSORTED, found[0])
    return found[0]


def largest_bodies(store: Store, limit: int) -> list[str]:
    return store._redis.zrange(redis_keys.PADDED, 0, limit - 1)


def first_games(store: Store, tier: GameTier, limit: int) -> list[str]:
    return store._redis.zrange(_GAME_TIERS[tier], 0, limit - 1)


def spare_game(store: Store, game_ref: str, *, unplayed_since: float | None = None) -> None:
    """It is never shed, or with `unplayed_since`, only once nothing else is left."""
    pipeline = store._redis.pipeline()
    pipeline.zrem(redis_keys.UNTAKEN, game_ref)
    if unplayed_since is None:
        pipeline.zrem(redis_keys.UNPLAYED, game_ref)
    else:
        pipeline.zadd(redis_keys.UNPLAYED, {game_ref: unplayed_since})
    pipeline.execute()
