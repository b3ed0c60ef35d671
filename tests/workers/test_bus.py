import asyncio

import pytest

from workers.bus import WAKE_UPS


@pytest.mark.parametrize("turns", range(6))
async def test_a_listener_stops_at_whichever_moment_it_is_cancelled(bus, turns):
    heard = asyncio.Event()
    listening = asyncio.create_task(bus.listen(WAKE_UPS, lambda _: heard.set()))
    bus.send(WAKE_UPS, "gomoku/1")
    await heard.wait()
    for _ in range(turns):
        await asyncio.sleep(0)
    listening.cancel()
    await asyncio.wait([listening], timeout=3)
    assert listening.cancelled()
