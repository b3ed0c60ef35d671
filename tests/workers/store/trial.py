"""One seed: a story goes into the real store, and its verdict is compared with the judge's on all of it.

The events come live, in any order, or by reads after an outage or in a first backfill. The store sheds its
padding at random moments, and a judge always selects, with only a few samples. The trial works out each
event's sighting for itself, and excuses nothing: all that was delivered counts, with that sighting.
"""

import random

from msgspec.structs import replace

from engine.events import DELETION
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, CHALLENGE
from engine.selection import Held
from tests.workers.store.story import Story
from workers.store import Policy, archive, coverage, room, selecting
from workers.store.archive import Occasion
from workers.store.coverage import ReadFrom, RelayState, floor_ms

_RELAY = ReadFrom("ws://127.0.0.1", RelayState())
_BOUNDS = selecting.Bounds(whole_up_to=0, samples=2)


def run_trial(store, seed, load=selecting.load):
    """Returns `due`, `contested` or `not due`. Raises AssertionError if the store's verdict differs."""
    return Trial(store, random.Random(seed), load).run()


class Trial:
    def __init__(self, store, chance, load):
        self.store, self.chance, self.load = store, chance, load
        self.story = Story(chance)
        self.topic = match_ref(self.story.id)
        self.now = self.story.told[0][0] - 1
        self.read_at = None
        self.on_relay = []
        self.delivered = {}

    def run(self):
        chance, bursts = self.chance, self.story.told
        mode = chance.choice(["live", "live", "shuffled", "outage", "backfill"])
        first = chance.randrange(len(bursts))
        outage = range(first, first + chance.randint(1, 8))
        unheard = {"outage": outage, "backfill": range(len(bursts))}.get(mode, ())
        pending = []
        for number, (self.now, events) in enumerate(bursts):
            self.on_relay += events
            is_last = number == len(bursts) - 1
            if number in unheard:
                if number == unheard[-1] or is_last:
                    self.read()
                continue
            pending += events
            if mode != "shuffled" or chance.random() < 0.4 or is_last:
                chance.shuffle(pending)
                self.deliver([Held(event, floor_ms(self.now)) for event in pending], None)
                pending = []
            if not pending and chance.random() < 0.06:
                self.read()
            if self.story.id in self.delivered and chance.random() < 0.03:
                self.check()
        self.now += 900
        return self.check()

    def deliver(self, held, read_from):
        for each in held:
            self.delivered.setdefault(each.event.id, each)
        unseen = [replace(each, seen=None) for each in held] if read_from else held
        archive.append(self.store, unseen, self.now, Occasion(read_from))
        if self.chance.random() < 0.1:
            room._shed_padding(self.store, spared=set())

    def read(self):
        """As the watcher reads: the challenge first, then acceptances, and each kind newest first."""
        began_at = self.now = self.now + 0.05
        events = sorted(self.on_relay, key=lambda event: -event.created_at)
        stages = [[event for event in events if event.kind == kind] for kind in (CHALLENGE, ACCEPT)]
        rest = [event for event in events if event.kind not in (CHALLENGE, ACCEPT)]
        for page in [*stages, rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
            self.now += 0.01
            seen = (None if event.kind == DELETION else self.read_at for event in page)
            self.deliver([Held(*pair, round(self.now, 3)) for pair in zip(page, seen, strict=True)], _RELAY)
        coverage.mark(self.store, _RELAY.url, began_at, [self.topic])
        self.read_at = floor_ms(began_at)

    def check(self):
        loaded = self.load(self.store, self.topic, self.now, _BOUNDS)
        for held in loaded.held:
            first = self.delivered[held.event.id]
            assert (held.seen, held.arrived) == (first.seen, first.arrived), "a sighting is wrong"
        ours = judge(self.story.id, loaded.evidence)
        truth = judge(self.story.id, selecting.evidence_of(list(self.delivered.values()), Policy(), self.now))
        assert _findings(ours) == _findings(truth), f"a wrong verdict: {ours.summary} For: {truth.summary}"
        return "contested" if ours.contested else "due" if ours.ruling_due else "not due"


def _findings(verdict):
    """All but the lists that name strangers' events, and the wording that follows from those."""
    fields = "status second moves outcome dispute settled_by ruling ruling_due timeout contested forker"
    fields += " ruling_deferred_until"
    return {field: getattr(verdict, field) for field in fields.split()}
