"""Moves from an engine that speaks the Gomocup (Piskvork) protocol on its standard input and output.

    > START 15
    < OK
    > INFO rule 0            freestyle, so an overline wins; the time limits follow
    > BOARD                  or BEGIN, if the board is empty
    > 7,7,2                  column and row from 0; 1 is the engine's own stone, and 2 the opponent's
    > DONE
    < MESSAGE depth 12
    < 2,0                    c1
    > TURN 8,8               if the next position follows from that one
    < 3,0
    > RESTART                if it does not; an engine that lacks this command is started again
    < OK
    > END

After any failure the process is killed, so that a late answer is never taken for the next move.
"""

import asyncio
import math
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from arbiter.agents.gomoku.choosing import NoMove, legal_point
from arbiter.agents.gomoku.program import Program
from arbiter.errors import ArbiterError
from engine.gomoku.protocol import POINT_NUMBERS, POINTS, SIZE
from engine.gomoku.verdict import Verdict

THINK_S = 5
LOAD_S = 120
"""For the answer to START, which the protocol does not count as thinking."""
_GRACE_S = 10
_MAX_LINE_BYTES = 200
_NO_LIMIT_MS = 2**31 - 1  # The protocol's `time_left` in a match without a limit.
_MOVE = re.compile(r"(SUGGEST\s+)?(-?\d+)\s*,\s*(-?\d+)\b", re.ASCII | re.IGNORECASE)
_OK = re.compile(r"OK\b", re.IGNORECASE)
_CHATTER = ("MESSAGE", "DEBUG", "UNKNOWN", "OK")  # Some engines answer INFO with one of the last two.


class GomocupEngine:
    """A `choose` for the house player. A string is split as a shell would, but no shell runs it.

    `async with` starts the engine, or says why it cannot, and keeps its process between moves. The house
    player does that. Otherwise each move has a process of its own.
    """

    def __init__(self, command: str | Sequence[str], *, think_s: float = THINK_S) -> None:
        try:
            self._command = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise ArbiterError(f"cannot read the engine's command: {error}") from None
        if not self._command or shutil.which(self._command[0]) is None:
            raise ArbiterError(f"cannot run the engine {command!r}: no such program, or it is not executable")
        if not 0 <= think_s < math.inf:
            raise ArbiterError(f"the engine's thinking time must be a number of seconds, not {think_s}")
        self._think_s = think_s
        self.load_s: float = LOAD_S
        self.patience_s = 2 * think_s + _GRACE_S
        """After this long without a move, the engine has hung."""
        self._one_at_a_time = asyncio.Lock()  # Engines are written to have the machine to themselves.
        self._program: Program | None = None
        self._board: list[str] | None = []
        """The stones that the engine has in mind, if we know."""
        self._restart_s: float | None = 0
        """How long RESTART may take. None once it has failed."""
        self._users = 0

    async def __aenter__(self) -> Self:
        async with self._one_at_a_time:
            try:
                await self._running()
            except BaseException:
                await self._end()
                raise
        self._users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            await self._end("END")

    async def __call__(self, verdict: Verdict) -> str:
        async with self._one_at_a_time:
            try:
                point = await self._move(verdict.moves)
            except BaseException:
                await self._end()
                raise
            if not self._users:
                await self._end("END")
            return point

    async def _move(self, moves: list[str]) -> str:
        is_next_turn = bool(self._board) and self._board == moves[:-1]
        if not is_next_turn and self._board != []:
            await self._clear_board()
        program = await self._running()
        if is_next_turn:
            program.send(f"TURN {_coordinates(moves[-1])}")
        else:
            program.send(*self._settings(), *(["BOARD", *_stones(moves), "DONE"] if moves else ["BEGIN"]))
        try:
            async with asyncio.timeout(self.patience_s):
                line = await _answer(program)
                while line.upper().startswith(_CHATTER):
                    line = await _answer(program)
        except TimeoutError:
            raise NoMove(f"the engine hung: it gave no move in {self.patience_s:g} s", "overrun") from None
        point, is_played = _read_move(line)
        self._board = [*moves, legal_point(point, moves)]
        if not is_played:
            self._board = None
        return point

    async def _running(self) -> Program:
        if self._program is None:
            clock = asyncio.get_running_loop().time
            started_at = clock()
            try:
                self._program = await Program.start(self._command, _MAX_LINE_BYTES)
                self._program.send(f"START {SIZE}")
                async with asyncio.timeout(self.load_s):
                    while not _OK.match(await _answer(self._program)):  # A banner may come first.
                        pass
            except TimeoutError:
                raise NoMove(f"the engine did not answer START in {self.load_s:g} s", "overrun") from None
            except OSError as error:
                raise NoMove(f"the engine cannot be started ({error.strerror})") from None
            if self._restart_s is not None:
                self._restart_s = clock() - started_at + 1
        return self._program

    async def _clear_board(self) -> None:
        """RESTART is optional. An engine may answer UNKNOWN, or nothing, or take longer than a new one."""
        assert self._program, "an engine that is not running has an empty board"
        if self._restart_s is not None:
            self._program.send("RESTART")
            with suppress(NoMove, TimeoutError):
                async with asyncio.timeout(self._restart_s):
                    while not (line := await _answer(self._program)).upper().startswith("UNKNOWN"):
                        if _OK.match(line):
                            return
        self._restart_s = None
        await self._end("END")

    def _settings(self) -> list[str]:
        think_ms = round(self._think_s * 1000)
        values = {"rule": 0, "timeout_turn": think_ms, "timeout_match": 0, "time_left": _NO_LIMIT_MS}
        return [f"INFO {name} {value}" for name, value in values.items()]

    async def _end(self, farewell: str | None = None) -> None:
        program, self._program, self._board = self._program, None, []
        if program:
            await program.end(farewell)


async def _answer(program: Program) -> str:
    line = await program.next_line()
    if line is None:
        raise NoMove(f"the engine crashed or quit, with {await program.how_it_ended()}")
    if line.upper().startswith("ERROR"):
        raise NoMove(f"the engine said {line!r}")
    return line


def _coordinates(point: str) -> str:
    row, column = divmod(POINT_NUMBERS[point], SIZE)
    return f"{column},{row}"


def _stones(moves: list[str]) -> list[str]:
    """In the order of play. The engine is on turn, so the last stone is the opponent's."""
    return [f"{_coordinates(point)},{1 + (len(moves) - index) % 2}" for index, point in enumerate(moves)]


def _read_move(line: str) -> tuple[str, bool]:
    """The point, and whether the engine has played it: a SUGGEST leaves its board as it was."""
    found = _MOVE.match(line)
    if found is None:
        raise NoMove(f"the engine said {line!r}, which is not a move", "illegal-move")
    column, row = int(found[2]), int(found[3])
    if not (0 <= column < SIZE and 0 <= row < SIZE):
        raise NoMove(f"illegal move: the engine's {column},{row} is off the board", "illegal-move")
    return POINTS[row * SIZE + column], not found[1]
