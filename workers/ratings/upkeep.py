"""The job that keeps the ladders and the feed current, in short transactions that it can stop between.

It works in *rounds*. A round takes the verdicts that were there when it began, rates again the games that
they made stale, and only then shows the players' new rows. So readers get the old table or the new one. For
the usual result, at the end of a ladder, all that is one transaction.

Anyone can sign a game that ended years ago, and one such game can make all the later ones stale. So a ladder
then rests for several times as long as it worked. Meanwhile such results are *put off*, and share a round.

The proven ratings depend on all the games at once. They are computed outside any transaction, and rest too.
"""

import math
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
"""A result among so many at the end of a ladder is never put off."""
ROWS_AT_ONCE = 2000
"""Of a table, in one transaction. A round that moves more shows them in parts, or a ruling could wait."""
REST_PER_GAME_S = 0.005
"""After a round, for each game before the recent ones that it rated again."""
RECORDS_A_SECOND = 20_000
"""The proven ratings rest a whole second for so many records of one player against another."""
NOTICE_EVERY_S = 600
"""For each ladder. All its revisions in that time share the next notice."""
_PROVING_TAKES_AT_MOST_S = 60
_BUDGET_S = 1
_GIVE_WAY_S = 0.002  # Another writer looks for its turn once a millisecond.


class _Ladder(msgspec.Struct):
    revised: int = 0
    """The games before the recent ones that this round has rated again."""
    rest_until: float = 0
    put_off_from: int | None = None
    """The cursor from which verdicts are taken again after the rest."""
    owes_notice: bool = False
    cause: Cause | None = None
    next_notice_at: float = 0


class _State(msgspec.Struct):
    cursor: int = 0
    """The number of the last verdict that was taken."""
    round_end: int = 0
    """The number of the round's last verdict."""
    ladders: dict[str, _Ladder] = {}
    proven_for: int = 0
    """The count of `anchors.CHANGES` that the proven ratings reflect."""
    next_proving_at: float = 0

    def of(self, ladder: str) -> _Ladder:
        return self.ladders.setdefault(ladder, _Ladder())


def is_due(store: Store, now: float) -> bool:
    return next(_tasks(store, now), None) is not None


def is_in_a_round(store: Store) -> bool:
    """New results wait meanwhile."""
    return any(_is_being_revised(store, ladder) for ladder in GAMES)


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
    while True:
        with store.reading():  # Or another job could end a round between two looks, and nothing seem due.
            task = next(_tasks(store, now, hurry=True), None)
        if not task:
            return
        task()


def rebuild(store: Store, now: float) -> None:
    """Rate every game afresh from the stored verdicts. Only numbers that come out differently change."""
    with _changing(store) as state:
        state.cursor, state.round_end = 0, store.counter("verdicts")
        store.count(anchors.CHANGES)
    last: int | None = 0
    while last is not None:
        with _changing(store):
            last = results.distrust(store, last, 25 * BATCH)
    finish(store, now)


def _tasks(store: Store, now: float, *, hurry: bool = False) -> Iterator[Callable[[], None]]:
    """Two jobs may run at once, so each task looks again in its own transaction."""
    resting_at = math.inf if hurry else now  # The time by which rests go.
    if _has_verdicts_to_take(store, _load(store), resting_at):
        yield partial(_take_verdicts, store, now, resting_at)
    state = _load(store)
    if is_in_a_round(store) and _has_verdicts_to_take(store, state, resting_at):
        return
    for ladder in GAMES:
        if _is_being_revised(store, ladder):
            yield partial(_revise, store, ladder, now, hurry)
        elif state.of(ladder).owes_notice and now >= state.of(ladder).next_notice_at:
            yield partial(_give_notice, store, ladder, now)
    is_proving_due = (
        store.counter(anchors.CHANGES) != state.proven_for and resting_at >= state.next_proving_at
    )
    if is_proving_due and not is_in_a_round(store):
        yield partial(_prove, store, now)


def _is_being_revised(store: Store, ladder: str) -> bool:
    return results.first_stale(store, ladder) is not None or standings.has_unshown(store, ladder)


def _rested(state: _State, now: float) -> list[_Ladder]:
    """The ladders that can now take what they put off."""
    return [
        each for each in state.ladders.values() if each.put_off_from is not None and now >= each.rest_until
    ]


def _has_verdicts_to_take(store: Store, state: _State, resting_at: float) -> bool:
    if is_in_a_round(store):
        return state.cursor < state.round_end and results.has_changes(store, state.cursor)
    return results.has_changes(store, state.cursor) or bool(_rested(state, resting_at))


def _take_verdicts(store: Store, now: float, resting_at: float) -> None:
    with _changing(store) as state:
        if not _has_verdicts_to_take(store, state, resting_at):
            return
        if not is_in_a_round(store):
            state.round_end = store.counter("verdicts")
            for rested in _rested(state, resting_at):
                state.cursor, rested.put_off_from = min(state.cursor, rested.put_off_from or 0), None
        # Removed games go first, since one may have come back under another number.
        updates = [Update(game, rating.blank(game)) for game in results.removed(store, BATCH)]
        if not updates and (changes := results.changes(store, state.cursor, BATCH, MAX_BYTES)):
            updates = _not_put_off(store, state, rating.updates_from(store, changes), resting_at)
            state.cursor = changes[-1].number
        for ladder in {update.old.ladder for update in updates}:
            own = [update for update in updates if update.old.ladder == ladder]
            _carry_out(store, ladder, state.of(ladder), rating.with_rivals(store, ladder, own), now)


def _not_put_off(store: Store, state: _State, updates: list[Update], resting_at: float) -> list[Update]:
    kept = []
    for update in updates:
        ladder = state.of(update.old.ladder)
        if resting_at >= ladder.rest_until or not _is_backdated(store, update):
            kept.append(update)
        elif ladder.put_off_from is None or state.cursor < ladder.put_off_from:
            ladder.put_off_from = state.cursor
    return kept


def _is_backdated(store: Store, update: Update) -> bool:
    """A game that is not rated itself can still take the id of an old one that is."""
    ladder = update.old.ladder
    recent = results.start_of_last(store, ladder, RECENT)
    moves = [(old.on_ladder, new.on_ladder) for old, new in rating.with_rivals(store, ladder, [update])]
    moved = [each for old, new in moves if old != new for each in (old, new) if each]
    return any(results.order_of(each.position) < recent for each in moved)


def _revise(store: Store, ladder: str, now: float, hurry: bool) -> None:
    with _changing(store) as whole:
        state, start = whole.of(ladder), results.first_stale(store, ladder)
        games = results.starting_at(store, ladder, start, BATCH) if start else []
        most_players = max((len(game.result.players) for game in games if game.result), default=2)
        games = games[: 1 + 2 * BATCH // most_players]
        if start and not hurry and start < results.start_of_last(store, ladder, RECENT):
            state.revised += len(games)
        _carry_out(store, ladder, state, [Update(game, replace(game)) for game in games], now)


def _carry_out(store: Store, ladder: str, state: _Ladder, updates: list[Update], now: float) -> None:
    rater = Rater(store, ladder, now)
    rater.carry_out(updates)
    feed.tell(store, updates, now)
    if results.first_stale(store, ladder) is None:
        standings.show(store, ladder, ROWS_AT_ONCE)
        if state.revised:
            state.rest_until, state.revised = now + REST_PER_GAME_S * state.revised, 0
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
        if is_in_a_round(store):
            return  # Another job has begun one, whose newcomers have no rows yet.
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
