"""Backfill, `arbiter verify` and the detector, each against the plainest way to do its core work."""

import gc
import random
import subprocess
import time
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from engine import jsontext
from engine.gomoku.board import CompiledStones
from ops.benchmarks.bench import (
    bare_verification_rate,
    checkouts,
    compare,
    history,
    ratios,
    report,
    service_on,
    spread,
    status_says,
    time_s,
)
from tests.support.gomocup import signed_games
from tests.support.matches import winning_ply
from tests.support.relay import FaultyRelay
from tests.support.service import ARBITER
from tests.support.waiting import eventually

EVENTS = 100_000
_QUICK_RUNS = 5


async def backfill(against: str, runs: int) -> None:
    """This checkout and an earlier commit take turns, so that both meet the same machine."""
    with checkouts(against) as codes:
        for relays in 1, 3:
            rates: dict[str, list[float]] = {name: [] for name in codes}
            for _ in range(runs):
                for name, code in codes.items():
                    rates[name].append(len(history(EVENTS)) / await _backfill_from(relays, code))
            compare(f"backfill, {relays} relays, events/s", rates, ",.0f")


async def _backfill_from(count: int, code: Path) -> float:
    """The relays answer nothing until the service has started, so that the time is the backfill's alone."""
    events = history(EVENTS)
    async with AsyncExitStack() as stack:
        relays = [await stack.enter_async_context(FaultyRelay()) for _ in range(count)]
        for relay in relays:
            relay.add(*events)
            await relay.stop()
        gc.freeze()
        service = await stack.enter_async_context(service_on(*relays, wait=False, code=code))
        await status_says(service, lambda status: status["workers"] == 2)
        for relay in relays:
            await relay.listen()
        await eventually(lambda: any(relay.requests for relay in relays), every_s=0.005)
        began_at = time.perf_counter()
        await status_says(service, lambda status: status["events"] >= len(events) and status["ready"])
        return time.perf_counter() - began_at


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
