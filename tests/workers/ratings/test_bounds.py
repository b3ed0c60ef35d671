"""What a stranger's old-dated or bloated games can cost."""

import pytest
from msgspec.structs import replace

from engine import jsontext
from engine.ratings.ladder import Ladder
from tests.engine.ratings.verdicts import match
from tests.support.matches import START
from tests.workers.ratings.helpers import feed_ids, league, put, recomputed, settle, shown
from workers import ratings
from workers.ratings import collecting, feed, upkeep
from workers.store import verdicts
from workers.store.ratings import changed_games, rating_keys


@pytest.fixture
def history(store, monkeypatch):
    """A ladder of 60 games, which rests for a minute after a long replay."""
    monkeypatch.setattr(collecting, "SHORT_REPLAY", 5)
    monkeypatch.setattr(upkeep, "REST_PER_GAME_S", 1)
    games = [replace(game, ended_at=1000 + game.ended_at) for game in league(60)]
    settle(store, *games)
    return games


def backdated(n):
    """Each is older than the one before, so each changes numbers that are already out."""
    return match(1000 + n, "x", "y", at=900 - n)


def test_a_stream_of_backdated_results_shares_a_few_replays(store, history, monkeypatch):
    applied, apply = [], Ladder.apply
    monkeypatch.setattr(Ladder, "apply", lambda ladder, result: applied.append(1) or apply(ladder, result))
    stream = [backdated(n) for n in range(40)]
    for second, game in enumerate(stream):
        settle(store, game, now=START + second)
    settle(store, now=START + 40, wait=True)

    assert len(applied) == 2 * (61 + 100)  # Both copies, for the first result and for all the others.
    assert shown(store) == recomputed(history + stream)
    assert not store._redis.keys(rating_keys.POSTPONED + "*")


def test_a_new_result_does_not_wait_behind_backdated_ones(store, history):
    settle(store, backdated(0))
    new = match(2000, "a", "b")
    settle(store, backdated(1), new, now=START + 1)
    assert shown(store) == recomputed([*history, backdated(0), new])
    assert not changed_games.is_due(store, START + 60)
    assert changed_games.is_due(store, START + 61)


def test_the_operators_commands_do_not_wait_for_the_rest(store, history):
    settle(store, backdated(0))
    settle(store, backdated(1))
    ratings.finish(store, START)
    assert shown(store) == recomputed([*history, backdated(0), backdated(1)])


def test_revisions_share_a_notice_and_the_last_one_is_not_left_untold(store):
    for second in range(20):
        settle(store, backdated(second), now=START + second)
    assert len(feed_ids(store, types=["ladder-revised"])) == 1

    settle(store, now=START + 20, wait=True)
    notices = [item for item in feed.news(store, 0, 200)[0] if item.type == "ladder-revised"]
    assert [notice.time for notice in notices] == [START + 1, START + 1 + feed.NOTICE_EVERY_S]


def test_only_the_latest_notices_are_kept(store, monkeypatch):
    monkeypatch.setattr(feed, "MAX_NOTICES", 2)
    times = [START + n * feed.NOTICE_EVERY_S for n in range(6)]
    for n, now in enumerate(times):
        settle(store, backdated(n), now=now)
    assert [item.time for item in feed.page(store, 200, types=["ladder-revised"]).items] == [
        times[5],
        times[4],
    ]
    assert store._redis.hlen(rating_keys.CAUSES + "gomoku") == 2


def test_a_step_loads_no_more_bytes_than_its_limit_or_one_verdict(store, monkeypatch):
    loads, get_many = [], verdicts.get_many

    def measured(store, game_refs):
        found = get_many(store, game_refs)
        loads.append([len(stored.json) for stored in found])
        return found

    monkeypatch.setattr(verdicts, "get_many", measured)
    games = [replace(game, summary="x" * 500_000) for game in league(12)]
    games[0] = replace(games[0], summary="x" * collecting.MAX_BYTES)
    put(store, *games)
    settle(store)

    assert [sizes for sizes in loads if sum(sizes) > collecting.MAX_BYTES] == [
        [len(jsontext.dumps(games[0]))]
    ]
    assert shown(store) == recomputed(games)
