"""A signed ruling on its way, past refusals, swallowing, demands for work and restarts."""

import asyncio
from itertools import pairwise

import pytest

from arbiter.publisher import miner
from arbiter.publisher.case import Cases
from arbiter.publisher.deliveries import MAX_REFUSALS, MAX_SWALLOWED, SWALLOWED
from arbiter.publisher.publisher import Publisher
from arbiter.publisher.relay_memory import demanded_bits
from arbiter.settings import Settings
from engine.events import committed_work
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.matches import key
from tests.support.network import world_in_memory
from tests.support.refereeing import deliveries, sent, start_with, time_to_rule
from tests.support.relay import FaultyRelay
from tests.support.world import EPOCH, World, disputed_match, now, old_match, on_skipping_clock, step_clock
from workers.store import StoreLost, outbox, races, relay_answers


@pytest.mark.parametrize("settled_by", ["ruling", "agreement"])
@on_skipping_clock
async def test_a_waiting_ruling_is_dropped_once_others_settle_the_match(store, settled_by):
    async with World(store) as world:
        match = old_match()
        match.dispute(at=now() - 60)
        world.relay.refuse = lambda _: "error: try again"
        await start_with(world, match)
        await world.until(world.rulings)
        if settled_by == "ruling":  # Ours would still come before a later one.
            world.relay.add(match.ruling(key("rival"), "first", at=match.events[-1].created_at))
        else:
            world.relay.add(
                *(match.result(player, "first", at=now()) for player in (match.black, match.white))
            )
        world.relay.refuse = lambda _: None
        await asyncio.sleep(60)
        assert len(world.relay.published) == 1
        assert deliveries(world, match) == [{world.relay.url: "dropped"}]
        assert races.won_and_lost(store) == (0, settled_by == "ruling")


@on_skipping_clock
async def test_a_restart_sends_the_same_bytes_and_keeps_the_spacing(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.refuse = lambda _: "error: try again"
        await start_with(world, match, disputed_match())
        for count in 1, 2, 3:
            await world.until(lambda count=count: len(world.relay.published) == count)
            await world.kill("publisher")
            world.start("publisher")
        world.relay.refuse = lambda _: None
        await world.ruling_on(match)
        assert min(later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)) >= 3


@on_skipping_clock
async def test_a_refusal_without_a_prefix_is_retried_with_backoff_and_then_given_up(store):
    async with World(store, spacing_s=0.3) as world:
        match = disputed_match()
        world.relay.refuse = lambda _: "we do not know you"
        await start_with(world, match)
        await world.until(lambda: deliveries(world, match) == [{world.relay.url: "refused"}], 2000)
        waits_s = [later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)]
        assert len(waits_s) == MAX_REFUSALS - 1
        assert waits_s[7] > 1.9 * waits_s[6] > 35
        assert "we do not know you" in world.verdict(match)["waiting_for"]


@on_skipping_clock
async def test_work_is_mined_before_signing(store):
    async with World(store, work_bits=10) as world:
        match = disputed_match()
        world.relay.refuse = lambda event: committed_work(event) < 10 and "pow: 10 bits needed"
        await start_with(world, match)
        assert (await world.ruling_on(match))["result"] == "first"


def answers(world, relay):
    return relay_answers.by_relay(world.store).get(relay.url, relay_answers.RelayAnswers())


@on_skipping_clock
async def test_a_swallowed_ruling_is_sent_three_times_and_wins_no_race(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.swallow = lambda _: True
        await start_with(world, match)
        await world.until(lambda: answers(world, world.relay).swallows, 10)
        await asyncio.sleep(100)
        assert sent(world.relay) == world.rulings() * MAX_SWALLOWED
        assert deliveries(world, match) == [{world.relay.url: "refused"}]
        assert SWALLOWED in world.verdict(match)["waiting_for"]
        assert (world.verdict(match)["status"], races.won_and_lost(store)) == ("disputed", (0, 0))


@on_skipping_clock
async def test_a_ruling_that_is_swallowed_once_gets_there_and_clears_the_relay(store):
    async with World(store) as world:
        match = disputed_match()
        world.relay.swallow = lambda _: len(world.relay.published) == 1
        await start_with(world, match)
        await world.until(lambda: deliveries(world, match) == [{world.relay.url: "accepted"}], 15)
        assert sent(world.relay) == world.rulings() * 2
        assert not answers(world, world.relay).swallows
        assert races.won_and_lost(store) == (1, 0)


@on_skipping_clock
async def test_a_relay_that_will_not_be_read_is_not_believed_and_not_sent_more(store):
    async with World(store) as world:
        match = disputed_match()

        def swallow_and_close(_):
            world.relay.members = set()
            return True

        world.relay.swallow = swallow_and_close
        await start_with(world, match)
        await world.until(lambda: deliveries(world, match) == [{world.relay.url: "accepted"}], 60)
        assert (len(sent(world.relay)), races.won_and_lost(store)) == (1, (0, 0))


@pytest.mark.parametrize(
    ("message", "bits"),
    [
        ("pow: 12 bits needed", 12),
        ("ERROR: pow: difficulty 8 is less than 30", 30),
        ("pow: NIP-13 difficulty 8<10", 10),
        ("pow: try 99999999999 or 999", 0),
        ("pow: more", 0),
        ("rate-limited: wait 20 s", 0),
    ],
)
def test_a_demand_for_work_is_read_from_the_refusal(message, bits):
    assert demanded_bits(message) == bits


@on_skipping_clock
async def test_a_demand_for_work_is_met_and_remembered_over_a_restart(store):
    async with World(store) as world:
        first, second = disputed_match(), disputed_match()
        world.relay.work_bits = 14
        await start_with(world, first)
        await world.until(lambda: world.verdict(first)["ruling"], 20)
        await asyncio.sleep(2)
        await world.kill("publisher")
        world.start("publisher")
        world.relay.add(*second.events)
        await world.until(lambda: world.verdict(second).get("ruling"), 20)
        assert [committed_work(event) for event in sent(world.relay)] == [miner.LEAST_BITS, 14, 14]
        refused, copy, _ = sent(world.relay)
        assert (refused.tags[:-1], refused.content) == (copy.tags[:-1], copy.content)
        found = answers(world, world.relay)
        assert (found.refusal, found.is_refusing, found.work_bits) == ("pow: 14 bits needed", False, 14)


@on_skipping_clock
async def test_a_demand_over_the_limit_is_shown_and_is_met_once_the_limit_is_raised(store):
    async with World(store, max_work_bits=10) as world:
        match = disputed_match()
        world.relay.work_bits = 12
        await start_with(world, match)
        await asyncio.sleep(70)
        assert (len(sent(world.relay)), answers(world, world.relay).is_refusing) == (1, True)
        assert "pow: 12 bits needed" in world.verdict(match)["waiting_for"]
        await world.kill("publisher")
        world.settings["max_work_bits"] = 12
        world.start("publisher")
        await world.until(lambda: world.verdict(match)["ruling"], 20)


@on_skipping_clock
async def test_mining_for_one_relay_holds_up_no_other(store, monkeypatch):
    nonce_tag = miner.nonce_tag

    async def endless_at_24_bits(search):
        await asyncio.sleep(10**6 if search.bits == 24 else 0)
        return await nonce_tag(search)

    monkeypatch.setattr(miner, "nonce_tag", endless_at_24_bits)
    async with World(store, relays=3) as world:
        greedy, modest, plain = world.relays
        greedy.work_bits, modest.work_bits = 24, 13
        await start_with(world, *(disputed_match() for _ in range(3)))
        await world.until(lambda: len(plain.of_kind(RULING)) == len(modest.of_kind(RULING)) == 3, 25)
        assert (len(sent(plain)), len(sent(modest)), len(sent(greedy))) == (3, 4, 1)


@on_skipping_clock
async def test_a_ruling_outlives_a_helper_that_cannot_be_started(store, monkeypatch):
    async with World(store, work_bits=13) as world:
        match = disputed_match()
        with monkeypatch.context() as broken:
            broken.setattr(miner.sys, "executable", "/no/such/python")
            await start_with(world, match)
            (signed,) = await world.until(lambda: outbox.signed(store, match_ref(match.id)))
            await asyncio.sleep(5)
            (signed,) = outbox.signed(store, signed.game)
            assert "cannot start a process" in signed.relays[world.relay.url].message
        await world.ruling_on(match, 30)


@on_skipping_clock
async def test_setting_the_clock_back_changes_no_pacing(store):
    async with World(store) as world:
        matches = [old_match() for _ in range(4)]
        for match in matches:
            match.dispute(at=now() - 3600)
        world.relay.clock = lambda: EPOCH + asyncio.get_running_loop().time()
        world.relay.refuse = lambda _: len(world.relay.published) == 1 and "error: try again"
        await start_with(world, *matches)
        await world.until(world.rulings)
        step_clock(-300)
        await asyncio.sleep(20)
        assert len(world.relay.of_kind(RULING)) == 4
        assert min(later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)) >= 3


@on_skipping_clock
async def test_a_copy_is_not_dated_before_its_ruling_when_the_clock_is_set_back(store):
    async with World(store) as world:
        world.relay.work_bits = 12
        world.relay.refuse = lambda _: len(world.relay.published) == 1 and step_clock(-300)
        await start_with(world, disputed_match())
        await world.until(lambda: world.relay.of_kind(RULING), 20)
        ruling, copy = sent(world.relay)
        assert copy.created_at >= ruling.created_at


@on_skipping_clock
async def test_a_demand_for_work_is_met_after_any_number_of_passing_refusals(store):
    async with World(store, spacing_s=0.01) as world:
        relay, match = world.relay, disputed_match()
        relay.work_bits = 12
        relay.refuse = lambda _: len(relay.published) <= MAX_REFUSALS and "error: try again"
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
        store.hand_over(world.key.pubkey)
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
                await Publisher(
                    store, settings, world.key, lambda _: None, now, confirm_lock=confirm_lock
                ).run()
        (signed,) = outbox.signed(store, match_ref(match.id))
        assert (signed.copies, world.relay.published) == ([], [])


@on_skipping_clock
async def test_a_flood_and_a_relay_that_takes_nothing_do_not_grow_the_outbox(store):
    async with world_in_memory(store, [FaultyRelay(now), FaultyRelay(now)], max_unsent=2) as world:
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
