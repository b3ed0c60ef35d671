"""Moves from an engine that speaks the Gomocup (Piskvork) protocol on its standard input and output.

Each move gets a process of its own, so a crash or a hang spoils one attempt, and no state can go stale:

    > START 15
    < OK
    > INFO rule 0            freestyle, so an overline wins; the time limits follow
    > BOARD
    > 7,7,2                  column and row from 0; 1 is the engine's own stone, and 2 the opponent's
    > DONE
    < MESSAGE depth 12
    < 2,0                    c1
    > END
"""

import asyncio
import math
import os
import re
import shlex
import shutil
import signal
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from arbiter.agents.gomoku.choosing import NoMove
from arbiter.errors import ArbiterError
from engine.gomoku.protocol import POINT_NUMBERS, POINTS, SIZE
from engine.gomoku.verdict import Verdict

THINK_S = 5
_GRACE_S = 10  # For loading, which the protocol does not count as thinking.
_END_WAIT_S = 1
_MAX_LINE_BYTES = 200
_NO_LIMIT_MS = 2**31 - 1  # The protocol's `time_left` in a match without a limit.
_MOVE = re.compile(r"(?:SUGGEST\s+)?(-?\d+)\s*,\s*(-?\d+)", re.ASCII | re.IGNORECASE)
_CHATTER = ("MESSAGE", "DEBUG", "UNKNOWN", "OK")  # Some engines answer INFO with one of the last two.


class GomocupEngine:
    """A `choose` for the house player. A string is split as a shell would, but no shell runs it."""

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
        self.patience_s = 2 * think_s + _GRACE_S
        """After this long, the engine has hung."""
        self._one_at_a_time = asyncio.Lock()  # Engines are written to have the machine to themselves.

    async def __call__(self, verdict: Verdict) -> str:
        async with self._one_at_a_time:
            pipe = asyncio.subprocess.PIPE
            try:
                process = await asyncio.create_subprocess_exec(
                    *self._command, stdin=pipe, stdout=pipe, start_new_session=True
                )
            except OSError as error:
                raise NoMove(f"the engine cannot be started ({error.strerror})") from None
            try:
                async with asyncio.timeout(self.patience_s):
                    return await self._ask(process, verdict.moves)
            except TimeoutError:
                raise NoMove(f"the engine hung: it gave no move in {self.patience_s:g} s") from None
            finally:
                await _end(process)

    async def _ask(self, process: asyncio.subprocess.Process, moves: list[str]) -> str:
        assert process.stdout, "it was started with pipes"
        _send(process, f"START {SIZE}")
        has_started = False
        async with aclosing(_lines(process.stdout)) as lines:
            async for line in lines:
                if line.upper().startswith("ERROR"):
                    raise NoMove(f"the engine said {line!r}")
                if has_started and not line.upper().startswith(_CHATTER):
                    return _point(line)
                if not has_started and line.upper() == "OK":  # A banner may come first.
                    has_started = True
                    _send(process, *self._settings(), "BOARD", *_stones(moves), "DONE")
        raise NoMove(f"the engine crashed or quit, with exit status {await process.wait()}")

    def _settings(self) -> list[str]:
        think_ms = round(self._think_s * 1000)
        values = {"rule": 0, "timeout_turn": think_ms, "timeout_match": 0, "time_left": _NO_LIMIT_MS}
        return [f"INFO {name} {value}" for name, value in values.items()]


def _stones(moves: list[str]) -> list[str]:
    """In the order of play. The engine is on turn, so the last stone is the opponent's."""
    stones = []
    for index, point in enumerate(moves):
        row, column = divmod(POINT_NUMBERS[point], SIZE)
        stones.append(f"{column},{row},{1 if index % 2 == len(moves) % 2 else 2}")
    return stones


def _point(line: str) -> str:
    found = _MOVE.fullmatch(line)
    if found is None:
        raise NoMove(f"the engine said {line!r}, which is not a move")
    column, row = int(found[1]), int(found[2])
    if not (0 <= column < SIZE and 0 <= row < SIZE):
        raise NoMove(f"illegal move: the engine's {column},{row} is off the board")
    return POINTS[row * SIZE + column]


def _send(process: asyncio.subprocess.Process, *lines: str) -> None:
    assert process.stdin, "it was started with pipes"
    if not process.stdin.is_closing():
        process.stdin.write("".join(f"{line}\r\n" for line in lines).encode())


async def _lines(output: asyncio.StreamReader) -> AsyncGenerator[str, None]:
    """The protocol lets a line end in CR, LF or both, and lets us cut long lines and skip empty ones."""
    rest = b""
    chunk = None
    while chunk != b"":
        chunk = await output.read(65_536)
        *lines, rest = re.split(rb"[\r\n]", rest + (chunk or b"\n"))
        rest = rest[:_MAX_LINE_BYTES]
        for line in lines:
            if line.strip():
                yield line[:_MAX_LINE_BYTES].decode("utf-8-sig", "replace").strip()


async def _end(process: asyncio.subprocess.Process) -> None:
    """The whole group is killed, as the command may be a script that starts the real engine."""
    try:
        _send(process, "END")
        with suppress(TimeoutError):
            async with asyncio.timeout(_END_WAIT_S):
                await process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        async with asyncio.timeout(_END_WAIT_S):
            await process.communicate()  # Its pipes close only once they have been read to the end.
