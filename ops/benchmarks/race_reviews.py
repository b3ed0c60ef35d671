"""Whether reviews delay a ruling: disputes are timed before, while and after 1,000 or more are waiting."""

import asyncio
import gc

from arbiter.service import private_redis
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import CHALLENGE
from ops.benchmarks.bench import PLIES, history, judged, match_from, percentile, report, service_on, store_of
from ops.benchmarks.race import track_on
from tests.support.relay import FaultyRelay
from tests.support.waiting import eventually
from workers import reviews
from workers.bus import Bus
from workers.queue import Queues

_WAITING, _ASKED = 1000, 1900
_SPACING_S = 0.1


async def run(laps: int) -> None:
    old = history(_ASKED * (PLIES + 2))
    disputed = [match_from(days_ago=2) for _ in range(2 * laps + 3)]
    events = [*old, *(event for match in disputed for event in match.events)]
    async with FaultyRelay() as relay, track_on(relay) as track:
        relay.add(*events)
        gc.freeze()
        async with service_on(relay, spacing_s=_SPACING_S) as service:
            store = store_of(service)
            await judged(store, len(events))
            queue = Queues(store, Bus(private_redis.url(service.data))).reviews

            async def time_laps(count: int) -> list[float]:
                times_ms = []
                for _ in range(count):
                    await asyncio.sleep(2 * _SPACING_S)
                    times_ms.append(await track.lap_ms(disputed.pop()))
                return times_ms

            idle = (await time_laps(3 + laps // 2))[3:]
            for challenge in (event for event in old if event.kind == CHALLENGE):
                reviews.ask(queue, match_ref(challenge.id))
            await eventually(lambda: queue.count < _ASKED - 2, 120)
            before = queue.count
            busy = await time_laps(laps)
            after = queue.count
            assert before > after >= _WAITING, f"{before} reviews were waiting, and then {after}"
            queue.connection.delete(queue.key)
            await asyncio.sleep(2)
            idle += await time_laps(laps // 2)

    for label, times in ("no review", idle), (f"{before:,} to {after:,} reviews", busy):
        figures = ", ".join(f"p{percent} {percentile(times, percent):.1f} ms" for percent in (50, 90, 99))
        report(f"race, ours with {label} waiting", f"{figures}, over {len(times)} laps")
