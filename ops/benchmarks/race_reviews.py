"""Whether reviews delay a ruling: disputes are timed with 1,000 waiting and with none."""

import asyncio
from itertools import cycle, islice

from arbiter.service import private_redis
from engine.gomoku.pipeline import match_ref
from ops.benchmarks.bench import judged, match_from, percentile, report, service_on, store_of
from ops.benchmarks.race import track_on
from tests.support.relay import FaultyRelay
from tests.support.waiting import eventually
from workers.bus import Bus
from workers.queue import Queues
from workers.reviews import JOB
from workers.store import reviews

_WAITING, _SPARE = 1000, 50
_WARM_UP, _BLOCK = 3, 20
_SPACING_S = 0.1


async def run(laps: int) -> None:
    """The same matches are queued again and again. Their reviews are deleted, so that each job searches."""
    old = [match_from(days_ago=10) for _ in range(_SPARE)]
    disputed = [match_from(days_ago=2) for _ in range(_WARM_UP + 2 * laps)]
    events = [event for match in old + disputed for event in match.events]
    wanted = cycle(match_ref(match.id) for match in old)
    async with FaultyRelay() as relay, track_on(relay) as track:
        relay.add(*events)
        async with service_on(relay, spacing_s=_SPACING_S) as service:
            store = store_of(service)
            await judged(store, len(events))
            queue = Queues(store, Bus(private_redis.url(service.data))).reviews

            async def lap_ms() -> float:
                await asyncio.sleep(2 * _SPACING_S)
                return await track.lap_ms(disputed.pop())

            def top_up() -> int:
                reviews.forget_all(store)
                missing = islice(wanted, _WAITING + _SPARE - queue.count)
                return len([queue.enqueue_call(JOB, [game_ref], timeout=-1) for game_ref in missing])

            for _ in range(_WARM_UP):
                await lap_ms()
            idle, busy, made = [], [], 0
            for first in range(0, laps, _BLOCK):  # By turns, since the machine's speed drifts.
                block = range(min(_BLOCK, laps - first))
                top_up()
                await eventually(lambda: queue.count < _WAITING + _SPARE - 1, 300)  # One has been made.
                top_up()
                for _ in block:
                    busy.append(await lap_ms())
                    assert queue.count >= _WAITING
                    made += top_up()
                queue.connection.delete(queue.key)
                await asyncio.sleep(1)
                idle += [await lap_ms() for _ in block]

    for label, times in ("no review waiting", idle), (f"{_WAITING:,} reviews waiting, and {made} made", busy):
        figures = ", ".join(f"p{percent} {percentile(times, percent):.1f} ms" for percent in (50, 90, 99))
        report(f"race, ours with {label}", f"{figures}, over {len(times)} laps")
