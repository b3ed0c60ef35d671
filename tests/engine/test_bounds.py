"""Whatever strangers sign, a verdict stays small and judging grows no faster than the events."""

import json
import sys

import pytest
from msgspec.structs import replace

from arbiter.agents.werewolf.dms import sealed_dm
from engine.bounds import MAX_INTEGER, beginning, json_size, shortened
from engine.gomoku.timeouts import MAX_ATTEMPTS
from engine.werewolf.protocol import SIGN_UP, SPEECH, game_tags
from tests.engine.gomoku.helpers import drawn_game, grade, live, why
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.werewolf import Game

HUGE = 10**4000
EMOJI = "😀" * 2500


@pytest.mark.parametrize(
    ("text", "expected"), [("abcd", "abcd"), ("abcde", "abc…"), ("éééé", "éééé"), ("😀😀😀", "😀…"), ("", "")]
)
def test_shortened_text_ends_in_an_ellipsis(text, expected):
    assert shortened(text, 4) == expected


def test_the_beginning_of_a_text_fits_in_bytes():
    assert [beginning("aé😀b", 9, size) for size in (0, 6, 7, 19, 20)] == ["", "a", "aé", "aé😀", "aé😀b"]


def test_a_long_invitation_is_cut_and_invites_nobody():
    white = key("white")
    match = Match(white=white, invite=white.pubkey + "0" * 60_000)
    verdict = match.verdict()
    assert (verdict.status, why(verdict, match.acceptance)) == ("open", "not-invited")
    assert verdict.invited == white.pubkey[:63] + "…"


def test_huge_statements_are_compared_whole_and_shown_cut():
    match = Match(BLACK_WINS)
    said = {"plies": HUGE, "final_hash": "f" * 50_000}
    match.result(match.black, "second", **said)
    near_miss = match.result(match.white, "second", **said | {"plies": HUGE + 1})
    match.ruling(key("stranger"), "first", at=match.time, plies=-HUGE)
    assert match.verdict().settled_by is None
    agreeing = match.result(match.white, "second", **said)
    verdict = match.verdict()
    assert (verdict.settled_by, verdict.outcome.plies) == ("agreement", MAX_INTEGER)
    assert (grade(verdict, agreeing), grade(verdict, near_miss)) == ("right", "wrong-plies")
    assert json_size(verdict) < 3000


def test_a_timeout_shows_the_earliest_attempts():
    match = Match(["h8"])
    attempts = [match.move(2, "h8").id for _ in range(MAX_ATTEMPTS + 1)]
    match.dispute()
    assert [attempt.id for attempt in match.verdict().timeout.attempts] == attempts[:-1]


def test_the_largest_werewolf_verdict_that_we_can_make_is_under_256_kib():
    game = Game(9, max_strikes=HUGE, min=-HUGE // 2, note=EMOJI)
    start, began, result = (
        game.announced("start"),
        game.announced("phase", "night-1"),
        game.night().announced("result", "night-1"),
    )
    crowd = [key(f"crowd {n}") for n in range(70)]
    name = json.dumps({"name": EMOJI[:100]})
    extra = [each.sign(SIGN_UP, game_tags(game.id), name, START) for each in crowd]
    seated = [*game.keys, *(each.pubkey for each in crowd[-11:])]
    extra.append(game.variant(start, players=seated))
    for n in range(2, 60):
        phase, at = f"day-{n}", game.now + n
        extra.append(game.variant(began, at=at, phase=phase, deadline=at))
        extra.append(game.variant(result, at=at, phase=phase, eliminated=None))
        for player in game.table.alive:
            game.vote(player, player, at=at, phase=phase)
            if n > 55:
                game.publish(player, SPEECH, EMOJI[: 1000 // (n - 55)], [["phase", phase]], at=at)
    extra.append(game.variant(start, type="reveal", salt="00", roles=dict.fromkeys(seated, "seer")))
    verdict = game.verdict([start], extra)
    assert verdict.periods_omitted and verdict.problems_omitted
    assert verdict.periods_omitted + len(verdict.timeline) == 60
    assert verdict.settings.note.endswith("…") and verdict.names[crowd[0].pubkey].endswith("…")
    assert 190_000 < json_size(verdict) < 256 * 1024


def test_a_huge_night_number_does_not_reach_a_problem():
    game = Game().finish()
    seer = game.who("seer")[0]
    dm, answer = game.told(seer, "seer-result")
    lie = json.dumps(answer | {"n": HUGE, "result": "not-wolf"})
    verdict = game.verdict(plus=[sealed_dm(game.dm_key, seer, game.id, lie, dm.created_at)])
    assert verdict.status == "failed" and json_size(verdict.problems) < 1000


def test_a_talkative_player_crowds_out_only_their_own_earlier_speeches():
    game = Game(8).night()
    talker, quiet = game.who("seer")[0], game.who("doctor")[0]
    word = game.say(quiet, "hello")
    for _ in range(10):
        game.say(talker, EMOJI)
    latest = game.day().night().say(talker, EMOJI)
    _, first, _, second = game.verdict().timeline
    assert word.id in [speech.id for speech in first.speeches] and first.speeches_omitted == 1
    assert [(speech.id, speech.cut) for speech in second.speeches] == [(latest.id, True)]


def copies(events, count):
    """Distinct events with no valid signature, which a judge never checks."""
    return [replace(events[n % len(events)], id=f"{n:064x}") for n in range(count)]


def calls_made(function):
    """Work is counted and not timed, so that the test does not depend on the machine."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        function()
    finally:
        sys.setprofile(None)
    return calls


def flooded_match(count):
    match = Match(drawn_game()[:200])
    match.resign(match.white, at=START + 50)
    match.result(match.black, "first", "timeout")
    match.ruling(key("stranger"), "first", at=match.time)
    match.dispute()
    match.events += copies(match.events[1:6] + match.events[-5:], count)
    seen = live(match)
    return lambda: match.verdict(seen=seen)


def flooded_game(count):
    game = Game(8).finish()
    game.sent += copies(game.sent, count)
    end = game.announced("end")
    return lambda: game.verdict([end], [game.variant(end, winner="wolves")])


@pytest.mark.parametrize("flooded", [flooded_match, flooded_game])
def test_four_times_the_junk_takes_at_most_five_times_the_work(flooded):
    small, large = flooded(500), flooded(2000)
    small()  # The first judgment also loads the board.
    assert calls_made(large) < 5 * calls_made(small)
