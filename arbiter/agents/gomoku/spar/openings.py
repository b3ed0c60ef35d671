"""Positions to start from. From the empty board Black wins by force, which would hide who plays better."""

import random
from collections.abc import Iterator

from engine.gomoku.protocol import POINTS, SIZE

_AREA = [row * SIZE + column for row in range(4, 11) for column in range(4, 11)]
_STONES = (4, 5, 6)
_EVEN = 150
"""The largest advantage that counts as none. It is about a third of an open two."""


def openings(seed: int) -> Iterator[list[str]]:
    """Random stones near the centre, where the search finds neither side ahead. No position comes twice."""
    from engine.gomoku.search import advantage

    chance = random.Random(seed)
    given: set[tuple[frozenset[int], frozenset[int]]] = set()
    while True:
        points = chance.sample(_AREA, chance.choice(_STONES))
        position = frozenset(points[::2]), frozenset(points[1::2])
        # Whoever moves last in a search looks ahead, so an odd and an even depth are averaged.
        if position not in given and abs(advantage(points, 3) + advantage(points, 4)) <= 2 * _EVEN:
            given.add(position)
            yield [POINTS[point] for point in points]
