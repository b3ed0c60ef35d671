"""The same measurements on a store of 10,000 matches and on one of 100,000.

The stored matches have 9 plies, and are filed unsigned and directly: signing a million events would
take longer than all the other benchmarks together.
"""

import asyncio
import hashlib
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from arbiter.service import private_redis
from engine.admission import Held
from engine.events import Event
from ops.benchmarks.bench import match_from, report, service_on
from ops.benchmarks.lookups import requests_a_second
from ops.benchmarks.race import track_on
from tests.support import kvrocks
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.relay import FaultyRelay
from workers import backup
from workers.store import Store, archive, budget, open_store, server

SIZES = (10_000, 100_000)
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


def _fill(store: Store, numbers: range) -> None:
    backup.restore_events(store, (Held(event, None) for n in numbers for event in _copy(n)), time.time())
    backup.judge_waiting(store, time.time, lambda _: None)
    backup.rate_waiting(store, time.time)
    while server.is_rewriting_its_log(store):
        time.sleep(0.5)


async def _measure(store: Store, size: int, relay: object, key_file: Path) -> dict[str, float]:
    found = {"budget B an event": budget.usage(store).used_bytes / archive.count(store)}
    paths = [f"/api/v1/matches/{_match_id(number)}" for number in range(0, size, size // 1000)]
    arguments = "--redis", store.url, "--sk-file", key_file
    began_at = time.perf_counter()
    async with (
        service_on(relay, arguments=arguments, spacing_s=_SPACING_S) as service,
        track_on(relay) as track,
    ):
        found["restart s"] = time.perf_counter() - began_at
        await asyncio.sleep(3)
        for name, wanted in ("lookup ms", paths), ("list ms", ["/api/v1/matches?limit=50&status=ended"]):
            found[name] = 1000 / await asyncio.to_thread(requests_a_second, service.port, wanted, 3, 1)
        laps = []
        for _ in range(30):
            match = match_from(days_ago=2)
            track.relay.add(*match.events)
            await asyncio.sleep(0.5)
            laps.append(await track.lap_ms(match))
        found["ruling ms"] = statistics.median(laps)
        found["server MB"] = server.used_memory(store) / 2**20
        for role, pid in service.children().items():
            found[f"{role} MB"] = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024
    return found


@contextmanager
def _server(data: Path) -> Iterator[str]:
    if kvrocks.is_chosen():
        with kvrocks.Kvrocks(data) as running:
            yield running.url
    else:
        with private_redis.running(data):
            yield private_redis.url(data)


async def run() -> None:
    results = []
    with TemporaryDirectory() as folder:
        data = Path(folder)
        async with FaultyRelay() as relay:
            for start, size in zip((0, *SIZES), SIZES, strict=False):
                with _server(data) as url:
                    _fill(open_store(url), range(start, size))
                began_at = time.perf_counter()
                with _server(data) as url:
                    loading = {"server start s": time.perf_counter() - began_at}
                    figures = await _measure(Store(url), size, relay, data / "key")
                    on_disk = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
                    results.append(figures | loading | {"disk MB": on_disk / 2**20})
    small, large = results
    for name in small:
        report(f"scale, {name}", f"{small[name]:.2f} then {large[name]:.2f}", large[name] / small[name])
