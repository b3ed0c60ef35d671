"""The house player's search."""

import random

import pytest

from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.search import WON, advantage, best_moves
from tests.engine.gomoku.helpers import drawn_game, interleave
from tests.engine.gomoku.test_board import LINES, THROUGH
from tests.support.matches import winning_ply

DEPTH = 4


def best(black, white, depth=DEPTH):
    points = [POINT_NUMBERS[name] for name in interleave(black.split(), white.split())]
    return {POINTS[point] for point in best_moves(points, depth)}


def winning_points(own, other):
    gaps = (set(line) - own for line in LINES if other.isdisjoint(line))
    return {point for gap in gaps if len(gap) == 1 for point in gap}


def open_four_points(own, other):
    def ways(point):
        gaps = (line - own - {point} for line in THROUGH[point] if other.isdisjoint(line))
        return len({gap.pop() for gap in gaps if len(gap) == 1})

    return {point for point in set(range(225)) - own - other if ways(point) > 1}


@pytest.mark.parametrize("depth", [1, DEPTH])
@pytest.mark.parametrize(
    ("black", "white", "good"),
    [
        ("h8 i8 j8 k8", "a1 a2 a3 a4", "g8 l8"),
        ("h8 i8 k8 l8", "a1 c1 e1", "j8"),
        ("o1 o2 o3 o4", "g7 h8 i9", "o5"),
        ("h8 i8 j8", "a1 c1", "g8 k8"),
        ("h8 i9 k11", "a1 c1", "g7 j10 l12"),
        ("h8 i8 j8 o15", "a1 a2 a3", "g8 k8"),
        ("h8 i8 j8 o15", "c2 c3 c4", "c5"),
    ],
    ids=["win", "split four", "edge four", "open three", "split three", "no idle four", "own three first"],
)
def test_it_wins_or_blocks(black, white, good, depth):
    assert set() < best(black, white, depth) <= set(good.split())


def test_it_wins_or_blocks_in_random_positions():
    chance, met = random.Random(3), {"win": 0, "four": 0, "three": 0}
    middle = [row * 15 + column for row in range(9) for column in range(9)]
    for _ in range(400):
        points = chance.sample(middle, chance.randrange(10, 40))
        if winning_ply(points) != 0:
            continue
        own, other = set(points[len(points) % 2 :: 2]), set(points[-1::-2])
        moves = set(best_moves(points, DEPTH))
        assert moves and moves.isdisjoint(points)
        if wins := winning_points(own, other):
            met["win"] += 1
            assert moves <= wins
        elif losses := winning_points(other, own):
            met["four"] += 1
            assert moves <= losses
        elif 0 < len(open_four_points(other, own)) <= 2:
            met["three"] += 1
            for move in moves:  # It blocks, or attacks with a four.
                assert winning_points(own | {move}, other) or len(
                    open_four_points(other, own | {move})
                ) < len(open_four_points(other, own))
    assert min(met.values()) >= 20


def test_it_finds_the_last_empty_point():
    *played, last = (POINT_NUMBERS[name] for name in drawn_game())
    assert best_moves(played, DEPTH) == [last]


def test_it_wins_99_of_100_games_against_random_play():
    won = 0
    for seed in range(100):
        chance, points = random.Random(seed), []
        while len(points) < 225 and winning_ply(points) == 0:
            ours = len(points) % 2 == seed % 2
            points.append(
                chance.choice(best_moves(points, DEPTH) if ours else sorted(set(range(225)) - set(points)))
            )
        won += winning_ply(points) != 0 and len(points) % 2 != seed % 2
    assert won >= 99


QUIET = [POINT_NUMBERS[name] for name in ("h8", "i9", "h9", "h10", "f7")]


def test_a_margin_adds_moves_and_a_refuted_one_is_a_last_resort():
    best = best_moves(QUIET, DEPTH)
    assert set(best) < set(best_moves(QUIET, DEPTH, margin=10_000))
    assert set(best).isdisjoint(best_moves(QUIET, DEPTH, is_refuted=best.__contains__))
    assert best_moves(QUIET, DEPTH, is_refuted=lambda move: True)


def test_the_advantage_is_for_the_player_on_turn():
    points = [POINT_NUMBERS[name] for name in ("h8", "a1", "i8", "o1", "j8", "a15")]
    assert advantage(points, 2) >= WON
    assert advantage(points[:3], 2) < 0


@pytest.mark.parametrize("points", [[225], [-1], [7, 7]])
def test_a_bad_point_never_reaches_the_compiled_code(points):
    with pytest.raises(ValueError, match="taken, or off the board"):
        best_moves(points, 1)
