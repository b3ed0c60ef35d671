"""Complete reading: what is asked of the relays, and when a ruling may rely on it."""

import asyncio

from arbiter.watcher import intake
from engine.evidence import DAY_S
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, RULING
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers import health, jobs
from workers.queue import Queues
from workers.store import archive, outbox, verdicts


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
        await world.until(lambda: verdicts.list_size(store, "matches/status/ended") == 3)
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
async def test_with_one_of_three_relays_never_up_rulings_go_out_after_30_s(store):
    async with World(store, relays=3) as world:
        match = disputed_match()
        world.relay.add(*match.events)
        await world.relays[2].stop()
        started_at = now()
        world.start()
        await world.until(lambda: world.verdict(match).get("waiting_for"))
        assert f"{world.relays[2].url} (not connected)" in world.verdict(match)["waiting_for"]
        await world.ruling_on(match)
        assert 30 <= world.rulings()[0].created_at - started_at < 35

        await world.relays[2].listen()
        await world.until(lambda: world.relays[2].of_kind(RULING) == world.rulings(), 30)


@on_skipping_clock
async def test_a_relay_that_goes_down_is_waited_for_5_minutes_and_two_of_three_for_ever(store):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await world.relays[2].stop()
        stopped_at, first, second = now(), disputed_match(), disputed_match()
        world.relay.add(*first.events)
        await world.ruling_on(first)
        assert 290 <= world.rulings()[0].created_at - stopped_at < 305

        await world.relays[1].stop()
        await asyncio.sleep(1)
        world.relay.add(*second.events)
        await asyncio.sleep(400)
        assert world.rulings(second) == []
        assert world.relays[1].url in world.verdict(second)["waiting_for"]


@on_skipping_clock
async def test_after_our_own_outage_the_slowest_relay_is_not_left_out(store):
    async with World(store, relays=3) as world:
        await world.start_and_catch_up()
        await world.kill()
        await asyncio.sleep(400)
        match, slow = old_match(WHITE_WINS), world.relays[2]
        slow.add(match.events.pop())
        match.dispute(at=now())
        world.relay.add(*match.events)
        await slow.stop()
        world.start()
        await asyncio.sleep(14)
        await slow.listen()
        assert (await world.ruling_on(match))["result"] == "second"


@on_skipping_clock
async def test_a_gap_blocks_only_its_own_match(store):
    async with World(store, [FaultyRelay(now, page_size=50)]) as world:
        dense, other = disputed_match(), disputed_match()
        for number in range(60):
            dense.move(2, f"junk {number}", at=dense.time)
        world.relay.add(*dense.events, *other.events)
        world.start()
        await world.ruling_on(other, 30)
        await world.until(lambda: not outbox.unsent_count(store), 5)  # It is read back.
        await asyncio.sleep(10)  # The catch-up and the urgent read each meet the gap once.
        world.relay.requests.clear()
        await asyncio.sleep(40)
        assert world.rulings(dense) == []
        assert f"more events than {world.relay.url} will return" in world.verdict(dense)["waiting_for"]
        assert len(world.relay.requests) < 10


@on_skipping_clock
async def test_a_second_that_fills_a_page_is_withheld_and_not_late_until_it_can_be_read(store):
    async with World(store, [FaultyRelay(now, page_size=50)]) as world:
        match = disputed_match()
        for number in range(60):
            match.move(2, f"junk {number}", at=match.time)
        world.relay.add(*match.events)
        world.start()
        await asyncio.sleep(700)
        state = health.check(store, Queues(store), now())
        assert (state.on_time, state.rulings_due, state.rulings_withheld) == (True, 0, 1)

        world.relay.page_size = 500
        assert (await world.ruling_on(match, 300))["result"] == "first"
        await world.until(lambda: not health.check(store, Queues(store), now()).rulings_withheld, 30)
