"""Several relays as one: limits, silence, and subscriptions that come back."""

import asyncio

import pytest

from arbiter.errors import ArbiterError
from arbiter.relay.pool import RelayPool
from arbiter.relay.silences import REMEMBERED_S, Silences
from arbiter.relay.socket import RelayError
from tests.arbiter.relay.helpers import ANN, NOTES, in_background, note, pool_of, timed
from tests.support import lies
from tests.support.relay import FaultyRelay
from tests.support.world import now, on_skipping_clock


@on_skipping_clock
async def test_heavy_events_use_up_only_their_own_filters_bytes():
    relay, light = FaultyRelay(now), ANN.sign(2, [], "light", int(now()) - 100)
    relay.add(light, *(note("x" * 10_000, age_s) for age_s in range(30)))
    async with pool_of(relay) as relays:
        events, failures = await relays.read([{"kinds": [1]}, {"kinds": [2]}], max_bytes=100_000)
        assert (len(events), light in events) == (10, True)
        assert failures == {relay.url: "it holds over 100,000 bytes of such events"}
        assert (await relays.read(NOTES, max_bytes=320_000)).failures == {}


@on_skipping_clock
async def test_a_subscription_starts_again_when_a_read_finds_its_connection_silent():
    relay, pushed, starts = FaultyRelay(now), [], []
    async with (
        pool_of(relay) as relays,
        in_background(relays.follow(NOTES, pushed.append, lambda: starts.append(1))),
    ):
        relay.go_silent()
        with pytest.raises(RelayError):
            await relays.read(NOTES)
        await asyncio.sleep(2)
        relay.add(note("back"))
        await asyncio.sleep(1)
    assert (len(starts), len(pushed)) == (2, 1)


@pytest.mark.parametrize("first_call", ["read", "publish"])
@on_skipping_clock
async def test_a_mute_relay_costs_one_short_wait_and_is_back_when_it_answers(first_call):
    good, mute = FaultyRelay(now), FaultyRelay(now, is_mute=True)
    async with pool_of(good, mute) as relays:
        took_s, _ = await timed(relays.read(NOTES) if first_call == "read" else relays.publish(note("first")))
        assert 2 <= took_s < 3
        for _ in range(30):
            read_s, (_, failures) = await timed(relays.read(NOTES))
            publish_s, receipts = await timed(relays.publish(note()))
            assert read_s + publish_s < 0.2
            assert failures == {mute.url: "no answer in 2 s"}
            assert [receipt.accepted for receipt in receipts.values()] == [True, False]
            await asyncio.sleep(1)
        mute.is_mute = False
        await asyncio.sleep(45)
        assert (await relays.read(NOTES)).failures == {}


@on_skipping_clock
async def test_a_later_command_does_not_wait_for_a_mute_relay_and_uses_it_once_it_answers(tmp_path):
    good, mute = FaultyRelay(now), FaultyRelay(now, is_mute=True)

    async def command():
        """Whether it waited, and whether the second relay took its event."""
        async with pool_of(good, mute, silences=Silences(tmp_path, now)) as relays:
            took_s, receipts = await timed(relays.publish(note(str(now()))))
        return took_s > 0.5, receipts[mute.url].accepted

    assert [await command() for _ in range(3)] == [(True, False), (False, False), (False, False)]
    await asyncio.sleep(REMEMBERED_S)
    assert [await command() for _ in range(2)] == [(True, False), (False, False)]
    mute.is_mute = False
    assert await command() == (False, True)
    honest = mute.handle
    mute.handle = lambda *frame: asyncio.get_running_loop().call_later(1, honest, *frame)
    assert await command() == (True, True)


@pytest.mark.parametrize("lag_s", [0.2, 1])
@on_skipping_clock
async def test_a_relay_that_is_back_gets_our_event_and_is_read_whole_once_it_begins_to_answer(
    tmp_path, lag_s
):
    good, back, silences = FaultyRelay(now), FaultyRelay(now), Silences(tmp_path, now)
    honest, theirs, ours = back.handle, note("theirs"), note("ours")
    back.handle = lambda *frame: asyncio.get_running_loop().call_later(lag_s, honest, *frame)
    back.add(theirs)
    silences.note(pool_of(good, back).urls[1])
    async with pool_of(good, back, silences=silences) as relays:
        found = await relays.read([{"kinds": [2]}, *NOTES])
        assert found.events == [theirs] if lag_s < 0.25 else back.url in found.failures
        await relays.publish(ours)
        await asyncio.sleep(lag_s)
    assert ours.id in back.events


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"nan", b"1e99"])
def test_a_damaged_note_of_silence_is_no_note(tmp_path, damage):
    Silences(tmp_path).note("ws://relay")
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(damage)
    assert not Silences(tmp_path).is_recent("ws://relay")


@on_skipping_clock
async def test_silences_that_cannot_be_noted_are_no_error(tmp_path):
    (home := tmp_path / "a file").touch()
    async with pool_of(FaultyRelay(now), FaultyRelay(now, is_mute=True), silences=Silences(home)) as relays:
        assert len((await relays.read(NOTES)).failures) == 1


@on_skipping_clock
async def test_a_slow_relay_is_waited_for_once_it_has_answered():
    relays = FaultyRelay(now), FaultyRelay(now)
    honest = relays[1].handle
    relays[1].handle = lambda *frame: asyncio.get_running_loop().call_later(4, honest, *frame)
    relays[1].add(note())
    async with pool_of(*relays) as pool:
        assert (await pool.read(NOTES)).failures
        await asyncio.sleep(5)
        assert await pool.read(NOTES) == (list(relays[1].events.values()), {})


@on_skipping_clock
async def test_a_relay_that_was_left_out_is_asked_when_no_other_answers():
    good, mute = FaultyRelay(now), FaultyRelay(now, is_mute=True)
    async with pool_of(good, mute) as relays:
        await relays.read(NOTES)
        good.refuse, mute.is_mute = lambda _: "blocked: no", False
        mute.hang_up()
        assert (await relays.publish(note()))[mute.url].accepted


@on_skipping_clock
async def test_waiting_for_a_slot_is_not_taken_for_silence():
    quick, busy = FaultyRelay(now), FaultyRelay(now)
    busy.refuse = lambda _: len(busy.published) == 1 and "rate-limited: slow down"
    async with pool_of(quick, busy, spacing_s=3) as relays:
        assert all(receipt.accepted for receipt in (await relays.publish(note())).values())


@on_skipping_clock
async def test_a_relay_that_makes_up_pages_is_left_out():
    good, liar = FaultyRelay(now), FaultyRelay(now, lie=lies.endless_acceptances)
    good.add(note())
    async with pool_of(good, liar) as relays:
        events, failures = await relays.read(NOTES)
        assert (events, list(failures)) == (list(good.events.values()), [liar.url])
        liar.requests.clear()
        await relays.read(NOTES)
        assert liar.requests == []


@on_skipping_clock
async def test_an_event_that_may_have_been_stored_is_named_in_the_error():
    async with pool_of(FaultyRelay(now, is_mute=True)) as relays:
        event, began_at = note(), now()
        with pytest.raises(RelayError, match=event.id):
            await relays.publish_or_raise(event)
        assert now() - began_at < 15


def test_only_relays_on_this_machine_may_be_hurried():
    with pytest.raises(ArbiterError, match="only for relays on this machine"):
        RelayPool(["ws://127.0.0.1:1", "wss://relay.invalid"], spacing_s=1)
