"""Rules G6 and G7."""

import pytest

from engine.dates import utc
from engine.evidence import DAY_S
from tests.engine.gomoku.helpers import ending, rules, why
from tests.support.matches import BLACK_WINS, START, Match, key


@pytest.fixture
def match():
    """White owes ply 2."""
    match = Match(["h8"])
    match.deadline = match.time + DAY_S
    return match


def claim(match, after_s=100):
    return match.result(match.black, "first", "timeout", at=match.deadline + after_s)


def test_g6_the_clock_starts_at_the_acceptance_if_ply_1_came_before():
    match = Match(["h8"], accepted=False)
    match.accept(match.white, at=START + 5000)
    assert match.verdict().deadline == START + 5000 + DAY_S


def test_g7_without_a_claim_a_match_is_only_overdue(match):
    assert match.verdict(now=match.deadline).status == "playing"
    verdict = match.verdict(now=match.deadline + 1)
    assert (verdict.status, verdict.outcome, verdict.deadline) == ("overdue", None, match.deadline)


def test_g7_a_claim_must_be_after_the_deadline_and_not_ahead_of_now(match):
    claim(match, 0)
    event = claim(match, 1)
    assert match.verdict(now=match.deadline).outcome is None
    verdict = match.verdict()
    assert (verdict.status, verdict.settled_by, ending(verdict)) == (
        "final",
        "timeout",
        ("first", "timeout", 1),
    )
    assert (verdict.timeout.claim, verdict.timeout.attempts) == (event.id, [])
    assert verdict.ended_at == match.deadline


def test_g7_only_the_waiting_player_claims_and_only_with_the_word(match):
    late = match.deadline + 100
    match.result(match.white, "second", "timeout", at=late)
    match.dispute(match.white, at=late)
    match.result(key("stranger"), "first", "timeout", at=late)
    match.result(match.black, "first", "five", at=late)
    assert match.verdict().status == "overdue"


def test_g7_a_dispute_serves_as_the_claim(match):
    event = match.dispute(match.black)
    verdict = match.verdict()
    assert (verdict.status, ending(verdict)) == ("disputed", ("first", "timeout", 1))
    assert (verdict.ruling_due, rules(verdict)) == (event.created_at, {"G7"})


@pytest.mark.parametrize(("after_s", "moves"), [(99, 2), (100, 2), (101, 1)])
def test_g7_a_late_move_counts_unless_the_claim_came_first(match, after_s, moves):
    claim(match)
    match.play("a1", at=match.deadline + after_s)
    verdict = match.verdict()
    assert (len(verdict.moves), verdict.status) == (moves, "playing" if moves == 2 else "final")


@pytest.mark.parametrize(
    ("after_s", "outcome"), [(100, ("second", "resign", 1)), (101, ("first", "timeout", 1))]
)
def test_g7_a_resignation_races_the_claim(match, after_s, outcome):
    claim(match)
    match.resign(match.black, at=match.deadline + after_s)
    assert ending(match.verdict()) == outcome


@pytest.mark.parametrize(("answer_after_s", "moves"), [(199, 1), (200, 3)])
def test_g7_a_claimant_who_plays_on_waives_the_claim(match, answer_after_s, moves):
    claim(match)
    match.play("a1", at=match.deadline + 200)
    match.play("i8", at=match.deadline + answer_after_s)
    assert len(match.verdict().moves) == moves


def test_a_second_move_after_a_claim_that_failed_is_superseded(match):
    claim(match)
    match.play("a1", at=match.deadline + 50)
    second = match.move(2, "b2", at=match.deadline + 200)
    assert why(match.verdict(), second) == "superseded"


def test_a_timeout_lists_the_attempts_at_the_ply_owed(match):
    attempts = {
        "backdated": match.move(2, "a1", at=match.time - 1),
        "malformed": match.move("two", "a1", match.white),
        "occupied": match.move(2, "h8"),
        "unreached": match.move(2, "a1", at=match.deadline + 200),
        "far-future": match.move(2, "a1", at=match.deadline + 9000),
    }
    match.move(2, "a2", match.black)
    claim(match)
    timeout = match.verdict(now=match.deadline + 300).timeout
    assert (timeout.player, timeout.ply, timeout.deadline) == (match.white.pubkey, 2, match.deadline)
    assert [(a.why, a.id) for a in timeout.attempts] == [(word, event.id) for word, event in attempts.items()]


@pytest.mark.parametrize(("tag", "reason"), [(2, "superseded"), (3, "out-of-turn"), (6, "unreached")])
def test_a_timeout_blames_a_wrong_ply_tag_and_no_older_mistake(tag, reason):
    match = Match(["h8"])
    match.move("two", "a1", match.white)
    match.move(4, "a1")
    match.play("a1", "i8")
    reply = match.move(tag, "c3", match.white)
    match.dispute()
    verdict = match.verdict()
    [attempt] = verdict.timeout.attempts
    assert (attempt.id, attempt.ply, attempt.point, attempt.why) == (reply.id, tag, "c3", reason)
    assert attempt.detail == f"its ply tag says {tag}, but ply 4 was owed"
    assert [each.detail for each in verdict.ignored if each.id == reply.id] == [attempt.detail]


def test_an_attempt_from_a_slow_clock_is_listed_if_it_was_seen_on_turn():
    match = Match(["h8", "a1", "i8"])
    reply = match.move(6, "c3", at=match.time - 100)
    seen = {event.id: float(event.created_at) for event in match.events} | {reply.id: match.time + 5.0}
    match.dispute()
    assert [attempt.id for attempt in match.verdict(seen=seen).timeout.attempts] == [reply.id]
    assert match.verdict().timeout.attempts == []


def test_a_backdated_move_for_the_owed_ply_is_listed_however_early_its_date():
    match = Match(["h8", "a1", "i8"])
    reply = match.move(4, "c3", at=START - 5000)
    match.dispute()
    assert [(each.id, each.why) for each in match.verdict().timeout.attempts] == [(reply.id, "backdated")]


def test_an_attempt_dated_in_milliseconds_keeps_its_date():
    match = Match(["h8"])
    reply = match.move(2, "a1", at=match.time * 1000)
    [attempt] = match.verdict(now=match.dispute().created_at).timeout.attempts
    assert attempt.date == reply.created_at and "milliseconds" in utc(attempt.date)


@pytest.mark.parametrize(
    ("expected", "claimant", "claimed_s", "then"),
    [
        ("too-early", "black", 0, lambda match, at: None),
        ("own-turn", "white", 5, lambda match, at: None),
        ("dated-ahead", "black", 400, lambda match, at: None),
        ("answered", "black", 5, lambda match, at: match.play("a1", at=at)),
        ("waived", "black", 5, lambda match, at: match.play("a1", "i8", at=at + 1)),
        ("ended", "black", 5, lambda match, at: match.resign(match.black, at=at)),
        ("incomplete", "black", 5, lambda match, at: [match.move(3, "i8"), match.move(4, "a2")]),
    ],
)
def test_a_failed_claim_gives_the_reason_that_was_applied(expected, claimant, claimed_s, then):
    match = Match(["h8"])
    deadline = match.time + DAY_S
    signer = getattr(match, claimant)
    failed = match.result(signer, "first", "timeout", at=deadline + claimed_s)
    then(match, failed.created_at)
    [listed] = match.verdict(now=deadline + 100).failed_claims
    assert (listed.id, listed.author, listed.why) == (failed.id, signer.pubkey, expected)


def test_neither_a_winning_claim_nor_the_dispute_of_an_ended_game_is_a_failed_claim():
    for match in Match(["h8"]), Match(BLACK_WINS):
        match.dispute()
        assert match.verdict().outcome and match.verdict().failed_claims == []
