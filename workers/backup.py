"""Filling a store from a file, and remaking what is derived from the events."""

from collections.abc import Callable, Iterable

from engine import games
from engine.admission import Held
from engine.events import Event
from workers import housekeeping, jobs, ratings
from workers.store import Store, archive, judging, outbox, recount, search_index
from workers.store.connection import in_batches
from workers.store.limits import HEAVY_REST_S, JUNK_WAIT_S
from workers.store.outbox import Signed

_BATCH = 200
_GAMES_A_STEP = 50


def restore_events(store: Store, held: Iterable[Held], now: float, *, may_shed: bool = False) -> int:
    """For our own export. An event that the store holds keeps its `seen`. Returns how many were new."""
    batches = in_batches(held, _BATCH)
    return sum(archive.restore(store, batch, now, may_shed=may_shed).new_events for batch in batches)


def add_events(store: Store, events: Iterable[Event], now: float) -> int:
    """For verified events from anybody's file, within the store's limits. Returns how many were new."""
    new_events = 0
    for batch in in_batches(events, _BATCH):
        filed = archive.file(store, [(event, None) for event in batch], now, wake=False)
        housekeeping.tidy(store, filed, now)
        new_events += filed.new_events
    return new_events


def restore_ruling(store: Store, ruling: Signed) -> None:
    """So that the decision is not signed again. The store's own record of it stands."""
    if ruling.decision not in {ours.decision for ours in outbox.signed(store, ruling.game)}:
        outbox.add(store, ruling)


def judge_waiting(store: Store, clock: Callable[[], float], on_progress: Callable[[int], None]) -> None:
    """Do here and now what the workers would, without the rests that they give a heavy game."""
    until = clock() + max(HEAVY_REST_S, JUNK_WAIT_S)
    while True:
        game_refs = judging.take_due_games(store, until, _GAMES_A_STEP)
        if not game_refs:
            return
        jobs.judge_games(store, game_refs, clock)
        on_progress(len(game_refs))


def rate_waiting(store: Store, clock: Callable[[], float]) -> None:
    ratings.finish(store, clock())


def refile(store: Store, now: float, on_progress: Callable[[int], None]) -> None:
    search_index.forget(store)
    for batch in archive.scan(store):
        archive.restore(store, batch, now)
        on_progress(len(batch))
    for ruling in outbox.all_signed(store):
        if ruling.is_pending:
            outbox.note_unsent(store, ruling)
    recount.recount(store)


def forget_verdicts(store: Store, now: float) -> None:
    """Empty the lists, and have every game judged again. Old verdicts stand until they are replaced."""
    judging.forget_lists(store)
    judging.judge_all_again(store, now)


def stage_of(event: Event) -> int:
    """Events that open a game come first, then those that join one, then the rest."""
    return next((stage for stage, kinds in enumerate(games.STAGES) if event.kind in kinds), len(games.STAGES))
