"""Who the second player is (G2)."""

import math

from engine.dates import duration
from engine.events import Event
from engine.evidence import BEFORE_ALL
from engine.gomoku.protocol import ACCEPT, MOVE, invitee, ply_of
from engine.gomoku.record import Record


def find_acceptance(record: Record) -> Event | None:
    valid = _valid_acceptances(record)
    if len(valid) < 2:
        return valid[0] if valid else None

    replies = _first_replies(record)
    closed_at = _first_taken_up_at(record, valid, replies)
    chosen = next(event for event in valid if record.witness.seen(event) <= closed_at)
    for event in valid:
        if record.witness.seen(event) > closed_at:
            record.ignore(event, "rewrite", "seen after another player had accepted and moved")
            record.rely_on("W2", "An acceptance cannot be replaced once its signer has moved.")
            if chosen.pubkey in replies:
                reply = replies[chosen.pubkey]
                record.answers[reply.id] = reply
        elif event is not chosen:
            record.ignore(event, "superseded", "an earlier acceptance counts")
            if event.pubkey != chosen.pubkey:
                record.rely_on("G2", "Of several acceptances, the earliest counts.")
    return chosen


def taken_up_at(record: Record) -> float:
    """From this moment on, an acceptance is a `rewrite` (W2). More events can only bring it forward."""
    return _first_taken_up_at(record, _valid_acceptances(record), _first_replies(record))


def _valid_acceptances(record: Record) -> list[Event]:
    invited = invitee(record.challenge)
    return [event for event in record.by_kind[ACCEPT] if _is_valid(record, event, invited)]


def _first_taken_up_at(record: Record, valid: list[Event], replies: dict[str, Event]) -> float:
    moments = (_taken_up_at(record, event, replies.get(event.pubkey)) for event in valid)
    return min(moments, default=math.inf)


def _is_valid(record: Record, event: Event, invited: str | None) -> bool:
    early_s = record.challenge.created_at - event.created_at
    if event.pubkey == record.challenge.pubkey:
        record.ignore(event, "self-accept", "signed by the challenger")
    elif invited not in (None, event.pubkey):
        record.ignore(event, "not-invited", "the challenge invites another player")
    elif early_s > 0:
        record.ignore(event, "backdated", f"dated {duration(early_s)} before the challenge")
    else:
        return True
    return False


def _first_replies(record: Record) -> dict[str, Event]:
    """By signer, the witnessed move tagged ply 2 that was there first."""
    witness = record.witness
    replies = [move for move in record.by_kind[MOVE] if ply_of(move) == 2 and witness.seen(move) > BEFORE_ALL]
    first: dict[str, Event] = {}
    for move in sorted(replies, key=witness.there_by):
        first.setdefault(move.pubkey, move)
    return first


def _taken_up_at(record: Record, acceptance: Event, reply: Event | None) -> float:
    """The moment by which both an acceptance and its signer's ply 2 were there (W2)."""
    if reply is None:
        return math.inf
    return max(record.witness.there_by(acceptance), record.witness.there_by(reply))
