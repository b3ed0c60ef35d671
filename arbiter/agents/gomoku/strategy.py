"""What the house player does when it has read one of its matches."""

import asyncio
import random

from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import Sent
from engine.gomoku.inbox import is_turn_of, last_activity
from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.search import best_moves

_RANDOM_PLIES = 3
_TIME_TO_COUNTERSIGN_S = 5  # However short the dispute wait is, the opponent has its spacing to keep.
_CENTRE = [f"{column}{row}" for column in "fghij" for row in range(6, 11)]


def choose_move(moves: list[str], depth: int, chance: random.Random) -> str:
    """The first stones fall anywhere near the centre, so that no two games are alike."""
    if len(moves) < _RANDOM_PLIES:
        return chance.choice([point for point in _CENTRE if point not in moves])
    return POINTS[chance.choice(best_moves([POINT_NUMBERS[move] for move in moves], depth))]


async def act(seat: Seat, client: Client, depth: int, chance: random.Random) -> Sent | None:
    """Do the one thing that the match needs from us now, if there is one."""
    if is_turn_of(seat.verdict, client.pubkey):
        return await seat.move(await asyncio.to_thread(choose_move, seat.verdict.moves, depth, chance))
    return await settle(seat, client)


async def settle(seat: Seat, client: Client) -> Sent | None:
    """Claim, sign or dispute, if the match needs that now. It is not our turn."""
    verdict = seat.verdict
    if verdict.status == "overdue":
        return await seat.claim_timeout()
    if verdict.outcome is None or is_finished(seat):
        return None
    if seat.signed_result() is None:
        return await seat.result()
    due_at = next_duty_at(seat, client.dispute_wait_s)
    return await seat.dispute() if due_at is not None and client.clock() >= due_at else None


def is_finished(seat: Seat) -> bool:
    """Nothing more can be asked of us: the match is settled, or in the arbiters' hands."""
    if seat.verdict.settled_by in ("agreement", "ruling"):
        return True
    return bool(seat.signed_result() and (seat.verdict.settled_by or seat.signed_dispute()))


def next_duty_at(seat: Seat, dispute_wait_s: int) -> int | None:
    """When we may claim or dispute, if the opponent does nothing."""
    verdict, result = seat.verdict, seat.signed_result()
    if verdict.turn:
        return verdict.turn.deadline + 1
    if result is None or is_finished(seat):
        return None
    return max(last_activity(verdict) + dispute_wait_s, result.created_at + _TIME_TO_COUNTERSIGN_S)
