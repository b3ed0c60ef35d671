"""Rules W1 to W4."""

import pytest

from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from tests.engine.gomoku.helpers import ending, grade, live, rules, why
from tests.support.matches import BLACK_WINS, START, Match, key


@pytest.mark.parametrize(("late_s", "counted_s"), [(600, 0), (600.5, 600), (5000.9, 5000)])
def test_w1_an_event_seen_over_600_s_late_counts_from_then(late_s, counted_s):
    match = Match()
    move = match.play("h8")
    verdict = match.verdict(now=START + 6000, seen=live(match) | {move.id: move.created_at + late_s})
    assert verdict.move_times == [move.created_at + counted_s]
    assert rules(verdict) == ({"W1"} if counted_s else set())


def test_w1_a_whole_old_game_may_be_rebroadcast():
    match = Match(BLACK_WINS)
    now = START + 9 * DAY_S
    seen = {event.id: now - 100.0 + index for index, event in enumerate(match.events)}
    assert match.verdict(now, seen) == match.verdict(now)


def test_w1_a_ruling_cannot_be_backdated_to_come_first():
    match = Match(BLACK_WINS)
    due = match.dispute().created_at
    honest = match.ruling(key("honest"), "first", at=due + 5)
    seen = live(match)
    copy = match.ruling(key("copy"), "first", at=due)
    verdict = match.verdict(due + 1000, seen | {copy.id: due + 900})
    assert (verdict.ruling, grade(verdict, copy)) == (honest.id, "right")


@pytest.mark.parametrize(("dated_s", "expected"), [(-5000, "unreached"), (0, "rewrite")])
def test_w1_w2_a_claim_cannot_be_answered_with_an_earlier_date(dated_s, expected):
    match = Match(["h8"])
    claim = match.result(match.black, "first", "timeout", at=match.time + DAY_S + 60)
    seen = live(match)
    move = match.play("a1", at=claim.created_at + dated_s)
    verdict = match.verdict(claim.created_at + 30, seen | {move.id: claim.created_at + 20})
    assert (ending(verdict), why(verdict, move)) == (("first", "timeout", 1), expected)
    assert [attempt.seen for attempt in verdict.timeout.attempts] == [claim.created_at + 20]
    assert (verdict.events_alone.status, verdict.events_alone.outcome) == ("playing", None)


def test_w2_a_move_seen_before_the_claim_was_stands():
    match = Match(["h8"])
    claim = match.result(match.black, "first", "timeout", at=match.time + DAY_S + 60)
    move = match.play("a1", at=claim.created_at)
    seen = live(match) | {move.id: claim.created_at + 5, claim.id: claim.created_at + 6}
    assert match.verdict(claim.created_at + 30, seen).moves == ["h8", "a1"]


def test_w2_an_answered_move_cannot_be_replaced():
    match = Match(BLACK_WINS)
    seen = live(match)
    block = match.move(8, "l8", at=match.time - 15)
    verdict = match.verdict(seen=seen | {block.id: match.time + 1})
    assert (ending(verdict), why(verdict, block), rules(verdict)) == (("first", "five", 9), "rewrite", {"W2"})
    assert verdict.events_alone.outcome is match.verdict().outcome is None


@pytest.mark.parametrize("answer_is_witnessed", [True, False])
def test_w2_needs_a_witnessed_answer_that_came_first(answer_is_witnessed):
    match = Match(["h8"])
    answer = match.play("a1")
    seen = live(match)
    swap = match.move(1, "g7", at=answer.created_at - 15)
    seen[swap.id] = seen[answer.id] if answer_is_witnessed else seen.pop(answer.id) + 5
    assert match.verdict(seen=seen).moves == ["g7", "a1"]


def test_w2_moves_that_arrive_after_their_answer_count_if_no_other_came_before():
    match = Match(["h8", "a1"])
    rival = match.move(1, "g7")
    seen = live(match) | {match.events[2].id: match.time + 50.0}
    verdict = match.verdict(seen=seen)
    assert (verdict.moves, why(verdict, rival)) == (["h8", "a1"], "superseded")


@pytest.mark.parametrize(("moves", "replaced"), [(["h8"], True), (["h8", "a1"], False)])
def test_w2_an_acceptance_stands_once_its_signer_has_moved(moves, replaced):
    match, other = Match(moves), key("second key")
    seen = live(match)
    again = match.accept(other, at=START)
    verdict = match.verdict(seen=seen | {again.id: match.time + 5})
    assert verdict.second == (other if replaced else match.white).pubkey
    if not replaced:
        assert (why(verdict, again), verdict.events_alone.second) == ("rewrite", other.pubkey)


def test_w2_a_resignation_cannot_be_slipped_in_before_ones_own_moves():
    match = Match(BLACK_WINS)
    seen = live(match)
    resignation = match.resign(match.white, at=match.acceptance.created_at)
    verdict = match.verdict(seen=seen | {resignation.id: match.time + 5})
    assert (ending(verdict), why(verdict, resignation)) == (("first", "five", 9), "rewrite")
    assert verdict.events_alone.outcome.plies == 0


@pytest.mark.parametrize(
    ("ahead_s", "reply_s", "counts"), [(500, 0, True), (500, -1, False), (800, 200, True), (800, 199, False)]
)
def test_w3_dating_a_move_ahead_does_not_void_the_reply(ahead_s, reply_s, counts):
    match, arrival = Match(), START + 100
    seen = live(match) | {match.play("h8", at=arrival + ahead_s).id: arrival + 0.9}
    reply = match.play("a1", at=arrival + reply_s)
    assert why(match.verdict(seen=seen), reply) == "backdated"
    match.play("i8", at=arrival + ahead_s)
    assert why(match.verdict(seen=seen), reply) == (None if counts else "backdated")
    assert why(match.verdict(), reply) == "backdated"


def test_w3_does_not_excuse_a_ply_2_dated_before_its_signers_acceptance():
    match = Match(["h8"], accepted=False)
    seen = live(match) | {match.accept(match.white, at=START + 500).id: START + 15.0}
    reply = match.play("a1")
    match.play("i8")
    assert why(match.verdict(seen=seen), reply) == "backdated"


def test_w3_saves_a_five_that_nobody_answers():
    match = Match(BLACK_WINS[:7])
    seen = live(match) | {match.play("a4", at=match.time + 300).id: match.time + 5.0}
    match.play("l8")
    assert (ending(match.verdict(seen=seen)), rules(match.verdict(seen=seen))) == (
        ("first", "five", 9),
        {"W3"},
    )


def test_w4_a_waiver_that_rests_on_w3_is_reported():
    match = Match(["h8"])
    claimed_at = match.result(match.black, "first", "timeout", at=match.time + DAY_S + 1).created_at
    match.resign(match.black, at=claimed_at + 100)
    late = match.play("a1", at=claimed_at + 300)
    match.play("i8", at=claimed_at + 20)
    verdict = match.verdict(seen=live(match) | {late.id: claimed_at + 10.0})
    assert (verdict.outcome.reason, verdict.events_alone.outcome.reason) == ("resign", "timeout")


def test_w4_another_arbiters_seen_tags_are_no_evidence():
    match = Match(BLACK_WINS)
    expected = match.verdict().move_times
    match.sign(key("other"), 4426, match.content("first"), [["seen", match.events[2].id, str(START + DAY_S)]])
    assert match.verdict().move_times == expected


def judged(match, seen, arrived):
    return judge(match.id, Evidence(match.events, START + 1000, seen, arrived=arrived))


def test_w2_an_acceptance_is_no_rewrite_of_one_that_we_read_later():
    match, rival = Match(accepted=False), key("rival")
    honest = match.accept(match.white, at=START + 100)
    seen = live(match)
    read = [match.accept(rival, at=START + 105), match.move(2, "a1", rival, at=START + 105)]
    seen |= {event.id: START + 50.0 for event in read}
    verdict = judged(match, seen, {event.id: START + 300.0 for event in read})
    assert (verdict.second, why(verdict, honest)) == (match.white.pubkey, None)
    assert why(judged(match, seen, {}), honest) == "rewrite"


def test_w2_a_move_is_no_rewrite_if_its_answer_was_only_read_later():
    match = Match()
    honest = match.play("h8", at=START + 100)
    seen = live(match)
    read = [match.move(1, "g7", at=START + 102), match.play("a1", at=START + 105)]
    seen |= {event.id: START + 50.0 for event in read}
    assert judged(match, seen, {event.id: START + 300.0 for event in read}).moves == ["h8", "a1"]
    assert why(judged(match, seen, {}), honest) == "rewrite"


def test_w2_a_resignation_stands_if_the_later_move_was_only_read_later():
    match = Match(["h8"])
    resignation = match.resign(match.white, at=START + 100)
    seen = live(match)
    move = match.play("a1", at=START + 105)
    seen[move.id] = START + 50.0
    assert ending(judged(match, seen, {move.id: START + 300.0})) == ("first", "resign", 1)
    assert why(judged(match, seen, {}), resignation) == "rewrite"


@pytest.mark.parametrize(("swapped_s", "first_move"), [(110, "g7"), (111, "h8")])
def test_w2_dating_an_answer_ahead_opens_no_window_past_its_arrival(swapped_s, first_move):
    match = Match(["h8"])
    seen = live(match)
    answer, swap = match.play("a1", at=START + 700), match.move(1, "g7", at=START + 15)
    seen |= {answer.id: START + 50.0, swap.id: float(START + swapped_s)}
    assert judged(match, seen, {answer.id: START + 110.0}).moves == [first_move, "a1"]


def test_w2_an_answer_from_a_first_backfill_was_there_when_it_arrived():
    match = Match(["h8", "a1"])
    swap = match.move(1, "g7", at=START + 15)
    assert judged(match, {swap.id: START + 500.0}, {match.events[3].id: START + 40.0}).moves == ["h8", "a1"]
