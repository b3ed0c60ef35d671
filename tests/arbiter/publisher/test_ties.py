"""Rulings of one second, of which the lowest id wins."""

from arbiter.publisher import miner
from engine.events import committed_work
from tests.support.matches import key
from tests.support.refereeing import ready
from tests.support.world import World, disputed_match, on_skipping_clock


@on_skipping_clock
async def test_our_ruling_beats_three_rivals_of_the_same_second_who_reach_the_relay_after_it(store):
    async with World(store) as world:
        await ready(world)
        match = disputed_match(name="three rivals")
        world.relay.add(*match.events)
        (ours,) = await world.until(world.rulings)
        world.relay.add(*(match.ruling(key(name), "first", at=ours.created_at) for name in "abc"))
        await world.until(lambda: len(world.verdict(match)["rulings"]) == 4)
        assert world.verdict(match)["ruling"] == ours.id
        assert ours.tags[-1][0] == "nonce"
        assert committed_work(ours) == miner.LEAST_BITS
