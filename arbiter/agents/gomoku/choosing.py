"""Getting a move from an author's function, which may raise, hang or name a point that is taken.

A failure is logged and the function is asked again, as the author may mend it well within the day that a
move may take. Only in the last hour does a failure bring in the built-in search, so that it costs no game.
"""

import asyncio
import inspect
import logging
import reprlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass

from arbiter.errors import ArbiterError
from arbiter.text import printable
from engine.gomoku.protocol import POINT_NUMBERS
from engine.gomoku.verdict import Verdict

log = logging.getLogger(__name__)

CHOOSE_TIMEOUT_S = 300
LAST_RESORT_S = 3600
_LEAST_TIMEOUT_S = 5

Choose = Callable[[Verdict], str | Awaitable[str]]


class NoMove(ArbiterError):
    """An attempt to choose a move has failed."""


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
    limit = asyncio.timeout(timeout_s)
    try:
        async with limit:
            answer = await _in_own_thread(choose, deepcopy(verdict))
            if inspect.isawaitable(answer):
                answer = await answer
    except NoMove:
        raise
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        raise NoMove("`choose` awaited something that was cancelled") from None
    except (Exception, SystemExit) as error:
        if limit.expired():
            raise NoMove(f"`choose` gave no answer in {timeout_s:g} s") from None
        raise NoMove(f"`choose` raised {type(error).__name__}: {error}") from error
    point = answer.strip().lower() if isinstance(answer, str) else None
    if point is None or point not in POINT_NUMBERS:
        raise NoMove(f"illegal move: {reprlib.repr(answer)} is not a point from a1 to o15")
    if point in verdict.moves:
        raise NoMove(f"illegal move: {point} already has a stone")
    return point


async def _in_own_thread(choose: Choose, verdict: Verdict) -> object:
    """Not in asyncio's pool, where calls that hang would use up the threads and keep us from exiting."""
    answer: Future[object] = Future()

    def call() -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(choose(verdict))
            except StopIteration:  # From `next` on an empty iterator. No future can carry it.
                answer.set_exception(NoMove("`choose` raised StopIteration"))
            except (Exception, SystemExit) as error:
                answer.set_exception(error)

    threading.Thread(target=call, name="choose", daemon=True).start()
    return await asyncio.wrap_future(answer)
