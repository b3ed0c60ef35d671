"""What 1,000 waiting inboxes cost one API process, and how soon a move wakes the right one."""

import asyncio
import statistics
import subprocess
import time

import aiohttp

from ops.benchmarks.bench import judged, report, service_on, store_of
from tests.support.matches import Match
from tests.support.relay import FaultyRelay

WAITING, MOVES = 1000, 40


def _memory_mb(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


async def _woken_at(session: aiohttp.ClientSession, pubkey: str, address: str) -> float:
    headers = {"X-Forwarded-For": address}  # Each has an address of its own, as real clients do.
    async with session.get(f"/api/v1/players/{pubkey}/inbox?wait=60", headers=headers) as response:
        assert [item["type"] for item in (await response.json())["items"]] == ["turn"]
    return time.perf_counter()


async def run() -> None:
    """Each client is White in a match of its own, and waits for Black's first move."""
    matches = [Match(start=time.time() - 100 - n) for n in range(WAITING)]
    async with FaultyRelay() as relay:
        relay.add(*(event for match in matches for event in match.events))
        async with (
            service_on(relay, arguments=["--proxy-hops", 1]) as service,
            aiohttp.ClientSession(service.url, connector=aiohttp.TCPConnector(limit=0)) as session,
        ):
            await judged(store_of(service), len(relay.events))
            api = service.children()["api"]
            before_mb = _memory_mb(api)
            waiting = [
                asyncio.create_task(_woken_at(session, match.white.pubkey, f"10.0.{n // 256}.{n % 256}"))
                for n, match in enumerate(matches)
            ]
            await asyncio.sleep(10)
            extra_mb, delays_ms = _memory_mb(api) - before_mb, []
            for n in range(MOVES):
                assert sum(task.done() for task in waiting) == n, "a client woke without a move"
                move = matches[n].play("h8", at=time.time())
                sent_at = time.perf_counter()
                relay.add(move)
                delays_ms.append(1000 * (await waiting[n] - sent_at))
                await asyncio.sleep(0.2 * n / MOVES)  # So that the moves fall evenly between two polls.
            for task in waiting:
                task.cancel()
    assert extra_mb <= 100, f"{extra_mb:.0f} MB more memory"
    report(
        "inboxes",
        f"{WAITING:,} waiting take {extra_mb:.0f} MB more; from a move on the relay to the answer, "
        f"median {statistics.median(delays_ms):.0f} ms, slowest of {MOVES} {max(delays_ms):.0f} ms",
    )
