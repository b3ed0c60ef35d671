"""The job that keeps the ladders and the feed current.

It works in rounds: take the changed games, collect their results, and level the ladders. What changes
meanwhile waits for the next round, so a round always ends, and all its results share one replay.

Anyone can sign a game that ended years ago, and each such *backdated* result would replay the whole
ladder. So after a round that took one, the ladder rests for a time that grows with its size. Backdated
results are postponed until then, and share the next replay. Other results are rated as they come.

A fault in one game is logged and passed over where it happens. Any other fault is blamed on its game
type, whose ladder is left alone for a minute while the others go on.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.games import GAMES
from engine.ratings.results import game_type_of
from workers.ratings import collecting, feed
from workers.ratings.levelling import Leveller
from workers.store import Store, Unreachable, coverage
from workers.store.ratings import changed_games, stored_results
from workers.store.ratings.stored_results import StoredResults
from workers.store.ratings.transaction import FROM_SCRATCH, Overtaken, Transaction, commit

BUDGET_S = 1
REST_PER_GAME_S = 0.01
"""After a long replay, for each game on the ladder."""
RETRY_AFTER_FAULT_S = 60
MAX_WAIT_FOR_HISTORY_S = 3600
"""A read of a relay's history may never finish."""
_CHECK_HISTORY_EVERY_S = 5

log = logging.getLogger(__name__)


class _GameTypeFault(Exception):
    def __init__(self, game_type: str) -> None:
        self.game_type = game_type


def catch_up(store: Store, now: float) -> None:
    """Work for about a second. Call again whenever `changed_games.is_due`."""
    stop_at = time.monotonic() + BUDGET_S
    with suppress(Overtaken):  # Another job is at it.
        while step(store, now) and time.monotonic() < stop_at:
            pass


def finish(store: Store, now: float) -> None:
    """Rate every changed game before returning, backdated or not. For the operator's commands."""
    more = True
    while more:
        try:
            more = step(store, now, hurry=True)
        except Overtaken:
            time.sleep(0.05)  # A worker is at it too.


def rebuild(store: Store, now: float) -> None:
    """Remake everything from the stored verdicts. Readers keep the old ladders until the new are whole."""
    started = False
    while not started:
        with suppress(Overtaken):
            started = commit(store, _start_over)
    finish(store, now)


def step(store: Store, now: float, *, hurry: bool = False) -> bool:
    """Commit one step. Returns whether there may be another to take now."""

    def next_step(transaction: Transaction) -> bool:
        return (
            _collect_some(transaction)
            or _level_some(transaction, now)
            or _next_round(transaction, now, hurry)
        )

    try:
        return commit(store, next_step)
    except _GameTypeFault as fault:
        game_type = fault.game_type
        log.exception("a ladder cannot be kept up", extra={"game_type": game_type})

    def leave_alone(transaction: Transaction) -> bool:
        transaction.state.ladder(game_type).retry_at = now + RETRY_AFTER_FAULT_S
        return True

    return commit(store, leave_alone)


def _collect_some(transaction: Transaction) -> bool:
    taken = changed_games.some_taken(transaction.store, collecting.MAX_GAMES)
    if not taken:
        return False
    game_type = game_type_of(taken[0])
    game_refs = [game_ref for game_ref in taken if game_type_of(game_ref) == game_type]
    if game_type in GAMES and transaction.state.ladder(game_type).retry_at is None:
        with _blaming(game_type):
            collecting.collect(transaction, game_type, game_refs)
    else:
        changed_games.mark_collected(transaction, game_refs)
        changed_games.postpone(transaction, game_type, game_refs)
    return True


def _level_some(transaction: Transaction, now: float) -> bool:
    for game_type in GAMES:
        state = transaction.state.ladder(game_type)
        if state.retry_at is not None:
            continue
        with _blaming(game_type):
            if state.owes_notice and now >= state.next_notice_at:
                feed.give_notice(transaction, game_type, now)
                return True
            if not state.is_level:
                Leveller(transaction, game_type, now).step()
                return True
    return False


def _next_round(transaction: Transaction, now: float, hurry: bool) -> bool:
    """Start another round if there is work for one, or else note when there will be."""
    store = transaction.store
    has_work = changed_games.any_changed(store)
    if has_work:
        changed_games.take_changed(transaction)
    history_is_arriving = _history_is_arriving(store, now)
    resume_times = []
    for game_type in GAMES:
        state = transaction.state.ladder(game_type)
        if state.retry_at is not None:
            if now < state.retry_at:
                resume_times.append(state.retry_at)
                continue
            state.retry_at = None
            has_work = True
        if state.took_backdated:
            state.took_backdated = False
            with _blaming(game_type):
                state.next_long_replay_at = now + REST_PER_GAME_S * StoredResults(store, game_type).count()
        # While a relay's history is being read, its next page would undo a long replay again.
        state.takes_backdated = hurry or (now >= state.next_long_replay_at and not history_is_arriving)
        if changed_games.any_postponed(store, game_type):
            if state.takes_backdated:
                changed_games.take_postponed(transaction, game_type)
                has_work = True
            elif history_is_arriving:
                resume_times.append(now + _CHECK_HISTORY_EVERY_S)
            else:
                resume_times.append(state.next_long_replay_at)
        if state.owes_notice:
            resume_times.append(state.next_notice_at)

    transaction.state.resume_at = min(resume_times, default=None)
    if has_work:
        changed_games.begin_round(transaction)
    else:
        changed_games.end_round(transaction)
    return has_work


def _start_over(transaction: Transaction) -> bool:
    for game_type in GAMES:
        StoredResults(transaction.store, game_type).clear(transaction)
        state = transaction.state.ladder(game_type)
        state.mark_stale(FROM_SCRATCH)
        state.takes_backdated = True
        state.retry_at = None
    stored_results.clear_all_openings(transaction)
    changed_games.take_every_game(transaction)
    changed_games.begin_round(transaction)
    return True


def _history_is_arriving(store: Store, now: float) -> bool:
    return any(
        relay.backfill and relay.is_live(now) and now - relay.backfill.began_at < MAX_WAIT_FOR_HISTORY_S
        for relay in coverage.states(store).values()
    )


@contextmanager
def _blaming(game_type: str) -> Iterator[None]:
    try:
        yield
    except Unreachable:
        raise
    except Exception as error:
        raise _GameTypeFault(game_type) from error
