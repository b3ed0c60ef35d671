"""The service's memory, restart, disk and speed, on an empty store and on large ones. It needs Linux.

The stored matches have 9 plies, and are filed unsigned and directly: signing millions of events would
take longer than all the other benchmarks together.
"""

import asyncio
import hashlib
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from msgspec.structs import replace

from arbiter.service import record
from arbiter.text import progress
from engine.events import Event
from engine.selection import Held
from ops.benchmarks.bench import (
    checkouts,
    match_from,
    megabytes_of,
    python_in,
    report,
    service_on,
    status_says,
)
from ops.benchmarks.lookups import requests_a_second
from ops.benchmarks.race import track_on
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.relay import FaultyRelay
from tests.support.service import ROOT
from workers.store import archive, open_store
from workers.store.database import in_batches, sqlite_url

_FILL_1_1_0 = """
import pathlib, sys
from ops.benchmarks import scale
with scale._server(pathlib.Path(sys.argv[1])) as url:
    scale._fill(scale.open_store(url), range(int(sys.argv[2])))
"""
_TEMPLATE = Match(BLACK_WINS, start=1_700_000_000)
_PLAYERS = [key(f"player {number}").pubkey for number in range(997)]
_SPACING_S = 0.1


def _match_id(number: int) -> str:
    return hashlib.sha256(b"%d" % number).hexdigest()


def _copy(number: int) -> list[Event]:
    match_id, black = _match_id(number), number % len(_PLAYERS)
    white = (black + 1 + number // len(_PLAYERS)) % len(_PLAYERS)
    players = {_TEMPLATE.black.pubkey: _PLAYERS[black], _TEMPLATE.white.pubkey: _PLAYERS[white]}
    return [
        replace(
            event,
            id=f"{match_id[:-2]}{int(match_id[-2:], 16) ^ place:02x}",
            pubkey=players[event.pubkey],
            created_at=event.created_at + 200 * number,
            tags=[["g", match_id] if tag[0] == "g" else tag for tag in event.tags],
        )
        for place, event in enumerate(_TEMPLATE.events)
    ]


def _fill(code: Path, data: Path, matches: int) -> None:
    data.mkdir(parents=True, exist_ok=True)
    if code != ROOT:
        subprocess.run([*python_in(code), "-c", _FILL_1_1_0, data, str(matches)], check=True)
        return
    with open_store(sqlite_url(data / "arbiter.db")) as store:
        with progress("Filling", matches) as advance:
            for numbers in in_batches(range(matches), 200):
                archive.append(store, [Held(event) for n in numbers for event in _copy(n)], time.time())
                advance(len(numbers))
        record.judge_and_rate(store)


async def footprint(against: str) -> None:
    """After one ruling and one page, and then after a match's page, which starts a reviewer for a while."""
    with checkouts(against) as codes:
        for name, code in codes.items():
            match = match_from(days_ago=2)
            match.dispute(at=time.time())
            async with FaultyRelay() as relay, service_on(relay, code=code) as service:
                relay.add(*match.events)
                await service.match(match.id, status="final")
                for page in "/matches", f"/matches/{match.id}":
                    async with aiohttp.ClientSession(raise_for_status=True) as session:
                        await session.get(service.url + page)
                    await asyncio.sleep(10)
                    sizes, anonymous = megabytes_of(service), sum(megabytes_of(service, "Pss_Anon").values())
                    parts = ", ".join(f"{role} {size:.0f}" for role, size in sizes.items())
                    total = f"{sum(sizes.values()):.0f} MB PSS, of which {anonymous:.0f} is not files"
                    report(f"footprint, {name}, after {page[:14]}", f"{total} ({parts})")


async def _measure(code: Path, folder: Path, matches: int) -> str:
    paths = [f"/api/v1/matches/{_match_id(number)}" for number in range(0, matches, matches // 1000)]
    async with FaultyRelay() as relay:
        began_at = time.perf_counter()
        async with (
            service_on(relay, code=code, folder=folder, wait=False, spacing_s=_SPACING_S) as service,
            track_on(relay) as track,
        ):
            await status_says(service, lambda status: status["ready"])
            restart_s = time.perf_counter() - began_at
            await asyncio.sleep(3)
            lookup_ms, list_ms = [
                1000 / await asyncio.to_thread(requests_a_second, service.port, wanted, 3, 1)
                for wanted in (paths, ["/api/v1/matches?limit=50&status=ended"])
            ]
            while not track.rulings.empty():  # A kept store may still owe some from its last run.
                track.rulings.get_nowait()
            laps = []
            for _ in range(30):
                match = match_from(days_ago=2)
                relay.add(*match.events)
                await asyncio.sleep(0.5)
                laps.append(await track.lap_ms(match))
            memory_mb = sum(megabytes_of(service).values())
            events = (await service.get("/api/v1/status"))["events"]
    on_disk = sum(path.stat().st_size for path in (folder / "data").rglob("*") if path.is_file())
    return (
        f"{memory_mb:,.0f} MB PSS, restart {restart_s:.1f} s, disk {on_disk / events:,.0f} B an event, "
        f"lookup {lookup_ms:.2f} ms, list {list_ms:.1f} ms, ruling {statistics.median(laps):.0f} ms"
    )


async def run(against: str, sizes: Sequence[int], keep: Path | None) -> None:
    """A store in `keep` is filled only once."""
    with checkouts(against) as codes, nullcontext(keep) if keep else TemporaryDirectory() as stores:
        for matches in sizes:
            for name, code in codes.items():
                folder = Path(stores, f"{name}-{matches}")
                if not (folder / "filled").exists():
                    _fill(code, folder / "data", matches)
                    (folder / "filled").touch()
                report(f"scale, {matches:,} matches, {name}", await _measure(code, folder, matches))
