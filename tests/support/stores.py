"""Filling a store without relays or workers."""

from workers import housekeeping, jobs
from workers.store import archive, judging


def judge_all(store, now):
    """What the sweep and the workers would do at this time."""
    while games := judging.take_due_games(store, now, 500):
        jobs.judge_games(store, games, lambda: now)


def file(store, sighted, now, **how):
    """As the watcher does."""
    for start in range(0, len(sighted), 250):
        housekeeping.tidy(store, archive.file(store, sighted[start : start + 250], now, **how), now)


def fill(store, events, now, seen=None):
    """File events and judge their games. Twice, since a game's further topics are kept once it asks."""
    sighted = [(event, (seen or {}).get(event.id)) for event in events]
    for _ in range(2):
        file(store, sighted, now)
        judge_all(store, now)
