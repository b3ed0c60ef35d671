"""What is read from a relay, in what order, and again after an outage."""

import asyncio

from arbiter.watcher import intake
from engine.evidence import DAY_S
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE
from engine.profiles import PROFILE, name_in, profile_topic
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers import jobs
from workers.store import archive, lists, selecting, topics


def all_events(matches):
    return [event for match in matches for event in match.events]


def history(count, days=30):
    return [Match(BLACK_WINS, start=now() - days * DAY_S - 300 * number) for number in range(count)]


@on_skipping_clock
async def test_challenges_are_read_first_then_acceptances_and_each_event_is_verified_once(store, monkeypatch):
    verified = []
    real = intake.is_genuine
    monkeypatch.setattr(intake, "is_genuine", lambda event: verified.append(event) or real(event))
    async with World(store, relays=3) as world:
        events = all_events(history(60))
        for relay in world.relays:
            relay.add(*events)
        await world.start_and_catch_up()
    assert len(verified) == archive.count(store) == len(events)
    assert list(dict.fromkeys(event.kind for event in verified)) == [CHALLENGE, ACCEPT, MOVE]


@on_skipping_clock
async def test_a_restart_reads_what_it_missed_and_not_all_history(store):
    async with World(store) as world:
        world.relay.add(*all_events(history(100)))
        await world.start_and_catch_up()
        await world.kill()
        await asyncio.sleep(DAY_S / 1000)
        missed = disputed_match()
        world.relay.add(*missed.events)
        world.relay.served = 0
        world.start()
        assert (await world.ruling_on(missed, 15))["result"] == "first"
        assert world.relay.served < 100


@on_skipping_clock
async def test_a_match_that_one_relay_brings_late_is_read_from_those_that_have_caught_up(store):
    async with World(store, relays=2) as world:
        early, late = world.relays
        await world.start_and_catch_up()
        await world.kill()
        match = disputed_match()
        first_move = next(event for event in match.events if event.kind == MOVE)
        early.add(first_move)
        late.add(*(event for event in match.events if event is not first_move))
        late.down = True
        world.start()
        await asyncio.sleep(2)
        late.down = False
        assert (await world.ruling_on(match, 15))["result"] == "first"


@on_skipping_clock
async def test_a_backfill_goes_on_where_it_was_cut_off(store):
    async with World(store, [FaultyRelay(now, page_size=10)]) as world:
        events = all_events(history(100))
        world.relay.add(*events)
        real = world.relay.handle

        def hang_up_often(client, text):
            real(client, text)
            if text.startswith('["REQ"') and len(world.relay.requests) % 60 == 0:
                world.relay.hang_up()

        world.relay.handle = hang_up_often
        await world.start_and_catch_up()
        assert archive.count(store) == len(events)


@on_skipping_clock
async def test_a_backfill_judges_no_match_before_its_moves_and_leaves_none_waiting(store, monkeypatch):
    judged = []
    real_judge = jobs.judge_game
    monkeypatch.setattr(jobs, "judge_game", lambda *args: judged.append(args[1]) or real_judge(*args))
    async with World(store) as world:
        matches, unplayed = history(3), old_match(days=40)
        world.relay.add(*all_events(matches), unplayed.challenge)
        real = world.relay.handle

        def serve_moves_slowly(client, text):
            asyncio.get_running_loop().call_later(2 if str(MOVE) in text else 0, real, client, text)

        world.relay.handle = serve_moves_slowly
        began_at = now()
        world.start()
        await world.until(lambda: lists.size(store, "matches/status/ended") == 3)
        await world.until(lambda: len(set(judged)) == 4)
        assert len(judged) == 4
        assert now() - began_at < 30


@on_skipping_clock
async def test_a_dispute_is_read_ahead_of_a_backfill(store):
    async with World(store, [FaultyRelay(now, page_size=10)]) as world:
        match, events = old_match(days=60), all_events(history(400))
        world.relay.add(*match.events, *events)
        real = world.relay.handle

        def page_slowly(client, text):  # Or the backfill could end within a new publisher's 3 s.
            if '"until"' in text:
                asyncio.get_running_loop().call_later(0.5, real, client, text)
            else:
                real(client, text)

        world.relay.handle = page_slowly
        world.start()
        await world.until(lambda: archive.count(store))
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match))["result"] == "first"
        assert archive.count(store) < len(events)


@on_skipping_clock
async def test_a_challenge_that_comes_late_triggers_a_read_of_its_match(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(days=30)
        world.relay.add(*match.events[1:], push=False)
        world.relay.add(match.challenge)
        await world.until(lambda: world.verdict(match).get("status") == "ended", 5)


@on_skipping_clock
async def test_an_old_game_wakes_on_its_next_event(store):
    async with World(store) as world:
        match = old_match(WHITE_WINS, days=30)
        world.relay.add(*match.events[:-1])
        await world.start_and_catch_up()
        await world.kill()
        world.relay.add(match.events[-1])
        await world.start_and_catch_up()
        assert world.verdict(match)["status"] == "overdue"
        world.relay.add(match.result(match.white, "second", at=now()))
        await world.until(lambda: world.verdict(match)["status"] == "ended", 130)


@on_skipping_clock
async def test_a_relay_that_demands_nip_42_is_read_and_written(store):
    async with World(store, [FaultyRelay(now, require_auth=True)]) as world:
        match = disputed_match()
        world.relay.add(*match.events)
        world.start()
        assert (await world.ruling_on(match, 30))["result"] == "first"


@on_skipping_clock
async def test_a_first_profile_is_picked_up_a_minute_after_the_keys_last_game(store):
    async with World(store, round_s=20) as world:
        await world.start_and_catch_up()
        match = Match(BLACK_WINS, now() - 200)
        for player in (match.black, match.white):
            match.result(player, "first")
        world.relay.add(*match.events)
        await world.until(lambda: world.verdict(match).get("status") == "final")
        await asyncio.sleep(60)

        world.relay.add(match.black.sign(PROFILE, [], '{"name":"Late"}', int(now())))

        await world.until(
            lambda: name_in(selecting.topic_evidence(store, profile_topic(match.black.pubkey), now()).events),
            30,
        )
        assert profile_topic(match.white.pubkey) in topics.active(store, now() + 2 * DAY_S)
