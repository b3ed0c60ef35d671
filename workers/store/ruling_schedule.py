"""The rulings that are due, or will be, and what each one waits for."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, bindparam, delete, func, insert, select, tuple_, update

from engine import jsontext
from engine.game import Outline
from workers.store.database import among
from workers.store.schema import due_rulings, games, key_of, topics, verdicts
from workers.store.store import Store

_PAGE = 100

_due = due_rulings.c
_WITH_NAMES = due_rulings.join(topics, topics.c.number == _due.game)
_IS_QUEUED = ~_due.is_parked
_IS_WAITING = _IS_QUEUED & ~_due.is_withheld
_OF_NUMBER = _due.game == bindparam("number")
_SCHEDULED = select(_due.disputer, _due.known_at).where(_OF_NUMBER)
_ADD, _CHANGE = insert(due_rulings), update(due_rulings).where(_OF_NUMBER)
_REMOVE = delete(due_rulings).where(_OF_NUMBER)
_AMONG = select(topics.c.name).select_from(_WITH_NAMES).where(among(topics.c.key, "keys"))
_NEXT_DUE = select(func.min(_due.due_at)).where(_due.due_at > bindparam("after"), _IS_QUEUED)
_STATE = (
    select(*games.c["version", "judged_version"], *verdicts.c["progress", "progress_at"], due_rulings)
    .select_from(topics.join(games).join(verdicts).outerjoin(due_rulings))
    .where(topics.c.key == bindparam("key"))
)


class Due(NamedTuple):
    game: str
    disputer: str
    at: int


class LastJudged(NamedTuple):
    """What the workers last made of a match."""

    version: int = 0
    progress: str | None = None
    progress_at: float = 0
    due_since: float = 0


class Hold(NamedTuple):
    """Why a due ruling does not go out."""

    reason: str
    """It completes "waiting for …", or if the ruling is withheld, "we will not rule: …"."""
    is_withheld: bool = False
    """Waiting will not help."""
    until_version_after: int | None = None
    """If set, the ruling stops being due until the match changes."""


class _Order:
    """The due rulings by one of their times, a page at a time, so that the first few cost little."""

    def __init__(self, time: Column[Any], condition: ColumnElement[bool], *, is_rising: bool) -> None:
        self._is_rising = is_rising
        place = tuple_(time, _due.game)
        start = tuple_(bindparam("time", type_=time.type), bindparam("game", type_=_due.game.type))
        self._query = (
            select(topics.c.name, _due.disputer, time, _due.game)
            .select_from(_WITH_NAMES)
            .where(condition, place > start if is_rising else place < start)
            .order_by(*(column if is_rising else column.desc() for column in (time, _due.game)))
            .limit(_PAGE)
        )

    def between(self, store: Store, after: float, until: float) -> Iterator[Due]:
        time, game = math.floor(after if self._is_rising else until), 2**62
        while rows := store.rows(self._query, time=time, game=game):
            for game_ref, disputer, time, game in rows:  # noqa: B007
                if not after < time <= until:
                    return
                yield Due(game_ref, disputer, int(time))
            if len(rows) < _PAGE:
                return


_NEWEST = _Order(_due.due_at, _IS_QUEUED, is_rising=False)
_NEWEST_WATCHED = _Order(_due.due_at, _IS_QUEUED & _due.is_watched, is_rising=False)
_SOONEST = _Order(_due.due_at, _IS_QUEUED, is_rising=True)
_SOONEST_WATCHED = _Order(_due.due_at, _IS_QUEUED & _due.is_watched, is_rising=True)
_LONGEST_WAITING = _Order(_due.ours_at, _IS_WAITING, is_rising=True)


def schedule(store: Store, number: int, outline: Outline, watched_if_after: float, now: float) -> None:
    """With each verdict. A ruling is due a whole wait after the last move. If we had that move for half of
    that wait, we watched the play."""
    before = store.row(_SCHEDULED, number=number)
    if before and (outline.ruling_due is None or outline.disputer != before.disputer):
        store.write(_REMOVE, {"number": number})
        before = None
    if outline.ruling_due is None:
        return
    ours_at = max(outline.ruling_due, before.known_at if before else now)
    row = {"due_at": outline.ruling_due, "ours_at": ours_at, "is_watched": ours_at > watched_if_after}
    if before:
        store.write(_CHANGE, {"number": number, "is_parked": False, **row})
    else:
        store.write(_ADD, {"game": number, "disputer": outline.disputer, "known_at": now, **row})


def scheduled(store: Store, game_refs: Iterable[str]) -> list[str]:
    """Those of these games that have a ruling due, now or later."""
    return [row.name for row in store.rows_among(_AMONG, "keys", map(key_of, game_refs))]


def due(store: Store, now: float) -> Iterator[Due]:
    """The most recently due first."""
    return _NEWEST.between(store, -1, now)


def watched(store: Store, now: float) -> Iterator[Due]:
    """Those whose match we watched being played, the most recently due first."""
    return _NEWEST_WATCHED.between(store, -1, now)


def longest_waiting(store: Store, now: float) -> Iterator[Due]:
    """In the order in which they became ours to make, which is each one's `at`."""
    return _LONGEST_WAITING.between(store, -1, now)


def upcoming(store: Store, now: float, until: float) -> Iterator[Due]:
    """The next few hundred to fall due: the watched ones, soonest first, and then all, soonest first."""
    for order in _SOONEST_WATCHED, _SOONEST:
        yield from islice(order.between(store, now, until), 2 * _PAGE)


def next_due(store: Store, after: float) -> float | None:
    found: float | None = store.value(_NEXT_DUE, after=math.floor(after))
    return found


def waited_s(store: Store, entry: Due, now: float) -> float:
    """For how long a ruling has been ours to make. An old dispute is not late on the day that we find it."""
    return max(now - max(entry.at, last_judged(store, entry.game).due_since), 0)


def overdue(store: Store, now: float) -> tuple[int, float]:
    """How many rulings are due and not withheld, and for how long the oldest has waited."""
    ((count, oldest),) = store.rows(
        select(func.count(), func.min(_due.ours_at)).where(_due.ours_at <= now, _IS_WAITING)
    )
    return count, now - oldest if count else 0


def withheld_count(store: Store) -> int:
    return int(store.value(select(func.count()).where(_due.is_withheld)))


def waiting_for(store: Store, game_ref: str) -> str | None:
    state = store.row(_STATE, key=key_of(game_ref))
    return jsontext.loads(state.waiting_for) if state and state.waiting_for else None


def last_judged(store: Store, game_ref: str) -> LastJudged:
    state = store.row(_STATE, key=key_of(game_ref))
    if state is None:
        return LastJudged()
    return LastJudged(state.judged_version, state.progress, state.progress_at, state.known_at or 0)


def hold(store: Store, game_ref: str, why: Hold) -> None:
    with store.writing():
        state = store.row(_STATE, key=key_of(game_ref))
        if state and state.game:
            is_parked = state.version == why.until_version_after
            row = {
                "waiting_for": jsontext.dumps(why.reason),
                "is_withheld": why.is_withheld,
                "is_parked": is_parked,
            }
            store.write(_CHANGE, {"number": state.game, **row})
