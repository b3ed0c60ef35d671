import json
from contextlib import suppress

import pytest

from engine.evidence import DAY_S
from engine.gomoku import pipeline
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import CHALLENGE
from engine.nip04 import DM
from engine.werewolf.pipeline import werewolf_ref
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import append, fill, judge_all, junk, unsigned
from tests.support.werewolf import Game
from workers import jobs
from workers.store import (
    Policy,
    judging,
    lists,
    ruling_schedule,
    topics,
    verdicts,
)

NOW = START + 1000


def verdict(store, match):
    stored = verdicts.get(store, match_ref(match.id))
    return stored and json.loads(stored.json)


def test_a_verdict_follows_the_events_in_any_order(store):
    match = Match(BLACK_WINS)
    for event in reversed(match.events):
        append(store, [event], NOW)
        judge_all(store, NOW)
    assert verdict(store, match)["outcome"]["result"] == "first"
    assert judging.due_count(store, NOW + 10**9) == 0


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
    append(store, match.events, NOW)
    assert judging.take_due_games(store, NOW, 10) == [match_ref(match.id)]
    assert judging.take_due_games(store, NOW + judging.JOB_LEASE_S - 1, 10) == []
    judge_all(store, NOW + judging.JOB_LEASE_S)
    assert verdict(store, match)["status"] == "playing"


def test_a_slow_job_neither_overwrites_a_newer_verdict_nor_cancels_its_judging(store):
    match = Match(BLACK_WINS)
    key = match_ref(match.id)
    append(store, match.events[:-1], NOW)
    stale = jobs.judge_game(store, key, NOW + 5)
    append(store, match.events[-1:], NOW)

    def judge_from_stale_events():
        judging.write_verdicts(store, [stale], NOW)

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

    def failing(game_id, evidence, compiled):
        if game_id == poison.id:
            raise failure
        return real(game_id, evidence)

    monkeypatch.setattr(pipeline, "verdict", failing)
    append(store, poison.events + other.events, NOW)
    for lease in range(judging.MAX_TRIES + 1):
        with suppress(SystemExit):
            judge_all(store, NOW + lease * judging.JOB_LEASE_S)
    assert shown in judging.set_aside(store)[match_ref(poison.id)]
    assert verdict(store, poison) is None
    assert verdict(store, other)["status"] == "playing"

    monkeypatch.undo()
    judge_all(store, NOW + 2 * judging.SET_ASIDE_S)
    assert verdict(store, poison)["status"] == "playing"
    assert judging.set_aside(store) == {}


def test_a_change_of_policy_judges_every_game_again(store):
    match = Match(BLACK_WINS)
    last_move = match.time
    match.dispute(at=last_move + 5)
    fill(store, match.events, NOW)
    assert ruling_schedule.next_due(store, NOW) == last_move + DAY_S
    judging.set_policy(store, Policy(dispute_wait_s=60), NOW)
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
    newest_first = sorted(
        matches, key=lambda match: (match.challenge.created_at, matches.index(match)), reverse=True
    )
    assert found == [match_ref(match.id) for match in newest_first]
    assert len(lists.listing(store, "matches", 99, since=START + 1, until=START + 1).games) == 5


def test_one_keys_challenges_cannot_fill_a_list_and_padded_ones_have_small_verdicts(store):
    honest, spammer = Match(start=NOW - 5000, accepted=False), key("spammer")
    padded = [
        key(n).sign(CHALLENGE, [["p", "a" * 60_000]], '{"game":"gomoku"}', NOW - 9000) for n in range(20)
    ]
    many = [Match(start=NOW - 2000 + n, black=spammer, accepted=False) for n in range(200)]
    fill(store, [honest.challenge, *padded, *(match.challenge for match in many)], NOW)
    assert max(verdicts.sizes(store, [match_ref(event.id) for event in padded])) < 2000

    newest = [match_ref(match.id) for match in reversed(many)]
    for name in "matches", "matches/status/open":
        assert lists.listing(store, name, 21).games == [*newest[:20], match_ref(honest.id)]
    assert lists.size(store, f"matches/player/{spammer.pubkey}") == 200

    fill(store, [many[-1].accept(key("taker")), many[0].accept(key("taker"))], NOW)
    assert lists.listing(store, "matches/status/open", 20).games == newest[1:21]
    assert newest[-1] in lists.listing(store, "matches", 50).games


def test_strangers_cannot_keep_a_worker_judging_a_heavy_match(store):
    match = Match(BLACK_WINS)
    fill(store, [*match.events, *junk(match, judging.HEAVY_EVENTS)], NOW)
    assert judging.light_games(store, [match_ref(match.id)]) == []
    append(store, junk(match, 1), NOW + 1)
    assert judging.take_due_games(store, NOW + 1, 10) == []
    assert judging.take_due_games(store, NOW + judging.HEAVY_REST_S, 10) == [match_ref(match.id)]


@pytest.mark.parametrize("late_s", [10, DAY_S, None])
def test_a_late_dm_clears_a_host_although_older_games_name_its_dm_key(store, late_s):
    game = Game().finish()
    opening, now = game.announced("open"), game.now + 10
    copies = [
        unsigned(f"{number:064x}", opening.kind, opening.tags, opening.content, now)
        for number in range(topics.MAX_READERS)
    ]
    dms = [event for event in game.events if event.kind == DM]
    fill(store, copies + [event for event in game.events if event.kind != DM], now)
    game_ref, looks = werewolf_ref(game.host.pubkey, game.id), 0
    for age_s in (judging.SOONEST_LOOK_S * 2**doublings for doublings in range(20)):
        if late_s and age_s > late_s:
            assert verdicts.get(store, game_ref).status == "unverifiable"
            fill(store, dms, now + late_s)
            judge_all(store, now + age_s)
            assert verdicts.get(store, game_ref).status == "verified"
            return
        looks += judging.due_count(store, now + age_s)
        judge_all(store, now + age_s)
    assert looks == 13
