"""The events behind a game's problems, and where in its timeline each problem belongs."""

from collections import defaultdict
from itertools import chain, zip_longest

from engine.events import Event
from engine.werewolf.exhibits import exhibits
from engine.werewolf.verdict import Problem, Verdict
from workers.store import Store, archive

MAX_EVENTS = 60
"""A host chooses how many problems its game has, and each event may be of 64 KiB."""


class Proof:
    def __init__(self, store: Store, verdict: Verdict) -> None:
        self.events = _events(store, verdict.problems)
        self.exhibits = exhibits(verdict, list(self.events.values()))
        self.problems_at: defaultdict[str | None, list[tuple[int, Problem]]] = defaultdict(list)
        """By place in the timeline, with each problem's number. Its first event is the one at fault."""
        for number, problem in enumerate(verdict.problems, start=1):
            if problem.events and problem.events[0] in self.exhibits:
                self.problems_at[self.exhibits[problem.events[0]].place].append((number, problem))


def _events(store: Store, problems: list[Problem]) -> dict[str, Event]:
    """Every problem's first event is taken before any problem's second."""
    in_turn = chain.from_iterable(zip_longest(*(problem.events for problem in problems)))
    event_ids = list(dict.fromkeys(filter(None, in_turn)))[:MAX_EVENTS]
    found = (archive.get(store, event_id) for event_id in event_ids)
    return {event.id: event for event in found if event}
