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


@pytest.mark.parametrize(("moved_at", "contested"), [(START + 30, True), (START + 500, False)])
def test_a_challenger_who_beat_the_later_of_two_keys_is_not_ruled_against(moved_at, contested):
    match = Match(BLACK_WINS)
    seen = live(match)
    earlier = match.accept(key("second key"), at=START)
    seen |= {earlier.id: START + 11.0, match.events[3].id: moved_at}
    match.result(match.black, "first")
    verdict = judged(match, seen)
    assert (verdict.second, verdict.contested) == (earlier.pubkey, contested)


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
