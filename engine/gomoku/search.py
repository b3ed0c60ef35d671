"""The house player's choice of move: a narrow alpha-beta search on the detector's bit masks.

One compiled pass over a board says, for each colour and empty point, how much a stone there would add
to the runs of five that are still possible, and how many ways to win it would open. The search follows
the few best points, and a forced reply costs it no depth.

numba's cache does not notice changes in other files, so the board's layout reaches the compiled code as
an argument. It is found by placing stones, and so cannot drift from `board`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from engine.gomoku.board import Board, compiled, new_board, place
from engine.gomoku.protocol import MAX_PLIES

Grid = NDArray[np.int64]

DEPTH = 4
_WIDTH = 6
_WON = 10**9
_WORTH = np.array([1, 8, 60, 400, 5000])
"""Of joining a possible run of five, by the stones that it already has."""
_STONES_IN = np.array([window.bit_count() for window in range(32)])
_OPEN_FOUR, _FIVE = 2, 100
"""Threats. Below `_FIVE`, a threat is the number of points that would then make five."""


def best_moves(points: Sequence[int], depth: int = DEPTH) -> list[int]:
    """The equally good replies to an unfinished game, given as the points played."""
    board, colour = new_board(), len(points) % 2
    for index, point in enumerate(points):
        place(board, index % 2, point)
    worth, threats = _survey(board, *_layout())
    for urgent in (threats[colour] >= _FIVE, threats[1 - colour] >= _FIVE, threats[colour] >= _OPEN_FOUR):
        if urgent.any():
            return _points(urgent)
    score, moves = _best_of(_promising(worth), board, colour, depth)
    if score < _WON and threats[1 - colour].max() >= _OPEN_FOUR:
        # Short of a forced win, an open three is blocked at once, and not put off with idle fours.
        _, moves = _best_of(_blocks(board, colour, threats), board, colour, depth)
    return moves


def _best_of(moves: list[int], board: Board, colour: int, depth: int) -> tuple[int, list[int]]:
    best, scores = -2 * _WON, {}
    for move in moves:
        scores[move] = -_score(_after(board, colour, move), 1 - colour, depth - 1, -2 * _WON, 1 - best)
        best = max(best, scores[move])
    return best, [move for move in moves if scores[move] == best]


def _score(board: Board, colour: int, depth: int, alpha: int, beta: int) -> int:
    """Negamax, for the colour to move. A nearer win scores higher."""
    worth, threats = _survey(board, *_layout())
    own, opposing = threats.max(axis=1)[[colour, 1 - colour]]
    if own >= _FIVE or (own >= _OPEN_FOUR and opposing < _FIVE):
        return _WON + max(depth, 0)
    if opposing >= _FIVE:
        block = int(threats[1 - colour].argmax())
        return -_score(_after(board, colour, block), 1 - colour, depth, -beta, -alpha)
    moves = _promising(worth) if depth > 0 else []
    if not moves:
        return int(worth[colour].sum() - worth[1 - colour].sum())
    for move in moves:
        alpha = max(alpha, -_score(_after(board, colour, move), 1 - colour, depth - 1, -beta, -alpha))
        if alpha >= beta:
            break
    return alpha


def _blocks(board: Board, colour: int, threats: Grid) -> list[int]:
    """The moves that leave the opponent the fewest ways to an open four."""
    left = {
        move: (_survey(_after(board, colour, move), *_layout())[1][1 - colour] >= _OPEN_FOUR).sum()
        for move in _points(threats[1 - colour] > 0)
    }
    fewest = min(left.values())
    return [move for move, ways in left.items() if ways == fewest]


def _promising(worth: Grid) -> list[int]:
    to_both = worth[0] + worth[1]
    return [move for move in np.argsort(-to_both, kind="stable")[:_WIDTH].tolist() if to_both[move]]


def _points(chosen: NDArray[np.bool_]) -> list[int]:
    points: list[int] = np.flatnonzero(chosen).tolist()
    return points


def _after(board: Board, colour: int, point: int) -> Board:
    board = board.copy()
    place(board, colour, point)
    return board


@cache
def _layout() -> tuple[Grid, Grid, Board]:
    """For each point its four lines and its bit in each, and for each line the bits on the board."""
    alone = [_after(new_board(), 0, point)[0] for point in range(MAX_PLIES)]
    lines = np.array([np.flatnonzero(masks) for masks in alone])
    bits = np.array([[int(mask).bit_length() - 1 for mask in masks if mask] for masks in alone])
    return lines, bits, np.bitwise_or.reduce(alone)


@compiled
def _survey(board: Board, lines: Grid, bits: Grid, on_board: Board) -> tuple[Grid, Grid]:
    """By colour and point, the worth of a stone and its threat. Only a taken point is worth 0."""
    worth = np.zeros((2, len(lines)), np.int64)
    threats = np.zeros((2, len(lines)), np.int64)
    for point in range(len(lines)):
        if (board[0, lines[point, 0]] | board[1, lines[point, 0]]) >> bits[point, 0] & 1:
            continue
        for colour in range(2):
            worth[colour, point] = 1
            for direction in range(4):
                line, bit = lines[point, direction], bits[point, direction]
                own, room = board[colour, line], on_board[line] & ~board[1 - colour, line]
                counted = own | 1 << bit
                for start in range(max(bit - 4, 0), bit + 1):
                    if room >> start & 31 != 31:
                        continue
                    stones = _STONES_IN[own >> start & 31]
                    worth[colour, point] += _WORTH[stones]
                    if stones == 4:
                        threats[colour, point] += _FIVE
                    elif stones == 3 and 31 << start & ~counted:
                        threats[colour, point] += 1
                        counted |= 31 << start
    return worth, threats
