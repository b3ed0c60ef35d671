"""The keys that the operator has hidden.

Nothing stored is changed, so hiding and unhiding take effect at once, and no verdict or rating depends on
them. Instead, each of the three ways to what a key wrote or ranks asks this list whenever it is read:
- `verdicts`, the only reader of stored verdicts, takes the key's words out of each;
- `arbiter.web.people`, the only reader of profiles, gives it no name;
- `workers.ratings.ladders` gives it no row and no rank.

The list has a *stamp* that changes with it. A process keeps its copy for as long as the stamp is the same.
"""

import uuid
from collections.abc import Mapping
from functools import lru_cache

from workers.store import redis_keys
from workers.store.connection import Store

MAX_HIDDEN = 10_000
"""Each read of a ladder looks up all of them."""
STAMP_FIELD = "hidden_stamp"


def stamp(store: Store) -> str | None:
    return store.meta(STAMP_FIELD)


def pubkeys(store: Store) -> Mapping[str, int]:
    """Each with the time at which it was hidden."""
    return pubkeys_at(store, stamp(store))


@lru_cache(maxsize=1)
def pubkeys_at(store: Store, stamp: str | None) -> Mapping[str, int]:
    found = store._redis.hgetall(redis_keys.HIDDEN) if stamp else {}
    return {pubkey: int(since) for pubkey, since in found.items()}


def hide(store: Store, since: Mapping[str, int]) -> None:
    """By pubkey. One that is hidden already keeps its time."""
    transaction = store._redis.pipeline()
    for pubkey, moment in since.items():
        transaction.hsetnx(redis_keys.HIDDEN, pubkey, str(moment))
    transaction.hset(redis_keys.META, STAMP_FIELD, uuid.uuid4().hex)
    transaction.execute()


def unhide(store: Store, pubkey: str) -> None:
    transaction = store._redis.pipeline()
    transaction.hdel(redis_keys.HIDDEN, pubkey)
    transaction.hset(redis_keys.META, STAMP_FIELD, uuid.uuid4().hex)
    transaction.execute()
