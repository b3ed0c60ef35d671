"""The last profile and leaderboards that we signed."""

import msgspec

from engine import jsontext
from engine.events import Event
from workers.store import redis_keys
from workers.store.connection import Store


class Notice(msgspec.Struct):
    event: Event
    attempts_left: dict[str, int] = {}
    """By relay. One that is not listed has them all."""
    copies: list[Event] = []
    """The same words with more work, for relays that demand it."""


def by_name(store: Store) -> dict[str, Notice]:
    stored = store._redis.hgetall(redis_keys.NOTICES)
    return {name: jsontext.loads_as(text, Notice) for name, text in stored.items()}


def save(store: Store, name: str, notice: Notice) -> None:
    store._redis.hset(redis_keys.NOTICES, name, jsontext.dumps(notice))
