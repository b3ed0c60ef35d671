"""Gomoku games and positions for the tests of reviews."""

import random
from itertools import zip_longest

from engine.gomoku.protocol import POINTS
from engine.gomoku.review.proof import fives
from engine.gomoku.saved import result_on_board

FAR = ["a1", "o1", "a15", "o15", "c2", "m2", "c14", "m14", "b4", "n4", "b12", "n12"]
"""Points that help nobody."""

BLUNDERS = ["h8", "a1", "i8", "o1", "j8", "a15", "k8", "g8", "c2", "o15", "l8"]
"""White ignores a two and a three, and Black misses the five at l8, which White then fails to block."""

_BLACK = [point for number, point in enumerate(POINTS) if (number % 15 + number // 15 * 2) % 4 < 2]
_WHITE = [point for point in POINTS if point not in _BLACK]
DRAWN = [move for pair in zip_longest(_BLACK, _WHITE) for move in pair if move]


def position(black, white="", on_turn="black"):
    """Moves that put these stones down, with far ones to make up the count."""
    black, white, far = black.split(), white.split(), iter(FAR)
    lead = on_turn == "white"
    while len(black) - len(white) != lead:
        (black if len(black) - len(white) < lead else white).append(next(far))
    return [move for pair in zip_longest(black, white) for move in pair if move]


def careless_game(seed):
    """Two players crowd one part of the board, and mostly see a five. Such games are full of threats."""
    chance = random.Random(seed)
    left, bottom = chance.choice([0, 3, 7]), chance.choice([0, 3, 7])
    free = [POINTS[(bottom + row) * 15 + left + column] for row in range(8) for column in range(8)]
    moves = []
    while free and not result_on_board(moves):
        urgent = fives(moves, len(moves) % 2) or fives(moves, 1 - len(moves) % 2)
        moves.append(chance.choice(urgent if urgent and chance.random() < 0.9 else free))
        free = [point for point in free if point != moves[-1]]
    return moves


def claims(review, moves):
    """Each proof in a review, with the moves that lead to its position."""
    if review.forced_win:
        yield review.forced_win.proof, moves[: review.forced_win.ply - 1]
    for moment in review.moments:
        if moment.proof:
            yield moment.proof, moves[: moment.ply - (moment.type != "allowed-win")]
