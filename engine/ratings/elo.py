"""The arithmetic: how far one game moves each player (F1, F2, F4)."""

import math
from collections.abc import Sequence
from fractions import Fraction

START = 1500
NEW_K, K = 64, 32
NEW_FOR_GAMES = 30
TABLE_K = 64
_PRIOR_WINS = 5  # For each side, so that the first games at a table size do not swing its bias.


def rounded(value: float | Fraction) -> int:
    """Half away from zero, unlike Python's own (F1)."""
    size = math.floor(2 * max(value, -value) + 1) // 2
    return size if value >= 0 else -size


def expected(lead: int) -> float:
    return 1 / (1 + math.pow(10, -lead / 400))


def duel_change(own: int, opponent: int, games_played: int, score: float) -> int:
    """F2."""
    k = NEW_K if games_played < NEW_FOR_GAMES else K
    return rounded(k * (score - expected(own - opponent)))


def table_changes(
    wolves: Sequence[int], others: Sequence[int], wolf_wins: int, village_wins: int, wolves_won: bool
) -> tuple[int, int]:
    """What each wolf moves by, and each other player (F4)."""
    bias = rounded(400 * math.log10((wolf_wins + _PRIOR_WINS) / (village_wins + _PRIOR_WINS)))
    lead = rounded(Fraction(sum(wolves), len(wolves)) - Fraction(sum(others), len(others)) + bias)
    stake = TABLE_K * (wolves_won - expected(lead))
    return rounded(stake / len(wolves)), rounded(-stake / len(others))
