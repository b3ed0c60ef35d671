"""Filling a store without relays or workers."""

from engine.selection import Held
from workers import jobs
from workers.store import archive, judging
from workers.store.archive import Occasion


def judge_all(store, now):
    """What the sweep and the workers would do at this time."""
    while games := judging.take_due_games(store, now, 500):
        jobs.judge_games(store, games, lambda: now)


def append(store, events, now, seen=None, **occasion):
    """As if they were pushed at these times, and the rest came from a file."""
    held = [Held(event, (seen or {}).get(event.id)) for event in events]
    return archive.append(store, held, now, Occasion(**occasion))


def fill(store, events, now, seen=None):
    append(store, events, now, seen)
    judge_all(store, now)
