"""Rulings as our arbiter drafts them, for tests of those who check them."""

from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import RULING
from engine.gomoku.ruling import draft
from tests.support.matches import BLACK_WINS, Match, key

ARBITER = key("arbiter")


def rule_on(match, seen):
    """Dispute the match a day later, and add the ruling, in the same second. `seen` gains the dispute."""
    dispute = match.dispute()
    seen[dispute.id] = dispute.created_at + 0.25
    evidence = Evidence(match.events, dispute.created_at, seen)
    ruling = ARBITER.sign(RULING, *draft(judge(match.id, evidence), evidence, None), evidence.now)
    match.events.append(ruling)
    return ruling


def rewritten_match(**settings):
    """A match, its `seen` and its ruling. White lost, and then signed a ply 8 that blocks the five."""
    match = Match(BLACK_WINS, **settings)
    seen = {event.id: event.created_at + 0.5 for event in match.events}
    seen[match.move(8, "l8", at=match.time - 15).id] = match.time + 5.0
    return match, seen, rule_on(match, seen)
