"""What the benchmarks share: made-up games, a quick relay, the service, and the report's lines."""

import random
import statistics
import sys
import time
import timeit
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coincurve import PublicKeyXOnly

from arbiter.service import private_redis
from engine.events import Event
from engine.evidence import DAY_S
from engine.gomoku.protocol import POINTS
from tests.support.matches import Match, key, winning_ply
from tests.support.service import Service
from tests.support.waiting import eventually
from workers.store import Store, archive, judging

PLIES = 60
_PLAYERS = [key(f"player {number}") for number in range(200)]
_chance = random.Random(0)


def report(what: str, figures: str, ratio: float | None = None, at_least: float | None = None) -> None:
    target = (
        ""
        if at_least is None or ratio is None
        else f", target {at_least:g}: {'met' if ratio >= at_least else 'MISSED'}"
    )
    print(f"{what}: {figures}" + ("" if ratio is None else f" (ratio {ratio:.2f}{target})"), flush=True)


def spread(values: Sequence[float], style: str) -> str:
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def ratios(above: Sequence[float], below: Sequence[float]) -> str:
    """Each run is set against its neighbour in time, since the machine's speed drifts."""
    return spread([a / b for a, b in zip(above, below, strict=True)], ".2f")


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def won_game(plies: int = PLIES) -> list[str]:
    """Random moves, of which the last is the first to make five."""
    while True:
        row = _chance.randrange(15) * 15 + _chance.randrange(11)
        points = _chance.sample([point for point in range(225) if not row <= point < row + 5], plies)
        points[plies - 9 :: 2] = range(row, row + 5)
        if winning_ply(points) == plies:
            return [POINTS[point] for point in points]


def match_from(days_ago: float) -> Any:
    return Match(won_game(), time.time() - days_ago * DAY_S, *_chance.sample(_PLAYERS, 2))


@cache
def history(events: int) -> list[Event]:
    """Old matches of 60 plies, with at least this many events."""
    matches = (match_from(10 + number / 500) for number in range(-(-events // (PLIES + 2))))
    return [event for match in matches for event in match.events]


def bare_verification_rate(events: Sequence[Event]) -> float:
    """Signatures a second, on one core, with nothing to parse or hash."""
    rows = [tuple(map(bytes.fromhex, (event.pubkey, event.sig, event.id))) for event in events]
    began_at = time.perf_counter()
    valid = sum(PublicKeyXOnly(pubkey).verify(signature, digest) for pubkey, signature, digest in rows)
    assert valid == len(rows)
    return valid / (time.perf_counter() - began_at)


def time_s(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)


@asynccontextmanager
async def service_on(
    *relays: Any,
    arguments: Sequence[object] = (),
    wait: bool = True,
    code: Path | None = None,
    **tuning: float,
) -> AsyncIterator[Any]:
    """`code` is another checkout to run."""
    with TemporaryDirectory() as folder:
        urls = (word for relay in relays for word in ("--relay", relay.url))
        serve = ["env", f"PYTHONPATH={code}", sys.executable, "-P", "-m", "arbiter", "serve"]
        command = [*serve, "--data", Path(folder) / "data"] if code else None
        service = Service(folder, *urls, "--rate-limit", 10**9, *arguments, command=command, **tuning)
        try:
            yield await service.start(wait)
        finally:
            await service.stop()


def store_of(service: Any) -> Store:
    return Store(private_redis.url(service.data))


async def judged(store: Store, events: int) -> None:
    """Wait until this many events are stored, and no game waits to be judged."""
    await eventually(
        lambda: archive.count(store) >= events and not judging.due_count(store, time.time() + 60),
        600,
        0.05,
    )
