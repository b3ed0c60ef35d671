"""Checking other people's rulings by their own `seen` tags (W4). Our own verdicts never use this.

Say that Bob loses on ply 9 and signs another ply 8, dated earlier. On dates alone Alice has not won, and
the ruling for her is graded `no-outcome`. But the ruling's tags say when its arbiter saw each event, and
with those times it is `right`. That is its `witnessed_grade`.

Bob can go on signing after the ruling, and taking his new events as seen last does not disarm them all.
A move may tie with a claim of the ruling's own second, and a first dispute makes any earlier ruling
`too-early`. An arbiter cannot answer for what it had not seen, so a ruling is checked on the events that
it lists, as of its date. Nothing that is signed later can change that grade.

Each check replays the match, and anyone can sign rulings. So the replays share a budget that grows with
the size of the evidence. Those that cost least for the size of their ruling go first, so that a list of
ordinary events is replayed however many other rulings there are.
"""

from collections.abc import Sequence

import msgspec

from engine.events import Event
from engine.evidence import Evidence
from engine.gomoku.forks import Readings
from engine.gomoku.judge import judge
from engine.gomoku.protocol import RULING
from engine.gomoku.seen_tags import SeenTags, has_seen_tags
from engine.gomoku.verdict import Grade, Graded, Verdict

WRONG_OUTCOME: tuple[Grade, ...] = ("no-outcome", "wrong-result", "wrong-plies", "wrong-hash")

_BUDGET_PER_COST = 20
"""A tag costs 1 and an ordinary event under 20, so a ruling brings in enough to replay its own list."""
_LEAST_BUDGET = 200_000
_EVENT_COST = 10


class WitnessedRuling(Graded, frozen=True):
    """A ruling that has `seen` tags."""

    witnessed_grade: Grade | None
    """Its grade under its own tags, or None if the match has too many such rulings to check them all."""


class Contradiction(msgspec.Struct, frozen=True):
    """The unsigned `seen` of the evidence gives another outcome than a ruling's signed tags do."""

    ruling: WitnessedRuling
    events: list[str]
    """Those that the ruling lists with another time, if any."""


class CheckedMatch(msgspec.Struct):
    verdict: Verdict
    trusted: str | None = None
    """The id of the ruling whose tags served as `seen`."""
    left_out: int = 0
    """How many events were left out because they came after the trusted ruling and would upset it."""
    contradictions: list[Contradiction] = []
    missing: dict[str, int] = {}
    """By the id of a ruling, how many of the events that it lists are not in the evidence."""


def check_match(verdict: Verdict, evidence: Evidence, trust: Sequence[str] = ()) -> CheckedMatch:
    """Grade the rulings of a judged match by their tags, and judge it again if one of them is trusted."""
    if not verdict.rulings:
        return CheckedMatch(verdict)
    events = {event.id: event for event in evidence.events}
    rulings = [events[ruling.id] for ruling in verdict.rulings]
    tagged = {ruling.id: SeenTags(ruling) for ruling in rulings if has_seen_tags(ruling)}
    if not tagged:
        return CheckedMatch(verdict)

    grader = _Grader(events[verdict.id], events, evidence)
    trusted = _trusted_tags(list(tagged.values()), trust)
    grades = grader.grades(list(tagged.values()), first=trusted)
    checked = CheckedMatch(_with_grades(verdict, grades))
    for ruling in checked.verdict.rulings:
        if isinstance(ruling, WitnessedRuling):
            _compare(checked, ruling, tagged[ruling.id], evidence, events)
    if trusted:
        _judge_on_trust(checked, trusted, evidence, grades[trusted.ruling.id])
        checked.verdict = _with_grades(checked.verdict, grades)
    return checked


class _Grader:
    def __init__(self, challenge: Event, events: dict[str, Event], evidence: Evidence) -> None:
        self._challenge, self._evidence = challenge, evidence
        self._playing = {event_id: event for event_id, event in events.items() if event.kind != RULING}
        """No ruling bears on another's grade."""
        self._costs = {event_id: _cost(event) for event_id, event in events.items()}
        self._budget = _LEAST_BUDGET + _BUDGET_PER_COST * sum(self._costs.values())

    def grades(self, tagged: list[SeenTags], first: SeenTags | None) -> dict[str, Grade | None]:
        """By id. The budget always covers `first`."""
        grades: dict[str, Grade | None] = dict.fromkeys(tags.ruling.id for tags in tagged)
        listed_costs = {tags: sum(self._costs[event.id] for event in self._listed(tags)) for tags in tagged}
        rest = [tags for tags in tagged if tags is not first]
        rest.sort(key=lambda tags: listed_costs[tags] / self._costs[tags.ruling.id])
        for tags in [first, *rest] if first else rest:
            if self._spend(listed_costs[tags]):
                grades[tags.ruling.id] = self._grade(tags)
        return grades

    def _listed(self, tags: SeenTags) -> list[Event]:
        listed = tags.listed | {self._challenge.id}
        return [self._playing[event_id] for event_id in listed if event_id in self._playing]

    def _spend(self, cost: int) -> bool:
        if cost > self._budget:
            return False
        self._budget -= cost
        return True

    def _grade(self, tags: SeenTags) -> Grade:
        as_of = msgspec.structs.replace(self._evidence, now=min(self._evidence.now, int(tags.unlisted_seen)))
        standing = Readings(
            self._challenge, tags.evidence_on([*self._listed(tags), tags.ruling], as_of)
        ).standing
        if standing is None:
            return "no-outcome"
        rulings = standing.settlement.rulings
        assert len(rulings) == 1, "the verdict listed this ruling, so it names the match and is not far ahead"
        return rulings[0].grade


def _cost(event: Event) -> int:
    """In proportion to the time that a judge may spend on it."""
    return _EVENT_COST + len(event.tags) + len(event.content) // 20


def _trusted_tags(tagged: list[SeenTags], trust: Sequence[str]) -> SeenTags | None:
    """Of the first trusted key that signed any, the latest ruling: it has seen the most."""
    for pubkey in trust:
        own = [tags for tags in tagged if tags.ruling.pubkey == pubkey]
        if own:
            return max(own, key=lambda tags: (tags.ruling.created_at, tags.ruling.id))
    return None


def _with_grades(verdict: Verdict, grades: dict[str, Grade | None]) -> Verdict:
    rulings = [
        WitnessedRuling(**msgspec.structs.asdict(ruling), witnessed_grade=grades[ruling.id])
        if ruling.id in grades
        else ruling
        for ruling in verdict.rulings
    ]
    return msgspec.structs.replace(verdict, rulings=rulings)


def _compare(
    checked: CheckedMatch,
    ruling: WitnessedRuling,
    tags: SeenTags,
    evidence: Evidence,
    events: dict[str, Event],
) -> None:
    """Note where a ruling's tags and the evidence part."""
    held = sorted(event_id for event_id in tags.listed if event_id in events)
    if len(held) < len(tags.listed):
        checked.missing[ruling.id] = len(tags.listed) - len(held)
    # No two arbiters see an event at the same moment, so a difference matters only if the outcome differs.
    if evidence.seen and ruling.witnessed_grade == "right" and ruling.grade in WRONG_OUTCOME:
        differing = [event_id for event_id in held if evidence.seen.get(event_id) != tags.seen.get(event_id)]
        checked.contradictions.append(Contradiction(ruling, differing))


def _judge_on_trust(checked: CheckedMatch, tags: SeenTags, evidence: Evidence, grade: Grade | None) -> None:
    match_id, ruling_id = checked.verdict.id, tags.ruling.id
    verdict = judge(match_id, tags.evidence_on(evidence.events, evidence))
    assert verdict, "the match was judged before, at the same time"
    upheld = any(ruling.id == ruling_id and ruling.grade == "right" for ruling in verdict.rulings)
    if grade == "right" and (verdict.contested or not upheld):
        known = tags.listed | {match_id}
        kept = [event for event in evidence.events if event.id in known or event.kind == RULING]
        checked.left_out = len({event.id for event in evidence.events} - {event.id for event in kept})
        verdict = judge(match_id, tags.evidence_on(kept, evidence))
        assert verdict, "the challenge was kept"
    checked.verdict, checked.trusted = verdict, ruling_id
