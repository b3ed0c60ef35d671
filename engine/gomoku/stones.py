"""The judge's test for five in a row (G4), in plain Python, so that judging loads no compiler.

Each colour's stones are the bits of one integer, with 16 bits to a row. The sixteenth is never set, so
no run wraps round an edge. Shifting by 1, 16, 17 or 15 moves every stone one step along a row, a column
or a diagonal, and a bit that is set in five successive shifts is the end of a run of five.
"""

from collections.abc import Sequence
from typing import Protocol

from engine.game import DetectorsDiffer
from engine.gomoku.protocol import POINT_NUMBERS, SIZE

_ROW_BITS = SIZE + 1
_SHIFTS = (1, _ROW_BITS, _ROW_BITS + 1, _ROW_BITS - 1)
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


class Detector(Protocol):
    """An empty board that can tell a five. `board.CompiledStones` is the other one."""

    def place(self, colour: int, point: int) -> bool: ...


class Stones:
    def __init__(self) -> None:
        self._by_colour = [0, 0]

    def place(self, colour: int, point: int) -> bool:
        """Put down a stone (colour 0 is black), and tell whether that colour has five or more in a row."""
        row, column = divmod(point, SIZE)
        stones = self._by_colour[colour] | 1 << (row * _ROW_BITS + column)
        self._by_colour[colour] = stones
        for shift in _SHIFTS:
            twos = stones & (stones >> shift)
            fours = twos & (twos >> 2 * shift)
            if fours & (fours >> shift):
                return True
        return False


def confirm_five(moves: Sequence[str], *, ends_in_five: bool) -> None:
    """The second opinion on another detector's replay: the last move makes five, or none does."""
    stones = Stones()
    fives = (ply for ply, point in enumerate(moves, 1) if stones.place((ply - 1) % 2, POINT_NUMBERS[point]))
    if next(fives, None) != (len(moves) if ends_in_five else None):
        raise DetectorsDiffer(f"the two detectors differ on a five within {len(moves)} plies")


def winning_line(points: Sequence[int]) -> list[int]:
    """The shortest run of five or more through the last of a game's points, from end to end."""
    stones = {divmod(point, SIZE) for point in points[-1::-2]}
    runs = []
    for row_step, column_step in _DIRECTIONS:
        row, column = divmod(points[-1], SIZE)
        while (row - row_step, column - column_step) in stones:
            row, column = row - row_step, column - column_step
        run = []
        while (row, column) in stones:
            run.append(row * SIZE + column)
            row, column = row + row_step, column + column_step
        runs.append(run)
    return min((run for run in runs if len(run) >= 5), key=len, default=[])
