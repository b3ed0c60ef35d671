import random

import pytest
from msgspec.structs import replace

from engine.gomoku.protocol import POINT_NUMBERS, POINTS
from engine.gomoku.review.proof import Proof, fives, holds
from engine.gomoku.review.reviewer import proof_size
from engine.gomoku.review.wins import WinSearch
from tests.support.positions import DRAWN, careless_game, position

OPEN_FOUR = Proof("k8", {"l8": Proof("g8")}, Proof("l8"))


def neighbours(point, across, up):
    row, column = divmod(POINT_NUMBERS[point], 15)
    places = ((row + up * step, column + across * step) for step in range(1, 5))
    return [POINTS[row * 15 + column] for row, column in places if 0 <= row < 15 and 0 <= column < 15]


RAYS = {
    point: [
        (neighbours(point, x, y), neighbours(point, -x, -y)) for x, y in ((1, 0), (0, 1), (1, 1), (1, -1))
    ]
    for point in POINTS
}


def makes_five(stones, point):
    for rays in RAYS[point]:
        count = 1
        for ray in rays:
            for neighbour in ray:
                if neighbour not in stones:
                    break
                count += 1
        if count >= 5:
            return True
    return False


def by_definition(proof, own, other):
    """Tries every reply, with no short cut and no bits."""
    if proof is None or proof.move not in POINT_NUMBERS or proof.move in own | other:
        return False
    if makes_five(own, proof.move):
        return True
    own = own | {proof.move}
    return all(
        not makes_five(other, reply)
        and by_definition(proof.replies.get(reply, proof.otherwise), own, other | {reply})
        for reply in POINTS
        if reply not in own and reply not in other
    )


def test_a_five_and_an_open_four_hold():
    assert holds(Proof("l8"), position("h8 i8 j8 k8"))
    assert holds(Proof("j8"), position("g8 h8 i8 k8 l8")), "six wins too"
    assert holds(OPEN_FOUR, position("h8 i8 j8"))
    assert holds(OPEN_FOUR, position("", "h8 i8 j8", on_turn="white"))


@pytest.mark.parametrize(
    ("proof", "black", "white"),
    [
        (Proof("k8"), "h8 i8 j8", ""),
        (Proof("k8", {}, Proof("l8")), "h8 i8 j8", ""),
        (Proof("k8", {"l8": Proof("g8")}), "h8 i8 j8", ""),
        (OPEN_FOUR, "h8 i8 j8", "g8"),
        (OPEN_FOUR, "h8 i8 j8", "k8"),
        (OPEN_FOUR, "h8 i8 j8", "d3 e3 f3 g3"),
        (Proof("p8"), "l8 m8 n8 o8", ""),
        (Proof("a9"), "l8 m8 n8 o8", ""),
    ],
    ids=["no five", "no block", "no otherwise", "closed", "taken", "their five", "off board", "round edge"],
)
def test_a_faulty_proof_does_not_hold(proof, black, white):
    assert not holds(proof, position(black, white))


def test_a_counter_four_must_be_answered():
    points = [POINT_NUMBERS[move] for move in position("h8 i8 j9 j10")]
    proof = WinSearch().starting_with(points, POINT_NUMBERS["j8"], 1000)
    assert holds(proof, position("h8 i8 j9 j10"))
    assert not holds(proof, position("h8 i8 j9 j10 c3", "d3 e3 f3"))


def test_a_full_board_is_no_win():
    assert not holds(Proof(DRAWN[-1]), DRAWN[:-1])


def test_the_short_cut_agrees_with_trying_every_reply():
    """On real proofs, with a reply left out or an opposing stone moved, so that many just fail."""
    chance, answers = random.Random(0), []
    for seed in range(25):
        moves = careless_game(seed)
        for turn in chance.sample(range(8, len(moves)), 4):
            before = moves[:turn]
            proof = WinSearch().by_threats([POINT_NUMBERS[move] for move in before], 2000)
            if not proof or not 3 < proof_size(proof) < 40:
                continue
            if proof.replies and chance.random() < 0.5:
                dropped = chance.choice(list(proof.replies))
                proof = replace(proof, replies={k: v for k, v in proof.replies.items() if k != dropped})
            else:
                before[-1] = chance.choice(moves[turn:])
            own, other = set(before[turn % 2 :: 2]), set(before[1 - turn % 2 :: 2])
            if not makes_five(other - {before[-1]}, before[-1]):
                answers.append(holds(proof, before))
                assert answers[-1] == by_definition(proof, own, other), (before, proof)
    assert answers.count(True) > 5 and answers.count(False) > 5


def test_fives_are_the_points_that_make_five():
    for seed in range(20):
        moves = careless_game(seed)[:-1]
        for colour in 0, 1:
            empty = (point for point in POINTS if point not in moves)
            assert fives(moves, colour) == [
                point for point in empty if makes_five(set(moves[colour::2]), point)
            ]
