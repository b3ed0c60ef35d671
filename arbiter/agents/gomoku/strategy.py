"""What the house player does when it has read one of its matches."""

import asyncio
import random

from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import Sent
from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.search import best_moves
from engine.gomoku.verdict import Verdict

_RANDOM_PLIES = 3
_CENTRE = [f"{column}{row}" for column in "fghij" for row in range(6, 11)]


def choose_move(moves: list[str], depth: int, chance: random.Random) -> str:
    """The first stones fall anywhere near the centre, so that no two games are alike."""
    if len(moves) < _RANDOM_PLIES:
        return chance.choice([point for point in _CENTRE if point not in moves])
    return POINTS[chance.choice(best_moves([POINT_NUMBERS[move] for move in moves], depth))]


async def act(seat: Seat, client: Client, depth: int, chance: random.Random) -> Sent | None:
    """Do the one thing that the match needs from us now, if there is one."""
    verdict = seat.verdict
    if verdict.turn and verdict.turn.player == client.pubkey:
        return await seat.move(await asyncio.to_thread(choose_move, verdict.moves, depth, chance))
    if verdict.status == "overdue":
        return await seat.claim_timeout()
    if verdict.outcome is None or is_finished(seat):
        return None
    if seat.signed_result() is None:
        return await seat.result()
    return await seat.dispute() if client.clock() >= dispute_time(verdict, client.dispute_wait_s) else None


def is_finished(seat: Seat) -> bool:
    """Nothing more can be asked of us: the match is settled, or in the arbiters' hands."""
    if seat.verdict.settled_by in ("agreement", "ruling"):
        return True
    return bool(seat.signed_result() and (seat.verdict.settled_by or seat.signed_dispute()))


def dispute_time(verdict: Verdict, wait_s: int) -> int:
    return last_activity(verdict) + wait_s


def last_activity(verdict: Verdict) -> int:
    return max(verdict.opened_at, verdict.accepted_at or 0, verdict.ended_at or 0, *verdict.move_times)
