"""Who the second player is (G2)."""

import math

from engine.events import Event
from engine.evidence import BEFORE_ALL
from engine.gomoku.protocol import ACCEPT, MOVE, invitee, ply_of
from engine.gomoku.record import Record


def find_acceptance(record: Record) -> Event | None:
    valid = [event for event in record.by_kind[ACCEPT] if _is_valid(record, event)]
    if len(valid) < 2:
        return valid[0] if valid else None

    taken_up_at = _taken_up_at(record, valid)
    chosen = next(event for event in valid if record.witness.seen(event) <= taken_up_at)
    for event in valid:
        if record.witness.seen(event) > taken_up_at:
            record.ignore(event, "rewrite", "seen after another player had accepted and moved")
            record.rely_on("W2", "An acceptance cannot be replaced once its signer has moved.")
        elif event is not chosen:
            record.ignore(event, "superseded", "an earlier acceptance counts")
            if event.pubkey != chosen.pubkey:
                record.rely_on("G2", "Of several acceptances, the earliest counts.")
    return chosen


def _is_valid(record: Record, event: Event) -> bool:
    challenge = record.challenge
    if event.pubkey == challenge.pubkey:
        record.ignore(event, "self-accept", "signed by the challenger")
    elif invitee(challenge) not in (None, event.pubkey):
        record.ignore(event, "not-invited", "the challenge invites another player")
    elif (early_s := challenge.created_at - event.created_at) > 0:
        record.ignore(event, "backdated", f"dated {early_s} s before the challenge")
    else:
        return True
    return False


def _taken_up_at(record: Record, valid: list[Event]) -> float:
    """When we had first seen both an acceptance and its signer's ply 2 (W2)."""
    replied_at: dict[str, float] = {}
    for move in record.by_kind[MOVE]:
        seen = record.witness.seen(move)
        if seen > BEFORE_ALL and ply_of(move) == 2:
            replied_at[move.pubkey] = min(seen, replied_at.get(move.pubkey, math.inf))
    return min(max(record.witness.seen(event), replied_at.get(event.pubkey, math.inf)) for event in valid)
