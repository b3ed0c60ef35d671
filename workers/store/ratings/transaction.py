"""Where the work on the ratings stands, and the one way to change anything.

All work is done in short steps. A step reads what it needs and queues its writes, which are committed
with the new state unless another step has committed meanwhile. So a kill loses one step at most, and
two jobs at once do no harm. A step does not see its own writes.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import msgspec
import redis
from msgspec import Struct
from redis.client import Pipeline

from workers.store.connection import Store
from workers.store.ratings import rating_keys

FROM_THE_FIRST = "0"
"""A position before every game's."""
FROM_SCRATCH = ""
"""Earlier still: a copy that is stale from here is not even trusted to wind back."""


class Overtaken(Exception):
    """Another job committed a step meanwhile, so this one wrote nothing."""


class Cause(Struct, frozen=True):
    """The result that changed a ladder's past. Of several, it is the earliest."""

    name: str
    players: list[str]
    change: Literal["late", "corrected", "withdrawn"]
    since: str
    """The position from which numbers may have changed."""
    is_certain: bool
    """False for a late result whose players had no later game: it matters only through a counter."""


def likeliest(*causes: Cause | None) -> Cause | None:
    return min(filter(None, causes), key=lambda cause: (not cause.is_certain, cause.since), default=None)


class LadderState(Struct):
    swaps: int = 0
    """How often the copies have swapped. Its parity names the shown copy."""
    shown_stale_from: str | None = None
    working_stale_from: str | None = msgspec.field(default=None, name="hidden_stale_from")  # Its stored name.
    """The position from which that copy does not follow the results, or None if all of it does."""
    agreeing: int = 0
    """How many entries are the same in both copies."""

    takes_backdated: bool = False
    """The current round may take results that need a long replay."""
    took_backdated: bool = False
    next_long_replay_at: float = 0

    owes_notice: bool = False
    """The past has changed since the feed last said so."""
    next_notice_at: float = 0
    suspect: Cause | None = None
    """Of the results collected since the last swap."""
    cause: Cause | None = None
    """For the notice that is owed."""

    retry_at: float | None = None
    """Set while the ladder is left alone after a fault."""

    def mark_stale(self, position: str) -> None:
        if self.shown_stale_from is None or position < self.shown_stale_from:
            self.shown_stale_from = position
        if self.working_stale_from is None or position < self.working_stale_from:
            self.working_stale_from = position

    @property
    def is_level(self) -> bool:
        """Both copies follow all the results."""
        return self.shown_stale_from is None and self.working_stale_from is None


class RatingsState(Struct):
    steps: int = 0
    ladders: dict[str, LadderState] = {}
    resume_at: float | None = None
    """When there is work to do even if no verdict changes."""

    def ladder(self, game_type: str) -> LadderState:
        """A game type that is new to the store starts with an empty ladder."""
        return self.ladders.setdefault(game_type, LadderState())


class Transaction:
    """One step. The classes of this package queue their writes on it, and any write may be empty."""

    def __init__(self, store: Store, state: RatingsState, pipeline: Pipeline) -> None:
        self.store, self.state, self.pipeline = store, state, pipeline

    def update_hash(self, redis_key: str, values: Mapping[str, bytes | float | None]) -> None:
        """None deletes a field."""
        kept = {field: value for field, value in values.items() if value is not None}
        gone = values.keys() - kept.keys()
        if kept:
            self.pipeline.hset(redis_key, mapping=kept)  # type: ignore[arg-type]
        if gone:
            self.pipeline.hdel(redis_key, *gone)

    def update_order(self, redis_key: str, *, remove: Iterable[str] = (), add: Iterable[str] = ()) -> None:
        """For a sorted set that is in lexical order."""
        removed, added = list(remove), dict.fromkeys(add, 0)
        if removed:
            self.pipeline.zrem(redis_key, *removed)
        if added:
            self.pipeline.zadd(redis_key, added)


def read_state(store: Store) -> RatingsState:
    text = store._redis.get(rating_keys.RATINGS)
    return msgspec.json.decode(text, type=RatingsState) if text else RatingsState()


def commit(store: Store, step: Callable[[Transaction], bool]) -> bool:
    """Take one step, and return what it returns. If the step raises, nothing is written."""
    try:
        with store._redis.pipeline() as pipeline:
            pipeline.watch(rating_keys.RATINGS)  # type: ignore[no-untyped-call]
            state = read_state(store)
            before = msgspec.json.encode(state)
            pipeline.multi()
            try:
                more = step(Transaction(store, state, pipeline))
            except Exception:
                if read_state(store).steps != state.steps:  # What it read was changing under it.
                    raise Overtaken from None
                raise
            if len(pipeline) or msgspec.json.encode(state) != before:
                state.steps += 1
                pipeline.set(rating_keys.RATINGS, msgspec.json.encode(state))
                pipeline.execute()
            return more
    except redis.WatchError:
        raise Overtaken from None


def read_fields(store: Store, redis_key: str, fields: list[str]) -> dict[str, str]:
    """Those of a hash's fields that exist, in the order asked."""
    values = store._redis.hmget(redis_key, fields) if fields else []
    return {field: value for field, value in zip(fields, values, strict=True) if value is not None}


def read_latest(store: Store, redis_key: str, limit: int, before: str | None = None) -> list[str]:
    """From the end of a sorted set that is in lexical order, backwards."""
    upper = f"({before}" if before else "+"
    return list(store._redis.zrevrangebylex(redis_key, upper, "-", 0, limit))


def read_players_latest(
    store: Store, redis_key: str, pubkey: str, limit: int, before: str | None
) -> list[str]:
    """The same for one player's positions, from a sorted set of `<pubkey> <position>`."""
    upper, lower = f"({pubkey} {before or '~'}", f"({pubkey} "  # "~" sorts after every position.
    lines = store._redis.zrevrangebylex(redis_key, upper, lower, 0, limit)
    return [line.removeprefix(f"{pubkey} ") for line in lines]
