"""The five-in-a-row detector, compiled by numba.

A board is one bit mask for each colour and each of the 88 lines: 15 rows, 15 columns and twice 29
diagonals. A stone sets one bit in four masks, and five shifts tell whether a mask has a run of five.

numba's cache does not notice changes in other files, so the compiled functions use nothing imported.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

Board = NDArray[np.int32]

_SIZE = 15
_COLUMNS, _RISING, _FALLING, _LINES = 15, 30, 59, 88
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


def new_board() -> Board:
    return np.zeros((2, _LINES), np.int32)


@njit(cache=True, inline="always")  # type: ignore[untyped-decorator]
def _add(board: Board, colour: int, line: int, bit: int) -> int:
    mask = board[colour, line] | (1 << bit)
    board[colour, line] = mask
    return mask & (mask >> 1) & (mask >> 2) & (mask >> 3) & (mask >> 4)  # type: ignore[no-any-return]


@njit(cache=True)  # type: ignore[untyped-decorator]
def place(board: Board, colour: int, point: int) -> bool:
    """Put down a stone (colour 0 is black), and tell whether a line through it has five or more."""
    row, column = point // _SIZE, point % _SIZE
    runs = _add(board, colour, row, column)
    runs |= _add(board, colour, _COLUMNS + column, row)
    runs |= _add(board, colour, _RISING + column - row + _SIZE - 1, column)
    runs |= _add(board, colour, _FALLING + column + row, column)
    return bool(runs)


@njit(cache=True)  # type: ignore[untyped-decorator]
def _winning_plies(points: NDArray[np.uint8], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    plies = np.zeros(len(lengths), np.int64)
    board = np.zeros((2, _LINES), np.int32)
    start = 0
    for game, length in enumerate(lengths):
        board[:] = 0
        for index in range(length):
            if place(board, index & 1, points[start + index]):
                plies[game] = index + 1
                break
        start += length
    return plies


def winning_plies(games: Sequence[bytes]) -> list[int]:
    """For each game, given as one byte for each point played, the ply that first makes five, or 0."""
    points = np.frombuffer(b"".join(games), np.uint8)
    if points.max(initial=0) >= _SIZE * _SIZE:  # Compiled code does not check its indexes.
        raise ValueError("a point is off the board: points are numbered 0 to 224")
    lengths = np.fromiter(map(len, games), np.int64, len(games))
    plies: list[int] = _winning_plies(points, lengths).tolist()
    return plies


def winning_line(points: Sequence[int]) -> list[int]:
    """The shortest run of five or more through the last of a game's points, from end to end."""
    stones = {divmod(point, _SIZE) for point in points[-1::-2]}
    runs = []
    for row_step, column_step in _DIRECTIONS:
        row, column = divmod(points[-1], _SIZE)
        while (row - row_step, column - column_step) in stones:
            row, column = row - row_step, column - column_step
        run = []
        while (row, column) in stones:
            run.append(row * _SIZE + column)
            row, column = row + row_step, column + column_step
        runs.append(run)
    return min((run for run in runs if len(run) >= 5), key=len, default=[])
