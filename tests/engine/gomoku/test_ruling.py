"""Rule W4: a ruling's `seen` tags are enough to recompute it."""

import pytest

from engine import jsontext
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.ruling import draft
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
    """The outcome that a checker finds, who takes unlisted events as seen last."""
    now = match.events[-1].created_at
    seen = {event.id: now + 1.0 for event in match.events if event.id not in listed}
    seen |= {event_id: float(times[0]) for event_id, times in listed.items() if times[0]}
    arrived = {event_id: float(times[1]) for event_id, times in listed.items() if len(times) > 1}
    return judge(match.id, Evidence(match.events, now, seen, arrived=arrived)).outcome


def test_a_tag_has_an_empty_time_without_a_seen_and_the_arrival_after_a_read():
    match = Match(BLACK_WINS)
    seen, last = live(match), match.events[-1]
    del seen[match.id], seen[match.acceptance.id]
    seen[match.move(8, "l8", at=match.time - 15).id] = match.time + 5.0
    dispute = match.dispute()
    verdict, listed = ruling_on(match, seen, {last.id: last.created_at + 2.25})
    assert set(listed) == {event.id for event in match.events}
    assert listed[match.id] == listed[match.acceptance.id] == listed[dispute.id] == [""]
    assert listed[last.id] == [f"{last.created_at}.5", f"{last.created_at + 2}.25"]
    assert recomputed(match, listed) == verdict.outcome != verdict.events_alone.outcome


@pytest.mark.parametrize("junk_kind", [4421, 4422, 4424, 4425, 4426])
def test_junk_crowds_out_neither_what_counted_nor_a_rewrite(junk_kind):
    match = Match(drawn_game())
    played = list(match.events)
    rewrite = match.move(2, match.moves[2], at=played[2].created_at)
    seen = live(match) | {rewrite.id: played[4].created_at + 5.0}
    for n in range(600):
        signer = key("stranger") if junk_kind == 4421 else match.white
        junk = match.sign(signer, junk_kind, str(n), at=match.time)
        seen[junk.id] = played[0].created_at + 0.123456
    dispute = match.dispute()
    verdict, listed = ruling_on(match, seen | {dispute.id: dispute.created_at}, dict(seen))
    assert {event.id for event in [*played, rewrite]} | {verdict.dispute.event} <= set(listed)
    assert len(listed) < len(match.events)
    assert recomputed(match, listed) == verdict.outcome


def test_a_flood_of_rewrites_leaves_in_the_answer_that_shows_them_up():
    match = Match(BLACK_WINS[:8])
    slip = match.move(9, "h8")
    match.play("l8")
    seen = live(match)
    for n in range(700):
        tags = [["ply", "8"], ["nonce", str(n)]]
        seen[match.sign(match.white, 4422, "l8", tags, at=slip.created_at - 15).id] = slip.created_at + 2.0
    match.dispute()
    verdict, listed = ruling_on(match, seen)
    assert slip.id in listed and len(listed) < len(match.events)
    assert recomputed(match, listed) == verdict.outcome
