"""Rules G10 to G13, and the grades."""

import pytest

from engine.evidence import DAY_S
from tests.engine.gomoku.helpers import ending, grade, rules
from tests.support.matches import BLACK_WINS, Match, hash_of, key

ARBITER = key("arbiter")
WRONG = [
    ("wrong-result", {"result": "second"}),
    ("wrong-plies", {"result": "first", "plies": 8}),
    ("wrong-hash", {"result": "first", "final_hash": "0" * 64}),
    ("unreadable", {"result": "black"}),
    ("unreadable", {"result": ["first"]}),
    ("unreadable", {"result": "first", "plies": "9"}),
    ("unreadable", {"result": "first", "plies": True}),
    ("unreadable", {"result": "first", "plies": 9.5}),
    ("unreadable", {"result": "first", "final_hash": None}),
]


@pytest.fixture
def match():
    match = Match(BLACK_WINS)
    match.day_later = match.time + DAY_S
    return match


@pytest.mark.parametrize(("expected", "fields"), WRONG)
def test_g10_what_is_wrong_with_a_result_or_ruling_is_named(match, expected, fields):
    dispute = match.dispute()
    events = match.result(match.white, **fields), match.ruling(ARBITER, at=dispute.created_at, **fields)
    verdict = match.verdict()
    assert [grade(verdict, event) for event in events] == [expected, expected]
    assert verdict.status == "disputed"


def test_g10_the_reason_is_not_compared(match):
    events = (
        match.result(match.black, "first", "five-in-a-row"),
        match.result(match.white, "first", None, plies=9.0),
    )
    verdict = match.verdict()
    assert (verdict.status, verdict.settled_by, ending(verdict)) == (
        "final",
        "agreement",
        ("first", "five", 9),
    )
    assert {grade(verdict, event) for event in events} == {"right"}
    assert verdict.dispute is None


def test_g10_a_statement_may_count_the_resignation():
    match = Match(["h8", "a1"])
    match.resign(match.black)
    match.result(match.black, "second", plies=3, final_hash=hash_of(["h8", "a1", "resign"]))
    match.result(match.white, "second")
    verdict = match.verdict()
    assert (verdict.settled_by, ending(verdict)) == ("agreement", ("second", "resign", 2))
    assert "G10" in rules(verdict)


def test_g11_agreement_takes_both_players(match):
    match.result(match.black, "first")
    match.result(match.black, "first")
    foreign = match.result(ARBITER, "first")
    assert (match.verdict().status, grade(match.verdict(), foreign)) == ("ended", "not-a-player")


def test_g11_the_pair_completed_first_overrides_the_replay(match):
    match.result(match.black, "first")
    match.result(match.black, "draw")
    second_signature = match.result(match.white, "draw")
    match.result(match.white, "first")
    verdict = match.verdict()
    assert (ending(verdict), verdict.ended_at) == (("draw", "agreed", 9), second_signature.created_at)
    assert (verdict.winning_line, rules(verdict)) == (None, {"G11"})


def test_g11_a_pair_lapses_once_both_have_played_on():
    match = Match(["h8", "a1"])
    match.result(match.black, "draw")
    match.result(match.white, "draw")
    match.play("i8")
    assert ending(match.verdict()) == ("draw", "agreed", 2)
    match.play("a2")
    assert (match.verdict().status, match.verdict().outcome) == ("playing", None)


def test_g11_agreement_ends_a_dispute_even_after_a_ruling(match):
    match.ruling(ARBITER, "first", at=match.dispute().created_at)
    for player in (match.black, match.white):
        match.result(player, "second", at=match.day_later + 500)
    verdict = match.verdict()
    assert (verdict.settled_by, verdict.ruling, ending(verdict)) == (
        "agreement",
        None,
        ("second", "agreed", 9),
    )


@pytest.mark.parametrize(("dated_s", "due_s"), [(-DAY_S + 5, 0), (0, 0), (70, 70)])
def test_g12_a_ruling_is_due_a_day_after_play_and_not_before_the_dispute(match, dated_s, due_s):
    match.dispute(match.white, at=match.day_later + dated_s)
    match.dispute(match.black, at=match.day_later + 900)
    verdict = match.verdict()
    assert (verdict.status, verdict.ruling_due) == ("disputed", match.day_later + due_s)


def test_g12_the_day_counts_from_a_resignation_and_can_be_shortened():
    match = Match(["h8"])
    resignation = match.resign(match.white, at=match.time + 5000)
    match.dispute(at=resignation.created_at)
    assert match.verdict().ruling_due == resignation.created_at + DAY_S
    assert match.verdict(dispute_wait_s=7).ruling_due == resignation.created_at + 7


def test_g12_differing_statements_are_a_dispute(match):
    match.result(match.black, "first")
    match.result(match.white, "nonsense")
    match.dispute(ARBITER)
    assert match.verdict().status == "ended"
    later = match.result(match.white, "second", at=match.day_later + 30)
    verdict = match.verdict()
    assert (verdict.ruling_due, verdict.dispute.event) == (later.created_at, later.id)


def test_g12_a_dispute_during_play_is_kept_until_there_is_an_outcome():
    match = Match(BLACK_WINS[:-1])
    match.dispute(at=match.time)
    early = match.ruling(ARBITER, "first", at=match.time)
    verdict = match.verdict()
    assert (verdict.status, verdict.ruling_due, grade(verdict, early)) == ("playing", None, "no-outcome")
    last = match.play(BLACK_WINS[-1])
    assert match.verdict().ruling_due == last.created_at + DAY_S


def test_g12_a_first_dispute_is_answered_even_after_a_ruling_on_the_statements(match):
    match.result(match.black, "first")
    match.result(match.white, "second")
    match.ruling(ARBITER, "first", at=match.day_later)
    assert match.verdict().settled_by == "ruling"
    match.dispute(match.white, at=match.day_later + 50)
    assert match.verdict().ruling_due == match.day_later + 50


def test_g13_the_earliest_correct_ruling_settles_the_match(match):
    due = match.day_later
    rulings = [match.ruling(key(offset), "first", at=due + offset) for offset in (-1, 0, 5, 6)]
    assert {grade(match.verdict(), ruling) for ruling in rulings} == {"not-in-dispute"}
    match.dispute(at=due)
    assert match.verdict(now=due - 1).status == "disputed"
    verdict = match.verdict(now=due + 5)
    assert [grade(verdict, ruling) for ruling in rulings] == ["too-early", "right", "right", "dated-ahead"]
    assert (verdict.status, verdict.settled_by, verdict.ruling) == ("final", "ruling", rulings[1].id)
    assert verdict.ruling_due is None


def test_a_timeout_that_the_loser_contests_is_in_dispute():
    match = Match(["h8"])
    match.result(match.black, "first", "timeout", at=match.time + DAY_S + 1)
    match.result(match.white, "second", at=match.time + DAY_S + 2)
    assert (match.verdict().status, match.verdict().settled_by) == ("disputed", None)
