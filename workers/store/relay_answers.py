"""How each relay treats what we publish, for the operator to see and for the next publisher to remember."""

import msgspec

from workers.store import redis_keys
from workers.store.connection import Store


class RelayAnswers(msgspec.Struct):
    """What one relay has done with our rulings."""

    refusal: str | None = None
    """The relay's own words when it last refused a ruling."""
    refused_at: float | None = None
    """When it last refused a ruling. Null if it has refused none."""
    is_refusing: bool = False
    """It has taken no ruling since that refusal."""
    swallows: bool = False
    """It answered `OK true` for the last ruling that we asked it for, and did not have it."""
    work_bits: int = 0
    """The NIP-13 work that it last demanded, which may be more than we will mine."""
    work_demanded_at: float = 0
    """When it last demanded work, or 0 if it has not."""


def by_relay(store: Store) -> dict[str, RelayAnswers]:
    """By URL. A relay that has never given trouble may be missing."""
    stored = store._redis.hgetall(redis_keys.RELAY_ANSWERS)
    return {url: msgspec.json.decode(text, type=RelayAnswers) for url, text in stored.items()}


def save(store: Store, url: str, answers: RelayAnswers) -> None:
    store._redis.hset(redis_keys.RELAY_ANSWERS, url, msgspec.json.encode(answers))
