"""The rulings that are due, and those that we have signed.

A ruling is stored before it is sent, under its match, statement and due time. Whatever crashes, the
same bytes go to every relay, and the same decision is never signed twice.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from engine.events import Event
from engine.gomoku.verdict import Verdict
from workers.store import redis_keys
from workers.store.connection import Store

DeliveryState = Literal["pending", "accepted", "refused", "dropped"]

FOR_GOOD = "nothing: "
"""Begins what a ruling waits for, if waiting will not help."""
_PAGE = 100


class Delivery(msgspec.Struct):
    """Where one ruling stands with one relay."""

    state: DeliveryState = "pending"
    attempts: int = 0
    retry_at: float = 0
    message: str = ""


class Signed(msgspec.Struct):
    game: str
    decision: str
    due: int
    event: Event
    relays: dict[str, Delivery]

    @property
    def name(self) -> str:
        return f"{self.game} {self.decision}"

    @property
    def is_pending(self) -> bool:
        return any(delivery.state == "pending" for delivery in self.relays.values())


class Due(NamedTuple):
    game: str
    disputer: str
    at: int


class Standing(NamedTuple):
    """What the workers last made of a match."""

    progress: str | None
    progress_at: float
    due_since: float


def decision_of(verdict: Verdict) -> str | None:
    """What a ruling on this verdict would say, and when it is due."""
    if verdict.outcome is None or verdict.ruling_due is None:
        return None
    return " ".join(map(str, (*verdict.outcome.statement, verdict.ruling_due)))


def due(store: Store, now: float) -> Iterator[Due]:
    """The most recently due first."""
    first = store.redis.zcount(redis_keys.DUE, f"({now}", "+inf")
    while page := store.redis.zrevrange(redis_keys.DUE, first, first + _PAGE - 1, withscores=True):
        yield from (_due(entry, at) for entry, at in page if at <= now)
        if len(page) < _PAGE:
            return
        first += _PAGE


def next_due(store: Store, after: float) -> float | None:
    found = store.redis.zrangebyscore(redis_keys.DUE, f"({after}", "+inf", 0, 1, withscores=True)
    return float(found[0][1]) if found else None


def waited_s(store: Store, entry: Due, now: float) -> float:
    """For how long a ruling has been ours to make. An old dispute is not late on the day that we find it."""
    return max(now - max(entry.at, standing(store, entry.game).due_since), 0)


def overdue(store: Store, now: float) -> tuple[int, float]:
    """How many rulings are due, and for how long the oldest has waited."""
    oldest = store.redis.zrangebyscore(redis_keys.DUE, "-inf", now, 0, _PAGE, withscores=True)
    waits_s = (waited_s(store, _due(entry, at), now) for entry, at in oldest)
    return store.redis.zcount(redis_keys.DUE, "-inf", now), max(waits_s, default=0)


def _due(entry: str, at: float) -> Due:
    game, _, disputer = entry.partition(" ")
    return Due(game, disputer, int(at))


def races(store: Store) -> tuple[int, int]:
    """Matches settled by our ruling, and by another arbiter's."""
    return store.redis.scard(redis_keys.RACES + "won"), store.redis.scard(redis_keys.RACES + "lost")


def standing(store: Store, game: str) -> Standing:
    progress, progress_at, due_since = store.redis.hmget(
        redis_keys.GAME + game, "progress", "progress_at", "due_since"
    )
    return Standing(progress, float(progress_at or 0), float(due_since or 0))


def hold(store: Store, game: str, reason: str, until_version_after: int | None = None) -> None:
    """Say what a due ruling waits for. With a version, it stops being due until the match changes."""
    store.run("hold", game, reason, until_version_after or "")


def signed(store: Store, game: str) -> list[Signed]:
    """Oldest first."""
    rulings = (msgspec.json.decode(text, type=Signed) for text in store.redis.hvals(redis_keys.SIGNED + game))
    return sorted(rulings, key=lambda ruling: ruling.event.created_at)


def all_signed(store: Store) -> Iterator[Signed]:
    for name in store.redis.scan_iter(f"{redis_keys.SIGNED}*", count=5000):
        yield from signed(store, name.removeprefix(redis_keys.SIGNED))


def unsent(store: Store) -> list[Signed]:
    decisions = (entry.partition(" ") for entry in store.redis.smembers(redis_keys.UNSENT))
    texts = (store.redis.hget(redis_keys.SIGNED + game, decision) for game, _, decision in decisions)
    return [msgspec.json.decode(text, type=Signed) for text in texts]


def unsent_count(store: Store) -> int:
    return int(store.redis.scard(redis_keys.UNSENT))


def add(store: Store, ruling: Signed) -> bool:
    """Store a new ruling, unless this decision has one."""
    pipeline = store.redis.pipeline()
    pipeline.hsetnx(redis_keys.SIGNED + ruling.game, ruling.decision, msgspec.json.encode(ruling))
    if ruling.is_pending:
        pipeline.sadd(redis_keys.UNSENT, ruling.name)
    return bool(pipeline.execute()[0])


def update(store: Store, ruling: Signed) -> None:
    pipeline = store.redis.pipeline()
    pipeline.hset(redis_keys.SIGNED + ruling.game, ruling.decision, msgspec.json.encode(ruling))
    (pipeline.sadd if ruling.is_pending else pipeline.srem)(redis_keys.UNSENT, ruling.name)
    pipeline.execute()


def note_unsent(store: Store, ruling: Signed) -> None:
    store.redis.sadd(redis_keys.UNSENT, ruling.name)
