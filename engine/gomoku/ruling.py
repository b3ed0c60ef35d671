"""Our ruling: what it says, and whether it is still worth sending (G13, G14, W4)."""

from msgspec.structs import replace

from engine import jsontext
from engine.events import Event
from engine.evidence import Evidence
from engine.gomoku.forks import Reading, Readings
from engine.gomoku.protocol import HASHTAG
from engine.gomoku.seen_tags import seen_tag
from engine.gomoku.verdict import Graded, Verdict
from engine.gomoku.wording import describe


def rival_to_beat(verdict: Verdict, second: int) -> Graded | None:
    """The ruling that settled the match, if one of ours dated `second` would come first with a lower id."""
    if verdict.settled_by != "ruling" or verdict.contested:
        return None
    return next((each for each in verdict.rulings if each.id == verdict.ruling and each.time == second), None)


def draft(verdict: Verdict, evidence: Evidence, public_url: str | None) -> tuple[list[list[str]], str]:
    """The tags and content of the 4426 for a disputed match."""
    assert verdict.outcome and verdict.dispute and not verdict.contested
    tags = [
        ["t", HASHTAG],
        ["g", verdict.id],
        ["e", verdict.dispute.event],
        *(["p", player] for player in verdict.players),
        ["alt", f"Gomoku ruling: {describe(verdict.outcome)}"],
    ]
    if public_url:
        tags.append(["r", f"{public_url.rstrip('/')}/matches/{verdict.id}"])
    if verdict.events_alone or verdict.fork:
        tags += _seen_tags(verdict.id, evidence)
    return tags, jsontext.dumps(verdict.outcome)


def _seen_tags(match_id: str, evidence: Evidence) -> list[list[str]]:
    """Tags from which the outcome follows alone. A full board needs under 30,000 bytes of them."""
    challenge = next(event for event in evidence.events if event.id == match_id)
    standing = Readings(challenge, evidence).standing  # A verdict lacks the moves' ids.
    assert standing, "a disputed match has two players"
    listed = _counted_events(standing)
    if standing.name == "dates":  # It gives no event a `seen`, which matters if one of these came late.
        with_times = Readings(challenge, replace(evidence, events=listed)).standing
        if with_times is None or _finding(with_times) != _finding(standing):
            evidence = replace(evidence, seen={}, arrived={})
    return [seen_tag(event.id, evidence) for event in listed]


def _counted_events(reading: Reading) -> list[Event]:
    settlement = reading.settlement
    events = [reading.record.challenge, reading.acceptance, *reading.replay.deciding_events]
    events += [*settlement.dispute_events, *filter(None, map(settlement.signature_of, reading.players))]
    return list({event.id: event for event in events}.values())


def _finding(reading: Reading) -> tuple[object, ...]:
    return reading.replay.outcome, reading.settlement.dispute
