"""What the house player owes a match besides its moves: a claim, a result or a dispute."""

from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import Sent
from engine.gomoku.inbox import last_activity

_TIME_TO_COUNTERSIGN_S = 5  # However short the dispute wait is, the opponent has its spacing to keep.


async def settle(seat: Seat, client: Client) -> Sent | None:
    """Claim, sign or dispute, if the match needs that now. It is not our turn."""
    verdict = seat.verdict
    if verdict.status == "overdue":
        return await seat.claim_timeout()
    # A fork may offer a win in another reading, but an arbiter that missed the fork would have us play on.
    if verdict.turn or seat.outcome_to_sign is None or is_finished(seat):
        return None
    if seat.signed_result() is None:
        return await seat.result()
    if seat.signed_dispute():  # If it was early, the seat renews it as it resends.
        return None
    due_at = next_duty_at(seat, client.dispute_wait_s)
    return await seat.dispute() if due_at is not None and client.clock() >= due_at else None


def is_finished(seat: Seat) -> bool:
    """Nothing more can be asked of us: the match is settled, or in the arbiters' hands."""
    if seat.verdict.settled_by in ("agreement", "ruling"):
        return True
    if seat.next_check_at() is not None:
        return False
    return bool(seat.signed_result() and (seat.verdict.settled_by or seat.signed_dispute()))


def next_duty_at(seat: Seat, dispute_wait_s: int) -> int | None:
    """When we may claim or dispute, if the opponent does nothing."""
    verdict, result = seat.verdict, seat.signed_result()
    if verdict.turn:
        return min(filter(None, [verdict.turn.deadline + 1, seat.next_check_at()]))
    if check_at := seat.next_check_at():
        return check_at
    if result is None or is_finished(seat):
        return None
    return max(last_activity(verdict) + dispute_wait_s, result.created_at + _TIME_TO_COUNTERSIGN_S)
