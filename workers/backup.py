"""The kept part of the store, out and in, and remaking the rest from it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from engine import games
from workers import jobs, ratings
from workers.store import Store, archive, outbox, redis_keys
from workers.store.archive import Sighted
from workers.store.outbox import Signed

_BATCH = 500


def restore_events(store: Store, events: Iterable[Sighted], now: float, *, trusted: bool) -> int:
    """File verified events. One that the store holds keeps its `seen`. Returns how many were new."""
    return sum(
        archive.file(store, batch, now, wake=False, trusted=trusted).new_events for batch in _batches(events)
    )


def restore_ruling(store: Store, ruling: Signed) -> None:
    """So that the decision is not signed again. The store's own record of it stands."""
    if ruling.decision not in {ours.decision for ours in outbox.signed(store, ruling.game)}:
        outbox.add(store, ruling)


def judge_waiting(store: Store, clock: Callable[[], float], on_progress: Callable[[int], None]) -> None:
    """Do here and now what the workers would."""
    until = clock()
    while game_keys := store.run("take_looks", until, _BATCH // 10):
        jobs.judge_games(store, game_keys, clock)
        on_progress(len(game_keys))


def rate_waiting(store: Store, clock: Callable[[], float]) -> None:
    ratings.finish(store, clock())


def refile(store: Store, now: float, on_progress: Callable[[int], None]) -> None:
    for batch in archive.scan(store):
        archive.file(store, batch, now, wake=False, trusted=True)
        on_progress(len(batch))
    for ruling in outbox.all_signed(store):
        if ruling.is_pending:
            outbox.note_unsent(store, ruling)


def forget_verdicts(store: Store, now: float) -> None:
    """Empty the lists, and have every game judged again. Old verdicts stand until they are replaced."""
    for name in store.redis.scan_iter(f"{redis_keys.LIST}*", count=5000):
        store.redis.unlink(name)
    for game_keys in store.games():
        pipeline = store.redis.pipeline(transaction=False)
        for key in game_keys:
            pipeline.hdel(redis_keys.GAME + key, "lists", "listed_as", "judged_version")
        pipeline.execute()
        store.run("touch", now, *game_keys)


def reading_order(sighted: Sighted) -> int:
    """Events that open a game come first, then those that join one, then the rest."""
    kind = sighted[0].kind
    return next((stage for stage, kinds in enumerate(games.STAGES) if kind in kinds), len(games.STAGES))


def _batches(events: Iterable[Sighted]) -> Iterator[list[Sighted]]:
    remaining = iter(events)
    while batch := list(islice(remaining, _BATCH)):
        yield batch
