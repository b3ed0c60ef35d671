"""Faults that the other files try one at a time, met together."""

import asyncio

import pytest

from arbiter.publisher import deliveries, miner
from arbiter.publisher.case import Cases
from arbiter.publisher.publisher import Publisher
from arbiter.settings import Settings
from engine.events import committed_work
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.arbiter.service.test_delivery import sent
from tests.arbiter.service.test_lying_relays import (
    PAGE,
    problem,
    resigned_match,
    three_relays,
    time_to_rule,
    with_dense_second,
)
from tests.arbiter.service.test_publishing import start_with
from tests.arbiter.service.test_racing import due_at, ready
from tests.support import lies
from tests.support import world as world_module
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.network import world_in_memory
from tests.support.relay import FaultyRelay
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import StoreLost, archive, coverage, outbox, own_keys, races, redis_keys


def set_clock_back(monkeypatch, by_s):
    monkeypatch.setattr(world_module, "EPOCH", world_module.EPOCH - by_s)


def answer_after(relay, delay_s):
    handle = relay.handle
    relay.handle = lambda *frame: asyncio.get_running_loop().call_later(delay_s, handle, *frame)


def disputed_dense_matches(relays, count):
    matches = [with_dense_second(PAGE + 1) for _ in range(count)]
    for match in matches:
        match.dispute(at=now())
        for relay in relays:
            relay.add(*match.events)
    return matches


@on_skipping_clock
async def test_a_dense_second_withholds_even_when_its_relay_has_stalled_on_another_match(store):
    async with three_relays(store) as world:
        honest = world.relays[2]
        disputed_dense_matches([honest], 1)
        world.start()
        await asyncio.sleep(10)
        coverage.note_stall(store, honest.url, coverage.Stall(now(), "another match"))
        await asyncio.sleep(coverage.GRACE_S + 5)
        assert problem(world, honest).is_left_out
        assert world.rulings() == []


@on_skipping_clock
async def test_a_line_of_dense_matches_does_not_get_an_honest_relay_left_out(store):
    async with three_relays(store) as world:
        honest = world.relays[2]
        matches = disputed_dense_matches([honest], 6)
        world.start("watcher")
        await asyncio.sleep(10)
        await world.kill()
        answer_after(honest, 0.5)
        for match in matches:  # As if none had been read yet.
            store._redis.hdel(redis_keys.TOPIC_INFO + match_ref(match.id), f"dense {honest.url}")
        world.start()
        await asyncio.sleep(70)
        assert (world.states()[2].stall, world.rulings()) == (None, [])


@on_skipping_clock
async def test_a_relay_that_never_finishes_gains_no_time_by_hanging_up(store):
    async with three_relays(store) as world:
        liar, match = world.relays[2], resigned_match()
        world.relay.add(*match.events)
        liar.lie = lies.endless_pages

        async def keep_hanging_up():
            while True:
                await asyncio.sleep(25)
                liar.hang_up()

        world.start()
        hanging_up = asyncio.create_task(keep_hanging_up())
        assert await time_to_rule(world, match) < 45
        hanging_up.cancel()


@on_skipping_clock
async def test_a_long_honest_backfill_is_not_left_out_for_one_failed_read(store):
    async with three_relays(store) as world:
        slow = world.relays[2]
        for number in range(100):
            slow.add(*Match(BLACK_WINS, start=now() - 10**7 - 300 * number).events)
        answer_after(slow, 8)
        world.start()
        await asyncio.sleep(20)

        def refuse_once(request):
            slow.lie = None
            request.say("CLOSED", "error: shutting down")
            return True

        slow.lie = refuse_once
        await world.idle(coverage.LEFT_OUT_AFTER_S + 10)
        assert (problem(world, slow).kind, problem(world, slow).is_left_out) == ("catching-up", False)


@on_skipping_clock
async def test_a_copy_is_not_dated_before_its_ruling_when_the_clock_is_set_back(store, monkeypatch):
    async with World(store) as world:
        world.relay.work_bits = 12
        world.relay.refuse = lambda _: len(world.relay.published) == 1 and set_clock_back(monkeypatch, 300)
        await start_with(world, disputed_match())
        await world.until(lambda: world.relay.of_kind(RULING), 20)
        ruling, copy = sent(world.relay)
        assert copy.created_at >= ruling.created_at


@pytest.mark.parametrize("step_s", [-300, 2])
@on_skipping_clock
async def test_a_heavy_match_is_dated_at_its_judging_and_not_sent_before(store, monkeypatch, step_s):
    monkeypatch.setattr(archive, "event_count", lambda *_: 10**6)
    examine, judged_at = Publisher._examine, []

    def examine_as_the_clock_steps(self, readiness, game_ref, moment):
        set_clock_back(monkeypatch, 0 if judged_at else -step_s)
        judged_at.append(int(moment))
        return examine(self, readiness, game_ref, moment)

    async with World(store) as world:
        await ready(world)
        monkeypatch.setattr(Publisher, "_examine", examine_as_the_clock_steps)
        world.relay.add(*disputed_match().events)
        await asyncio.sleep(10)
        assert [ruling.created_at for ruling in world.rulings()] == (judged_at[:1] if step_s > 0 else [])


@on_skipping_clock
async def test_a_prepared_ruling_waits_for_its_second_when_the_clock_is_set_back(store, monkeypatch):
    async with World(store) as world:
        await ready(world)
        second = int(now()) + 10
        world.relay.add(*due_at(second).events)
        await asyncio.sleep(8)
        set_clock_back(monkeypatch, 70)
        await world.until(world.rulings)
        ((sent_at, ours),) = world.relay.published
        assert (int(sent_at), ours.created_at, committed_work(ours)) == (second, second, 12)


@on_skipping_clock
async def test_a_demand_for_work_is_met_after_any_number_of_passing_refusals(store):
    async with World(store, spacing_s=0.01) as world:
        relay, match = world.relay, disputed_match()
        relay.work_bits = 12
        relay.refuse = lambda _: len(relay.published) <= deliveries.MAX_REFUSALS and "error: try again"
        await start_with(world, match)
        await world.until(lambda: world.verdict(match)["ruling"], 60)


@on_skipping_clock
async def test_a_swallowed_copy_is_sent_again_as_it_was_after_a_change_of_key(store):
    async with World(store) as world:
        relay, match = world.relay, disputed_match()
        relay.work_bits, relay.swallow = 12, lambda _: len(relay.published) == 2
        await start_with(world, match)
        await world.until(lambda: len(relay.published) == 2)
        await world.kill("publisher")
        world.key = key("new arbiter")
        own_keys.hand_over(store, world.key.pubkey)
        world.start("publisher")
        await world.until(lambda: world.verdict(match)["ruling"], 20)
        _, copy, again = sent(relay)
        assert (again, races.won_and_lost(store)) == (copy, (1, 0))


@on_skipping_clock
async def test_a_publisher_that_loses_its_lock_while_mining_stores_no_copy(store, monkeypatch):
    is_lost, nonce_tag = asyncio.Event(), miner.nonce_tag

    def confirm_lock():
        if is_lost.is_set():
            raise StoreLost("the lock has expired")

    async def mine_past_the_lock(search):
        await asyncio.sleep(0.3)
        is_lost.set()
        return await nonce_tag(search)

    monkeypatch.setattr(miner, "nonce_tag", mine_past_the_lock)
    async with World(store) as world:
        match = disputed_match()
        world.relay.add(*match.events)
        world.start("watcher")
        settings = Settings(relays=[world.relay.url], work_bits=13)
        with pytest.raises(ExceptionGroup):
            async with asyncio.timeout(20):
                await Publisher(store, settings, world.key, now, confirm_lock=confirm_lock).run()
        (signed,) = outbox.signed(store, match_ref(match.id))
        assert (signed.copies, world.relay.published) == ([], [])


@on_skipping_clock
async def test_a_flood_and_a_relay_that_takes_nothing_do_not_grow_the_outbox(store, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_UNSENT", 2)
    async with world_in_memory(store, [FaultyRelay(now), FaultyRelay(now)]) as world:
        world.relays[1].refuse = lambda _: "error: disk full"
        await start_with(world, *(disputed_match() for _ in range(5)))
        await world.until(lambda: len(world.relay.of_kind(RULING)) == 5, 30)
        await asyncio.sleep(5)
        assert outbox.unsent_count(store) == 2


@on_skipping_clock
async def test_a_signed_ruling_whose_match_trips_the_judge_holds_up_no_other(store, monkeypatch):
    async with World(store) as world:
        broken, other, open_case = disputed_match(), old_match(), Cases.open
        world.relay.refuse = lambda event: event.tag("g") == broken.id and "error: try again"
        await start_with(world, broken)
        await world.until(world.rulings)

        def fail_on_broken(cases, game_ref, moment):
            assert game_ref != match_ref(broken.id)
            return open_case(cases, game_ref, moment)

        monkeypatch.setattr(Cases, "open", fail_on_broken)
        await asyncio.sleep(10)
        world.relay.add(*other.events)
        assert await time_to_rule(world, other) < 5
