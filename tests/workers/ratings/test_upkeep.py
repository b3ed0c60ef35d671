import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.engine.ratings.verdicts import match, table
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill
from tests.workers.ratings.helpers import feed_ids, league, put, recomputed, settle, shed, shown
from workers import ratings
from workers.ratings import collecting, feed, ladders, levelling, upkeep
from workers.store import coverage
from workers.store.ratings import changed_games, rating_keys
from workers.store.ratings.ladder_copy import LadderCopy, read_shown
from workers.store.ratings.transaction import Overtaken, commit, read_state


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(levelling, "CHUNK", 3)
    monkeypatch.setattr(collecting, "MAX_GAMES", 4)


def contents(store, copy):
    read = {"hash": store._redis.hgetall, "zset": lambda name: store._redis.zrange(name, 0, -1)}
    return [read[kind](name) if (kind := store._redis.type(name)) != "none" else None for name in copy.parts]


matches = st.builds(
    lambda n, players, **rest: match(n, *players[:2], **rest),
    st.integers(0, 25),
    st.permutations("abcde"),
    result=st.sampled_from(["first", "second", "draw"]),
    at=st.integers(0, 12),
    plies=st.sampled_from([3, 9, 9, 9]),
    moves=st.sampled_from("xyz"),
)
tables = st.builds(
    lambda n, players, size, **rest: table(n, players[:1], players[1:size], **rest),
    st.integers(0, 5),
    st.permutations("abcdefg"),
    st.integers(5, 6),
    host=st.sampled_from("HIJ"),
    winner=st.sampled_from(["wolves", "village"]),
    at=st.integers(0, 12),
    open_seen=st.sampled_from([None, 1.0, 2.0, 3.0]),
    listed=st.sampled_from([True, True, False]),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.lists(matches | tables, min_size=2, max_size=10), min_size=3, max_size=6))
def test_any_arrivals_corrections_and_losses_give_the_recomputed_ladder(store, monkeypatch, batches):
    monkeypatch.setattr(collecting, "SHORT_REPLAY", 2)
    store._redis.flushall()
    latest = {}
    for batch in batches:
        put(store, *batch)
        latest |= {(verdict.id, getattr(verdict, "host", None)): verdict for verdict in batch}
        shed(store, latest.pop(next(iter(latest))))
        settle(store, wait=True)
        for game in ("gomoku", "werewolf"):
            assert shown(store, game) == recomputed(each for each in latest.values() if each.game == game)
            met = {
                row.pubkey: len(ladders.records_against(store, game, row.pubkey))
                for row in shown(store, game)
            }
            assert ladders.part(store, game, 200, None).opponent_counts == met

    copies = [[LadderCopy(store, game, number) for game in ("gomoku", "werewolf")] for number in (0, 1)]
    before, items = [contents(store, copy) for copy in copies[0]], feed.page(store, 200)
    ratings.rebuild(store, START + 1)
    assert all([contents(store, copy) for copy in pair] == before for pair in copies)
    assert feed.page(store, 200) == items


@pytest.mark.parametrize("late", [0, 14, 19])
def test_between_any_two_steps_readers_see_the_old_ladder_or_the_new(store, late):
    """These are also the only states that a kill can leave, and each asks for another call."""
    games = league(20)
    settle(store, *games[:late], *games[late + 1 :])
    seen = [shown(store)]
    put(store, games[late])
    while upkeep.step(store, START):
        assert changed_games.is_due(store, START)
        seen += [now] if (now := shown(store)) != seen[-1] else []
    assert seen[1:] == [recomputed(games)]
    assert not changed_games.is_due(store, START)


def test_a_read_that_spans_a_swap_is_made_again(store):
    settle(store, league(20)[0])
    calls = count()

    def read(copy):
        rated = copy.size()
        if next(calls) == 0:
            settle(store, league(20)[1])
        return rated

    assert read_shown(store, "gomoku", read) == 2


@pytest.mark.parametrize("stumbles", [False, True])
def test_an_overtaken_step_writes_nothing(store, stumbles):
    def step(transaction):
        transaction.pipeline.set("written", 1)
        settle(store, match(1, "a", "b"))
        if stumbles:
            raise KeyError

    with pytest.raises(Overtaken):
        commit(store, step)
    assert not store._redis.exists("written")


def test_jobs_at_once_agree(store):
    games = random.Random(0).sample(league(60), 60)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda verdict: settle(store, verdict), games))
    assert shown(store) == recomputed(games)
    assert len([item for item in feed.news(store, 0, 200)[0] if item.type == "rating"]) == 60


def test_a_new_result_takes_the_same_steps_however_long_the_history(store):
    steps = []
    for size in (5, 60):
        settle(store, *league(60)[: size - 1])
        before = read_state(store).steps
        settle(store, league(60)[size - 1])
        steps.append(read_state(store).steps - before)
    assert steps[0] == steps[1]


@pytest.mark.parametrize(
    "later", [None, coverage.Backfill(START - upkeep.MAX_WAIT_FOR_HISTORY_S)], ids=["read", "stuck"]
)
def test_a_long_replay_waits_while_history_is_arriving(store, monkeypatch, later):
    monkeypatch.setattr(collecting, "SHORT_REPLAY", 3)
    games = league(20)
    settle(store, *games[1:])
    coverage.watch(store, ["ws://relay"])
    reading = coverage.RelayState(live_since=START, heard_at=START, backfill=coverage.Backfill(START))
    coverage.save(store, "ws://relay", reading)
    put(store, games[0])
    ratings.catch_up(store, START)
    assert shown(store) == recomputed(games[1:])

    coverage.save(store, "ws://relay", replace(reading, backfill=later))
    settle(store, now=START + 5)
    assert shown(store) == recomputed(games)


def test_a_correction_adds_one_notice_and_replays_nothing(store):
    games = league(20)
    settle(store, *games)
    ids, place = feed_ids(store), feed.latest_news(store).place

    settle(store, replace(games[2], outcome=replace(games[2].outcome, result="draw")))

    [notice], _ = feed.news(store, place, 100)
    assert (notice.game_ref, notice.detail.change) == (f"gomoku/{games[2].id}", "corrected")
    assert feed_ids(store) == [notice.id, *ids]


def test_a_notice_names_a_withdrawn_result_and_one_that_only_changed_a_tables_odds(store):
    games, late = league(20), table(1, "v", "wxyz")
    settle(store, *games, table(5, "a", "bcde"))
    shed(store, games[3])
    settle(store, late)

    notices = feed.page(store, 9, types=["ladder-revised"]).items
    assert {(notice.game_ref.rpartition("/")[2], notice.detail.change) for notice in notices} == {
        (games[3].id, "withdrawn"),
        (late.id, "late"),
    }


def test_a_late_result_between_strangers_revises_nothing(store):
    settle(store, *league(20)[1:])
    place = feed.latest_news(store).place
    settle(store, match(0, "x", "y"))
    assert [item.type for item in feed.news(store, place, 100)[0]] == ["rating"]


def test_an_earlier_ruling_replaces_a_later_one_in_the_feed(store):
    game = Match(BLACK_WINS)
    due = game.dispute().created_at
    for delay in (9, 1):
        ruling = game.ruling(key(delay), "first", at=due + delay)
        fill(store, game.events, due + 10)
        settle(store)
        assert feed_ids(store, types=["ruling"]) == [f"ruling:gomoku:{game.id}:{ruling.id}"]
    assert [item.type for item in feed.news(store, 0, 100)[0]] == ["rating", "ruling"]


def test_a_shed_game_leaves_no_trace_and_gives_up_its_id(store):
    unplayed = table(1, "v", "wxyz", host="I", ok=False, open_seen=1.0)
    played = table(1, "a", "bcde", open_seen=2.0)
    settle(store, unplayed, played)
    assert shown(store, "werewolf") == []

    shed(store, unplayed)
    settle(store)
    assert shown(store, "werewolf") == recomputed([played]) != []

    game = Match(BLACK_WINS)
    due = game.dispute().created_at
    game.ruling(key(1), "first", at=due + 1)
    settle(store, game.verdict())
    assert len(feed_ids(store, types=["ruling"])) == 1
    shed(store, played, game.verdict())
    settle(store, wait=True)
    left = {name for name in store._redis.scan_iter() if not name.startswith(rating_keys.REVISIONS)}
    assert left - {"arbiter:meta"} == {rating_keys.RATINGS, rating_keys.NEWS}


def test_pages_of_a_ranking_a_history_and_the_feed_join_up(store):
    settle(store, *league(60), match(99, "a", "z"), table(7, "a", "bcde", at=30))
    everyone = shown(store)

    def walk(read, after=None):
        items, rest = read(after)
        return items + (walk(read, rest) if rest else [])

    assert walk(lambda after: ladders.ranking(store, "gomoku", 2, after)) == everyone
    assert ladders.ratings(store, "gomoku", [row.pubkey for row in everyone]) == everyone
    assert [item.id for item in walk(lambda after: feed.page(store, 7, after))] == feed_ids(store)
    assert len(feed_ids(store)) == 62
    history = walk(lambda after: ladders.history(store, "gomoku", everyone[0].pubkey, 4, after))
    changes = [step.change for entry in history for step in entry.steps if step.player == everyone[0].pubkey]
    assert (len(changes), 1500 + sum(changes)) == (everyone[0].games, everyone[0].rating)
