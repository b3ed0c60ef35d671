"""Rules W5 and W6, beyond the conformance cases: what the verdict says, and what a player is told."""

import random

import pytest

from engine.evidence import DAY_S, Evidence, Witness
from engine.gomoku.acceptance import Acceptances, displaces
from engine.gomoku.inbox import inbox
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, MOVE
from engine.gomoku.record import Record
from tests.engine.gomoku.helpers import ending, live
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key
from tests.support.stores import unsigned


def judged(match, seen, arrived=None):
    now = max(event.created_at for event in match.events) + 1000
    return judge(match.id, Evidence(match.events, now, seen, arrived=arrived or {}))


def blocked_from_a_relay_that_was_down():
    match = Match(BLACK_WINS)
    seen, block = live(match), match.move(8, "l8", at=match.time - 11)
    return match, block, seen | {block.id: START - 50.0}, {block.id: match.time + 300.0}


def test_a_contested_verdict_shows_both_versions_and_tells_the_winner_what_to_sign():
    match, block, seen, arrived = blocked_from_a_relay_that_was_down()
    black, white = match.black.pubkey, match.white.pubkey
    match.dispute(match.white)
    verdict = judged(match, seen, arrived)
    assert (verdict.contested, verdict.forker, verdict.ruling_due) == (True, white, None)
    assert (verdict.result_content, verdict.outcome_to_sign(white)) == (None, verdict.outcome)
    assert [(each.point, each.author) for each in verdict.fork.events] == [("l8", white), ("a4", white)]
    assert [(each.moves[7], each.awaits) for each in verdict.fork.readings] == [
        (point, [black]) for point in ("l8", "l8", "a4")
    ]
    assert "Black wins with five in a row after 9 plies if Black signs" in verdict.summary
    (item,) = inbox(verdict, black, match.time + 2 * DAY_S).items
    assert (item.type, item.moves) == ("sign-result", BLACK_WINS)

    match.sign(match.black, 4424, item.result_content)
    settled = judged(match, seen, arrived)
    assert (settled.contested, settled.fork.stands, ending(settled)) == (
        False,
        "arrived",
        ("first", "five", 9),
    )
    assert settled.lost_by_forker and settled.ruling_due
    assert [(each.id, each.author) for each in settled.ignored] == [(block.id, white)]


def test_nobody_is_asked_to_sign_a_defeat_that_the_forker_may_have_made_up():
    match = Match(BLACK_WINS)
    seen = live(match)
    seen[match.move(9, "o15", at=match.time + 1).id] = match.time + 0.1
    verdict = judged(match, seen)
    assert (verdict.contested, verdict.outcome_to_sign(match.white.pubkey)) == (True, None)
    assert inbox(verdict, match.white.pubkey, match.time).items == ()


def test_two_throwaway_keys_cannot_contest_a_win_between_themselves():
    match = Match(BLACK_WINS)
    match.result(match.black, "first")
    seen = live(match)
    seen |= {
        e.id: match.time + 1.0 for e in (match.accept(key(1), at=START + 30), match.move(2, "b2", key(1)))
    }
    displacing = match.accept(key(2), at=START + 20)
    assert not judged(match, seen | {displacing.id: START - 5.0}, {displacing.id: match.time + 9.0}).contested


@pytest.mark.parametrize(
    ("late", "contested"),
    [("nothing", True), ("its ply 2", True), ("a relay that was down", True), ("its acceptance", False)],
)
def test_a_challenger_who_beat_the_later_of_two_keys_is_not_ruled_against(late, contested):
    """Unless that key accepted after ply 5, as one would that a losing challenger had just made."""
    match = Match(BLACK_WINS)
    acceptance, reply = match.acceptance.id, match.events[3].id
    earlier = match.accept(key("second key"), at=START)
    seen, arrived = live(match) | {earlier.id: START + 11.0}, {}
    if late == "a relay that was down":
        arrived = dict.fromkeys([acceptance, reply], START + 500.0)
        seen |= dict.fromkeys(arrived, START - 50.0)
    elif late != "nothing":
        seen[reply if late == "its ply 2" else acceptance] = START + 500.0
    match.result(match.black, "first")
    verdict = judged(match, seen, arrived)
    assert (verdict.second, verdict.contested) == (earlier.pubkey, contested)


@pytest.mark.parametrize("has_resigned", [True, False])
def test_nor_is_one_to_whom_the_later_key_resigned_at_once(has_resigned):
    match = Match(BLACK_WINS[:1])
    if has_resigned:
        match.resign(match.white)
    match.result(match.black, "first", "resign")
    seen, second_key = live(match), key("second key")
    seen[match.accept(second_key, at=START).id] = match.time + 1.0
    match.move(2, "a1", second_key)
    match.dispute(second_key)
    verdict = judged(match, live(match) | seen)
    assert (ending(verdict), verdict.contested) == (("second", "timeout", 2), has_resigned)


@pytest.mark.parametrize("sends", ["b2", "resign"])
@pytest.mark.parametrize("backdates", [True, False])
@pytest.mark.parametrize("lost", ["on time", "by resigning"])
def test_a_key_that_is_made_after_an_early_defeat_undoes_nothing(lost, backdates, sends):
    """There is no ply 5 to shut the seat."""
    match = Match(BLACK_WINS[:2])
    if lost == "by resigning":
        match.resign(match.black)
    match.time += DAY_S + 60 if lost == "on time" else 3600
    match.dispute(match.white, at=match.time)
    seen, second_key, made_at = live(match), key("second key"), match.time + 5
    date = START if backdates else made_at
    for event in match.accept(second_key, at=date), match.move(2, sends, second_key, at=date):
        seen[event.id] = float(made_at)
    match.move(3, "c3")
    assert judged(match, live(match) | seen).ruling_deferred_until is None
    match.result(match.black, "first", plies=2)
    verdict = judged(match, live(match) | seen)
    assert (verdict.outcome.result, verdict.contested) == ("second", False)
    assert verdict.rules_at == verdict.ruling_due is not None


def test_a_key_that_only_began_to_play_gives_a_losing_challenger_no_way_out():
    match = Match(WHITE_WINS)
    match.accept(key("too late"), at=START + 31)
    match.move(2, "b2", key("too late"), at=START + 32)
    match.result(match.white, "second")
    match.result(match.black, "first")
    verdict = judged(match, live(match))
    assert (verdict.contested, ending(verdict)) == (False, ("second", "five", 10))
    assert verdict.ruling_due


def test_a_reply_to_an_earlier_copy_of_a_move_is_not_ruled_late():
    """White dates ply 4 twice. Black, whose clock is slow, is shown the copy that reaches us second."""
    match = Match(BLACK_WINS[:4])
    seen, at = live(match), match.time
    seen[match.move(4, BLACK_WINS[3], at=at - 9).id] = at + 2.0
    seen[match.play(BLACK_WINS[4], at=at - 5).id] = at + 1.0
    match.play(*BLACK_WINS[5:])
    match.dispute(match.white)
    assert ending(judged(match, live(match) | seen)) == ("second", "timeout", 4)
    match.result(match.black, "first")
    verdict = judged(match, live(match) | seen)
    assert (verdict.contested, verdict.ruling_due, verdict.fork.ply) == (True, None, 4)


def test_nor_does_signing_a_win_that_is_shorter_than_the_game_which_it_went_on_to_lose():
    match = Match(WHITE_WINS)
    match.accept(key("too late"), at=START + 31)
    match.move(2, "b2", key("too late"), at=START + 32)
    match.result(match.white, "second")
    match.result(match.black, "first", plies=3)
    assert not judged(match, live(match)).contested


@pytest.mark.parametrize("shown", ["a game", "a resignation"])
def test_a_win_over_an_earlier_copy_of_the_acceptance_is_not_ruled_a_loss(shown):
    """We hear White accept and move, dated ahead. Black reads what follows too, and goes by the dates."""
    match = Match(BLACK_WINS[:1], accepted=False)
    ahead = match.accept(match.white, at=START + 500), match.move(2, "o15", at=START + 500)
    match.accept(match.white)
    if shown == "a game":
        match.play(*BLACK_WINS[1:])
        ahead += (match.move(4, "j8", at=START + 500),)
    else:
        match.resign(match.white)
    match.result(match.black, "first")
    assert match.verdict(START + 600).results[0].grade == "right"
    match.dispute(match.white, at=START + 2 * DAY_S)
    verdict = judged(match, live(match) | {event.id: START + 11.0 for event in ahead})
    assert ending(verdict)[:2] == ("second", "timeout")
    assert (verdict.contested, verdict.ruling_due) == (True, None)
    assert verdict.fork.type == "second-acceptance"


@pytest.mark.parametrize("copy_at", [START + 5, START + 15], ids=["an earlier try", "a later one"])
def test_a_winner_who_merely_accepted_again_gives_the_loser_no_way_out(copy_at):
    match = Match(WHITE_WINS)
    seen = live(match)
    seen[match.accept(match.white, at=copy_at).id] = match.time + 1.0
    match.result(match.black, "first")
    assert not judged(match, seen).contested


def swapped(moves, *, ply, shown):
    """White signs `shown` just after its real move for this ply. We hear it second, and Black first."""
    match = Match(moves)
    match.move(ply, shown, at=match.events[ply + 1].created_at + 1)
    return match


def disputed_by_white(match):
    match.dispute(match.white)
    return judged(match, live(match))


def reply_on_the_swapped_point():
    match = swapped([*BLACK_WINS[:3], "j8"], ply=4, shown="a2")
    match.play("j8")
    return match


def play_after_a_five_that_black_was_not_shown():
    match = swapped(WHITE_WINS, ply=4, shown="o15")
    match.play("c2")
    return match


def five_on_a_point_that_black_sees_taken():
    return swapped(WHITE_WINS, ply=4, shown=WHITE_WINS[-1])


@pytest.mark.parametrize(
    "play",
    [
        reply_on_the_swapped_point,
        play_after_a_five_that_black_was_not_shown,
        five_on_a_point_that_black_sees_taken,
    ],
)
def test_a_ruling_is_deferred_until_the_game_that_the_loser_may_be_playing_could_be_claimed(play):
    match = play()
    verdict = disputed_by_white(match)
    assert (verdict.outcome.result, verdict.contested) == ("second", False)
    assert verdict.ruling_due < verdict.rules_at == verdict.ruling_deferred_until == match.time + 2 * DAY_S
    assert "our ruling waits until" in verdict.summary
    (asked,) = inbox(verdict, match.black.pubkey, match.time).items
    assert "only if it is the game that you played" in asked.summary

    match.result(match.black, "first", "timeout", at=match.time + DAY_S + 3600)
    assert judged(match, live(match)).contested


def test_the_loser_has_a_whole_day_to_answer_the_later_version_of_the_last_move():
    match = Match(WHITE_WINS)
    later = match.move(10, "o15", at=match.time + 500)
    assert disputed_by_white(match).ruling_deferred_until == later.created_at + DAY_S


@pytest.mark.parametrize("why", ["it stopped at the five", "it signed its defeat", "it signed the versions"])
def test_no_ruling_is_deferred_for_a_loser_who_shows_no_sign_of_another_game(why):
    match = swapped(WHITE_WINS, ply=5 if why == "it signed the versions" else 4, shown="o15")
    if why != "it stopped at the five":
        match.move(11, "c2")
    if why == "it signed its defeat":
        match.result(match.black, "second")
    verdict = disputed_by_white(match)
    assert verdict.ruling_deferred_until is None and verdict.rules_at == verdict.ruling_due is not None


def test_a_stranger_who_shadows_a_match_defers_no_ruling():
    match = Match(WHITE_WINS)
    match.accept(key("shadow"), at=START + 11)
    for ply in range(2, 12, 2):
        match.move(ply, f"o{ply}", key("shadow"), at=START + 10 * ply + 11)
    assert disputed_by_white(match).ruling_deferred_until is None
    match.move(11, "c2")
    assert judged(match, live(match)).ruling_deferred_until == match.time + 2 * DAY_S


@pytest.mark.parametrize(
    ("claim_sent_s", "claim_dated_s", "moved_s", "contested"),
    [(5, 125, 60, True), (-100, 20, 10, True), (-100, 20, -10, False), (5, 5000, 60, False)],
    ids=["a fast clock", "and an early claim", "but a punctual move", "a date that no clock explains"],
)
def test_a_late_move_that_follows_a_claim_dated_ahead_wins_nothing(
    claim_sent_s, claim_dated_s, moved_s, contested
):
    """The times are from White's deadline. Black signs its win on time, and plays no more."""
    match = Match(BLACK_WINS[:3])
    deadline = match.time + DAY_S
    claim = match.result(match.black, "first", "timeout", at=deadline + claim_dated_s)
    match.play("a2", at=deadline + moved_s)
    match.dispute(match.white, at=deadline + 2 * DAY_S)
    verdict = judged(match, live(match) | {claim.id: deadline + claim_sent_s})
    assert (ending(verdict), verdict.contested) == (("second", "timeout", 4), contested)

    match.play("j8", at=deadline + 6000)
    assert not judged(match, live(match) | {claim.id: deadline + claim_sent_s}).contested


@pytest.mark.parametrize(("rated", "unrated"), [("false", True), ("0", False), ("true", False)])
def test_only_a_challenge_that_says_false_is_unrated(rated, unrated):
    challenge = key(1).sign(4420, [], f'{{"game":"gomoku","rated":{rated}}}', START)
    assert judge(challenge.id, Evidence([challenge], START)).unrated == unrated


def test_the_acceptances_that_displace_are_those_that_a_plain_search_finds():
    match, found = Match(accepted=False), 0
    for seed in range(300):
        chance, events, seen, arrived = random.Random(seed), [], {}, {}
        for kind in chance.choices([ACCEPT, MOVE], k=14):
            tags = [["g", match.id], ["ply", "2"]]
            events.append(unsigned(chance.choice("abcd") * 64, kind, tags, "", START + chance.randrange(9)))
            first, last = sorted(START + chance.randrange(12) for _ in range(2))
            seen |= {events[-1].id: first} if chance.random() < 0.8 else {}
            arrived |= {events[-1].id: last} if chance.random() < 0.5 else {}
        witness = Witness(seen, match.challenge, arrived)
        replies = [event for event in events if event.kind == MOVE]
        accepting = [event for event in events if event.kind == ACCEPT]
        expected = {
            one.id
            for one in accepting
            for other in accepting
            if displaces(witness, one, other, [reply for reply in replies if reply.pubkey == other.pubkey])
        }
        record = Record(match.challenge, Evidence(events, START + 20, seen, arrived=arrived))
        assert Acceptances(record)._ids_that_displace() == expected, seed
        found += len(expected)
    assert found > 100
