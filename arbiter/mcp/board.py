"""A Gomoku position for a model, in as few tokens as it can still read by column."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from engine.gomoku.protocol import POINTS, SIZE

STONES = "XO"
MAX_THREATS_LENGTH = 100
_MAX_POINTS_A_THREAT = 4
_RUNS = [
    [POINTS[(row + step * up) * SIZE + column + step * right] for step in range(5)]
    for row, column, (up, right) in product(range(SIZE), range(SIZE), [(0, 1), (1, 0), (1, 1), (1, -1)])
    if row + 4 * up < SIZE and 0 <= column + 4 * right < SIZE
]
"""Every five points in a row."""


def board(moves: Sequence[str]) -> str:
    """Black is X, White is O, and row 1 is at the bottom."""
    stones = {point: STONES[index % 2] for index, point in enumerate(moves)}
    lines = ["   " + " ".join(point[0] for point in POINTS[:SIZE])]
    for row in range(SIZE, 0, -1):
        lines.append(
            f"{row:2} " + " ".join(stones.get(each, ".") for each in POINTS[(row - 1) * SIZE : row * SIZE])
        )
    return "\n".join(lines)


def threats(moves: Sequence[str], room: int = MAX_THREATS_LENGTH) -> str:
    """Where one more stone makes five or a four. The most urgent, and the next as far as they fit."""
    on_turn = len(moves) % 2
    found = {colour: _threats_of(moves, colour) for colour in (on_turn, 1 - on_turn)}
    text = ""
    for what, colour in product(found[on_turn], found):
        points = found[colour][what]
        more = " and more" if len(points) > _MAX_POINTS_A_THREAT else ""
        sentence = f" {STONES[colour]} makes {what} at {' '.join(points[:_MAX_POINTS_A_THREAT])}{more}."
        if text and points and len(text + sentence) > room:
            break
        text += sentence if points else ""
    return text.strip() or "Nobody can make a four yet."


def _threats_of(moves: Sequence[str], colour: int) -> dict[str, list[str]]:
    """An open four is any that leaves two points for five, so that one stone cannot stop it."""
    own, other = set(moves[colour::2]), set(moves[1 - colour :: 2])
    fives: set[str] = set()
    then_five: defaultdict[str, set[str]] = defaultdict(set)
    for run in filter(other.isdisjoint, _RUNS):
        match [point for point in run if point not in own]:
            case [point]:
                fives.add(point)
            case [one, another]:
                then_five[one].add(another)
                then_five[another].add(one)
    fours = {point: len(ways) for point, ways in sorted(then_five.items()) if point not in fives}
    return {
        "five": sorted(fives),
        "an open four": [point for point, ways in fours.items() if ways > 1],
        "a four": [point for point, ways in fours.items() if ways == 1],
    }
