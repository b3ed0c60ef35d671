"""Where the work on the ratings stands, and the one way to change anything.

All work is done in short steps. A step reads what it needs, queues its writes, and commits them with
the new state, unless another step has committed meanwhile. So a kill loses one step at most, and two
jobs at once do no harm.

Each ladder has two copies. Readers get the shown one, and only the hidden one is ever written.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field
from redis import WatchError

from engine.ratings.results import VERDICTS
from workers.store import Store
from workers.store.ratings import rating_keys

FROM_SCRATCH, FROM_THE_FIRST = "", "0"
"""Positions before every game's. A copy that is stale from scratch is not even trusted to wind back."""


class Copy(NamedTuple):
    """The keys of one copy of a ladder."""

    standings: str
    """Hash: player to `Standing`."""
    table: str
    """Sorted set: each player's `table_place`."""
    counts: str
    """Hash: the ladder's counts."""
    entries: str
    """Hash: a game's name to its `Entry`."""
    applied: str
    """Sorted set: the entries' positions."""
    rated: str
    """Sorted set: the same without repeats."""
    history: str
    """Sorted set: `<player> <position>`."""

    @classmethod
    def of(cls, game: str, number: int) -> "Copy":
        return cls(*(f"{rating_keys.LADDER}{game}:{number % 2}:{part}" for part in cls._fields))


class Progress(Struct):
    """Of one ladder."""

    swaps: int = 0
    """Its parity names the shown copy."""
    shown_stale_from: str | None = None
    hidden_stale_from: str | None = None
    """The position from which that copy does not follow the results, or None if all of it does."""
    agreeing: int = 0
    """How many entries are the same in both copies."""

    def mark_stale(self, position: str) -> None:
        self.shown_stale_from, self.hidden_stale_from = (
            position if stale_from is None else min(position, stale_from)
            for stale_from in (self.shown_stale_from, self.hidden_stale_from)
        )

    @property
    def is_level(self) -> bool:
        return self.shown_stale_from is None and self.hidden_stale_from is None


class State(Struct):
    steps: int = 0
    ladders: dict[str, Progress] = field(default_factory=lambda: {game: Progress() for game in VERDICTS})


class Work(NamedTuple):
    """What a step is given. It reads from `store`, and changes `state` and queues on `writes`."""

    store: Store
    state: State
    writes: Any
    now: float


def read_state(store: Store) -> State:
    text = store.redis.get(rating_keys.RATINGS)
    return msgspec.json.decode(text, type=State) if text else State()


def commit(store: Store, step: Callable[[Work], bool], now: float) -> bool:
    """Take one step, and return what it returns. Raises WatchError, with nothing written, if overtaken."""
    with store.redis.pipeline() as writes:
        writes.watch(rating_keys.RATINGS)
        state = read_state(store)
        before = msgspec.json.encode(state)
        writes.multi()
        try:
            more = step(Work(store, state, writes, now))
        except Exception:
            if read_state(store).steps != state.steps:  # What it read was changing under it.
                raise WatchError from None
            raise
        if len(writes) or msgspec.json.encode(state) != before:
            state.steps += 1
            writes.set(rating_keys.RATINGS, msgspec.json.encode(state)).execute()
        return more


def fields(store: Store, key: str, names: list[str]) -> list[str | None]:
    """HMGET, which refuses an empty list."""
    return list(store.redis.hmget(key, names)) if names else []


def name_at(position: str) -> str:
    return position.partition(" ")[2]
