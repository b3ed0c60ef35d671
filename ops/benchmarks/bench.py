"""What the benchmarks share: made-up games, a quick relay, the service, and the report's lines."""

import json
import random
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coincurve import PublicKeyXOnly

from engine.events import Event
from engine.evidence import DAY_S
from engine.gomoku.protocol import POINTS
from tests.support.matches import Match, key, winning_ply
from tests.support.service import ROOT, Service
from tests.support.waiting import eventually
from workers.store import Store, archive, judging, sqlite_url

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


def compare(what: str, runs: dict[str, list[float]], style: str) -> None:
    """The first is set against each of the others."""
    ours, *others = runs
    figures = [f"{name} {spread(values, style)}" for name, values in runs.items()]
    report(
        what, "; ".join(figures + [f"ratio to {name} {ratios(runs[ours], runs[name])}" for name in others])
    )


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


@contextmanager
def checkouts(against: str) -> Iterator[dict[str, Path]]:
    """This one as `now`, and unless `against` is `none`, an earlier commit in a temporary folder."""
    if against == "none":
        yield {"now": ROOT}
        return
    with TemporaryDirectory() as earlier:
        files = subprocess.run(["git", "-C", ROOT, "archive", against], check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", earlier], input=files.stdout, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", earlier], check=True)
        yield {"now": ROOT, against: Path(earlier)}


def python_in(code: Path) -> list[str]:
    return ["env", f"PYTHONPATH={code}", sys.executable, "-P"]


@asynccontextmanager
async def service_on(
    *relays: Any,
    arguments: Sequence[object] = (),
    wait: bool = True,
    code: Path = ROOT,
    folder: Path | None = None,
    **tuning: float,
) -> AsyncIterator[Any]:
    """`code` is the checkout to run. Its data is in `folder`/data, and by default is thrown away."""
    with nullcontext(folder) if folder else TemporaryDirectory() as home:
        urls = (word for relay in relays for word in ("--relay", relay.url))
        program = ["tests.support.tuned", json.dumps(tuning)] if tuning else ["arbiter"]
        command = [*python_in(code), "-m", *program, "serve", "--data", Path(home) / "data"]
        service = Service(home, *urls, "--rate-limit", 10**9, *arguments, command=command)
        try:
            yield await service.start(wait)
        finally:
            await service.stop()


def store_of(service: Any) -> Store:
    return Store(sqlite_url(service.data / "arbiter.db"))


async def status_says(service: Any, holds: Callable[[Any], object], every_s: float = 0.1) -> None:
    """Wait for that. Every release answers this route alike."""

    async def check() -> object:
        status = await service.get("/api/v1/status")
        return status and holds(status)

    await eventually(check, 600, every_s)


async def judged(store: Store, events: int) -> None:
    """Wait until this many events are stored, and no game waits to be judged."""
    await eventually(
        lambda: archive.count(store) >= events and not judging.due_count(store, time.time() + 60),
        600,
        0.05,
    )


def megabytes_of(service: Any, field: str = "Pss") -> dict[str, float]:
    """By process name. PSS divides a shared page among its users, so other Python programs lower it."""
    sizes: defaultdict[str, float] = defaultdict(float)
    pids = [str(service.process.pid)]
    for pid in pids:
        process = Path("/proc", pid)
        pids += (child for file in process.glob("task/*/children") for child in file.read_text().split())
        (kilobytes,) = re.findall(rf"^{field}: +(\d+)", (process / "smaps_rollup").read_text(), re.M)
        sizes[(process / "comm").read_text().strip()] += int(kilobytes) / 1024
    return sizes
