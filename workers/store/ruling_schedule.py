"""The rulings that are due, or will be, and what each one waits for."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from workers.store import redis_keys
from workers.store.connection import Store

_PAGE = 100


class Due(NamedTuple):
    game: str
    disputer: str
    at: int


class LastJudged(NamedTuple):
    """What the workers last made of a match."""

    progress: str | None
    progress_at: float
    due_since: float


class Hold(NamedTuple):
    """Why a due ruling does not go out."""

    reason: str
    """It completes "waiting for …", or if the ruling is withheld, "we will not rule: …"."""
    is_withheld: bool = False
    """Waiting will not help."""
    until_version_after: int | None = None
    """If set, the ruling stops being due until the match changes."""


def due(store: Store, now: float) -> Iterator[Due]:
    """The most recently due first."""
    return _newest_first(store, redis_keys.DUE, now)


def watched(store: Store, now: float) -> Iterator[Due]:
    """Those whose match we watched being played, the most recently due first."""
    return _newest_first(store, redis_keys.DUE_WATCHED, now)


def longest_waiting(store: Store, now: float) -> Iterator[Due]:
    """In the order in which they became ours to make, which is each one's `at`."""
    for first in itertools.count(0, _PAGE):
        page = store._redis.zrange(redis_keys.DUE_WAITING, first, first + _PAGE - 1, withscores=True)
        yield from (_due(entry, at) for entry, at in page if at <= now)
        if len(page) < _PAGE or page[-1][1] > now:
            return


def upcoming(store: Store, now: float, until: float) -> Iterator[Due]:
    """The next few hundred to fall due: the watched ones, soonest first, and then all, soonest first."""

    def soonest(redis_key: str) -> list[Due]:
        page = store._redis.zrangebyscore(redis_key, f"({now}", until, 0, 2 * _PAGE, withscores=True)
        return [_due(entry, at) for entry, at in page]

    every = soonest(redis_keys.DUE)
    if every:
        yield from soonest(redis_keys.DUE_WATCHED) + every


def _newest_first(store: Store, redis_key: str, now: float) -> Iterator[Due]:
    for end in range(store._redis.zcount(redis_key, "-inf", now), 0, -_PAGE):
        page = store._redis.zrange(redis_key, max(end - _PAGE, 0), end - 1, withscores=True)
        yield from (_due(entry, at) for entry, at in reversed(page) if at <= now)


def next_due(store: Store, after: float) -> float | None:
    found = store._redis.zrangebyscore(redis_keys.DUE, f"({after}", "+inf", 0, 1, withscores=True)
    return found[0][1] if found else None


def waited_s(store: Store, entry: Due, now: float) -> float:
    """For how long a ruling has been ours to make. An old dispute is not late on the day that we find it."""
    return max(now - max(entry.at, last_judged(store, entry.game).due_since), 0)


def overdue(store: Store, now: float) -> tuple[int, float]:
    """How many rulings are due and not withheld, and for how long the oldest has waited."""
    oldest = store._redis.zrangebyscore(redis_keys.DUE_WAITING, "-inf", now, 0, 1, withscores=True)
    return store._redis.zcount(redis_keys.DUE_WAITING, "-inf", now), now - oldest[0][1] if oldest else 0


def withheld_count(store: Store) -> int:
    return store._redis.scard(redis_keys.WITHHELD)


def waiting_for(store: Store, game_ref: str) -> str | None:
    return store._redis.hget(redis_keys.GAME + game_ref, "waiting_for")


def last_judged(store: Store, game_ref: str) -> LastJudged:
    fields = ["progress", "progress_at", "due_since"]
    progress, progress_at, due_since = store._redis.hmget(redis_keys.GAME + game_ref, fields)
    return LastJudged(progress, float(progress_at or 0), float(due_since or 0))


def hold(store: Store, game_ref: str, why: Hold) -> None:
    store._run("hold", {"game": game_ref, **why._asdict()})


def _due(entry: str, at: float) -> Due:
    game_ref, _, disputer = entry.partition(" ")
    return Due(game_ref, disputer, int(at))
