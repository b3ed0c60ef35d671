"""A function or a house level in a process of its own, so that a crash or a hang costs it one game.

`HostedPlayer` starts this module as a program. That answers once when the player is loaded, and then once
for each match that it is sent, in lines of JSON. An alarm interrupts a function that overruns, to get its
traceback. That may leave its locks held or its data half changed, so the next game gets a new process.
"""

import asyncio
import faulthandler
import inspect
import os
import random
import signal
import sys
import time
from typing import Self

import msgspec

from arbiter.agents.gomoku.choosing import Choose, Fault, NoMove, legal_point
from arbiter.agents.gomoku.gomocup import LOAD_S
from arbiter.agents.gomoku.players import FileFunction, HouseLevel, authors_trace, parse_player
from arbiter.agents.gomoku.program import Program
from engine.gomoku.verdict import Verdict

GRACE_S = 1
_MAX_TEXT = 10_000
_MAX_LINE_BYTES = 2 * 12 * _MAX_TEXT  # Two texts, of which a character may take two escapes.


class _Answer(msgspec.Struct):
    point: str = ""
    fault: Fault | None = None
    message: str = ""
    trace: str | None = None


class HostedPlayer:
    def __init__(self, player: HouseLevel | FileFunction, move_s: float) -> None:
        self._player = player
        # A house level is bounded by nodes, and may first have to compile its search.
        self._move_s = LOAD_S if isinstance(player, HouseLevel) else move_s
        self._program: Program | None = None

    async def __aenter__(self) -> Self:
        try:
            await self._running()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        program, self._program = self._program, None
        if program:
            await program.end()

    async def __call__(self, verdict: Verdict) -> str:
        program = await self._running()
        program.send(msgspec.json.encode(verdict).decode())
        return legal_point(await self._answer(program, self._move_s, "move"), verdict.moves)

    async def _running(self) -> Program:
        if self._program is None:
            # -P keeps the current folder off the path, where an author's engine.py would hide our package.
            command = [sys.executable, "-P", "-m", __name__, str(self._player), str(self._move_s)]
            program = self._program = await Program.start(command, _MAX_LINE_BYTES)
            try:
                await self._answer(program, LOAD_S, "sign of having loaded")
            except NoMove:
                await self.__aexit__()
                raise
        return self._program

    async def _answer(self, program: Program, limit_s: float, awaited: str) -> str:
        try:
            async with asyncio.timeout(limit_s + GRACE_S):
                line = await program.next_line()
                if line is None:
                    raise NoMove(f"its process ended, with {await program.how_it_ended()}")
        except (TimeoutError, NoMove) as error:
            await self.__aexit__()
            raise error if isinstance(error, NoMove) else _overrun(awaited, limit_s) from None
        answer = msgspec.json.decode(line, type=_Answer)
        if answer.fault == "overrun":
            await self.__aexit__()
        if answer.fault:
            raise NoMove(answer.message, answer.fault, answer.trace)
        return answer.point


def _overrun(awaited: str, limit_s: float, trace: str | None = None) -> NoMove:
    return NoMove(f"it gave no {awaited} in {limit_s:g} s", "overrun", trace)


class Overrun(BaseException):
    """Not an Exception, which the author's code might catch."""


def _ring(*_: object) -> None:
    raise Overrun


def _move(choose: Choose, verdict: Verdict, move_s: float, runner: asyncio.Runner) -> str:
    moves, started_at = verdict.moves.copy(), time.monotonic()
    try:
        signal.setitimer(signal.ITIMER_REAL, move_s)
        try:
            answer = choose(verdict)
            if inspect.isawaitable(answer):
                loop = runner.get_loop()
                task = asyncio.ensure_future(answer, loop=loop)
                try:
                    answer = loop.run_until_complete(task)
                finally:
                    task.cancel()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Overrun as error:
        raise _overrun("move", move_s, authors_trace(error)) from None
    except BaseException as error:
        raise NoMove(f"it raised {type(error).__name__}: {error}", trace=authors_trace(error)) from None
    if time.monotonic() - started_at > move_s:
        raise _overrun("move", move_s)
    return legal_point(answer, moves)


def _host(name: str, move_s: float) -> None:
    # What the author prints goes to standard error, and cannot be taken for an answer.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout, sys.argv = sys.stderr, [name]
    faulthandler.enable()
    signal.signal(signal.SIGALRM, _ring)

    def leave_pipes() -> None:
        """Else a process that the author forks could answer too, or hide that we have crashed."""
        os.dup2(nowhere, questions.fileno())
        os.dup2(nowhere, answers.fileno())

    os.register_at_fork(after_in_child=leave_pipes)

    def answer(point: str = "", failure: NoMove | None = None) -> None:
        sent = _Answer(point)
        if failure:
            trace = failure.trace and _sendable(failure.trace[-_MAX_TEXT:])
            sent = _Answer("", failure.fault, _sendable(str(failure)[:_MAX_TEXT]), trace)
        answers.write(msgspec.json.encode(sent) + b"\n")
        answers.flush()

    player, chance, runner = parse_player(name), random.Random(), asyncio.Runner()
    assert isinstance(player, HouseLevel | FileFunction)
    try:
        choose = player.load(chance)
    except NoMove as failure:
        answer(failure=failure)
        return
    answer()
    for line in questions:
        verdict = msgspec.json.decode(line, type=Verdict)
        seed = f"{verdict.id} {len(verdict.moves)}"  # So a game is the same at whichever table it is played.
        chance.seed(seed)
        random.seed(seed)
        try:
            answer(_move(choose, verdict, move_s, runner))
        except NoMove as failure:
            answer(failure=failure)


def _sendable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


if __name__ == "__main__":
    _host(sys.argv[1], float(sys.argv[2]))
