import json
from contextlib import suppress

import pytest

from engine.evidence import DAY_S
from engine.gomoku import pipeline
from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill, judge_all
from workers import jobs
from workers.store import (
    Policy,
    archive,
    judging,
    limits,
    lists,
    redis_keys,
    ruling_schedule,
    selecting,
    verdicts,
)

NOW = START + 1000


def verdict(store, match):
    stored = verdicts.get(store, match_ref(match.id))
    return stored and json.loads(stored.json)


def test_a_verdict_follows_the_events_in_any_order(store):
    match = Match(BLACK_WINS)
    for event in reversed(match.events):
        archive.file(store, [(event, None)], NOW)
        judge_all(store, NOW)
    assert verdict(store, match)["outcome"]["result"] == "first"
    assert store._redis.zcard(redis_keys.ORPHANS) == 0
    assert store._redis.zcard(redis_keys.JUDGE_AT) == 0


def test_a_match_becomes_overdue_by_itself_and_changes_lists(store):
    match = Match(["h8"])
    fill(store, match.events, NOW)
    judge_all(store, match.time + DAY_S)
    assert verdict(store, match)["status"] == "playing"
    judge_all(store, match.time + DAY_S + 1)
    assert lists.listing(store, "matches/status/overdue", 9).games == [match_ref(match.id)]
    assert lists.listing(store, "matches/status/playing", 9).games == []


def test_an_event_dated_ahead_counts_once_its_time_is_near(store):
    match = Match(start=NOW + 890, accepted=False)
    fill(store, match.events, NOW)
    assert verdict(store, match) is None
    judge_all(store, NOW + 290)
    assert verdict(store, match)["status"] == "open"


def test_a_lost_job_is_queued_again(store):
    match = Match()
    archive.file(store, [(event, None) for event in match.events], NOW)
    assert judging.take_due_games(store, NOW, 10) == [match_ref(match.id)]
    assert judging.take_due_games(store, NOW + limits.JOB_LEASE_S - 1, 10) == []
    judge_all(store, NOW + limits.JOB_LEASE_S)
    assert verdict(store, match)["status"] == "playing"


def test_a_slow_job_neither_overwrites_a_newer_verdict_nor_cancels_its_judging(store, monkeypatch):
    match = Match(BLACK_WINS)
    key = match_ref(match.id)
    archive.file(store, [(event, None) for event in match.events[:-1]], NOW)
    stale = selecting.load(store, key, NOW)
    archive.file(store, [(match.events[-1], None)], NOW)

    def judge_from_stale_events():
        with monkeypatch.context() as patch:
            patch.setattr(archive, "load", lambda *_, **__: stale)
            jobs.judge_game(store, key, NOW + 5)

    judge_from_stale_events()
    judge_all(store, NOW)
    assert verdict(store, match)["status"] == "ended"
    judge_from_stale_events()
    assert verdict(store, match)["status"] == "ended"


@pytest.mark.parametrize(
    ("failure", "shown"), [(ZeroDivisionError, "ZeroDivisionError"), (SystemExit, "died")]
)
def test_a_game_whose_job_keeps_failing_is_set_aside_and_blocks_no_other(store, monkeypatch, failure, shown):
    poison, other = Match(), Match()
    real = pipeline.verdict

    def failing(game_id, evidence):
        if game_id == poison.id:
            raise failure
        return real(game_id, evidence)

    monkeypatch.setattr(pipeline, "verdict", failing)
    archive.file(store, [(event, None) for event in poison.events + other.events], NOW)
    for lease in range(limits.MAX_TRIES + 1):
        with suppress(SystemExit):
            judge_all(store, NOW + lease * limits.JOB_LEASE_S)
    assert shown in verdicts.set_aside(store)[match_ref(poison.id)]
    assert verdict(store, poison) is None
    assert verdict(store, other)["status"] == "playing"

    monkeypatch.undo()
    judge_all(store, NOW + 2 * limits.SET_ASIDE_S)
    assert verdict(store, poison)["status"] == "playing"
    assert verdicts.set_aside(store) == {}


def test_a_change_of_policy_judges_every_game_again(store):
    match = Match(BLACK_WINS)
    last_move = match.time
    match.dispute(at=last_move + 5)
    fill(store, match.events, NOW)
    assert ruling_schedule.next_due(store, NOW) == last_move + DAY_S
    store.set_policy(Policy(dispute_wait_s=60), NOW)
    judge_all(store, NOW)
    assert [due.at for due in ruling_schedule.due(store, NOW)] == [last_move + 60]


def test_lists_page_through_games_opened_in_one_second(store):
    matches = [Match(start=START + number // 5) for number in range(12)]
    fill(store, [event for match in matches for event in match.events], NOW)
    found, after = [], None
    while True:
        games, after = lists.listing(store, "matches", 4, after)
        found += games
        if after is None:
            break
    newest_first = sorted(matches, key=lambda match: (match.challenge.created_at, match.id), reverse=True)
    assert found == [match_ref(match.id) for match in newest_first]
    assert len(lists.listing(store, "matches", 99, since=START + 1, until=START + 1).games) == 5
