"""The plain and the compiled detector, against a plain scan and against OpenSpiel."""

import os
import random
import subprocess
import sys

import pyspiel
import pytest

from engine.gomoku.board import CompiledStones
from engine.gomoku.stones import Stones, winning_line
from tests.support.matches import winning_ply

STEPS = [(0, 1), (1, 0), (1, 1), (1, -1)]
LINES = [
    [(row + i * down) * 15 + column + i * across for i in range(5)]
    for row in range(15)
    for column in range(15)
    for down, across in STEPS
    if row + 4 * down < 15 and 0 <= column + 4 * across < 15
]
THROUGH = [[set(line) for line in LINES if point in line] for point in range(225)]


def scan(points):
    stones = set(), set()
    for index, point in enumerate(points):
        stones[index % 2].add(point)
        if any(line <= stones[index % 2] for line in THROUGH[point]):
            return index + 1
    return 0


def placed(colour, points):
    plain, compiled = Stones(), CompiledStones()
    wins = [plain.place(colour, point) for point in points]
    assert wins == [compiled.place(colour, point) for point in points]
    return wins


def compiled_winning_ply(points):
    return winning_ply(points, CompiledStones)


@pytest.mark.parametrize("colour", [0, 1])
def test_every_line_wins_on_its_fifth_stone_whichever_comes_last(colour):
    assert len(LINES) == 572
    for line in LINES:
        for turn in range(5):
            assert placed(colour, line[turn:] + line[:turn]) == [False] * 4 + [True]


def test_every_line_wins_in_a_game_and_is_named():
    games = []
    for line in LINES:
        others = [point for point in range(0, 225, 26) if point not in line]
        games.append([point for pair in zip(line, others, strict=False) for point in pair][:9])
        assert sorted(winning_line(games[-1])) == sorted(line)
    assert list(map(compiled_winning_ply, games)) == [9] * len(LINES)


def test_evenly_spaced_points_win_only_if_they_are_a_line():
    """Among them are all that wrap round an edge."""
    for step in range(1, 33):
        for start in range(225 - 4 * step):
            points = list(range(start, start + 5 * step, step))
            assert any(placed(0, points)) == (set(points) in THROUGH[start])


def test_random_games_end_where_a_plain_scan_says():
    chance = random.Random(1)
    games = [bytes(chance.sample(range(225), chance.randrange(226))) for _ in range(500)]
    assert (
        list(map(compiled_winning_ply, games))
        == [scan(game) for game in games]
        == list(map(winning_ply, games))
    )


def test_random_games_end_where_openspiel_says():
    referee, chance = pyspiel.load_game("gomoku"), random.Random(2)
    assert referee.num_distinct_actions() == 225
    for _ in range(300):
        state, points = referee.new_initial_state(), chance.sample(range(225), 225)
        while not state.is_terminal():
            state.apply_action(points[state.move_number()])
        ply = compiled_winning_ply(points)
        assert (ply or 225) == state.move_number()
        assert state.returns()[0] == (0 if ply == 0 else 1 if ply % 2 else -1)


@pytest.mark.parametrize(("colour", "point"), [(0, 225), (0, -1), (2, 0)])
def test_compiled_code_is_given_no_stone_off_the_board(colour, point):
    with pytest.raises(ValueError, match="off the board"):
        CompiledStones().place(colour, point)


def test_the_compiled_code_runs_where_numba_has_no_folder_for_its_cache():
    """numba is left one place to look, which it takes only if NUMBA_CACHE_DIR names a usable folder."""
    no_cache = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "/dev/null/x"}
    code = "from engine.gomoku import board, search; print(board.place(board.new_board(), 0, 0))"
    ran = subprocess.run([sys.executable, "-c", code], env=os.environ | no_cache, capture_output=True)
    assert (ran.stdout, ran.stderr) == (b"False\n", b"")
