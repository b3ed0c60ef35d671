"""The locks of the roles that run in one process at a time."""

from redis.lock import Lock

from workers.store import redis_keys
from workers.store.connection import Store


def for_role(store: Store, role: str, lasts_s: float) -> Lock:
    return Lock(store.redis, redis_keys.LOCK + role, timeout=lasts_s, thread_local=False)


def is_held(store: Store, role: str) -> bool:
    return bool(store.redis.exists(redis_keys.LOCK + role))
