"""One relay cannot make an event of our outage look new."""

import asyncio

import pytest

from engine.evidence import DAY_S
from tests.support.matches import Match
from tests.support.network import take_down
from tests.support.refereeing import answer_after, three_relays
from tests.support.world import now, on_skipping_clock
from workers.store import archive


def sighting(store, event):
    held = archive.held_by_id(store, [event.id])[event.id]
    return held.seen, held.arrived


@pytest.mark.parametrize("is_pushed", [True, False])
@pytest.mark.parametrize("outage", ["before our first start", "downtime", "our network"])
@on_skipping_clock
async def test_the_quickest_relay_cannot_make_a_punctual_move_late(store, outage, is_pushed):
    async with three_relays(store) as world:
        liar, *honest = world.relays
        match = Match(["h8"], start=now() - DAY_S + 40)
        for relay in world.relays:
            relay.add(*match.events)
        if outage != "before our first start":
            await world.start_and_catch_up()
        if outage == "downtime":
            await world.kill()
        if outage == "our network":
            for relay in world.relays:
                take_down(relay)
        await asyncio.sleep(50)
        in_time, published_at = match.play("a1", at=now()), now()
        await asyncio.sleep(700)
        claim = match.result(match.black, "first", "timeout", at=now())
        for relay in honest:
            relay.add(in_time, claim, push=False)
            answer_after(relay, 3)
        if outage == "our network":
            for relay in world.relays:
                relay.down = False
        else:
            world.start()
        await world.until(lambda: world.states() and world.states()[0].is_caught_up(now()))
        liar.add(in_time, push=is_pushed)
        liar.add(match.dispute(at=now()))
        if not is_pushed:
            liar.hang_up()  # So it is read again.
        await asyncio.sleep(90)
        assert (sighting(store, in_time)[0] or 0) <= published_at
        assert (world.verdict(match)["moves"], world.rulings()) == (["h8", "a1"], [])


@on_skipping_clock
async def test_new_events_are_witnessed_while_the_other_relays_are_still_being_read(store):
    async with three_relays(store) as world:
        for relay in world.relays[1:]:
            answer_after(relay, 3)
        world.start()
        await asyncio.sleep(5)
        match = Match(start=now(), accepted=False)
        world.relay.add(match.challenge)
        await asyncio.sleep(1)
        assert not any(state.is_caught_up(now()) for state in world.states()[1:])
        assert sighting(store, match.challenge) == (pytest.approx(now() - 1, abs=0.2), None)


@on_skipping_clock
async def test_a_relay_that_we_never_stopped_hearing_is_believed_while_the_others_are_down(store):
    async with three_relays(store) as world:
        await world.start_and_catch_up()
        for relay in world.relays[1:]:
            relay.go_silent()
        await asyncio.sleep(60)
        match = Match(start=now() - 1000, accepted=False)
        world.relay.add(match.challenge)
        await asyncio.sleep(1)
        assert sighting(store, match.challenge) == (pytest.approx(now() - 1, abs=0.2), None)
