"""Whether the service's other work delays a ruling. Disputes are timed beside it and without it, by turns."""

import asyncio
import gc
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import cycle, islice
from typing import Any

from arbiter.agents.gomoku.levels import LEVELS
from arbiter.service import private_redis
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, MOVE, RESULT
from ops.benchmarks.bench import judged, match_from, percentile, report, service_on, store_of
from ops.benchmarks.race import track_on
from tests.support.matches import Match
from tests.support.relay import FaultyRelay
from workers.bus import Bus
from workers.queue import Queues
from workers.reviews import JOB
from workers.store import reviews as stored_reviews

_WAITING, _SPARE = 1000, 50
_WARM_UP, _BLOCK = 3, 20
_SPACING_S = 0.1
_chance = random.Random(0)

Lap = Callable[[], Awaitable[float]]


@asynccontextmanager
async def _course(laps: int, old: list[Any], *arguments: str) -> AsyncIterator[tuple[Any, Any, Lap]]:
    """The relay, the service, and a function that times the next dispute."""
    disputed = [match_from(days_ago=2) for _ in range(_WARM_UP + 2 * laps)]
    events = [event for match in old + disputed for event in match.events]
    async with FaultyRelay() as relay, track_on(relay) as track:
        relay.add(*events)
        async with service_on(relay, arguments=arguments, spacing_s=_SPACING_S) as service:
            await judged(store_of(service), len(events))

            async def lap_ms() -> float:
                await asyncio.sleep(_SPACING_S * _chance.uniform(1.2, 2))
                return await track.lap_ms(disputed.pop())

            gc.freeze()  # This process is the relay too, and a full collection would stall it for a lap.
            for _ in range(_WARM_UP):
                await lap_ms()
            yield relay, service, lap_ms


async def _by_turns(
    laps: int, lap_ms: Lap, feed: Callable[[], None], stop: Callable[[], object] = lambda: None
) -> tuple[list[float], list[float]]:
    """Without the other work, and with it. The machine's speed drifts, so they come in short blocks."""
    idle, busy = [], []
    for first in range(0, laps, _BLOCK):
        block = range(min(_BLOCK, laps - first))
        for _ in block:
            feed()
            busy.append(await lap_ms())
        stop()
        await asyncio.sleep(1)
        idle += [await lap_ms() for _ in block]
    return idle, busy


def _report(label: str, times: list[float]) -> None:
    figures = ", ".join(f"p{percent} {percentile(times, percent):.1f} ms" for percent in (50, 90, 99))
    report(f"race, ours with {label}", f"{figures}, over {len(times)} laps")


async def reviews(laps: int) -> None:
    """The reviewer starts during the first laps. Its reviews are deleted, so that each job searches."""
    from engine.gomoku.review import reviewer

    reviewer.review("", [], None)  # Or on a fresh clone it would still be compiling in the idle laps.
    old, made = [match_from(days_ago=10) for _ in range(_SPARE)], 0
    wanted = cycle(match_ref(match.id) for match in old)
    async with _course(laps, old) as (_, service, lap_ms):
        store = store_of(service)
        queue = Queues(store, Bus(private_redis.url(service.data))).reviews

        def top_up() -> None:
            nonlocal made
            waiting = queue.count
            assert not 0 < waiting < _WAITING
            made += _WAITING + _SPARE - waiting if waiting else 0
            stored_reviews.forget_all(store)
            for game_ref in islice(wanted, _WAITING + _SPARE - waiting):
                queue.enqueue_call(JOB, [game_ref], timeout=-1)

        idle, busy = await _by_turns(laps, lap_ms, top_up, lambda: queue.connection.delete(queue.key))
    _report("no review waiting", idle)
    _report(f"{_WAITING:,} reviews waiting, and {made} taken", busy)


async def residents(laps: int) -> None:
    """Each resident has two opponents, who answer before every lap. A real pace allows it a tenth of that."""
    opponent = LEVELS[3].strength
    opponent.compile()
    async with _course(laps, [], "--house") as (relay, service, lap_ms):
        bots = [bot["pubkey"] for bot in (await service.get("/api/v1/house"))["items"]]

        def invite(bot: str) -> Any:
            match = Match(start=time.time(), accepted=False, invite=bot)
            relay.add(match.challenge)
            return match

        matches = [(bot, invite(bot)) for bot in 2 * bots]

        def signed_by_bots() -> list[Any]:
            return [event for event in relay.events.values() if event.pubkey in bots]

        def answer() -> None:
            latest = {event.tag("g"): event for event in signed_by_bots()}
            for place, (bot, match) in enumerate(matches):
                last = latest.get(match.id)
                if last and last.kind == RESULT:
                    matches[place] = bot, invite(bot)
                    continue
                if last and last.kind == MOVE and int(last.tag("ply")) > len(match.moves):
                    match.moves.append(last.content)
                if last and last.kind in (ACCEPT, MOVE) and len(match.moves) % 2 == 0:
                    relay.add(match.play(opponent.move(match.moves, _chance), at=time.time()))

        idle, busy = await _by_turns(laps, lap_ms, answer)
        moves = sum(event.kind == MOVE for event in signed_by_bots())
    _report("idle resident bots", idle)
    _report(f"busy resident bots, which made {moves:,} moves", busy)
