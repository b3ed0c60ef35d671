"""Taking over a store that release 1.0.0 had in use.

`1/used-store.json` is every key of such a store, with its limits on a crowded match scaled down. It holds
a disputed match with a padded move, one whose loser had moves evicted, a challenge, a Werewolf game, a
profile, and an event of no known game.
"""

import json
from pathlib import Path

import pytest
from redis.client import Pipeline

from engine.events import is_genuine
from engine.gomoku.judge import judge
from engine.gomoku.losses import reason_to_withhold
from engine.gomoku.pipeline import match_ref
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill, judge_all
from workers import backup, housekeeping, ratings
from workers.store import FORMAT_VERSION, archive, budget, coverage, locks, open_store, verdicts

DUMP = json.loads((Path(__file__).parent / "1" / "used-store.json").read_text())
LATER = 2_000_000_000
PLAYED, FLOODED, UNTAKEN = (Match(accepted=False, name=name).id for name in ("played", "flooded", "untaken"))


def load_format_1(store):
    client = store._redis
    client.flushall()
    writers = {
        "hash": lambda name, value: client.hset(name, mapping=value),
        "set": lambda name, value: client.sadd(name, *value),
        "zset": client.zadd,
        "string": client.set,
        "list": lambda name, value: client.rpush(name, *value),
    }
    for name, (kind, value) in DUMP.items():
        writers[kind](name, value)


def assert_whole(store):
    held = {each.event.id: each for batch in archive.scan(store) for each in batch}
    seen = {
        event_id: json.loads(text.partition(",")[0]) for event_id, text in DUMP["arbiter:events"][1].items()
    }
    assert {event_id: each.seen for event_id, each in held.items()} == seen
    assert all(is_genuine(each.event) for each in held.values())

    judge_all(store, LATER)
    backup.rate_waiting(store, lambda: LATER)
    assert json.loads(verdicts.get(store, match_ref(PLAYED)).json)["moves"] == BLACK_WINS
    assert set(verdicts.listing(store, "matches/accepted", 9).games) == {
        match_ref(PLAYED),
        match_ref(FLOODED),
    }
    assert verdicts.listing(store, "matches/status/open", 9).games == [match_ref(UNTAKEN)]
    assert [verdicts.get(store, game_ref).status for game_ref in werewolf_games(store)] == ["verified"]
    assert len(ratings.leaderboard(store, "gomoku", 9)) == 4

    def withheld(match_id):
        loaded = archive.load(store, match_ref(match_id), LATER)
        return reason_to_withhold(judge(match_id, loaded.evidence), loaded.evidence, loaded.losses)

    assert withheld(PLAYED) is None
    assert "more events than we keep" in withheld(FLOODED)


def werewolf_games(store):
    return [game_ref for batch in store.games() for game_ref in batch if game_ref.startswith("werewolf/")]


def test_a_used_store_opens_whole_and_is_not_read_again_from_the_start(store):
    load_format_1(store)
    store._redis.hset(f"arbiter:topic-info:{match_ref(FLOODED)}", "read ws://127.0.0.1:7447", START)
    open_store(store.url)
    assert store.meta("format") == str(FORMAT_VERSION)
    stored = verdicts.get(store, match_ref(PLAYED))
    assert (stored.is_withheld, stored.waiting_for) == (True, "this is a dry run, which does not publish")
    assert_whole(store)
    (flooded,) = coverage.topic_infos(store, [match_ref(FLOODED)])
    assert flooded.read_at, "what format 1 evicted would come back with no `seen`"
    assert coverage.watch(store, ["ws://127.0.0.1:7447"])["ws://127.0.0.1:7447"].history_at


class Killed(BaseException):
    pass


def test_an_upgrade_that_is_killed_at_any_write_finishes_at_the_next_start(store, monkeypatch):
    load_format_1(store)
    open_store(store.url)
    size, execute = budget.usage(store).used_bytes, Pipeline.execute
    for survived in range(100):
        load_format_1(store)
        lives = iter(range(survived))

        def dying(pipeline, lives=lives):
            if next(lives, None) is None:
                raise Killed
            return execute(pipeline)

        with monkeypatch.context() as patch:
            patch.setattr(Pipeline, "execute", dying)
            try:
                open_store(store.url)
                break
            except Killed:
                assert store.meta("format") == str(FORMAT_VERSION), "the old release must refuse it"
        open_store(store.url)
        assert budget.usage(store).used_bytes == size
        assert_whole(store)
    assert survived > 5


def test_an_upgrade_sheds_nothing_and_a_store_over_its_budget_only_takes_no_new_games(store):
    load_format_1(store)
    open_store(store.url)
    budget.set_max_bytes(store, 1000)
    housekeeping.shed(store, LATER)
    assert_whole(store)

    new, taken_up = Match(start=LATER), Match(["h8"], name="untaken")
    fill(store, [*new.events, *taken_up.events], START + 10**6)
    judge_all(store, LATER + 1)
    assert verdicts.get(store, match_ref(new.id)) is None
    assert json.loads(verdicts.get(store, match_ref(UNTAKEN)).json)["moves"] == ["h8"]


@pytest.mark.parametrize("drop_bodies", [False, True])
def test_an_export_of_the_upgraded_store_carries_its_losses_and_abridged_events(store, tmp_path, drop_bodies):
    load_format_1(store)
    open_store(store.url)
    if drop_bodies:
        store._redis.delete("arbiter:bodies")
    assert arbiter("export", "--redis", store.url, tmp_path / "export").exit_code == 0
    before = {each.event.id: each for batch in archive.scan(store) for each in batch}
    losses = archive.all_losses(store)
    store._redis.flushall()
    assert arbiter("import", "--redis", store.url, tmp_path / "export").exit_code == 0
    assert {each.event.id: each for batch in archive.scan(store) for each in batch} == before
    assert any(each.is_abridged for each in before.values()) == drop_bodies
    assert archive.all_losses(store) == losses != {}
    assert json.loads(verdicts.get(store, match_ref(PLAYED)).json)["moves"] == BLACK_WINS


def test_a_command_does_not_convert_the_store_under_the_running_old_release(store):
    load_format_1(store)
    lock = locks.for_role(store, "watcher", 60)
    assert lock.acquire(blocking=False)
    refused = arbiter("export", "--redis", store.url)
    assert (refused.exit_code, "older release" in refused.stderr, store.meta("format")) == (2, True, "1")
    lock.release()
    assert arbiter("export", "--redis", store.url).exit_code == 0
