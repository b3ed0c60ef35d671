import random
from itertools import pairwise

import pytest

from arbiter.agents.gomoku.levels import LEVELS
from engine.gomoku.protocol import MAX_PLIES, POINT_NUMBERS, POINTS
from engine.gomoku.search import best_moves
from engine.gomoku.stones import Stones
from tests.engine.gomoku.helpers import drawn_game


def play(players):
    """The moves, and the index of the winner."""
    moves, stones = [], Stones()
    for index in range(MAX_PLIES):
        moves.append(players[index % 2](moves))
        if stones.place(index % 2, POINT_NUMBERS[moves[-1]]):
            return moves, index % 2
    return moves, None


def level(number, chance):
    return lambda moves: LEVELS[number].strength.move(moves, chance)


def wins_of(player, other, games):
    return sum(play([other, player] if game % 2 else [player, other])[1] == game % 2 for game in range(games))


@pytest.mark.parametrize(("weaker", "stronger"), list(pairwise(LEVELS)))
def test_each_level_scores_70_percent_against_the_one_below(weaker, stronger):
    chance, games = random.Random(1), 10 if stronger == max(LEVELS) else 60
    assert wins_of(level(stronger, chance), level(weaker, chance), games) >= 0.7 * games
    assert LEVELS[stronger].rating > LEVELS[weaker].rating


def test_an_agent_that_only_fills_rows_can_beat_the_first_level():
    def fill(moves):
        return next(point for point in POINTS if point not in moves)

    assert wins_of(fill, level(1, random.Random(1)), 40) >= 10


@pytest.mark.parametrize("number", [1, 3, 4])
def test_games_against_an_agent_that_always_answers_alike_seldom_repeat(number):
    def steady(moves):
        return POINTS[best_moves([POINT_NUMBERS[move] for move in moves], 2)[0]]

    house = level(number, random.Random(1))
    assert len({tuple(play([steady, house])[0]) for _ in range(20)}) >= 18


@pytest.mark.parametrize("number", LEVELS)
def test_each_makes_five_and_finds_the_last_point(number):
    chance, (*played, last) = random.Random(1), drawn_game()
    for _ in range(10):
        assert level(number, chance)(["h8", "a1", "i8", "a2", "j8", "g8", "k8", "a3"]) == "l8"
        assert level(number, chance)(played) == last
