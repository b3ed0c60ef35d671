"""What our ruling says (G14, W4)."""

from engine import jsontext
from engine.bounds import json_size
from engine.events import Event
from engine.evidence import Evidence
from engine.gomoku.acceptance import find_acceptance
from engine.gomoku.protocol import ACCEPT, HASHTAG
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.settlement import Settlement
from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe

MAX_SEEN_TAG_BYTES = 56_000
"""strfry takes events of 64 KiB. The events that count in a full-board game need under 30,000 bytes."""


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
        tags += _seen_tags(verdict.id, evidence)
    return tags, jsontext.dumps(verdict.outcome)


def _seen_tags(match_id: str, evidence: Evidence) -> list[list[str]]:
    tags, room = [], MAX_SEEN_TAG_BYTES
    for event_id in dict.fromkeys(event.id for event in _worth_listing(match_id, evidence)):
        tag = ["seen", event_id, ""]
        if event_id in evidence.seen:
            tag[2] = repr(evidence.seen[event_id])
            if event_id in evidence.arrived:
                tag.append(repr(evidence.arrived[event_id]))
        room -= json_size(tag) + len(",")
        if room < 0:
            break
        tags.append(tag)
    return tags


def _worth_listing(match_id: str, evidence: Evidence) -> list[Event]:
    """The most needed first, with repeats. The match is judged again, as a verdict lacks the moves' ids."""
    challenge = next(event for event in evidence.events if event.id == match_id)
    record = Record(challenge, evidence)
    acceptance = find_acceptance(record)
    assert acceptance, "a disputed match has two players"
    replay = GomokuReplay(record, acceptance)
    settlement = Settlement(record, replay, evidence.dispute_wait_s)
    counted = [challenge, acceptance, *replay.deciding_events, *settlement.dispute_events]

    witnessed = [
        event
        for events in record.by_kind.values()
        for event in events
        if event.id in evidence.seen and (event.kind == ACCEPT or event.pubkey in replay.players)
    ]
    witnessed.sort(key=lambda event: (evidence.seen[event.id], event.id))
    rewrite_ids = {ignored.id for ignored in record.ignored.values() if ignored.why == "rewrite"}
    rewrites = [event for event in witnessed if event.id in rewrite_ids]
    # A checker needs the answer that made an event a rewrite, even if that answer did not count.
    return [*counted, *record.answers.values(), *rewrites, *witnessed]
