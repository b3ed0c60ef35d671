"""Backfill, `arbiter verify` and the detector, each against the plainest way to do its core work."""

import gc
import random
import statistics
import subprocess
import time
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from engine import jsontext
from engine.gomoku.board import CompiledStones
from ops.benchmarks.bench import (
    PLIES,
    bare_verification_rate,
    history,
    ratios,
    report,
    service_on,
    spread,
    store_of,
    time_s,
)
from tests.support.gomocup import signed_games
from tests.support.matches import winning_ply
from tests.support.relay import FaultyRelay
from tests.support.service import ARBITER, ROOT
from tests.support.waiting import eventually
from workers.queue import Queues
from workers.store import server, verdicts

EVENTS = 100_000
_BACKFILL_RUNS = 3
_QUICK_RUNS = 5


async def backfill(against: str) -> None:
    """This checkout and an earlier commit take turns, so that both meet the same machine."""
    events = history(EVENTS)
    with TemporaryDirectory() as earlier:
        archive = subprocess.run(["git", "-C", ROOT, "archive", against], check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive.stdout, check=True)
        for relays in 1, 3:
            rates: dict[str, list[float]] = {"now": [], against: [], "bare loop": []}
            for _ in range(_BACKFILL_RUNS):
                elapsed_s, bytes_used = await _backfill_from(relays, ROOT)
                rates["now"].append(len(events) / elapsed_s)
                elapsed_s, _bytes_used = await _backfill_from(relays, Path(earlier))
                rates[against].append(len(events) / elapsed_s)
                rates["bare loop"].append(bare_verification_rate(events))
            figures = "; ".join(f"{name} {spread(values, ',.0f')}" for name, values in rates.items())
            memory = f"{bytes_used / len(events):.0f} B of Redis an event"
            ratio = statistics.median(rates["now"]) / statistics.median(rates[against])
            report(f"backfill, {relays} relays, events/s", f"{figures}; {memory}", ratio)


async def _backfill_from(count: int, code: Path) -> tuple[float, int]:
    """The relays answer nothing until the service has started, so that the time is the backfill's alone."""
    events = history(EVENTS)
    async with AsyncExitStack() as stack:
        relays = [await stack.enter_async_context(FaultyRelay()) for _ in range(count)]
        for relay in relays:
            relay.add(*events)
            await relay.stop()
        gc.freeze()
        service = await stack.enter_async_context(service_on(*relays, wait=False, code=code))
        await eventually(lambda: service.get("/healthz"), every_s=0.2)
        store = store_of(service)
        await eventually(lambda: len(Queues(store).live_workers()) == 2, every_s=0.2)
        empty = server.used_memory(store)
        for relay in relays:
            await relay.listen()
        await eventually(lambda: any(relay.requests for relay in relays), every_s=0.005)
        began_at = time.perf_counter()
        matches = len(events) // (PLIES + 2)
        await eventually(lambda: verdicts.list_size(store, "matches/status/ended") == matches, 600, 0.05)
        return time.perf_counter() - began_at, server.used_memory(store) - empty


def verify(games: Path | None) -> None:
    events = (
        [event for _, match in signed_games(games) for event in match.events] if games else history(EVENTS)
    )
    with TemporaryDirectory() as folder:
        file = Path(folder) / "events.jsonl"
        file.write_text("\n".join(map(jsontext.dumps, events)))
        command = [*ARBITER, "verify", "--json", file]
        ours, bare = [], []
        for _ in range(_QUICK_RUNS):
            elapsed_s = time_s(lambda: subprocess.run(command, check=True, capture_output=True))
            ours.append(len(events) / elapsed_s)
            bare.append(bare_verification_rate(events))
    figures = f"ours {spread(ours, ',.0f')}; bare loop {spread(bare, ',.0f')}; ratio {ratios(ours, bare)}"
    report(f"verify, {len(events):,} events, events/s", figures)


def detector() -> None:
    chance = random.Random(0)
    games = [bytes(chance.sample(range(225), 225)) for _ in range(5000)]
    plies = [winning_ply(game, CompiledStones) for game in games]
    assert plies == [_plain_scan(game) for game in games]
    moves = sum(ply or 225 for ply in plies)
    ours, plain = [], []
    for _ in range(_QUICK_RUNS):
        ours.append(time_s(lambda: [winning_ply(game, CompiledStones) for game in games]) / moves * 1e9)
        plain.append(time_s(lambda: [_plain_scan(game) for game in games]) / moves * 1e9)
    figures = f"ours {spread(ours, '.1f')}; plain Python {spread(plain, ',.0f')}; ratio {ratios(plain, ours)}"
    report("detector, ns a move", figures)


def _plain_scan(game: bytes) -> int:
    """Count outwards from each new stone."""
    cells = [[-1] * 15 for _ in range(15)]
    for ply, point in enumerate(game):
        row, column = divmod(point, 15)
        colour = cells[row][column] = ply & 1
        for down, right in (0, 1), (1, 0), (1, 1), (1, -1):
            run = 1
            for sign in 1, -1:
                y, x = row + sign * down, column + sign * right
                while 0 <= y < 15 and 0 <= x < 15 and cells[y][x] == colour:
                    run, y, x = run + 1, y + sign * down, x + sign * right
            if run >= 5:
                return ply + 1
    return 0
