"""The job that keeps the ladders and the feed current, in short transactions that it can stop between.

A new result is rated at once, wherever it falls, and so are stale games near the end of a ladder. Anyone can
sign a game that ended years ago, though, and one such game can make all the later ones stale. So older stale
games are left to a *sweep*, which goes down the ladder once. It then rests for several times as long as it
worked, and whatever became stale behind it shares the next sweep.

The proven ratings depend on all the games at once. They are computed outside any transaction, and rest too.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import msgspec
from msgspec.structs import replace

from engine import jsontext
from engine.games import GAMES
from engine.ratings import proven
from workers.ratings import feed, rating
from workers.ratings.rating import Rater, Update
from workers.store import Store
from workers.store.database import in_batches
from workers.store.ratings import anchors, results, standings
from workers.store.ratings.feed import Cause

BATCH = 40
"""Games in one transaction."""
MAX_BYTES = 128 * 1024
"""Of verdicts, in one transaction. Games of many players come fewer at a time."""
RECENT = 100
"""So many games at the end of a ladder never wait for a sweep."""
REST_PER_GAME_S = 0.005
"""After a sweep, for each game that it rated."""
RECORDS_A_SECOND = 20_000
"""The proven ratings rest a whole second for so many records of one player against another."""
NOTICE_EVERY_S = 600
"""For each ladder. All its revisions in that time share the next notice."""
_PROVING_TAKES_AT_MOST_S = 60
_BUDGET_S = 1
_GIVE_WAY_S = 0.002  # Another writer looks for its turn once a millisecond.


class _Ladder(msgspec.Struct):
    sweep_from: str = ""
    swept: int = 0
    """The games that this sweep has rated. It is 0 between sweeps."""
    next_sweep_at: float = 0
    owes_notice: bool = False
    cause: Cause | None = None
    next_notice_at: float = 0


class _State(msgspec.Struct):
    cursor: int = 0
    """The number of the last verdict that was taken."""
    ladders: dict[str, _Ladder] = {}
    proven_for: int = 0
    """The count of `anchors.CHANGES` that the proven ratings reflect."""
    next_proving_at: float = 0

    def of(self, ladder: str) -> _Ladder:
        return self.ladders.setdefault(ladder, _Ladder())


def is_due(store: Store, now: float) -> bool:
    return next(_tasks(store, now), None) is not None


def catch_up(store: Store, now: float) -> None:
    """Work for about a second. Call again whenever it `is_due`."""
    stop_at = time.monotonic() + _BUDGET_S
    while step(store, now) and time.monotonic() < stop_at:
        pass


def step(store: Store, now: float) -> bool:
    """Do a little of each thing that is due. Returns whether anything was."""
    was_due = False
    for task in _tasks(store, now):
        task()
        was_due = True
    return was_due


def finish(store: Store, now: float) -> None:
    """Do everything, with no rests. For the operator's commands."""
    while task := next(_tasks(store, now, hurry=True), None):
        task()


def rebuild(store: Store, now: float) -> None:
    """Rate every game afresh from the stored verdicts. Only numbers that come out differently change."""
    with _changing(store) as state:
        state.cursor = 0
        store.count(anchors.CHANGES)
    last: int | None = 0
    while last is not None:
        with _changing(store):
            last = results.distrust(store, last, 25 * BATCH)
    finish(store, now)


def _tasks(store: Store, now: float, *, hurry: bool = False) -> Iterator[Callable[[], None]]:
    """Two jobs may run at once, so each task looks again in its own transaction."""
    if results.has_changes(store, _load(store).cursor):
        yield partial(_take_verdicts, store, now)
    state = _load(store)
    for ladder in GAMES:
        if _next_stale(store, ladder, state.of(ladder), now, hurry) is not None:
            yield partial(_revise, store, ladder, now, hurry)
        elif state.of(ladder).owes_notice and now >= state.of(ladder).next_notice_at:
            yield partial(_give_notice, store, ladder, now)
    if store.counter(anchors.CHANGES) != state.proven_for and (hurry or now >= state.next_proving_at):
        yield partial(_prove, store, now)


def _take_verdicts(store: Store, now: float) -> None:
    with _changing(store) as state:
        # Removed games go first, since one may have come back under another number.
        updates = [Update(game, rating.blank(game)) for game in results.removed(store, BATCH)]
        if not updates and (changes := results.changes(store, state.cursor, BATCH, MAX_BYTES)):
            state.cursor = changes[-1].number
            updates = rating.updates_from(store, changes)
        for ladder in {update.old.ladder for update in updates}:
            own = [update for update in updates if update.old.ladder == ladder]
            _carry_out(store, ladder, state.of(ladder), rating.with_rivals(store, ladder, own), now)


def _next_stale(
    store: Store, ladder: str, state: _Ladder, now: float, hurry: bool
) -> tuple[str, bool] | None:
    """Where to rate again, and whether that is the sweep's work."""
    first = results.first_stale(store, ladder)
    if first is None:
        return None
    if hurry:
        return first, False
    if recent := results.first_stale(store, ladder, results.start_of_last(store, ladder, RECENT)):
        return recent, False
    if state.swept or now >= state.next_sweep_at:
        return results.first_stale(store, ladder, state.sweep_from) or "~", True
    return None


def _revise(store: Store, ladder: str, now: float, hurry: bool) -> None:
    with _changing(store) as whole:
        state = whole.of(ladder)
        found = _next_stale(store, ladder, state, now, hurry)
        if found is None:
            return
        start, is_sweep = found
        games = results.starting_at(store, ladder, start, BATCH)
        most_players = max((len(game.result.players) for game in games if game.result), default=2)
        games = games[: 1 + 2 * BATCH // most_players]
        _carry_out(store, ladder, state, [Update(game, replace(game)) for game in games], now)
        if is_sweep:
            state.sweep_from, state.swept = start, state.swept + len(games)
        if state.swept and results.first_stale(store, ladder, state.sweep_from) is None:
            state.next_sweep_at = now + REST_PER_GAME_S * state.swept
            state.sweep_from, state.swept = "", 0


def _carry_out(store: Store, ladder: str, state: _Ladder, updates: list[Update], now: float) -> None:
    rater = Rater(store, ladder, now)
    rater.carry_out(updates)
    feed.tell(store, updates, now)
    standings.note_change(store, ladder)
    state.owes_notice |= rater.has_revised
    state.cause = feed.earliest([state.cause, *rater.causes])
    _forget_spent_cause(store, ladder, state)


def _give_notice(store: Store, ladder: str, now: float) -> None:
    with _changing(store) as whole:
        state = whole.of(ladder)
        if state.owes_notice:
            feed.give_notice(store, ladder, state.cause, now)
            state.owes_notice, state.next_notice_at = False, now + NOTICE_EVERY_S
            _forget_spent_cause(store, ladder, state)


def _forget_spent_cause(store: Store, ladder: str, state: _Ladder) -> None:
    if state.cause and not state.owes_notice and results.first_stale(store, ladder) is None:
        state.cause = None


def _prove(store: Store, now: float) -> None:
    with _changing(store) as state:
        state.next_proving_at = now + _PROVING_TAKES_AT_MOST_S
        turn, changes = store.count("provings"), store.counter(anchors.CHANGES)
    work = 0
    for ladder in (ladder for ladder in GAMES if GAMES[ladder].RATING.RULES.has_anchors):
        with store.reading():
            fixed, stored = anchors.ratings(store), standings.proven_places(store, ladder)
            records = standings.provable_records(store, ladder, fixed) if fixed else []
        placed = proven.place(fixed, records)
        places, work = proven.sort_texts(placed), work + len(records)
        moved = [pubkey for pubkey in places | stored if places.get(pubkey) != stored.get(pubkey)]
        for pubkeys in in_batches(moved, 25 * BATCH):
            with _changing(store):
                if store.counter("provings") != turn:
                    return  # Another job has begun since, and knows more.
                standings.set_proven(
                    store, ladder, ((key, placed.get(key), places.get(key)) for key in pubkeys)
                )
                standings.note_change(store, ladder)
    with _changing(store) as state:
        if store.counter("provings") == turn:
            state.proven_for, state.next_proving_at = changes, now + work // RECORDS_A_SECOND


def _load(store: Store) -> _State:
    return jsontext.loads_as(store.note("ratings", "state") or "{}", _State)


@contextmanager
def _changing(store: Store) -> Iterator[_State]:
    with store.writing():
        state = _load(store)
        yield state
        store.set_note("ratings", "state", jsontext.dumps(state))
    time.sleep(_GIVE_WAY_S)
