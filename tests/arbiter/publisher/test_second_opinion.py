"""The workers judge with the compiled detector, and the publisher with the plain one."""

import asyncio

import pytest

from engine.gomoku.board import CompiledStones
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import POINT_NUMBERS
from tests.support.matches import WHITE_WINS
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock
from workers.store import judging


@pytest.mark.parametrize("fault", ["sees a five in a four", "misses a five"])
@pytest.mark.parametrize("disputer", ["black", "white"])
@on_skipping_clock
async def test_if_the_detectors_differ_nothing_is_signed_on_that_match(store, monkeypatch, fault, disputer):
    place, wrong_at = CompiledStones.place, POINT_NUMBERS["k8" if "four" in fault else "l8"]

    def faulty(stones, colour, point):
        return place(stones, colour, point) != ((colour, point) == (0, wrong_at))

    monkeypatch.setattr(CompiledStones, "place", faulty)
    async with World(store) as world:
        await world.start_and_catch_up()
        match, other = old_match(), disputed_match(WHITE_WINS)
        world.relay.add(*match.events, match.dispute(getattr(match, disputer), at=now()), *other.events)
        await world.ruling_on(other, 30)
        await asyncio.sleep(30)
        assert world.rulings(match) == []
        assert judging.detectors_differ(store) == [match_ref(match.id)]
