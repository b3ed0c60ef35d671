"""From a dispute published to its ruling received, for us and for rival bots, each on a relay of its own."""

import asyncio
import gc
import json
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from arbiter.relay.connection import Connection, connect
from arbiter.relay.pacing import SPACING_S
from engine.events import Event
from engine.gomoku.protocol import RULING
from ops.benchmarks.bench import history, match_from, percentile, report, service_on, store_of
from tests.support.matches import hash_of
from tests.support.relay import FaultyRelay
from tests.support.service import ROOT
from tests.support.waiting import eventually
from workers.queue import Queues
from workers.store import archive

_RIVALS = {"js": "nostr-tools", "wasm": "nostr-tools with wasm", "floor": "the floor, a fixed answer"}
_WARM_UP = 3
_BACKFILL_EVENTS = 100_000
_BACKFILL_SPACING_S = 0.1  # The slot is still idle at each dispute, and one backfill gives many samples.


class Track:
    """A player's connection to a contender's relay."""

    def __init__(self, relay: Any, connection: Connection) -> None:
        self.relay, self._connection = relay, connection
        self.rulings: asyncio.Queue[tuple[float, Event]] = asyncio.Queue()

    async def lap_ms(self, match: Any, checked: bool = True) -> float:
        dispute = match.dispute(at=time.time())
        began_at = time.perf_counter()
        await self._connection.publish(dispute)
        received_at, ruling = await asyncio.wait_for(self.rulings.get(), 60)
        assert ruling.tag("g") == match.id
        assert not checked or json.loads(ruling.content)["final_hash"] == hash_of(match.moves)
        return (received_at - began_at) * 1000


@asynccontextmanager
async def track_on(relay: Any) -> AsyncIterator[Track]:
    async with connect(relay.url) as connection:
        track = Track(relay, connection)
        wanted = [{"kinds": [RULING], "limit": 0}]
        await connection.subscribe(
            wanted, lambda event: track.rulings.put_nowait((time.perf_counter(), event))
        )
        yield track


@asynccontextmanager
async def _rival(url: str, mode: str) -> AsyncIterator[None]:
    script = ROOT / "tests/interop/rival.mjs"
    process = await asyncio.create_subprocess_exec("node", script, url, mode, stdout=asyncio.subprocess.PIPE)
    try:
        assert process.stdout and await process.stdout.readline() == b"ready\n"
        yield
    finally:
        process.kill()
        await process.wait()


async def _idle_laps(samples: int) -> dict[str, list[float]]:
    """The contenders take turns, and each rests for a whole publishing slot between its laps."""
    async with AsyncExitStack() as stack:
        tracks = {}
        for name in ("ours", *_RIVALS):
            relay = await stack.enter_async_context(FaultyRelay())
            await stack.enter_async_context(service_on(relay) if name == "ours" else _rival(relay.url, name))
            tracks[name] = await stack.enter_async_context(track_on(relay))
        laps: dict[str, list[float]] = {name: [] for name in tracks}
        for _ in range(_WARM_UP + samples):
            match = match_from(days_ago=2)
            for track in tracks.values():
                track.relay.add(*match.events)
            await asyncio.sleep(SPACING_S - 0.5)
            for name, track in tracks.items():
                await asyncio.sleep(0.2)
                laps[name].append(await track.lap_ms(match, checked=name != "floor"))
    return {name: times[_WARM_UP:] for name, times in laps.items()}


async def _backfill_laps() -> list[float]:
    """The disputed matches are the oldest, so the backfill would bring them last."""
    matches = [match_from(days_ago=20) for _ in range(100)]
    async with FaultyRelay() as relay, track_on(relay) as track:
        relay.add(*history(_BACKFILL_EVENTS), *(event for match in matches for event in match.events))
        gc.freeze()
        async with service_on(relay, wait=False, spacing_s=_BACKFILL_SPACING_S) as service:
            await eventually(lambda: len(relay.clients) == 3)
            store, laps = store_of(service), []
            await eventually(lambda: len(Queues(store).live_workers()) == 2, every_s=0.1)
            while matches and archive.count(store) < _BACKFILL_EVENTS:
                await asyncio.sleep(2 * _BACKFILL_SPACING_S)
                laps.append(await track.lap_ms(matches.pop()))
    return laps


async def run(samples: int) -> None:
    laps = await _idle_laps(samples)
    p50, p99 = ({name: percentile(times, percent) for name, times in laps.items()} for percent in (50, 99))
    for name, label in _RIVALS.items():
        report(f"race, {label}", f"p50 {p50[name]:.1f} ms, p99 {p99[name]:.1f} ms")
    report("race, ours", f"p50 {p50['ours']:.1f} ms over {samples} laps", p50["js"] / p50["ours"], 15)
    report("race, our p99 against the baseline's p50", f"{p99['ours']:.1f} ms", p50["js"] / p99["ours"], 1)
    busy = await _backfill_laps()
    figures = f"p50 {percentile(busy, 50):.1f} ms, slowest {max(busy):.0f} ms, over {len(busy)} laps"
    report("race, ours during a backfill", figures, p50["js"] / percentile(busy, 50), 2)
