"""The real service under 100,000 junk events on one match, and beside 10,000 abandoned games."""

import asyncio
import gc
import json
import statistics
import time
from itertools import pairwise

from engine.evidence import DAY_S
from engine.gomoku.protocol import MATCH_KINDS, MOVE, RULING
from ops.benchmarks.bench import match_from, report, service_on, store_of
from tests.support.matches import Match, hash_of, key
from tests.support.relay import FaultyRelay
from tests.support.waiting import eventually
from workers.store import archive, coverage

JUNK = 100_000
ABANDONED = 10_000
_ROUND_S = 2


async def _junk(by: str, count: int) -> None:
    match, strangers = match_from(days_ago=2), [key(number) for number in range(1000)]
    junk = [
        match.black.sign(
            MOVE, [["g", match.id], ["ply", str(n % 113 * 2 + 1)], ["n", str(n)]], "a1", match.time + n // 10
        )
        if by == "the loser"
        else strangers[n % 1000].sign(
            MATCH_KINDS[n % 5], [["g", match.id], ["ply", "2"]], str(n), match.time + n // 1000
        )
        for n in range(count)
    ]
    async with FaultyRelay() as relay:
        relay.add(*match.events, *junk, match.dispute(match.white, at=time.time()))
        gc.freeze()
        began_at = time.perf_counter()
        async with service_on(relay, wait=False) as service:

            async def is_ruled_or_withheld() -> bool:
                dispute = await service.get(f"/api/v1/disputes/{match.id}") or {}
                if "will not rule" in (dispute.get("no_ruling_because") or ""):
                    return coverage.states(store_of(service))[relay.url].caught_up_at is not None
                return bool(relay.published)

            await eventually(is_ruled_or_withheld, 600, 0.5)
            elapsed_s, kept = time.perf_counter() - began_at, archive.count(store_of(service))
    for _, ruling in relay.published:
        assert (ruling.kind, json.loads(ruling.content)["final_hash"]) == (RULING, hash_of(match.moves))
    outcome = "ruled rightly" if relay.published else "withheld"
    report(
        f"limits, {count:,} junk events by {by}",
        f"{outcome} {elapsed_s:.0f} s after a first start, kept {kept:,}",
    )


async def _requests_a_round(abandoned: int) -> int:
    black, white = key("black"), key("white")
    async with FaultyRelay() as relay:
        for number in reversed(range(abandoned)):
            relay.add(*Match(["h8"], time.time() - 4 * DAY_S - 60 * number, black, white).events)
        relay.add(*match_from(days_ago=1).events)
        async with service_on(relay, round_s=_ROUND_S) as service:
            await asyncio.sleep(5 * _ROUND_S)
            store, counts = store_of(service), []
            for _ in range(6):
                last = coverage.states(store)[relay.url].caught_up_at
                await eventually(lambda last=last: coverage.states(store)[relay.url].caught_up_at != last)
                counts.append(len(relay.requests))
    return statistics.median_low(later - earlier for earlier, later in pairwise(counts))


async def run() -> None:
    await _junk("strangers", JUNK)
    await _junk("the loser", JUNK)
    few, many = [await _requests_a_round(count) for count in (10, ABANDONED)]
    report("limits, requests in one catch-up", f"{few} with 10 abandoned games, {many} with {ABANDONED:,}")
