import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select, update

from engine.gomoku.verdict import Timeout
from tests.engine.ratings.verdicts import match, pubkey, table
from tests.support.matches import START
from tests.workers.ratings.helpers import game_ref, league, put, recomputed, remove, settle, shown
from workers import ratings
from workers.ratings import feed, ladders, upkeep
from workers.store import open_store, schema, sqlite_url
from workers.store.ratings import anchors

LONG = 3 * upkeep.RECENT


def any_match(chance):
    black, white = chance.sample("abcdefghijkl", 2)
    result = chance.choice(["first", "second", "draw"])
    verdict = match(
        chance.randrange(250),
        black,
        white,
        result,
        at=chance.randrange(80),
        plies=chance.choice([3, 9, 9, 9]),
        moves=chance.choice("xy"),
        invited=chance.choice([None, pubkey(white), pubkey(white)]),
    )
    if result == "first" and chance.random() < 0.3:
        verdict.outcome = replace(verdict.outcome, reason="timeout")
        verdict.timeout = Timeout(pubkey(white), 10, 0, 0, "", 90, [])
    return verdict


def any_table(chance):
    players = chance.sample("abcdefg", chance.randint(5, 6))
    return table(
        chance.randrange(12),
        players[:1],
        players[1:],
        chance.choice(["wolves", "village"]),
        host=chance.choice("HIJ"),
        at=chance.randrange(20),
        open_seen=chance.choice([None, 1.0, 2.0, 3.0, 4.0]),
        listed=chance.random() < 0.8,
    )


@pytest.mark.parametrize("seed", range(3))
def test_any_arrivals_corrections_and_removals_give_the_recomputed_ladder(store, seed):
    chance, latest, now = random.Random(seed), {}, START
    for _ in range(3):
        fixed = {pubkey(letter): chance.randrange(1200, 1800) for letter in chance.sample("abcz", 2)}
        anchors.set_named(store, fixed)
        for _ in range(4):  # More comes while the job is half way.
            for verdict in chance.sample(list(latest.values()), len(latest) // 20):
                remove(store, latest.pop(game_ref(verdict)))
            batch = [
                chance.choice([any_match] * 4 + [any_table])(chance) for _ in range(chance.randrange(80))
            ]
            put(store, *batch)
            latest |= {game_ref(verdict): verdict for verdict in batch}
            for _ in range(chance.randrange(4)):
                upkeep.step(store, now)
        for _ in range(3):
            settle(store, now=(now := now + 1000))
        for game in ("gomoku", "werewolf"):
            rows = shown(store, game)
            assert rows == recomputed((each for each in latest.values() if each.game == game), fixed)
            met = {row.pubkey: len(ladders.records_against(store, game, row.pubkey)) for row in rows}
            assert ladders.part(store, game, 200, None).opponent_counts == met
    assert any(row.proven for row in shown(store))

    before = shown(store), feed.page(store, 1000)
    ratings.rebuild(store, now + 1000)
    assert (shown(store), feed.page(store, 1000)) == before


def test_jobs_at_once_agree(store):
    anchors.set_named(store, fixed := {pubkey("a"): 1500})
    games = random.Random(0).sample(league(60), 60)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda verdict: settle(store, verdict), games))
    assert shown(store) == recomputed(games, fixed)
    assert len([item for item in feed.news(store, 0, 200)[0] if item.type == "rating"]) == 60


def steps_for(store, verdict, now=START):
    put(store, verdict)
    return len(list(iter(lambda: upkeep.step(store, now), False)))


def test_a_new_result_and_a_backdated_one_between_strangers_replay_nothing(store):
    settle(store, *league(LONG))
    assert steps_for(store, match(LONG, "a", "b")) == 1
    assert steps_for(store, match(LONG + 1, "x", "y", at=0)) == 1


def test_a_new_result_costs_the_same_however_long_the_ladder_is(tmp_path):
    """By the instructions that SQLite runs, so a query that walks the ladder is caught."""

    def cost(length):
        with open_store(sqlite_url(tmp_path / f"{length}.db")) as store:
            settle(store, *(match(n, f"black {n}", f"white {n}") for n in range(length)))
            put(store, match(length, "a", "b"))
            ticks = []
            store.connection().connection.dbapi_connection.set_progress_handler(lambda: ticks.append(1), 10)
            settle(store)
            return len(ticks)

    assert cost(LONG) < 1.1 * cost(10)


def test_a_step_takes_no_more_bytes_than_its_limit_or_one_verdict(store):
    sizes = [upkeep.MAX_BYTES, *[upkeep.MAX_BYTES * 2 // 5] * 5]
    games = [replace(game, summary="x" * size) for game, size in zip(league(6), sizes, strict=True)]
    put(store, *games)
    rated = []
    while upkeep.step(store, START):
        rated.append(sum(row.games for row in shown(store)) // 2)
    assert rated == [1, 3, 5, 6]
    assert shown(store) == recomputed(games)


def test_backdated_results_share_a_round_and_hold_up_no_new_or_slightly_late_one(store):
    games = [*league(LONG), match(900, "a", "b", at=0)]
    settle(store, *games[:-1])
    settle(store, games[-1])
    assert shown(store) == recomputed(games)

    backdated = [match(901 + n, "c", "d", at=n) for n in range(5)]
    assert [steps_for(store, verdict) for verdict in backdated] == [1] * 5
    others = [match(950, "x", "y", at=LONG + 9), match(951, "y", "x", at=LONG + 5)]
    for verdict in others:
        settle(store, verdict)
    assert ladders.ratings(store, "gomoku", [pubkey("x")])[0].rating == 1506
    assert shown(store) == recomputed(games + others)

    settle(store, now=START + upkeep.REST_PER_GAME_S * len(games))
    assert shown(store) == recomputed(games + backdated + others)


@pytest.mark.parametrize("late", [0, LONG - 5])
def test_between_any_two_steps_readers_see_the_old_table_or_the_new(store, late):
    """These are also the only states that a kill can leave. A newer result waits, and cannot prolong it."""
    games, newer = league(LONG), []
    settle(store, *games[:late], *games[late + 1 :])
    before = shown(store)
    put(store, games[late])
    while shown(store) == before:
        assert upkeep.step(store, START)
        put(store, newest := match(900 + len(newer), "a", "b", at=len(newer)))
        newer.append(newest)
    assert shown(store) == recomputed(games)
    settle(store, now=START + 1000)
    settle(store, now=START + 2000)
    assert shown(store) == recomputed(games + newer)


def test_the_operators_commands_do_not_rest(store):
    games = [*league(LONG), match(900, "a", "b", at=0), match(901, "c", "d", at=0)]
    settle(store, *games[:-2])
    settle(store, games[-2])
    put(store, games[-1])
    ratings.finish(store, START)
    assert shown(store) == recomputed(games)


def test_proven_ratings_follow_the_games_and_the_anchors(store):
    games, fixed = league(20), {pubkey("a"): 1700}
    anchors.set_named(store, fixed)
    settle(store, *games)
    assert shown(store) == recomputed(games, fixed) != recomputed(games)

    settle(store, newcomer := match(99, "x", "a"))
    assert shown(store) == recomputed([*games, newcomer], fixed)

    anchors.set_named(store, {})
    settle(store)
    assert shown(store) == recomputed([*games, newcomer])


def test_resident_bots_stay_anchors_once_they_have_stopped(store):
    bots = [anchors.HouseBot(pubkey("b"), "B", 2, 1600), anchors.HouseBot(pubkey("a"), "A", 1, 1200)]
    anchors.set_house(store, bots)
    anchors.set_named(store, {pubkey("b"): 1650})
    assert [(bot.name, bot.rating) for bot in anchors.house(store)] == [("A", 1200), ("B", 1650)]

    anchors.set_house(store, [])
    assert (anchors.house(store), anchors.ratings(store)) == ([], {pubkey("a"): 1200, pubkey("b"): 1650})
    anchors.set_named(store, {})
    assert anchors.ratings(store) == {}


def test_a_rebuild_mends_wrong_numbers_and_withdraws_games_without_a_verdict(store):
    games = league(20)
    settle(store, *games)
    wrong = store.value(select(schema.steps.c.standing))
    for each in schema.steps, schema.standings:
        store.write(update(each).values(standing=wrong))
    store.write(schema.verdicts.delete().where(schema.verdicts.c.number == 1))
    ratings.rebuild(store, START)
    assert shown(store) == recomputed(games[1:])


def test_a_removed_game_leaves_no_trace_and_gives_up_its_id(store):
    unplayed = table(1, "v", "wxyz", host="I", ok=False, open_seen=1.0)
    played = table(1, "a", "bcde", open_seen=2.0)
    settle(store, unplayed, played)
    assert shown(store, "werewolf") == []
    assert "not seen first" in ladders.effect_of(store, game_ref(played), played)

    remove(store, unplayed)
    settle(store)
    assert shown(store, "werewolf") == recomputed([played]) != []

    remove(store, played)
    settle(store)
    tables = schema.results, schema.steps, schema.meetings, schema.standings
    assert [store.value(select(func.count()).select_from(each)) for each in tables] == [0] * 4


def test_an_unplayed_game_that_takes_an_old_ones_id_waits_for_the_rest_too(store):
    games = [table(n, "a", "bcde", open_seen=2.0) for n in range(upkeep.RECENT + 10)]
    settle(store, *games[1:])
    settle(store, games[0])
    settle(store, rival := table(1, "v", "wxyz", host="I", ok=False, open_seen=1.0))
    assert shown(store, "werewolf") == recomputed(games)
    settle(store, now=START + 1)
    assert shown(store, "werewolf") == recomputed([*games, rival]) != recomputed(games)


def test_a_newcomer_is_proven_though_another_job_began_a_round_just_before_the_proving(store):
    games = [*league(20), match(99, "x", "a", at=0)]
    settle(store, *games[:-1])
    anchors.set_named(store, fixed := {pubkey("a"): 1500})
    prove = next(upkeep._tasks(store, START))
    put(store, games[-1])
    next(upkeep._tasks(store, START))()
    prove()
    settle(store)
    assert shown(store) == recomputed(games, fixed)
