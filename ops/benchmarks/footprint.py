"""The service's memory after one ruling and one page. It reads /proc, so it needs Linux."""

import re
import time
from pathlib import Path

import aiohttp

from ops.benchmarks.bench import match_from, report, service_on
from tests.support.relay import FaultyRelay


def _megabytes(pid: int, field: str) -> float:
    (kilobytes,) = re.findall(rf"^{field}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    return int(kilobytes) / 1024


async def run() -> None:
    """PSS divides each shared page among its users, so other Python programs on the machine lower it."""
    match = match_from(days_ago=2)
    match.dispute(at=time.time())
    async with FaultyRelay() as relay, service_on(relay) as service:
        relay.add(*match.events)
        await service.match(match.id, status="final")
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await session.get(f"{service.url}/matches/{match.id}")
        pids = {"supervisor": service.process.pid, **service.children()}
        sizes = {role: _megabytes(pid, "Pss") for role, pid in pids.items()}
        anonymous = sum(_megabytes(pid, "Pss_Anon") for pid in pids.values())
    parts = ", ".join(f"{role} {size:.0f}" for role, size in sizes.items())
    report("footprint", f"{sum(sizes.values()):.0f} MB PSS, of which {anonymous:.0f} is not files ({parts})")
