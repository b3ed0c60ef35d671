"""Relays that swallow rulings or demand work, and a clock that is set back."""

import asyncio
from itertools import pairwise

import pytest

from arbiter.publisher import miner
from arbiter.publisher.deliveries import MAX_SWALLOWED, SWALLOWED
from arbiter.publisher.relay_memory import demanded_bits
from engine.events import committed_work
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from engine.profiles import PROFILE
from tests.arbiter.service.test_publishing import deliveries, start_with
from tests.support import world as world_module
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import outbox, races, relay_answers


def sent(relay, kind=RULING):
    return [event for _, event in relay.published if event.kind == kind]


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
async def test_a_refused_profile_is_logged_and_gets_the_work_demanded(store, caplog):
    async with World(store, relays=2, name="Referee") as world:
        demanding, plain = world.relays
        demanding.work_bits = 12
        world.start("publisher")
        await world.until(lambda: demanding.of_kind(PROFILE), 30)
        await asyncio.sleep(30)
        assert [committed_work(event) for event in sent(demanding, PROFILE)] == [0, 12]
        assert [committed_work(event) for event in sent(plain, PROFILE)] == [0]
        refusals = [(line.notice, line.reason) for line in caplog.records if hasattr(line, "notice")]
        assert refusals == [("profile", "pow: 12 bits needed")]


@on_skipping_clock
async def test_setting_the_clock_back_changes_no_pacing(store, monkeypatch):
    async with World(store) as world:
        matches = [old_match() for _ in range(4)]
        for match in matches:
            match.dispute(at=now() - 3600)
        world.relay.clock = lambda epoch=world_module.EPOCH: epoch + asyncio.get_running_loop().time()
        world.relay.refuse = lambda _: len(world.relay.published) == 1 and "error: try again"
        await start_with(world, *matches)
        await world.until(world.rulings)
        monkeypatch.setattr(world_module, "EPOCH", world_module.EPOCH - 300)
        await asyncio.sleep(20)
        assert len(world.relay.of_kind(RULING)) == 4
        assert min(later - earlier for (earlier, _), (later, _) in pairwise(world.relay.published)) >= 3
