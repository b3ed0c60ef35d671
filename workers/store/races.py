"""Whose ruling settled each dispute. `lua/write_verdict.lua` decides that, with each verdict."""

from collections.abc import Iterable

from engine.events import Event
from workers.store import outbox, redis_keys
from workers.store.connection import Store


def won_and_lost(store: Store) -> tuple[int, int]:
    """Matches settled by our ruling, and by another arbiter's."""
    return store._redis.scard(redis_keys.RACES + "won"), store._redis.scard(redis_keys.RACES + "lost")


def is_won(store: Store, game_ref: str) -> bool:
    return bool(store._redis.sismember(redis_keys.RACES + "won", game_ref))


def our_event_ids(store: Store, game_ref: str, events: Iterable[Event]) -> set[str]:
    """The ids of those by the store's key. A former key's are ours only if the outbox has them."""
    pubkey, signed_ids = store.meta("pubkey"), outbox.event_ids(store, game_ref)
    return {event.id for event in events if event.pubkey == pubkey or event.id in signed_ids}
