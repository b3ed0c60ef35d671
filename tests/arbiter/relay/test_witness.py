import asyncio

import pytest

from arbiter.relay.witness import SteadyClock, Witness
from tests.arbiter.relay.helpers import NOTES, in_background, note, pool_of
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.world import now, on_skipping_clock


class Sightings(dict):
    def take(self, event, sighting):
        self.setdefault(event.id, sighting)


def test_the_steady_clock_keeps_its_order_when_the_system_clock_is_set_back():
    readings = iter([1000, 1000, 1000, 900, 910, 1000, 1020, 5000])
    clock = SteadyClock(lambda: next(readings))
    times = [clock() for _ in range(7)]
    assert times == sorted(set(times))
    assert times == pytest.approx([1000, 1000, 1000, 1001, 1010, 1020, 5000])
    assert SteadyClock(lambda: 900, not_before=1000)() > 1000


@on_skipping_clock
async def test_a_read_that_overtakes_a_push_leaves_the_sighting_to_it():
    relay, sightings = FaultyRelay(now, push_delay_s=STRFRY_PUSH_DELAY_S), Sightings()
    async with pool_of(relay) as relays:
        witness = Witness(relays, now)
        async with in_background(witness.follow(NOTES, sightings.take)):
            pushed, unpushed, stored_at = note("pushed"), note("unpushed"), now()
            relay.add(pushed)
            relay.add(unpushed, push=False)
            await witness.reading({relay.url: stored_at - 50}, sightings.take, sightings.__contains__).read(
                NOTES
            )
    assert (sightings[pushed.id].seen - stored_at, sightings[pushed.id].arrived) == (
        pytest.approx(0.01, abs=0.005),
        None,
    )
    assert sightings[unpushed.id].seen == stored_at - 50
    assert stored_at < sightings[unpushed.id].arrived <= now() + 0.001


@on_skipping_clock
async def test_a_relay_that_was_never_read_vouches_for_nothing():
    known, new, sightings = FaultyRelay(now), FaultyRelay(now), Sightings()
    known.add(first := note("first"))
    new.add(second := note("second"))
    async with pool_of(known, new) as relays:
        await Witness(relays, now).reading({known.url: 5}, sightings.take, lambda _: False).read(NOTES)
    assert (sightings[first.id].seen, sightings[second.id].seen) == (5, None)
    assert all(sighting.arrived for sighting in sightings.values())


@on_skipping_clock
async def test_a_push_that_may_have_waited_is_not_taken_for_prompt():
    relay, sightings, asleep_s = FaultyRelay(now), Sightings(), 0
    async with pool_of(relay) as relays:
        witness = Witness(relays, lambda: now() + asleep_s)
        async with in_background(witness.follow(NOTES, sightings.take)):
            await asyncio.sleep(60)
            relay.add(prompt := note("prompt"))
            await witness.hear_pushes()
            assert sightings[prompt.id].arrived is None
            asleep_s = 3600
            relay.add(late := note("late"))
            await asyncio.sleep(0.1)
    assert now() - 11 < sightings[late.id].seen < now() < now() + 3599 < sightings[late.id].arrived


@on_skipping_clock
async def test_a_subscription_that_has_gone_silent_is_made_again():
    relay, starts = FaultyRelay(now), []
    async with (
        pool_of(relay) as relays,
        in_background(Witness(relays, now).follow(NOTES, print, lambda: starts.append(now()))),
    ):
        relay.go_silent()
        await asyncio.sleep(25)
    assert len(starts) == 2
