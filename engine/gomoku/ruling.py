"""What our ruling says (G14, W4)."""

from engine import jsontext
from engine.evidence import Evidence
from engine.gomoku.protocol import ACCEPT, CHALLENGE, HASHTAG
from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe

MAX_SEEN_TAGS = 500  # About 48 KB, and strfry takes 64 KiB.


def draft(verdict: Verdict, evidence: Evidence, public_url: str | None) -> tuple[list[list[str]], str]:
    """The tags and content of the 4426 for a disputed match."""
    assert verdict.outcome and verdict.dispute
    tags = [
        ["t", HASHTAG],
        ["g", verdict.id],
        ["e", verdict.dispute.event],
        *(["p", player] for player in verdict.players),
        ["alt", f"Gomoku ruling: {describe(verdict.outcome)}"],
    ]
    if public_url:
        tags.append(["r", f"{public_url.rstrip('/')}/matches/{verdict.id}"])
    if verdict.events_alone:
        tags += _seen_tags(verdict, evidence)
    return tags, jsontext.dumps(verdict.outcome)


def _seen_tags(verdict: Verdict, evidence: Evidence) -> list[list[str]]:
    """If they do not all fit, events that count come first, and then rewrites."""
    rank = {ignored.id: 1 if ignored.why == "rewrite" else 2 for ignored in verdict.ignored}
    mattering = (
        event.id
        for event in evidence.events
        if event.id in evidence.seen
        and (event.kind in (CHALLENGE, ACCEPT) or event.pubkey in verdict.players)
    )
    ids = sorted(mattering, key=lambda event_id: (rank.get(event_id, 0), event_id))[:MAX_SEEN_TAGS]
    return [["seen", event_id, repr(evidence.seen[event_id])] for event_id in ids]
