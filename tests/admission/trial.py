"""One seed: a story goes into the real store, and its ruling is compared with the judge on all of it.

The events come live, in any order, or by reads after an outage or in a first backfill. The topic is
sorted at random moments, with allowances so small that a dozen events overflow them.

Two things are checked.
1. Right or withheld: a ruling that we would sign is the judge's on everything delivered, with its `seen`.
2. A last resort: we withhold only past a player's allowance, or when the second seat was contested by
   more events than we keep.
"""

import random
from collections import Counter
from unittest.mock import patch

from engine import admission as shared
from engine.admission import MIB, Allowance, Held
from engine.events import Event
from engine.gomoku import admission
from engine.gomoku.judge import judge
from engine.gomoku.losses import reason_to_withhold
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, POINT_NUMBERS, RESIGN, move_text, ply_of
from tests.admission.story import Story
from workers import housekeeping, jobs
from workers.store import Policy, archive, coverage, records, redis_keys
from workers.store.filing_plan import ReadFrom

WRONG, WITHHELD = "a wrong ruling", "a needless wait"
PLAYER_EVENTS, RIVAL_EVENTS, LATE_EVENTS = 24, 8, 4
_RELAY = "ws://127.0.0.1"


def small_allowances():
    return (
        patch.multiple(
            admission,
            PLAYER=Allowance(PLAYER_EVENTS, MIB, 3000),
            STATEMENTS=Allowance(2, MIB, 0),
            RIVALS=Allowance(RIVAL_EVENTS, MIB, 0),
            LATE_RIVALS=Allowance(LATE_EVENTS, MIB, 0),
            RULINGS=Allowance(2, MIB, 0),
        ),
        patch.object(shared, "SAMPLES", Allowance(3, MIB)),
    )


def run_trial(store, seed):
    """Returns `ruled`, `withheld` or `not due`. Raises AssertionError if either point is broken."""
    store._redis.flushall()
    allowances, samples = small_allowances()
    with allowances, samples:
        return Trial(store, random.Random(seed)).run()


class Trial:
    def __init__(self, store, chance):
        self.store, self.chance = store, chance
        self.story = Story(chance)
        self.topic = match_ref(self.story.id)
        self.now = self.live_since = self.story.told[0][0] - 1
        self.on_relay: list[Event] = []
        self.delivered: dict[str, Held] = {}
        """Each event with the `seen` of its first delivery."""
        self.forgotten = set()
        """Dropped while its author was not a player. If it is read again, it takes that read's `seen`."""
        self.was_cut_off = self.was_short_of_room = False
        self.may_be_voided = True

    def run(self):
        chance, bursts = self.chance, self.story.told
        mode = chance.choice(["live", "live", "shuffled", "outage", "backfill"])
        first = chance.randrange(len(bursts))
        unheard = {"outage": range(first, first + chance.randint(1, 8)), "backfill": range(len(bursts))}.get(
            mode, ()
        )
        pending = []
        for number, (time, events) in enumerate(bursts):
            self.now = time
            self.on_relay += events
            if number in unheard:
                if number == unheard[-1] or number == len(bursts) - 1:
                    self.live_since, self.was_cut_off = self.now, True
                    self.read()
                continue
            pending += events
            if mode != "shuffled" or chance.random() < 0.4 or number == len(bursts) - 1:
                chance.shuffle(pending)
                self.deliver(pending, None)
                pending = []
            if not pending and (self.is_read_requested() or chance.random() < 0.06):
                self.read()
        self.now += 900
        return self.check()

    def deliver(self, events, read_from):
        store = self.store
        sighted = [(event, None if read_from else self.now) for event in events]
        archive.file(store, sighted, self.now, read_from=read_from)
        ids = [event.id for event in events]
        if self.story.id in ids and not read_from:
            coverage.mark_pushed(store, _RELAY, self.now, [self.topic])
        for event, record in zip(events, store._redis.hmget(redis_keys.EVENTS, ids), strict=True):
            if event.id not in self.delivered:
                stored = records.decode([event.id], [record])[0] if record else None
                if stored is None:  # It named us after its first few games, and the challenge had not come.
                    self.forgotten.add(event.id)
                    stored = Held(event, None if read_from else self.now)
                self.delivered[event.id] = Held(event, stored.seen, stored.arrived)
        if self.chance.random() < (0.4 if len(events) > 2 else 0.05):
            self.sort()

    def sort(self):
        store, is_short_of_room = self.store, self.chance.random() < 0.2
        self.was_short_of_room |= is_short_of_room
        self.may_be_voided = True
        housekeeping.sort_topic(store, self.topic, self.now, is_short_of_room=is_short_of_room)
        kept, info = store._redis.smembers(redis_keys.TOPIC + self.topic), self.info()
        for event_id in self.delivered.keys() - kept:
            event = self.delivered[event_id].event
            if not info.known or (event.pubkey not in info.members and event.kind != ACCEPT):
                self.forgotten.add(event_id)

    def read(self):
        """As the watcher reads: what we do not hold, the challenge first, then acceptances, newest first."""
        self.now += 0.05
        info, held = self.info(), self.store._redis.smembers(redis_keys.TOPIC + self.topic)
        began_at = self.now
        events = sorted((e for e in self.on_relay if e.id not in held), key=lambda event: -event.created_at)
        stages = [[event for event in events if event.kind == kind] for kind in (CHALLENGE, ACCEPT)]
        rest = [event for event in events if event.kind not in (CHALLENGE, ACCEPT)]
        for page in [*stages, rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
            if page:
                self.now += 0.01
                self.deliver(page, ReadFrom(_RELAY, self.live_since))
        coverage.mark_read(self.store, _RELAY, began_at, {self.topic: info})

    def is_read_requested(self):
        """The store asks for a read when it voids the earlier ones."""
        if not self.may_be_voided:
            return False
        info = self.info()
        self.may_be_voided = not info.known or (info.epoch > 0 and _RELAY not in info.read_at)
        return info.known and self.may_be_voided

    def info(self):
        return coverage.topic_infos(self.store, [self.topic])[0]

    def check(self):
        loaded = self.load_when_covered()
        ours = judge(self.story.id, loaded.evidence)
        for held in loaded.held:
            if held.event.id in self.forgotten:
                self.delivered[held.event.id] = Held(
                    self.delivered[held.event.id].event, held.seen, held.arrived
                )
        truth = judge(self.story.id, archive.evidence_of(list(self.delivered.values()), Policy(), self.now))
        reason = reason_to_withhold(ours, loaded.evidence, loaded.losses)
        if reason:
            assert self.may_withhold(ours, truth), f"{WITHHELD}: {reason}"
            return "withheld"
        if ours.ruling_due is not None and ours.ruling_due <= self.now:
            is_right = (ours.second, ours.outcome) == (truth.second, truth.outcome)
            assert is_right and truth.dispute.due <= self.now, f"{WRONG}: {ours.outcome}, for {truth.outcome}"
            return "ruled"
        is_owed = truth.ruling_due is not None and truth.ruling_due <= self.now
        assert not is_owed or self.may_withhold(ours, truth), f"{WITHHELD}: we say {ours.summary}"
        return "not due"

    def load_when_covered(self):
        for _ in range(10):
            jobs.judge_game(self.store, self.topic, self.now)
            info = self.info()
            if info.known and (not info.epoch or _RELAY in info.read_at):
                return archive.load(self.store, self.topic, self.now)
            self.read()
        raise AssertionError(f"{WITHHELD}: the match is never covered")

    def may_withhold(self, ours, truth):
        """By what was published, and not by what the store says of it."""
        players = {*ours.players, *truth.players}
        signed = Counter(event.pubkey for event in self.on_relay if _is_well_formed(event))
        if any(signed[player] > PLAYER_EVENTS for player in players):
            return True
        rivals = [
            held for held in self.delivered.values() if held.event.kind == ACCEPT or ply_of(held.event) == 2
        ]
        # Late rivals that we dropped have come back, as only a read after an outage can bring them.
        if self.was_cut_off and (len(rivals) > LATE_EVENTS or self.was_short_of_room):
            return True
        bids = [held for held in rivals if held.event.kind == ACCEPT and held.event.pubkey in players]
        seated_by = max((held.arrival_order[0] for held in bids), default=self.now)
        return sum(held.arrival_order[0] <= seated_by for held in rivals) > RIVAL_EVENTS


def _is_well_formed(event):
    if event.kind != MOVE:
        return event.kind != ACCEPT and event.content != "junk"
    return move_text(event) in (RESIGN, *POINT_NUMBERS) or ply_of(event) == 2
