"""The locks of the roles that run in one process at a time."""

from redis.lock import Lock

from workers.store import redis_keys
from workers.store.connection import Store


def for_role(store: Store, role: str, lasts_s: float) -> Lock:
    return store._redis.lock(redis_keys.LOCK + role, lasts_s, thread_local=False)


def is_held(store: Store, role: str) -> bool:
    return bool(store._redis.exists(redis_keys.LOCK + role))
