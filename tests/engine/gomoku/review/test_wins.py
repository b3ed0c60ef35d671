import pytest

from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.review.proof import Proof, holds
from engine.gomoku.review.reviewer import proof_size
from engine.gomoku.review.threats import MAX_PROOF
from engine.gomoku.review.wins import WinSearch, winning_move
from tests.support.positions import DRAWN, position

TWO_TWOS = "h8 i8 j9 j10"


def numbers(moves):
    return [POINT_NUMBERS[move] for move in moves]


@pytest.mark.parametrize(("across", "up"), [(1, 0), (0, 1), (1, 1), (1, -1)])
def test_a_five_is_found_on_every_line(across, up):
    search = WinSearch()
    for row in range(15):
        for column in range(15):
            if column + 4 * across < 15 and 0 <= row + 4 * up < 15:
                line = [(row + up * step) * 15 + column + across * step for step in range(5)]
                gap = line.pop((row + column) % 5)
                others = [point for point in range(0, 225, 32) if point not in [*line, gap]]
                points = [point for pair in zip(line, others, strict=False) for point in pair]
                proof = search.by_fours(points, 10)
                assert proof == Proof(proof.move) and holds(proof, [POINTS[point] for point in points])


def test_a_win_by_fours_is_a_four_and_then_an_open_four():
    moves = position("g8 h8 i8 j9 j10", "f8")
    proof = WinSearch().by_fours(numbers(moves), 100)
    assert (proof.move, list(proof.replies), proof.otherwise) == ("j8", ["k8"], Proof("k8"))
    assert proof_size(proof) == 5 and holds(proof, moves)


def test_a_block_that_makes_a_four_stops_a_win_by_fours():
    moves = position("g8 h8 i8 j9 j10 k4", "f8 k5 k6 k7")
    assert WinSearch().by_fours(numbers(moves), 1000) is None


def test_a_double_three_needs_threes():
    moves = position(TWO_TWOS)
    assert winning_move(numbers(moves), 1000, threes=False) is None
    proof = WinSearch().by_threats(numbers(moves), 1000)
    assert holds(proof, moves) and POINTS[winning_move(numbers(moves), 1000)] == proof.move


def test_threes_do_not_win_against_an_open_three():
    assert winning_move(numbers(position(TWO_TWOS, "d3 e3 f3")), 1000) is None


def test_a_proof_answers_each_counter_four():
    moves = position(f"{TWO_TWOS} c3", "d3 e3 f3")
    proof = WinSearch().starting_with(numbers(moves), POINT_NUMBERS["j8"], 10_000)
    assert {"g3", "h3"} <= set(proof.replies) and holds(proof, moves)
    assert proof.replies["g3"].move == "h3"


def test_a_win_whose_proof_would_be_too_large_is_not_claimed():
    """White has some closed threes in the corners, and so can put off the end in many orders."""
    black = f"{TWO_TWOS} g1 o7 i15 a9 e3 m5 k13 c11"
    few, many = "a1 b1 c1 o1 o2 o3 h3 l6 l12 d6 e12 h13", "a1 b1 c1 o1 o2 o3 o15 n15 m15 a15 a14 a13"
    small, large = (
        WinSearch().starting_with(numbers(position(black, white)), POINT_NUMBERS["j8"], 300_000)
        for white in (few, many)
    )
    assert 100 < proof_size(small) <= MAX_PROOF
    assert large is None


def test_a_search_stops_at_its_nodes():
    search = WinSearch()
    assert search.by_threats(numbers(position("h8 i8 h10 k11 e6", "g8 i9 j10")), 500) is None
    assert 500 <= search.nodes <= 701


def test_an_empty_board_and_a_full_one_have_no_win():
    assert winning_move([], 100) is None
    assert winning_move(numbers(DRAWN), 100) is None


@pytest.mark.parametrize("points", [[225], [-1], [3, 3]])
def test_bad_points_never_reach_the_compiled_code(points):
    with pytest.raises(ValueError, match="numbered 0 to 224"):
        winning_move(points, 100)
