"""Rule W4 from the checker's side: a ruling's grade under its own tags."""

import random

import pytest

from engine.evidence import DAY_S, Evidence
from engine.gomoku import checking
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, DISPUTE, MOVE, POINTS, RESULT, RULING
from engine.gomoku.ruling import draft
from engine.gomoku.seen_tags import SeenTags
from tests.engine.gomoku.helpers import ending, grade, live
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key
from tests.support.rulings import ARBITER, rewritten_match, rule_on

SEEDS = 120


def check(match, trust=(), seen=None, **settings):
    now = max(event.created_at for event in match.events)
    evidence = Evidence(match.events, now, seen or {}, **settings)
    return checking.check_match(judge(match.id, evidence), evidence, trust)


def witnessed_grade(checked, ruling):
    return next(entry.witnessed_grade for entry in checked.verdict.rulings if entry.id == ruling.id)


def sign_anything(match, loser, chance, latest):
    """One more event by the loser or a key of the loser's, dated at or near another's date."""
    date = min(chance.choice(match.events).created_at + chance.choice([-700, -1, 0, 0, 1, 5, DAY_S]), latest)
    sort, nonce = chance.randrange(8), ["nonce", str(chance.random())]
    ply = ["ply", str(chance.randint(1, len(match.moves) + 3))]
    if sort == 0:
        return match.sign(chance.choice([loser, key("second key")]), ACCEPT, tags=[nonce], at=date)
    if sort == 1:
        return match.sign(loser, MOVE, "resign", [nonce], at=date)
    if sort == 2:
        return match.sign(loser, DISPUTE, tags=[nonce], at=date)
    if sort == 3:
        content = match.content(chance.choice(["first", "second", "draw"]), "timeout")
        return match.sign(loser, RESULT, content, [nonce], at=date)
    signer = key("second key") if sort == 4 else loser
    return match.sign(signer, MOVE, chance.choice([*match.moves, *POINTS[-3:], "zz"]), [ply, nonce], at=date)


def random_dispute(chance, wait_s):
    """A match that somebody has lost and tampered with, and how an arbiter may have seen it."""
    moves = chance.choice([BLACK_WINS, WHITE_WINS])
    match = Match(moves[: chance.choice([3, 6, len(moves), len(moves)])], name=chance.random())
    winner, loser = (match.black, match.white) if len(match.moves) % 2 else (match.white, match.black)
    if chance.random() < 0.3:
        match.move(len(match.moves) + 2, "o1", winner)  # With later moves by the loser, a hole (G8).
    if len(match.moves) < len(moves):
        match.time += DAY_S
        match.result(winner, "first" if winner is match.black else "second", "timeout")
    if chance.random() < 0.5:
        match.dispute(winner, at=match.time + 10)
    else:
        match.result(winner, "first" if winner is match.black else "second")
        match.result(loser, "draw", plies=0)

    seen, arrived, now = live(match), {}, match.time + 10
    for event in list(match.events):
        if chance.random() < 0.1:
            del seen[event.id]
        elif chance.random() < 0.1:
            seen[event.id], arrived[event.id] = event.created_at - 30.0, event.created_at + 8.0
    for _ in range(chance.randint(1, 12)):
        event = sign_anything(match, loser, chance, now)
        seen[event.id] = chance.choice([now, now + 0.25, min(now, event.created_at + 25)])
    return match, loser, Evidence(list(match.events), now + wait_s, seen, wait_s, arrived=arrived)


@pytest.mark.parametrize("wait_s", [0, DAY_S])
def test_nothing_that_the_loser_signs_discredits_a_tagged_ruling(wait_s):
    tagged = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        match, loser, evidence = random_dispute(chance, wait_s)
        verdict = judge(match.id, evidence)
        if not (
            (verdict.events_alone or verdict.fork)
            and verdict.ruling_due
            and verdict.ruling_due <= evidence.now
        ):
            continue
        tagged += 1
        ruling = ARBITER.sign(RULING, *draft(verdict, evidence, None), evidence.now)
        match.events.append(ruling)
        for _ in range(chance.randint(0, 25)):
            sign_anything(match, loser, chance, evidence.now + 2 * DAY_S)

        trusting = check(match, [ARBITER.pubkey], dispute_wait_s=wait_s)
        assert witnessed_grade(trusting, ruling) == grade(trusting.verdict, ruling) == "right", seed
        doubting = check(match, dispute_wait_s=wait_s)
        assert witnessed_grade(doubting, ruling) == "right", seed
    assert tagged > SEEDS // 5


def test_a_flood_of_false_resignations_is_not_listed():
    match = Match(BLACK_WINS[:8])
    uncounted = match.move(10, "o15")
    match.play("l8")
    seen = live(match)
    for n in range(700):
        resignation = match.sign(match.white, MOVE, "resign", [["n", str(n)]], at=uncounted.created_at - 5)
        seen[resignation.id] = uncounted.created_at + 2.0
    ruling = rule_on(match, seen)

    assert len(SeenTags(ruling).listed) == 12
    checked = check(match, [ARBITER.pubkey])
    assert (witnessed_grade(checked, ruling), ending(checked.verdict)) == ("right", ("first", "five", 9))


def test_a_claim_that_was_waived_by_an_uncounted_move_stays_waived():
    match = Match(BLACK_WINS[:3])
    match.time += DAY_S
    match.dispute(at=match.time + 5)
    match.play("a2")
    match.resign(match.black)
    waiver = match.move(5, "j8")
    seen = live(match)
    seen[match.move(1, "b2", at=START + 11).id] = match.time + 1.0
    ruling = rule_on(match, seen)
    assert waiver.id in SeenTags(ruling).listed
    assert witnessed_grade(check(match), ruling) == "right"


def test_a_reading_by_dates_is_listed_without_the_times_that_would_undo_it():
    """We saw White's ply 8 long after its resignation, but Black's result counts that move."""
    match = Match(BLACK_WINS[:7])
    seen = live(match)
    late = match.play("a4")
    resignation = match.resign(match.white)
    seen |= {late.id: late.created_at + 5000.0, resignation.id: resignation.created_at + 0.5}
    seen[match.move(2, "b2", at=START + 31).id] = START + 29.0
    match.result(match.black, "first", "resign")
    ruling = rule_on(match, seen)
    assert match.verdict(seen=seen).fork.stands == "dates"
    assert (SeenTags(ruling).seen, witnessed_grade(check(match), ruling)) == ({}, "right")


def test_a_move_that_ties_with_a_claim_of_the_rulings_second_is_left_out_on_trust():
    match = Match(BLACK_WINS[:3])
    seen = live(match)
    seen[match.move(2, "b2", at=START + 21).id] = match.time + 1.0
    ruling = rule_on(match, seen)
    match.move(4, "a2", at=match.time + 5)
    checked = check(match, [ARBITER.pubkey])
    assert (ending(checked.verdict), checked.verdict.ruling) == (("first", "timeout", 3), ruling.id)
    assert checked.left_out == 2


def test_tags_do_not_make_a_wrong_or_early_ruling_right():
    match, _, ruling = rewritten_match()
    wrong = ARBITER.sign(RULING, ruling.tags, match.content("second"), ruling.created_at)
    early = ARBITER.sign(RULING, ruling.tags, ruling.content, ruling.created_at + 1)
    match.events += [wrong, early]
    checked = check(match, seen={}, dispute_wait_s=2 * DAY_S)
    assert (witnessed_grade(checked, wrong), witnessed_grade(checked, early)) == ("wrong-result", "too-early")


def test_a_ruling_that_does_not_list_the_dispute_is_not_upheld_by_its_tags():
    match, _, ruling = rewritten_match()
    dispute = next(event for event in match.events if event.kind == DISPUTE)
    tags = [tag for tag in ruling.tags if tag[:2] != ["seen", dispute.id]]
    match.events[-1] = terse = ARBITER.sign(RULING, tags, ruling.content, ruling.created_at)
    assert witnessed_grade(check(match), terse) == "not-in-dispute"


def test_only_a_trusted_keys_tags_change_the_verdict():
    match, _, ruling = rewritten_match()
    assert check(match).verdict.outcome is check(match, [key("other").pubkey]).verdict.outcome is None
    assert check(match, [key("other").pubkey, ARBITER.pubkey]).verdict.ruling == ruling.id


@pytest.mark.parametrize(
    "times",
    [
        ["nan"],
        ["inf"],
        ["-1"],
        ["1e999"],
        ["9" * 400],
        ["999999999999"],
        ["\u0661"],
        [5],
        [None],
        [],
        ["5", "x"],
    ],
)
def test_a_malformed_tag_lists_nothing_and_the_first_good_one_counts(times):
    match, _, ruling = rewritten_match()
    tags = [["g", match.id], ["seen"], ["seen", 5, "5"], ["seen", match.id, *times]]
    match.events.append(ARBITER.sign(RULING, tags, ruling.content, ruling.created_at))
    assert SeenTags(match.events[-1]).listed == set()
    assert witnessed_grade(check(match), match.events[-1]) != "right"
    repeated = [*tags, ["seen", match.id, "7", "8.5"], ["seen", match.id, "9"]]
    read = SeenTags(ARBITER.sign(RULING, repeated, "", START))
    assert (read.seen, read.arrived) == ({match.id: 7}, {match.id: 8.5})


def test_the_work_on_a_flood_of_rulings_is_bounded_and_spares_the_honest_one():
    match, _, ruling = rewritten_match()
    long = match.sign(key("stranger"), MOVE, "x" * 60_000, at=START)
    for n in range(300):
        match.sign(key("stranger"), RULING, ruling.content, [["seen", long.id, str(n)]], at=START)
    checked = check(match)
    assert witnessed_grade(checked, ruling) == "right"
    graded = [entry for entry in checked.verdict.rulings if entry.witnessed_grade]
    assert len(graded) < len(checked.verdict.rulings) / 2, "each grade is a replay of the long move"


def test_times_that_differ_are_a_contradiction_only_if_the_outcome_does():
    match, seen, _ = rewritten_match()
    assert check(match, seen={event_id: at + 0.004 for event_id, at in seen.items()}).contradictions == []
    assert len(check(match, seen={match.id: START + 0.5}).contradictions) == 1
