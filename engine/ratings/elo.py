"""Elo's arithmetic, which the game types' formulas share (F1, F2)."""

import math
from fractions import Fraction

START = 1500
NEW_K, K = 64, 32
NEW_FOR_GAMES = 30


def rounded(value: float | Fraction) -> int:
    """Half away from zero, unlike Python's own (F1)."""
    size = math.floor(2 * max(value, -value) + 1) // 2
    return size if value >= 0 else -size


def expected(lead: int) -> float:
    """The score that a side is expected to get, if its rating is this far ahead."""
    return 1 / (1 + math.pow(10, -lead / 400))


def duel_change(own: int, opponent: int, games_played: int, score: float) -> int:
    """How far a game of one against one moves a player (F2)."""
    k = NEW_K if games_played < NEW_FOR_GAMES else K
    return rounded(k * (score - expected(own - opponent)))
