"""The store's budget: what is shed and in what order, what never is, and what happens when it is full."""

import asyncio

import pytest

from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import CHALLENGE, MOVE
from engine.profiles import PROFILE, profile_topic
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import SPEECH
from tests.support.cli import arbiter
from tests.support.kvrocks import needs_redis
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill, judge_all
from tests.support.werewolf import Game
from tests.support.world import World, now, old_match, on_skipping_clock
from workers import backup, health, housekeeping
from workers.queue import Queues
from workers.store import (
    Policy,
    archive,
    budget,
    filing_plan,
    judging,
    limits,
    lists,
    recount,
    server,
    shedding,
    verdicts,
)

NOW = START + 10_000
KIB = 1024
STRANGER = key("stranger")


def challenge(number, size=0, at=START):
    return key(f"challenger {number}").sign(
        CHALLENGE, [["padding", "x" * size]], '{"game":"gomoku"}', int(at)
    )


def used(store):
    return budget.usage(store).used_bytes


def real_memory(store):
    store._redis.close()  # Or Redis would count the connection's buffers.
    return server.used_memory(store)


def squeeze(store):
    """Make the store a little short of room, and shed."""
    budget.set_max_bytes(store, int((used(store) - 1) / budget.SHED_OVER))
    housekeeping.shed(store, NOW)
    judge_all(store, NOW)


def test_what_is_worthless_goes_first_and_a_played_game_never(store, monkeypatch):
    monkeypatch.setattr(housekeeping, "_BATCH", 1)
    played, taken, werewolf = Match(BLACK_WINS[:-1]), Match(), Game().finish()
    padded_five = played.sign(played.black, MOVE, "l8", [["ply", "9"], ["padding", "x" * 20 * KIB]])
    sample = STRANGER.sign(MOVE, [["g", played.id]], "x" * 17 * KIB, START)
    orphan = STRANGER.sign(MOVE, [["g", "f" * 64]], "h8", START)
    large, old, new = challenge(1, 9000, START + 100), challenge(2, at=START), challenge(3, at=START + 50)
    profile = key("challenger 1").sign(PROFILE, [], '{"name":"Large"}', START)
    fill(
        store,
        [*played.events, *taken.events, *werewolf.events, sample, orphan, new, old, large, profile],
        NOW,
    )
    before = verdicts.get(store, match_ref(played.id)).json

    def whole():
        events = [orphan, sample, large, profile, old, new, padded_five, taken.challenge]
        return [event for event in events if archive.get(store, event.id) == event]

    for going in [orphan], [sample], [large, profile], [old], [new], [padded_five], [taken.challenge], []:
        left = [event for event in whole() if event not in going]
        squeeze(store)
        assert whole() == left

    assert lists.listing(store, "matches", 9).games == [match_ref(played.id)]
    assert '"reason":"five"' in before
    assert '"reason":"five"' in verdicts.get(store, match_ref(played.id)).json
    assert verdicts.get(store, werewolf_ref(werewolf.host.pubkey, werewolf.id)).status == "verified"
    assert archive.in_topics(store, [profile_topic(profile.pubkey)]) == []
    assert used(store) == recount.recount(store)


def test_shedding_leaves_nothing_behind(store):
    fill(store, [challenge(0)], NOW)
    budget.set_max_bytes(store, 1)
    housekeeping.shed(store, NOW)
    backup.rate_waiting(store, lambda: NOW)
    budget.set_max_bytes(store, None)
    keys_before = set(store._redis.keys())

    opened = Game()
    junk = [challenge(number, number * 500) for number in range(1, 40)]
    profiles = [key(f"challenger {n}").sign(PROFILE, [], "x" * 2000 * n, START) for n in range(1, 9)]
    profiles.append(key("challenger 9").sign(PROFILE, [], '{"name":"Nine"}', START))
    fill(store, [*junk, *profiles, opened.events[0], *Match().events], NOW)
    budget.set_max_bytes(store, 1)
    housekeeping.shed(store, NOW)
    backup.rate_waiting(store, lambda: NOW)
    assert (used(store), archive.count(store), store.game_count()) == (0, 0, 0)
    assert set(store._redis.keys()) - keys_before == set()


@pytest.mark.parametrize(("shed", "seen"), [("its moves", NOW - 5), ("the challenge", None)])
def test_a_challenge_that_a_read_brings_has_a_seen_unless_it_was_shed(store, shed, seen):
    match = Match(BLACK_WINS)
    fill(store, match.events[2:] if shed == "its moves" else [match.challenge], NOW)
    squeeze(store)
    assert archive.count(store) == 0
    budget.set_max_bytes(store, None)
    archive.file(store, [(match.challenge, NOW - 5)], NOW, read_from=filing_plan.ReadFrom("ws://127.0.0.1"))
    assert archive.held_by_id(store, [match.id])[match.id].seen == seen


def test_a_rebroadcast_challenge_that_was_shed_comes_back_with_its_seen(store, monkeypatch):
    monkeypatch.setattr(shedding, "MAX_LATE_OPENINGS", 2)
    rebroadcast = [challenge(number, at=START - 5000) for number in range(3)]
    for event in rebroadcast:
        archive.file(store, [(event, NOW - 60)], NOW - 60)
        squeeze(store)
        assert archive.count(store) == 0
        budget.set_max_bytes(store, None)
    from_relay = filing_plan.ReadFrom("ws://127.0.0.1")
    archive.file(store, [(event, NOW - 5) for event in rebroadcast], NOW, read_from=from_relay)
    held = archive.held_by_id(store, [event.id for event in rebroadcast])
    assert [held[event.id].seen for event in rebroadcast] == [None, None, NOW - 60]


def test_an_old_challenge_that_is_being_rebroadcast_is_shed_as_a_new_one(store, monkeypatch):
    monkeypatch.setattr(housekeeping, "_BATCH", 1)
    rebroadcast, stale = challenge(1, at=START - 5000), challenge(2, at=START)
    archive.file(store, [(stale, START), (rebroadcast, NOW)], NOW)
    squeeze(store)
    assert archive.held_ids(store, [rebroadcast.id, stale.id]) == {rebroadcast.id}


def test_a_game_that_changes_while_it_is_being_shed_stays(store):
    match = Match(BLACK_WINS)
    fill(store, [match.challenge], NOW)
    version = archive.version(store, match_ref(match.id))
    fill(store, match.events, NOW)
    shedding.shed(store, games={match_ref(match.id): version})
    assert verdicts.get(store, match_ref(match.id)).status == "ended"


@pytest.mark.parametrize("content", ["matches", "challenges", "padding"])
@needs_redis
def test_the_account_is_near_what_redis_uses(store, content):
    fill(store, Match(BLACK_WINS).events, NOW)
    backup.rate_waiting(store, lambda: NOW)
    real_before, counted_before = real_memory(store), used(store)
    events = {
        "matches": lambda: [event for _ in range(300) for event in Match(BLACK_WINS).events],
        "challenges": lambda: [challenge(number) for number in range(1000)],
        "padding": lambda: [challenge(number, 20_000 + 300 * number) for number in range(120)],
    }[content]()
    fill(store, events, NOW)
    backup.rate_waiting(store, lambda: NOW)
    assert 0.75 < (used(store) - counted_before) / (real_memory(store) - real_before) < 1.35


@on_skipping_clock
async def test_a_shed_challenge_that_is_taken_up_is_read_again_and_ruled_on(store):
    async with World(store, max_store_bytes=400 * KIB, policy=Policy(dispute_wait_s=0)) as world:
        await world.start_and_catch_up()
        match = Match(BLACK_WINS, start=now() - 200)
        world.relay.add(match.challenge, match.events[2])
        await world.until(lambda: world.verdict(match))
        for number in range(150):
            world.relay.add(challenge(number, at=now()))
            await asyncio.sleep(0.1)
        assert world.verdict(match) == {}
        world.relay.add(*match.events, match.dispute(match.white, at=now()))
        assert (await world.ruling_on(match, 30))["plies"] == 9
        assert used(store) < 1.1 * 400 * KIB


@pytest.mark.parametrize("fault", ["the relay hangs up", "the watcher is killed"])
@on_skipping_clock
async def test_a_shed_challenge_comes_back_though_the_read_for_it_was_cut_off(store, fault):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(days=2 if fault == "the relay hangs up" else 5)
        world.relay.add(match.challenge)
        await world.until(lambda: world.verdict(match))
        squeeze(store)
        budget.set_max_bytes(store, None)
        assert world.verdict(match) == {}
        await asyncio.sleep(2)

        world.relay.lie = lambda request: True  # It answers no read.
        world.relay.add(*match.events, match.dispute(at=now()))
        await asyncio.sleep(3)
        world.relay.lie = None
        if fault == "the relay hangs up":
            world.relay.hang_up()
        else:
            await world.kill("watcher")
            world.start("watcher")
        assert (await world.ruling_on(match, 30))["plies"] == 9


@on_skipping_clock
async def test_a_catch_up_does_not_store_a_flood_again_once_it_is_shed(store, monkeypatch):
    filed_ids, real_file = [], archive.file

    def file_and_note(store, sighted, *arguments, **how):
        filed_ids.extend(event.id for event, _ in sighted)
        return real_file(store, sighted, *arguments, **how)

    monkeypatch.setattr(archive, "file", file_and_note)
    async with World(store, max_store_bytes=400 * KIB) as world:
        await world.start_and_catch_up()
        flood = [challenge(number, at=now()) for number in range(150)]
        for event in flood:
            world.relay.add(event)
            await asyncio.sleep(0.1)
        assert store.game_count() < len(flood)
        flooded_at = now()
        await world.until(lambda: world.states()[0].caught_up_at > flooded_at)
        assert sorted(filed_ids) == sorted(event.id for event in flood)


@on_skipping_clock
async def test_a_catch_up_brings_a_game_that_a_full_store_refused(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        played, refused = old_match(), Match(start=now(), accepted=False)
        world.relay.add(*played.events)
        await world.until(lambda: world.verdict(played))
        budget.set_max_bytes(store, used(store) // 2)
        world.relay.add(refused.challenge)
        await world.until(lambda: budget.usage(store).refused_games, 10)
        budget.set_max_bytes(store, None)
        await world.until(lambda: world.verdict(refused), 130)


@on_skipping_clock
async def test_a_store_full_of_played_games_warns_refuses_new_ones_and_rules_on_those_it_has(store):
    def state():
        return health.check(store, Queues(store), now()).store

    async with World(store, max_store_bytes=400 * KIB) as world:
        await world.start_and_catch_up()
        running, statuses = old_match(), []
        world.relay.add(*running.events[:5])
        while not state().refused_games:
            world.relay.add(*old_match().events)
            await asyncio.sleep(1)
            statuses.append(state().status)
        assert list(dict.fromkeys(statuses)) == ["ok", "filling-up", "full"]
        games = store.game_count()
        world.relay.add(*old_match().events, *running.events, running.dispute(at=now()))
        assert (await world.ruling_on(running, 30))["result"] == "first"
        assert store.game_count() == games


@on_skipping_clock
async def test_with_the_reserve_spent_a_match_that_misses_a_move_waits_for_room(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(["h8", "a1"])
        last_move = match.events.pop()
        await world.kill("publisher")
        world.relay.add(*match.events, match.dispute(at=now()))
        await world.until(lambda: world.verdict(match).get("status") == "disputed")
        budget.set_max_bytes(store, used(store) // 2)
        world.relay.add(last_move)
        world.start("publisher")
        await asyncio.sleep(60)
        assert "room in the store" in world.verdict(match)["waiting_for"]
        budget.set_max_bytes(store, None)
        await world.until(lambda: world.verdict(match)["moves"] == ["h8", "a1"], 10)
        assert world.rulings() == []


@pytest.mark.parametrize("size", ["", "64", "1KB", "-1GB", "lots", "1e9"])
def test_a_size_that_is_no_budget_is_refused(size):
    result = arbiter("watcher", "--redis", "unix:///nowhere", "--max-store", size)
    assert result.exit_code == 2
    assert "such as 32MB or 2GB" in result.output


@on_skipping_clock
async def test_a_first_backfill_through_more_challenges_than_fit_loses_no_played_game(store):
    async with World(store, max_store_bytes=600 * KIB) as world:
        played = [old_match(days=30 + number) for number in range(5)]
        world.relay.add(*(event for match in played for event in match.events))
        world.relay.add(*(challenge(number, at=now() - number) for number in range(400)))
        await world.start_and_catch_up()
        await world.until(lambda: all(world.verdict(match).get("status") == "ended" for match in played), 30)
        assert used(store) < 600 * KIB


def test_strangers_cannot_keep_a_worker_judging_a_crowded_match(store):
    match = Match(BLACK_WINS)
    fill(store, [*match.events, STRANGER.sign(MOVE, [["g", match.id]], "junk", START)], NOW)
    housekeeping.sort_topic(store, match_ref(match.id), NOW, is_short_of_room=True)
    judge_all(store, NOW + limits.JUNK_WAIT_S)

    assert archive.file(store, [(match.dispute(STRANGER), None)], NOW + 10).games == []
    assert (judging.due_count(store, NOW + 10), judging.due_count(store, NOW + 10 + limits.JUNK_WAIT_S)) == (
        0,
        1,
    )
    assert archive.file(store, [(match.dispute(match.white), None)], NOW + 10).games == [match_ref(match.id)]
    assert judging.due_count(store, NOW + 10) == 1


@pytest.mark.parametrize("can_remember", [True, False])
@on_skipping_clock
async def test_a_rewrite_that_a_full_store_turned_away_never_counts(store, monkeypatch, can_remember):
    if not can_remember:
        monkeypatch.setattr(filing_plan, "MAX_TURNED_AWAY", 0)
    async with World(store, policy=Policy(dispute_wait_s=60)) as world:
        await world.start_and_catch_up()
        match = Match(start=now(), accepted=False)
        match.accept(match.white, at=now())
        for point in BLACK_WINS:
            world.relay.add(*match.events)
            await asyncio.sleep(2)
            match.play(point, at=now())
        world.relay.add(*match.events)
        await asyncio.sleep(2)
        budget.set_max_bytes(store, used(store) // 2)
        world.relay.add(
            match.move(2, "l8", at=match.events[2].created_at), match.resign(match.black, at=now())
        )
        await asyncio.sleep(5)
        budget.set_max_bytes(store, None)
        world.relay.add(match.dispute(at=now()))
        if can_remember:
            ruling = await world.ruling_on(match, 120)
            assert (ruling["result"], ruling["reason"]) == ("first", "five")
        else:
            await asyncio.sleep(120)
            assert world.rulings() == []
            assert "turned away" in world.verdict(match)["waiting_for"]
            assert list(archive.all_losses(store)) == [match_ref(match.id)]


def through_an_export(store, tmp_path):
    assert arbiter("export", "--redis", store.url, tmp_path / "export").exit_code == 0
    store._redis.flushall()
    assert arbiter("import", "--redis", store.url, tmp_path / "export").exit_code == 0


def test_junk_that_a_backup_restores_can_still_be_shed(store, tmp_path):
    match = Match(BLACK_WINS)
    fill(store, [*match.events, *map(challenge, range(30))], NOW)
    through_an_export(store, tmp_path)
    assert store.game_count() == 31
    budget.set_max_bytes(store, 1)
    housekeeping.shed(store, NOW)
    assert list(store.games()) == [[match_ref(match.id)]]


def test_events_that_name_their_game_last_of_many_are_restored_to_it(store, tmp_path):
    match, game = Match(BLACK_WINS[:-1]), Game()
    others = [["g", f"{number:064x}"] for number in range(6)]
    tags = [*others, ["g", match.id], ["ply", "9"], ["padding", "x" * 9000]]
    move = match.black.sign(MOVE, tags, "l8", match.time + 10)
    speech = next(iter(game.keys.values())).sign(SPEECH, [*others, ["g", game.id]], "Hello", game.now)
    fill(store, [*match.events, *game.events, move, speech], NOW)
    shedding.shed(store, bodies=[move.id])
    through_an_export(store, tmp_path)
    assert verdicts.get(store, match_ref(match.id)).status == "ended"
    assert speech in archive.in_topics(store, [f"table/{game.id}"])
