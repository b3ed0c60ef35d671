import asyncio

from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.socket import dial_websocket
from tests.support.matches import key
from tests.support.relay import FaultyRelay
from tests.support.world import now, on_skipping_clock


@on_skipping_clock
async def test_setting_the_time_of_day_neither_frees_nor_blocks_a_senders_slot():
    error_s = 0

    def clock():
        return now() + error_s

    async with FaultyRelay(now) as relay:
        sender = RelaySender(relay.url, key("arbiter"), 3, lambda: None, clock, dial_websocket)
        running = asyncio.create_task(sender.run())
        await asyncio.sleep(4)
        assert sender.is_free()
        answered = asyncio.Event()
        sender.send(key("arbiter").sign(1, [], "", int(now())), lambda _: answered.set())
        await answered.wait()
        error_s = 3600
        assert not sender.is_free()
        error_s = -3600
        await asyncio.sleep(3.1)
        assert sender.is_free()
        running.cancel()
        await asyncio.wait([running])
