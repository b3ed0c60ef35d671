"""Rules W2, V5, V7, V10 and V11: what is held against a host, and what a game's story shows."""

import json

import pytest

from engine.werewolf.protocol import SIGN_UP, SPEECH, VOTE, game_tags
from tests.support.matches import START, key
from tests.support.werewolf import Game, codes


def arrivals(game):
    return {event.id: event.created_at + 0.5 for event in game.events}


def votes_of(game, phase):
    return [event for event in game.events if event.kind == VOTE and event.tag("phase") == phase]


def read_after_an_outage(game, phase):
    """The result comes from a relay last read before the day, and the votes from one read a little later."""
    began = game.announced("phase", phase).created_at
    seen = arrivals(game) | {vote.id: began + 0.9 for vote in votes_of(game, phase)}
    return seen | {game.announced("result", phase).id: began + 0.6}


def test_w2_a_running_games_timeline_counts_uncertain_votes():
    game = Game(8).night().day()
    verdict = game.verdict(seen=read_after_an_outage(game, "day-1"))
    assert (verdict.status, len(verdict.timeline[1].votes)) == ("playing", 7)


@pytest.mark.parametrize("host_counted_them", [True, False])
def test_w2_a_game_verifies_with_all_uncertain_votes_or_with_none(host_counted_them):
    game = Game(8).night()
    began, voters, seer = game.now, game.table.alive, game.who("seer")[0]
    game.finish()
    closed = game.announced("result", "day-1").created_at
    seen = read_after_an_outage(game, "day-1")
    # Votes on both sides of the real ones, so that the game does not verify on events alone.
    for player in voters:
        for at in (began, closed):
            vote = game.vote(player, seer, at=at, phase="day-1")
            seen[vote.id] = closed + 5 if host_counted_them else closed - 0.5
    if not host_counted_them:
        seen |= {vote.id: began + 0.5 for vote in votes_of(game, "day-1") if vote.tag("p") != seer}
    verdict = game.verdict(seen=seen)
    assert (verdict.status, verdict.events_alone) == ("verified", "unverifiable")
    assert [vote.target == seer for vote in verdict.timeline[1].votes] == [False] * 7


@pytest.mark.parametrize(
    ("phase", "lie", "code"), [("day-1", "eliminated", "day-result"), ("night-2", "removed", "strikes")]
)
def test_v7_an_uncertain_vote_excuses_its_result_and_later_removals(phase, lie, code):
    game = Game(8).night()
    seer = game.who("seer")[0]
    result = game.finish().announced("result", phase)
    false = game.variant(result, **{lie: [seer] if lie == "removed" else seer})
    seen = {false.id: false.created_at + 0.5}
    assert codes(game.verdict([result], [false], arrivals(game) | seen)) == {code}
    seen |= read_after_an_outage(game, "day-1")
    if phase == "day-1":
        seen[false.id] = seen[result.id]
    assert codes(game.verdict([result], [false], seen)) == {"doubt"}


def game_with_a_tie():
    """On day 1 one player is silent and the rest are tied, so nobody goes. The village wins on day 2."""
    game = Game(8).night()
    first, second = game.who("villager")[:2]
    for n, player in enumerate(game.table.alive[1:]):
        game.vote(player, (first, second)[n % 2])
    return game.close().night().day().night().day()


def test_v10_a_false_winner_after_a_tie_is_reported_and_the_tie_is_not():
    game = game_with_a_tie()
    assert game.verdict().winner == "village"
    (problem,) = game.verdict_if("end", winner="wolves").problems
    assert problem.code == "winner" and game.announced("reveal").id in problem.events


def test_v10_a_false_winner_after_a_changed_vote_is_reported():
    game = Game(8).night()
    for player in game.table.alive:
        game.vote(player, game.who("seer")[0], at=game.now)
    game.day().finish()
    assert codes(game.verdict_if("end", winner="wolves")) == {"winner"}


def test_v10_needs_no_votes():
    game = Game(8).finish()
    end, votes = game.announced("end"), votes_of(game, "day-1")
    assert "winner" in codes(game.verdict([end, *votes], [game.variant(end, winner="wolves")]))
    played_on = game.variant(game.announced("phase", "night-1"), at=game.now, phase="night-3")
    assert "winner" in codes(game.verdict(votes, [played_on]))
    assert game.verdict(votes).status == "unverifiable"


@pytest.mark.parametrize("gap", ["no removed", "no result", "no open"])
def test_v10_does_not_guess(gap):
    game = Game(8).finish()
    end, result = game.announced("end"), game.announced("result", "night-2")
    without = [end, *votes_of(game, "day-1"), game.announced("open") if gap == "no open" else result]
    plus = [game.variant(end, winner="wolves")]
    if gap == "no removed":
        plus.append(game.variant(result, drop=["removed"]))
    assert game.verdict(without, plus).status == "unverifiable"


def test_v5_the_doubt_is_about_the_phase_that_no_reading_explains():
    game = game_with_a_tie()
    verdict = game.verdict_if("result", "day-3", eliminated=None)
    (problem,) = verdict.problems
    assert (verdict.status, problem.code) == ("unverifiable", "doubt")
    assert "in day 3" in problem.message


def test_v11_a_speech_shows_only_within_its_day():
    game = Game().night()
    talker, began = game.table.alive[0], game.announced("phase", "day-1").created_at
    timely = game.say(talker, "in time")
    seen = arrivals(game.finish())
    for at in (began - 1, began + 2, game.now + 1):
        speech = game.publish(talker, SPEECH, "out of time", [["phase", "day-1"]], at=at)
        seen[speech.id] = at if at < began else game.now + 1
    day = game.verdict(seen=seen).timeline[1]
    assert ([speech.id for speech in day.speeches], day.speeches_omitted) == ([timely.id], 0)


def test_v11_sign_ups_count_from_the_open_to_the_deadline_and_the_start():
    game = Game()
    start = game.announced("start")
    dates = {"early": START - 1, "first": START, "after the start": start.created_at + 1, "late": START + 601}
    extra = [
        key(name).sign(SIGN_UP, game_tags(game.id), json.dumps({"name": name}), at)
        for name, at in dates.items()
    ]
    assert set(game.verdict(plus=extra).names.values()) & set(dates) == {"first"}
    assert game.verdict(plus=extra).signup_count == 7
    assert set(game.verdict([start], extra).names.values()) & set(dates) == {"first", "after the start"}


def test_v11_a_seated_players_sign_up_counts_whenever_it_was_sent():
    game = Game().finish()
    real = game.sent[0]
    old = game.publish(real.pubkey, SIGN_UP, '{"name":"Old"}', at=START - 5000)
    assert game.verdict().names[real.pubkey] == "Player 0"
    verdict = game.verdict([real])
    assert (verdict.status, verdict.names[old.pubkey]) == ("verified", "Old")


@pytest.mark.parametrize(("before_result_s", "status"), [(9, "verified"), (11, "unverifiable")])
def test_v12_a_check_that_missed_the_tally_shows_as_a_strike_a_night_later(before_result_s, status):
    game = Game(8, max_strikes=2)
    seer, began = game.who("seer")[0], game.now
    game.act(seer, game.who("wolf")[0])
    missed = game.sent.pop()
    for _ in range(2):
        for player in game.who("wolf"):
            game.act(player, game.who("villager")[0])
        game.act(*game.who("doctor") * 2)
        game.close().day()
    assert seer not in game.table.alive and game.moderator.is_over and missed.created_at == began + 1
    seen = arrivals(game)
    seen[missed.id] = seen[game.announced("result", "night-1").id] - before_result_s
    assert game.verdict(plus=[missed], seen=seen).status == status
