"""Whose ruling settled each dispute."""

from workers.store import redis_keys
from workers.store.connection import Store


def won_and_lost(store: Store) -> tuple[int, int]:
    """Matches settled by our ruling, and by another arbiter's."""
    return store._redis.scard(redis_keys.RACES + "won"), store._redis.scard(redis_keys.RACES + "lost")
