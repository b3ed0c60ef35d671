"""Filling a store without relays or workers."""

from workers import jobs
from workers.store import archive


def judge_all(store, now):
    """What the sweep and the workers would do at this time."""
    while games := store.run("take_looks", now, 500):
        jobs.judge_games(store, games, lambda: now)


def fill(store, events, now, seen=None):
    """File events and judge their games. Twice, since a game's further topics are kept once it asks."""
    sighted = [(event, (seen or {}).get(event.id)) for event in events]
    for _ in range(2):
        for start in range(0, len(sighted), 1000):
            archive.file(store, sighted[start : start + 1000], now)
        judge_all(store, now)
