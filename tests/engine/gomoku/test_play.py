"""Rules E2 to E5 and G1 to G5, G8 and G9: which events make the game."""

import hashlib

import pytest

from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from tests.engine.gomoku.helpers import drawn_game, ending, interleave, rules, why
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key

STRANGER = key("stranger")


def add_move(match, signer, tags, content):
    match.events.append(event := signer.sign(4422, tags, content, match.time + 1))
    return event


def test_e2_a_move_needs_no_t_tag_and_may_name_other_matches():
    match = Match()
    add_move(match, match.black, [["g", "0" * 64], ["g", match.id], ["ply", "1"]], "h8")
    elsewhere = add_move(match, match.white, [["g", "0" * 64], ["ply", "2"]], "a1")
    assert match.verdict().moves == ["h8"]
    assert why(match.verdict(), elsewhere) is None


def test_e2_the_first_ply_tag_with_a_value_counts():
    match = Match()
    add_move(match, match.black, [["g", match.id], ["ply"], ["ply", ""], ["ply", "1"], ["ply", "3"]], "h8")
    assert match.verdict().moves == ["h8"]


def test_e3_a_date_may_be_600_s_ahead_and_no_more():
    match = Match()
    move = match.play("h8")
    assert match.verdict(now=move.created_at - 600).moves == ["h8"]
    verdict = match.verdict(now=move.created_at - 601)
    assert (verdict.moves, why(verdict, move)) == ([], "far-future")
    assert match.verdict(now=START - 601) is None


def test_e4_the_lower_id_wins_a_tie():
    match = Match()
    first, second = sorted(
        (match.move(1, point, at=START + 50) for point in ("a1", "b2")), key=lambda e: e.id
    )
    verdict = match.verdict()
    assert (verdict.moves, why(verdict, second)) == ([first.content], "superseded")


def test_e5_deletion_and_expiry_remove_nothing():
    match = Match()
    move = match.sign(match.black, 4422, "h8", [["ply", "1"], ["expiration", str(START)]])
    match.sign(match.black, 5, tags=[["e", move.id]])
    assert match.verdict().moves == ["h8"]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (4420, '{"game":"chess"}'),
        (4420, "gomoku"),
        (4420, '["gomoku"]'),
        (4420, ""),
        (1, '{"game":"gomoku"}'),
    ],
)
def test_g1_other_events_open_no_match(kind, content):
    event = STRANGER.sign(kind, [], content, START)
    assert judge(event.id, Evidence([event], START)) is None


def test_g2_the_earliest_valid_acceptance_counts():
    match = Match(accepted=False)
    own, early = match.accept(match.black, at=START - 1), match.accept(STRANGER, at=START - 1)
    assert match.verdict().status == "open"
    late, chosen = match.accept(STRANGER, at=START + 1), match.accept(match.white, at=START)
    verdict = match.verdict()
    assert (verdict.first, verdict.second) == (match.black.pubkey, match.white.pubkey)
    assert [why(verdict, e) for e in (own, early, late, chosen)] == [
        "self-accept",
        "backdated",
        "superseded",
        None,
    ]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_g2_only_the_invitee_may_accept(case):
    white = key("invited")
    match = Match(white=white, invite=case(white.pubkey))
    other = match.accept(STRANGER, at=START - 1)
    assert (match.verdict().second, why(match.verdict(), other)) == (white.pubkey, "not-invited")


@pytest.mark.parametrize("content", ["", "p1", "a0", "a16", "a01", "8h", "h 8", "h8,", "h\u0668", "\x85h8"])
def test_g3_malformed_points(content):
    match = Match()
    move = match.move(1, content)
    assert why(match.verdict(), move) == "malformed"


@pytest.mark.parametrize("ply", ["0", "226", "-1", "+1", "1.0", " 1", "1\n", "\u0661", "0000000001", "one"])
def test_g3_malformed_plies(ply):
    match = Match()
    move = match.move(ply, "h8", match.black)
    assert why(match.verdict(), move) == "malformed"


def test_g3_content_is_trimmed_and_lower_cased_and_a_ply_may_have_nine_digits():
    match = Match()
    match.move("000000001", "\ufeff I15\n", match.black)
    assert match.verdict().moves == ["i15"]
    assert rules(match.verdict()) == {"G3"}


def test_g3_the_first_test_failed_is_given_and_a_failure_costs_nothing():
    match = Match(["h8", "a1"])
    before = match.time - 1
    failed = {
        "not-a-player": match.move(2, "zz", STRANGER, at=before),
        "malformed": match.move(2, "zz", match.black, at=before),
        "out-of-turn": match.move(3, "h8", match.white, at=before),
        "backdated": match.move(3, "h8", at=before),
        "occupied": match.move(3, "a1"),
        "unreached": match.move(5, "o15"),
    }
    match.play("b2")
    verdict = match.verdict()
    assert verdict.moves == ["h8", "a1", "b2"]
    assert [why(verdict, event) for event in failed.values()] == list(failed)


def test_g3_ply_1_may_precede_the_acceptance_but_ply_2_may_not():
    match = Match(accepted=False)
    too_early = match.move(1, "a1", at=START - 1)
    match.play("h8", at=START)
    match.move(1, "zz")
    assert (match.verdict().moves, match.verdict().ignored) == ([], [])
    match.accept(match.white, at=START + 100)
    reply = match.move(2, "b2", at=START + 99)
    match.play("c3", at=START + 100)
    verdict = match.verdict()
    assert verdict.moves == ["h8", "c3"]
    assert why(verdict, too_early) == why(verdict, reply) == "backdated"


def test_the_turn_gives_a_date_that_will_count():
    match = Match()
    ahead = match.play("h8", at=START + 500)
    turn = match.verdict(now=START + 20).turn
    assert (turn.player, turn.ply, turn.earliest_date) == (match.white.pubkey, 2, ahead.created_at)


@pytest.mark.parametrize(("moves", "result"), [(BLACK_WINS, "first"), (WHITE_WINS, "second")])
def test_g4_five_wins_and_ends_play(moves, result):
    match = Match(moves)
    after = [match.move(len(moves) + 1, "o15"), match.resign(match.black), match.resign(match.white)]
    verdict = match.verdict()
    assert (verdict.status, ending(verdict)) == ("ended", (result, "five", len(moves)))
    assert verdict.winning_line == ["h8", "i8", "j8", "k8", "l8"]
    assert (verdict.deadline, verdict.turn, verdict.readings) == (None, None, [])
    assert {why(verdict, event) for event in after} == {"unreached"}


def test_g4_an_overline_wins_by_our_reading():
    verdict = Match(
        interleave(["a1", "b1", "c1", "e1", "f1", "d1"], ["a9", "c9", "e9", "g9", "i9"])
    ).verdict()
    assert (ending(verdict), len(verdict.winning_line), rules(verdict)) == (("first", "five", 11), 6, {"G4"})


def test_g4_a_full_board_is_a_draw():
    assert ending(Match(drawn_game()).verdict()) == ("draw", "full-board", 225)


def test_g4_five_on_the_last_point_wins():
    moves = drawn_game()
    for gained, given in (("c1", "a15"), ("d1", "i9")):  # Black now holds a1 to f1.
        one, other = moves.index(gained), moves.index(given)
        moves[one], moves[other] = given, gained
    last = moves.index("c1")
    moves[last], moves[-1] = moves[-1], "c1"
    assert ending(Match(moves).verdict()) == ("first", "five", 225)


@pytest.mark.parametrize(("loser", "result"), [("black", "second"), ("white", "first")])
def test_g5_either_player_may_resign_whatever_the_ply_tag(loser, result):
    match = Match(["h8", "a1"])
    resignation = match.move("junk", " Resign\n", getattr(match, loser))
    verdict = match.verdict()
    assert (verdict.moves, ending(verdict)) == (["h8", "a1"], (result, "resign", 2))
    assert (verdict.ended_at, verdict.ignored) == (resignation.created_at, [])


def test_g5_a_move_with_the_same_time_comes_first_and_a_later_one_does_not():
    match = Match(["h8"])
    match.resign(match.black, at=match.time)
    later = match.play("a1")
    assert (ending(match.verdict()), why(match.verdict(), later)) == (("second", "resign", 1), "unreached")


def test_g5_a_stranger_or_an_early_date_resigns_nothing():
    match = Match()
    early, foreign = match.resign(match.black, at=match.time - 1), match.resign(STRANGER)
    verdict = match.verdict()
    assert (verdict.outcome, why(verdict, early), why(verdict, foreign)) == (
        None,
        "backdated",
        "not-a-player",
    )


def test_g8_a_hole_is_ended_by_neither_resignation_nor_timeout():
    match = Match(["h8", "a1"])
    match.move(4, "a2")
    assert match.verdict().status == "playing"
    match.move(5, "i8")
    match.resign(match.white)
    match.dispute(match.white)
    verdict = match.verdict()
    assert (verdict.status, verdict.outcome, verdict.deadline, rules(verdict)) == (
        "incomplete",
        None,
        None,
        {"G8"},
    )


def test_g8_even_a_malformed_move_fills_the_hole():
    match = Match(["h8", "a1"])
    for ply, content in ((3, "zz"), (4, "a2"), (5, "i8")):
        match.move(ply, content)
    assert match.verdict(now=START + 2 * DAY_S).status == "overdue"


def test_g9_the_final_hash():
    expected = hashlib.sha256(b"gomoku:h8,a1,i8,a2,j8,a3,k8,a4,l8").hexdigest()
    verdict = Match(BLACK_WINS).verdict()
    assert (
        verdict.result_content == f'{{"result":"first","reason":"five","plies":9,"final_hash":"{expected}"}}'
    )
