"""The house player's search: a narrow alpha-beta, compiled by numba.

A *run* is one of the board's 572 places for five in a row. A position counts each colour's stones in
every run, and putting down or lifting a stone updates three things for each point of its runs: what a
stone there would be worth, and in how many runs it would make a four or a five. The search follows the
few points that are worth most to both sides, and a forced reply costs it no depth.

numba's cache does not notice changes in other files, so the compiled functions use nothing imported.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from engine.gomoku.board import compiled

Position = NDArray[np.int64]
"""Indexed by one of the tables below, a colour, and a point or run."""
_STONES, _IN_RUN, _WORTH, _FOURS, _FIVES, _TOTAL = range(6)

WIDTH = 6
WON = 10**9
_SIZE, _POINTS = 15, 225
_WORTH_OF_JOINING = np.array([1, 8, 60, 400, 5000, 0])
_VALUE_OF_RUN = np.array([0, 27, 175, 800, 5000, 0])
"""Both by the stones that a run has, if it has none of the other colour's."""

_RUNS = np.array(
    [
        [(row + step * up) * _SIZE + column + step * right for step in range(5)]
        for row in range(_SIZE)
        for column in range(_SIZE)
        for up, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + 4 * up < _SIZE and 0 <= column + 4 * right < _SIZE
    ]
)
_RUNS_BY_POINT = np.argsort(_RUNS.ravel(), kind="stable") // 5
_FIRST_RUN = np.searchsorted(np.sort(_RUNS.ravel()), np.arange(_POINTS + 1))
"""Where each point's runs start in `_RUNS_BY_POINT`."""


def best_moves(
    points: Sequence[int],
    depth: int,
    width: int = WIDTH,
    margin: int = 0,
    is_refuted: Callable[[int], bool] = lambda move: False,
) -> list[int]:
    """The replies to an unfinished game that score within `margin` of the best.

    A move that `is_refuted` is given only if all the others that were tried are too.
    """
    position, colour = _position(points), len(points) % 2
    for side in (colour, 1 - colour):
        if urgent := _fives(position, side):
            return urgent
    if open_fours := _open_fours(position, colour):
        return open_fours

    def best_of(moves: list[int], is_refuted: Callable[[int], bool]) -> tuple[int, list[int]]:
        best, scores = -2 * WON, {}
        for move in moves:
            floor = best - (margin if abs(best) < WON else 0)
            _change(position, colour, move, 1)
            score = -_score(position, 1 - colour, depth - 1, width, -2 * WON, 1 - floor)
            _change(position, colour, move, -1)
            if score >= WON or (score >= floor and not is_refuted(move)):
                best, scores[move] = max(best, score), score
        floor = best - (margin if abs(best) < WON else 0)
        return best, [move for move, score in scores.items() if score >= floor]

    candidates: list[int] = _promising(position, 2 * width).tolist()
    score, moves = best_of(candidates[:width], is_refuted)
    if score < WON and _open_fours(position, 1 - colour):
        # Short of a forced win, an open three is blocked at once, and not put off with idle fours.
        candidates = _blocks(position, colour)
        moves = best_of(candidates, is_refuted)[1]
    elif not moves:
        moves = best_of(candidates[width:], is_refuted)[1]
    return moves or best_of(candidates, lambda move: False)[1]


def fives(points: Sequence[int]) -> list[int]:
    """The points at which the player on turn makes five."""
    return _fives(_position(points), len(points) % 2)


def advantage(points: Sequence[int], depth: int) -> int:
    """For the player on turn. An open two is worth about 500, and `WON` or more is a win."""
    return _score(_position(points), len(points) % 2, depth, WIDTH, -2 * WON, 2 * WON)


def _position(points: Sequence[int]) -> Position:
    position = np.zeros((6, 2, len(_RUNS)), np.int64)
    position[_WORTH, :, :_POINTS] = np.diff(_FIRST_RUN) * _WORTH_OF_JOINING[0]
    for index, point in enumerate(points):
        if not 0 <= point < _POINTS or position[_STONES, :, point].any():  # Compiled code checks no index.
            raise ValueError(f"point {point} is taken, or off the board")
        _change(position, index % 2, point, 1)
    return position


def _free(position: Position, among: NDArray[np.bool_]) -> list[int]:
    points: list[int] = np.flatnonzero(among & ~position[_STONES, :, :_POINTS].any(axis=0)).tolist()
    return points


def _fives(position: Position, colour: int) -> list[int]:
    return _free(position, position[_FIVES, colour, :_POINTS] > 0)


def _open_fours(position: Position, colour: int) -> list[int]:
    likely = _free(position, position[_FOURS, colour, :_POINTS] > 1)
    return [point for point in likely if _makes_open_four(position, colour, point)]


def _blocks(position: Position, colour: int) -> list[int]:
    """The moves that leave the opponent the fewest ways to an open four."""
    left = {}
    for move in _free(position, position[_FOURS, 1 - colour, :_POINTS] > 0):
        _change(position, colour, move, 1)
        left[move] = len(_open_fours(position, 1 - colour))
        _change(position, colour, move, -1)
    return [move for move, ways in left.items() if ways == min(left.values())]


@compiled
def _change(position: Position, colour: int, point: int, stones: int) -> None:
    """Put down a stone (1), or lift it (-1)."""
    position[_STONES, colour, point] += stones
    for index in range(_FIRST_RUN[point], _FIRST_RUN[point + 1]):
        run = _RUNS_BY_POINT[index]
        for sign in (-1, 1):  # Take out what the run gave, and put in what it gives now.
            for side in range(2):
                if position[_IN_RUN, 1 - side, run] == 0:
                    own = position[_IN_RUN, side, run]
                    position[_TOTAL, side, 0] += sign * _VALUE_OF_RUN[own]
                    for step in range(5):
                        position[_WORTH, side, _RUNS[run, step]] += sign * _WORTH_OF_JOINING[own]
                        if own == 3 or own == 4:
                            position[_FOURS + own - 3, side, _RUNS[run, step]] += sign
            if sign < 0:
                position[_IN_RUN, colour, run] += stones


@compiled
def _makes_open_four(position: Position, colour: int, point: int) -> bool:
    """Whether a stone on this free point would leave two points that make five."""
    found = -1
    for index in range(_FIRST_RUN[point], _FIRST_RUN[point + 1]):
        run = _RUNS_BY_POINT[index]
        if position[_IN_RUN, colour, run] == 3 and position[_IN_RUN, 1 - colour, run] == 0:
            for step in range(5):
                gap = _RUNS[run, step]
                if gap != point and gap != found and not position[_STONES, colour, gap]:
                    if found >= 0:
                        return True
                    found = gap
    return False


@compiled
def _promising(position: Position, width: int) -> NDArray[np.int64]:
    """The free points that are worth most to both sides together, best first."""
    moves, worths = np.empty(width + 1, np.int64), np.empty(width + 1, np.int64)
    count = 0
    for point in range(_POINTS):
        if not (position[_STONES, 0, point] or position[_STONES, 1, point]):
            worth, place = position[_WORTH, 0, point] + position[_WORTH, 1, point], count
            while place > 0 and worths[place - 1] < worth:
                moves[place], worths[place] = moves[place - 1], worths[place - 1]
                place -= 1
            moves[place], worths[place] = point, worth
            count = min(count + 1, width)
    return moves[:count]


@compiled
def _score(position: Position, colour: int, depth: int, width: int, alpha: int, beta: int) -> int:
    """Negamax, for the colour to move. A nearer win scores higher."""
    block, has_open_four = -1, False
    for point in range(_POINTS):
        if not (position[_STONES, 0, point] or position[_STONES, 1, point]):
            if position[_FIVES, colour, point]:
                return WON + max(depth, 0)
            if position[_FIVES, 1 - colour, point]:
                block = point
            elif position[_FOURS, colour, point] > 1 and _makes_open_four(position, colour, point):
                has_open_four = True
    if block < 0 and has_open_four:
        return WON + max(depth, 0)
    balance = int(position[_TOTAL, colour, 0] - position[_TOTAL, 1 - colour, 0])
    if block < 0 and depth <= 0:
        return balance
    moves = _promising(position, width if block < 0 else 1)
    if block >= 0:
        moves[0], depth = block, depth + 1
    for move in moves:
        _change(position, colour, move, 1)
        alpha = max(alpha, -_score(position, 1 - colour, depth - 1, width, -beta, -alpha))
        _change(position, colour, move, -1)
        if alpha >= beta:
            break
    return alpha if len(moves) else balance
