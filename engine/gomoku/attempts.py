"""What a player who lost on time had tried: its ignored moves since its clock started.

Say that White owes ply 4, and sends `c3` with a `ply` tag of 6. The replay files that under ply 6, which it
never reaches, and White loses on time. White needs to hear of that move and of its tag. It does not need to
hear of a malformed move that it sent, and put right, while it owed ply 2.
"""

from engine.events import MAX_DATE, Event
from engine.evidence import BEFORE_ALL
from engine.gomoku.protocol import MOVE, POINT_NUMBERS, move_text, ply_of
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.verdict import Attempt

MAX_ATTEMPTS = 20


def explain_attempts(record: Record, replay: GomokuReplay) -> list[Attempt]:
    """The earliest first. Where the `ply` tag is the cause, the record's reason is reworded to say so."""
    attempts = []
    for event in record.by_kind[MOVE] + record.far_future:
        is_theirs = event.kind == MOVE and event.pubkey == replay.on_turn
        if is_theirs and event.id in record.ignored and _was_sent_on_turn(event, record, replay):
            attempts.append(_explain(event, record, replay.ply))
        if len(attempts) == MAX_ATTEMPTS:
            break
    return attempts


def _was_sent_on_turn(move: Event, record: Record, replay: GomokuReplay) -> bool:
    witness, counted = record.witness, replay.counted
    if not counted:
        return True  # Black may send ply 1 before anyone accepts (G6).
    turn_seen_at = witness.there_by(counted[-1].event)
    if BEFORE_ALL not in (turn_seen_at, witness.seen(move)) and witness.there_by(move) >= turn_seen_at:
        return True
    if witness.time(move) >= replay.clock_start:
        return True
    # A slow clock dates a reply before the move that it answers, but not before the player's own last.
    return ply_of(move) == replay.ply and (len(counted) < 2 or witness.time(move) >= counted[-2].time)


def _explain(move: Event, record: Record, owed: int) -> Attempt:
    ply, text, why = ply_of(move), move_text(move), record.ignored[move.id].why
    point = text if text in POINT_NUMBERS else None
    if point and ply not in (owed, None) and why != "far-future":
        record.ignore(move, why, f"its ply tag says {ply}, but ply {owed} was owed")
    seen = record.witness.seen(move)
    detail = record.ignored[move.id].detail
    date = min(move.created_at, MAX_DATE)  # A later one could not be shown.
    return Attempt(move.id, date, None if seen == BEFORE_ALL else seen, why, detail, ply, point)
