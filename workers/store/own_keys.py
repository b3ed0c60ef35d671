"""The key that the store belongs to, and those that it belonged to before.

The current key is trusted: its events skip the store's limits, and are never shed. A former key may have
leaked, so its name alone earns nothing. What is ours of its events is what the outbox says that we signed.
"""

from collections.abc import Sequence

from workers.store import redis_keys
from workers.store.connection import Store


def former(store: Store) -> list[str]:
    """Oldest first."""
    return (store.meta("former_pubkeys") or "").split()


def hand_over(store: Store, pubkey: str) -> None:
    """A publisher asks whose store it is before it stores a ruling, so this stops one with the old key."""
    old_pubkey = store.meta("pubkey")
    _write(store, pubkey, [*former(store), *([old_pubkey] if old_pubkey else [])])


def add_former(store: Store, pubkeys: Sequence[str]) -> None:
    pubkey = store.meta("pubkey")
    if pubkey and pubkeys:
        _write(store, pubkey, [*pubkeys, *former(store)])


def _write(store: Store, pubkey: str, former_pubkeys: list[str]) -> None:
    others = dict.fromkeys(each for each in former_pubkeys if each != pubkey)
    store._redis.hset(redis_keys.META, mapping={"pubkey": pubkey, "former_pubkeys": " ".join(others)})
