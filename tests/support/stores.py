"""Filling a store without relays or workers."""

import hashlib

from engine.events import Event
from engine.gomoku.protocol import RESULT
from engine.selection import Held
from tests.support.matches import next_serial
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


def unsigned(pubkey, kind, tags, content, date):
    """An event that only a store will see, which verifies nothing. Signing takes far longer."""
    return Event(f"{next_serial():016x}".rjust(64, "e"), pubkey, int(date), kind, tags, content, "0" * 128)


def junk(match, number, kind=RESULT, content="junk", date=None):
    """By as many strangers."""
    keys = (hashlib.sha256(b"%d" % next_serial()).hexdigest() for _ in range(number))
    return [unsigned(pubkey, kind, [["g", match.id]], content, date or match.time) for pubkey in keys]
