from collections import Counter

from engine import jsontext
from engine.gomoku.review.findings import Review, as_text, findings
from engine.gomoku.review.proof import holds
from engine.gomoku.review.reviewer import review, within_size
from engine.gomoku.saved import result_on_board
from tests.support.positions import BLUNDERS, DRAWN, careless_game, claims


def moments(moves, result=None):
    return [(m.ply, m.type, m.played, m.instead) for m in review("id", moves, result).moments]


def test_each_blunder_is_found_once():
    assert moments(BLUNDERS, "first") == [
        (6, "allowed-win", "a15", None),
        (9, "missed-five", "c2", "l8"),
        (10, "missed-block", "o15", "l8"),
    ]
    assert review("id", BLUNDERS, "first").forced_win.ply == 7


def test_a_win_that_is_gone_by_the_next_turn_was_missed():
    moves = ["h8", "a1", "i8", "o1", "j8", "a15", "c2", "k8"]
    assert moments(moves)[-1] in [(7, "missed-win", "c2", "g8"), (7, "missed-win", "c2", "k8")]
    assert moments(moves[:-1]) == [(6, "allowed-win", "a15", None)], "the next turn never came"


def test_a_slower_win_is_not_a_missed_one():
    assert [moment[1] for moment in moments(["h8", "a1", "i8", "o1", "j8", "a15", "c2", "o15"])] == [
        "allowed-win"
    ]


def test_a_five_that_no_point_would_stop_is_no_missed_block():
    moves = [*BLUNDERS[:7], "o15", "l8"]
    assert [moment[1] for moment in moments(moves, "first")] == ["allowed-win"]


def test_only_the_winner_has_a_forced_win():
    assert review("id", BLUNDERS[:8], "first").forced_win.ply == 7
    for result in "second", "draw", None:
        assert review("id", BLUNDERS[:8], result).forced_win is None


def test_games_with_nothing_to_say():
    assert review("id", [], "second") == Review("id", None, [])
    assert review("id", DRAWN, "draw").forced_win is None
    assert as_text(review("id", ["h8"], None), ["h8"]) == [
        "We found no missed five, missed block or forced win."
    ]


def test_every_proof_holds_and_every_line_ends_in_five():
    seen = Counter()
    for seed in range(25):
        moves = careless_game(seed)
        found = review("id", moves, result_on_board(moves))
        assert all(holds(proof, before) for proof, before in claims(found, moves))
        for finding in findings(found, moves):
            seen[finding.type] += 1
            if finding.type != "missed-block":
                assert result_on_board(moves[: finding.start] + finding.line) == (
                    "second" if finding.start % 2 else "first"
                )
    assert len(seen) == 5


def test_a_review_is_the_same_each_time_and_survives_json():
    moves = careless_game(1)
    text = jsontext.dumps(review("id", moves, result_on_board(moves)))
    assert jsontext.loads_as(text, Review) == review("id", moves, result_on_board(moves))
    assert '"replies":{},"otherwise":null' in text


def test_a_proof_that_does_not_fit_takes_no_earlier_missed_five_or_block_with_it():
    allowed, *missed = review("id", BLUNDERS, "first").moments
    assert within_size([*missed, allowed], room=0) == missed
    assert within_size([allowed, *missed], room=1000) == [allowed, *missed]
