"""The five-in-a-row detector compiled by numba, for workers and the search. `stones` has the plain one.

A board is one bit mask for each colour and each of the 88 lines: 15 rows, 15 columns and twice 29
diagonals. A stone sets one bit in four masks, and five shifts tell whether a mask has a run of five.

numba's cache does not notice changes in other files, so the compiled functions use nothing imported.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Board = NDArray[np.int32]
Function = TypeVar("Function", bound=Callable[..., Any])

_SIZE = 15
_COLUMNS, _RISING, _FALLING, _LINES = 15, 30, 59, 88


def compiled(function: Function) -> Function:
    """Compile with numba, and keep the result on disk if there is a folder to keep it in."""
    try:
        return cast(Function, njit(function, cache=True, nogil=True))
    except RuntimeError:  # numba can write neither beside this file nor in the user's home.
        return cast(Function, njit(function, nogil=True))


def new_board() -> Board:
    return np.zeros((2, _LINES), np.int32)


@njit(inline="always")  # type: ignore[untyped-decorator]
def _add(board: Board, colour: int, line: int, bit: int) -> int:
    mask = board[colour, line] | (1 << bit)
    board[colour, line] = mask
    return mask & (mask >> 1) & (mask >> 2) & (mask >> 3) & (mask >> 4)  # type: ignore[no-any-return]


@compiled
def place(board: Board, colour: int, point: int) -> bool:
    """Put down a stone (colour 0 is black), and tell whether a line through it has five or more."""
    row, column = point // _SIZE, point % _SIZE
    runs = _add(board, colour, row, column)
    runs |= _add(board, colour, _COLUMNS + column, row)
    runs |= _add(board, colour, _RISING + column - row + _SIZE - 1, column)
    runs |= _add(board, colour, _FALLING + column + row, column)
    return bool(runs)


class CompiledStones:
    """The detector that a worker gives the judge."""

    def __init__(self) -> None:
        self._board = new_board()

    def place(self, colour: int, point: int) -> bool:
        if colour not in (0, 1) or not 0 <= point < _SIZE * _SIZE:  # Compiled code checks no indexes.
            raise ValueError("a stone is off the board: colours are 0 and 1, and points are 0 to 224")
        return place(self._board, colour, point)
