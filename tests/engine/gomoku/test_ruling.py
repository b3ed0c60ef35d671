"""Rule W4: a ruling's `seen` tags are enough to recompute it. Rule G13: when it is worth sending."""

import pytest

from engine import jsontext
from engine.events import DELETION
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.ruling import draft, rival_to_beat
from tests.engine.gomoku.helpers import drawn_game, live
from tests.support.matches import BLACK_WINS, Match, key


def ruling_on(match, seen, arrived=None):
    """The verdict, and by id the rest of each `seen` tag."""
    evidence = Evidence(match.events, match.events[-1].created_at, seen, arrived=arrived or {})
    verdict = judge(match.id, evidence)
    tags, content = draft(verdict, evidence, "https://arbiter.example")
    assert len(jsontext.dumps([tags, content])) < 60_000
    return verdict, {tag[1]: tag[2:] for tag in tags if tag[0] == "seen"}


def recomputed(match, listed):
    """The outcome that a checker finds, who judges the listed events alone."""
    now, events = match.events[-1].created_at, [event for event in match.events if event.id in listed]
    seen = {event_id: float(times[0]) for event_id, times in listed.items() if times[0]}
    arrived = {event_id: float(times[1]) for event_id, times in listed.items() if len(times) > 1}
    return judge(match.id, Evidence(events, now, seen, arrived=arrived)).outcome


def test_a_tag_has_an_empty_time_without_a_seen_and_the_arrival_after_a_read():
    match = Match(BLACK_WINS)
    seen, last = live(match), match.events[-1]
    del seen[match.id], seen[match.acceptance.id]
    rewrite = match.move(8, "l8", at=match.time - 15)
    seen[rewrite.id] = match.time + 5.0
    dispute = match.dispute()
    verdict, listed = ruling_on(match, seen, {last.id: last.created_at + 2.25})
    assert set(listed) == {event.id for event in match.events} - {rewrite.id}
    assert listed[match.id] == listed[match.acceptance.id] == listed[dispute.id] == [""]
    assert listed[last.id] == [f"{last.created_at}.5", f"{last.created_at + 2}.25"]
    assert recomputed(match, listed) == verdict.outcome != verdict.events_alone.outcome


@pytest.mark.parametrize("junk_kind", [4421, 4422, 4424, 4425, 4426])
def test_junk_is_not_listed(junk_kind):
    match = Match(drawn_game())
    played = list(match.events)
    rewrite = match.move(2, match.moves[2], at=played[2].created_at)
    seen = live(match) | {rewrite.id: played[4].created_at + 5.0}
    for n in range(50):
        signer = key("stranger") if junk_kind == 4421 else match.white
        junk = match.sign(signer, junk_kind, str(n), at=match.time)
        seen[junk.id] = played[0].created_at + 0.123456
    signed = match.result(match.black, "draw", "full-board")
    dispute = match.dispute()
    verdict, listed = ruling_on(match, seen | {dispute.id: dispute.created_at}, dict(seen))
    assert {event.id for event in played} | {verdict.dispute.event, signed.id} == set(listed)
    assert recomputed(match, listed) == verdict.outcome


def test_a_fork_is_tagged_even_if_the_dates_give_the_same_outcome():
    match = Match(BLACK_WINS)
    seen = live(match)
    seen[match.move(8, "b4", at=match.time - 9).id] = match.time - 11.0
    match.dispute()
    verdict, listed = ruling_on(match, seen)
    assert (verdict.forker, verdict.events_alone, len(listed)) == (match.white.pubkey, None, 12)


def test_an_answer_that_does_not_count_is_not_listed_to_upset_the_rest():
    match = Match(BLACK_WINS)
    seen = live(match)
    deleted = match.move(8, "l8", at=match.time - 11)
    request = match.white.sign(DELETION, [["e", deleted.id]], "", deleted.created_at)
    seen |= {deleted.id: match.time - 11.0, request.id: match.time - 10.0}
    match.events.append(request)
    match.result(match.black, "first")
    match.dispute(match.white)
    verdict, listed = ruling_on(match, seen)
    assert len(listed) == 13 and recomputed(match, listed) == verdict.outcome


def test_a_rivals_ruling_can_be_beaten_only_in_its_own_second():
    match = Match(BLACK_WINS)
    due = match.dispute().created_at
    assert rival_to_beat(match.verdict(), due) is None
    rival = match.ruling(key("rival"), "first", at=due + 1)
    assert rival_to_beat(match.verdict(), due + 1).id == rival.id
    assert rival_to_beat(match.verdict(now=due + 2), due + 2) is None
