"""Getting a move from an author's function, which may raise, hang or name a point that is taken.

A failure is logged and the function is asked again, as the author may mend it well within the day that a
move may take. Only in the last hour does a failure bring in the built-in search, so that it costs no game.
"""

import asyncio
import logging
import reprlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from arbiter.agents.authors import NoAnswer, ask
from arbiter.text import printable
from engine.gomoku.protocol import POINT_NUMBERS
from engine.gomoku.verdict import Verdict

log = logging.getLogger(__name__)

CHOOSE_TIMEOUT_S = 300
LAST_RESORT_S = 3600
_LEAST_TIMEOUT_S = 5

Choose = Callable[[Verdict], str | Awaitable[str]]
Fault = Literal["crash", "illegal-move", "overrun"]


class NoMove(NoAnswer):
    """An attempt to choose a move has failed."""

    def __init__(self, message: str, fault: Fault = "crash", trace: str | None = None) -> None:
        super().__init__(message)
        self.fault, self.trace = fault, trace


@dataclass(frozen=True)
class MoveChooser:
    choose: Choose | None
    timeout_s: float
    built_in: Callable[[list[str]], str]
    clock: Callable[[], float]

    async def point_for(self, verdict: Verdict) -> str:
        """A free point. Raises NoMove if the attempt failed and there is time for another."""
        assert verdict.turn, "a move is chosen only on our turn"
        if self.choose:
            left_s = verdict.turn.deadline - self.clock()
            try:
                return await _attempt(
                    self.choose, verdict, min(self.timeout_s, max(left_s / 2, _LEAST_TIMEOUT_S))
                )
            except NoMove as failure:
                problem = f"no move for ply {verdict.turn.ply}: {printable(str(failure))}"
                if verdict.turn.deadline - self.clock() > LAST_RESORT_S:
                    raise NoMove(f"{problem}; trying again") from failure.__cause__
                log.warning("%s: %s; time is short, so the built-in search plays it", verdict.id, problem)
        return await asyncio.to_thread(self.built_in, verdict.moves)


async def _attempt(choose: Choose, verdict: Verdict, timeout_s: float) -> str:
    try:
        answer = await ask(choose, verdict, timeout_s, "choose")
    except NoAnswer as failure:
        raise NoMove(str(failure)) from failure.__cause__
    return legal_point(answer, verdict.moves)


def legal_point(answer: object, moves: list[str]) -> str:
    point = answer.strip().lower() if isinstance(answer, str) else None
    if point is None or point not in POINT_NUMBERS:
        raise NoMove(f"illegal move: {reprlib.repr(answer)} is not a point from a1 to o15", "illegal-move")
    if point in moves:
        raise NoMove(f"illegal move: {point} already has a stone", "illegal-move")
    return point
