"""The reasons around a timeout: what the late player had tried, and why a claim did not win.

Say that White owes ply 4, and sends `c3` with a `ply` tag of 6. The replay files that under ply 6, which it
never reaches, and White loses on time. White needs to hear of that move and of its tag. It does not need to
hear of a malformed move that it sent, and put right, while it owed ply 2.
"""

from bisect import bisect_right
from itertools import accumulate

from engine.dates import duration
from engine.events import Event
from engine.evidence import BEFORE_ALL
from engine.gomoku.protocol import DISPUTE, MOVE, POINT_NUMBERS, RESULT, claims_timeout, move_text, ply_of
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.verdict import Attempt, ClaimFailure, FailedClaim

MAX_ATTEMPTS = MAX_FAILED_CLAIMS = 20


def explain_attempts(record: Record, replay: GomokuReplay) -> list[Attempt]:
    """The earliest first. Where the `ply` tag is the cause, the record's reason is reworded to say so."""
    sent = (event for event in record.by_kind[MOVE] + record.far_future if event.id in record.ignored)
    theirs = [event for event in sent if event.kind == MOVE and event.pubkey == replay.on_turn]
    attempts = [event for event in theirs if _was_sent_on_turn(event, record, replay)]
    # With none, the player is told that no move came. That must not be said while we hold one for this ply.
    attempts = attempts or [event for event in theirs if ply_of(event) == replay.ply]
    return [_explain(event, record, replay.ply) for event in attempts[:MAX_ATTEMPTS]]


def _was_sent_on_turn(move: Event, record: Record, replay: GomokuReplay) -> bool:
    witness, counted = record.witness, replay.counted
    if not counted:
        return True  # Black may send ply 1 before anyone accepts (G6).
    if witness.seen(move) > BEFORE_ALL and witness.there_by(counted[-1].event) <= witness.there_by(move):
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
    return Attempt(move.id, move.created_at, None if seen == BEFORE_ALL else seen, why, detail, ply, point)


def explain_claims(record: Record, replay: GomokuReplay) -> list[FailedClaim]:
    """The latest of the players' claims that won nothing, earliest first (G7)."""
    winner = replay.claim.event.pubkey if replay.claim else None
    claims = [
        event
        for event in record.by_kind[RESULT] + record.by_kind[DISPUTE]
        if event.pubkey in replay.players and event.pubkey != winner and claims_timeout(event)
        # Once a game has ended, a dispute asks for a ruling and claims nothing.
        if event.kind == RESULT or replay.outcome is None
    ]
    played_by = list(accumulate((move.time for move in replay.counted), max))
    failed = []
    for event in record.witness.in_order(claims)[-MAX_FAILED_CLAIMS:]:
        time = record.witness.time(event)
        why, detail = _why_it_failed(event.pubkey, time, bisect_right(played_by, time) + 1, record, replay)
        failed.append(FailedClaim(event.id, event.pubkey, time, why, detail))
    return failed


def _why_it_failed(
    claimant: str, time: int, ply: int, record: Record, replay: GomokuReplay
) -> tuple[ClaimFailure, str]:
    """`ply` is the one that was owed at the claim's time."""
    is_own_turn = replay.offers.on_turn(ply) == claimant
    if time > record.now:
        return "dated-ahead", "The claim is dated ahead, and does not count before that time (G7)."
    if is_own_turn and ply > 1 and replay.counted[ply - 2].time > replay.deadlines[ply - 2]:
        return "answered", f"Ply {ply - 1} was late, but no later than the claim, so it counts (G7)."
    if replay.claim is None and replay.ended_at is not None and replay.ended_at <= time and ply == replay.ply:
        return "ended", "The game had ended before the claim (G7)."
    if is_own_turn:
        return "own-turn", f"Only the waiting player can claim, and ply {ply} was the claimant's own (G7)."
    if time <= replay.deadlines[ply - 1]:
        left = duration(replay.deadlines[ply - 1] + 1 - time)
        return "too-early", f"The claim came {left} too early: there was still time for ply {ply} (G6)."
    if ply < replay.ply:
        return "waived", f"The claimant answered the late ply {ply}, and so gave up the claim (G7)."
    return "incomplete", f"Ply {ply} is missing although both players went on, so it is no timeout (G8)."
