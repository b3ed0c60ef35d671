"""The search index through the life of a store: its cost, a rebuild and an upgrade."""

import json

from engine.profiles import PROFILE, name_in, searchable
from tests.arbiter.web.commons import NOW, populate
from tests.formats.test_upgrade import LATER, PLAYED, load_format_1
from tests.support.cli import arbiter
from tests.support.kvrocks import needs_redis
from tests.support.matches import START, Match, key
from tests.support.stores import fill, judge_all
from tests.workers.test_budget import challenge, real_memory, used
from workers import backup
from workers.ratings import feed, ladders
from workers.store import archive, open_store, recount, redis_keys, search_index


def entries(store):
    return [store._redis.zrange(name, 0, -1) for name in (redis_keys.NAMES, redis_keys.SHOWN)]


def named(signer, name, at=START):
    return signer.sign(PROFILE, [], json.dumps({"name": name}), at)


def test_a_key_that_keeps_changing_its_name_holds_the_entries_of_one(store):
    match = Match()
    fill(store, match.events, NOW)
    fill(store, [named(match.black, f"{n} " + "ßx" * 99, START + n) for n in range(30)], NOW)
    assert 0 < len(entries(store)[0]) <= 48
    fill(store, [named(match.black, "Al", START + 30), named(key("stranger"), "Bo")], NOW)
    assert [entry.part for entry in search_index.names_with(store, "", 99)] == ["al", "l"]
    assert used(store) == recount.recount(store)


@needs_redis
def test_the_longest_names_are_counted_near_what_redis_uses(store):
    fill(store, [challenge(number) for number in range(200)], NOW)
    real_before, counted_before = real_memory(store), used(store)
    signers = [key(f"challenger {number}") for number in range(200)]
    fill(store, [named(signer, signer.pubkey) for signer in signers], NOW)
    assert 0.75 < (used(store) - counted_before) / (real_memory(store) - real_before) < 1.35


def test_a_rebuild_remakes_the_index(store):
    populate(store)
    names, shown = entries(store)
    store._redis.zrem(redis_keys.NAMES, *names[::2])
    store._redis.zrem(redis_keys.SHOWN, *shown[::2])
    store._redis.zadd(redis_keys.NAMES, {"stale\tprofile/00": 0})

    assert arbiter("rebuild", "--redis", store.url).exit_code == 0

    assert entries(store) == [names, shown]
    assert used(store) == recount.recount(store)


def test_an_upgrade_fills_the_index_and_counts_the_opponents(store):
    load_format_1(store)
    open_store(store.url)
    judge_all(store, LATER)
    backup.rate_waiting(store, lambda: LATER)

    [profile] = [each.event for batch in archive.scan(store) for each in batch if each.event.kind == PROFILE]
    name = searchable(name_in([profile]))
    assert name and profile.pubkey in [entry.pubkey for entry in search_index.names_with(store, name, 9)]
    assert search_index.games_showing(store, PLAYED[:8], 9) == [f"gomoku/{PLAYED}"]
    assert search_index.pubkeys_starting(store, profile.pubkey[:6], 9) == [profile.pubkey]
    assert list(ladders.part(store, "gomoku", 9, None).opponent_counts.values()) == [1] * 4
    assert feed.page(store, 9, types=["ladder-revised"]).items == []
