"""The house player's strengths. Each is bounded by depth and nodes, so it plays alike on any machine."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from engine.gomoku.protocol import POINT_NUMBERS, POINTS, SIZE

DEPTH = 4
_RANDOM_PLIES = 3
_CENTRE = POINT_NUMBERS["h8"]
_MARGIN = 60
"""Moves that score this close to the best are chosen among by chance. A repeated game is not rated (F3)."""


@dataclass(frozen=True)
class Strength:
    depth: int = DEPTH
    width: int = 6
    slips: float = 0
    """How often it puts a stone anywhere beside the others, unless it can make five."""
    threat_nodes: int = 0
    """The most that a search for its own forced win may take. One for the opponent's gets a quarter."""

    def move(self, moves: Sequence[str], chance: random.Random) -> str:
        points = [POINT_NUMBERS[move] for move in moves]
        return POINTS[chance.choice(self._candidates(points, chance))]

    def compile(self) -> None:
        """Have numba do now what would hold up the first move."""
        self.move(["h8", "i9", "a1", "o15"], random.Random(0))

    def _candidates(self, points: list[int], chance: random.Random) -> list[int]:
        from engine.gomoku import search  # numba takes a second to load, and most commands never search.

        if len(points) < _RANDOM_PLIES:
            return _free_points_near(points[:1] or [_CENTRE], 2, points)
        if chance.random() < self.slips:
            return search.fives(points) or _free_points_near(points, 1, points)
        if self.threat_nodes:
            return self._after_threats(points)
        return search.best_moves(points, self.depth, self.width, _MARGIN)

    def _after_threats(self, points: list[int]) -> list[int]:
        """A forced win, or else the best moves that allow the opponent none."""
        from engine.gomoku import search
        from engine.gomoku.review.wins import WinSearch

        wins = WinSearch()

        def winning_move(points: list[int], nodes: int) -> int | None:
            by_fours = wins.first_move(points, nodes, threes=False)
            return wins.first_move(points, nodes, threes=True) if by_fours is None else by_fours

        def allows_win(move: int) -> bool:
            return winning_move([*points, move], self.threat_nodes // 4) is not None

        win = winning_move(points, self.threat_nodes)
        return (
            search.best_moves(points, self.depth, self.width, _MARGIN, allows_win) if win is None else [win]
        )


@dataclass(frozen=True)
class Level:
    name: str
    rating: int
    """As a resident bot. `ops/bench levels` measures the gaps, and level 3 is 1500 by definition."""
    strength: Strength


LEVELS = {
    1: Level("Pebble", 850, Strength(depth=1, slips=0.6)),
    2: Level("Cobble", 1220, Strength(depth=1, slips=0.2)),
    3: Level("Flint", 1500, Strength(depth=1)),
    4: Level("Granite", 1870, Strength()),
    5: Level("Obsidian", 2270, Strength(depth=6, width=10, threat_nodes=8000)),
}


def _free_points_near(stones: Sequence[int], reach: int, taken: Sequence[int]) -> list[int]:
    near = {
        row * SIZE + column
        for stone in stones
        for row in range(max(stone // SIZE - reach, 0), min(stone // SIZE + reach + 1, SIZE))
        for column in range(max(stone % SIZE - reach, 0), min(stone % SIZE + reach + 1, SIZE))
    }
    return sorted(near.difference(taken))
