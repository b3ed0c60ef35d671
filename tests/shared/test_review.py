"""Every proof in the reviews of Gomocup 2024's games, put through the checker."""

import json

import pytest

from engine.gomoku.review.proof import holds
from engine.gomoku.review.reviewer import proof_size, review
from engine.gomoku.review.threats import MAX_PROOF
from engine.gomoku.saved import result_on_board
from tests.support.positions import claims

pytestmark = pytest.mark.shared

PARTS = 16


@pytest.mark.parametrize("part", range(PARTS))
def test_every_proof_holds(shared, part):
    files = [shared / f"data/gomocup-2024-{name}.jsonl" for name in ("league1", "forfeits")]
    lines = [line for file in files for line in file.read_text().splitlines()]
    for line in lines[part::PARTS]:
        moves = json.loads(line)["moves"]
        moves = moves[:-1] if moves[-1] in moves[:-1] else moves  # A forfeit on a taken point.
        result = result_on_board(moves)
        found = review("", moves, result)
        assert bool(found.forced_win) == (result in ("first", "second"))
        for proof, before in claims(found, moves):
            assert proof_size(proof) <= MAX_PROOF
            assert holds(proof, before), before
