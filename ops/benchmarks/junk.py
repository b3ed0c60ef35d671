"""500 MB of junk against a store of 64 MB, while honest matches are played and disputed."""

import asyncio
import gc
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine import jsontext
from engine.events import Event
from engine.gomoku.protocol import CHALLENGE, MATCH_KINDS, MOVE, RULING
from engine.profiles import PROFILE
from ops.benchmarks.bench import match_from, report, service_on, store_of
from tests.support.matches import key
from tests.support.relay import FaultyRelay
from tests.support.waiting import eventually
from workers.store import Store, coverage, room

MB = 2**20
_PADDING = "x" * 60_000
_IDLE_LAPS = 15
_GOMOKU = '{"game":"gomoku"}'


def _junk(match_ids: list[str]) -> list[tuple[Event, int]]:
    """Each event with its size, in a seeded random order."""
    chance, now = random.Random(0), int(time.time())

    def many_tags(number: int) -> list[list[str]]:
        unknown = [["g", f"{number:032x}{place:032x}"] for place in range(870)]
        return unknown + [["g", match_id] for match_id in chance.sample(match_ids, 10)]

    def strangers(number: int, content: str) -> Event:
        tags = [["g", chance.choice(match_ids)], ["ply", "2"]]
        event: Event = key(f"stranger {number}").sign(
            chance.choice(MATCH_KINDS), tags, content, now + number % 60
        )
        return event

    makers: list[tuple[int, Callable[[int], Event]]] = [
        (140, lambda n: key(f"padded {n}").sign(CHALLENGE, [["p", _PADDING]], _GOMOKU, now + n % 60)),
        (8, lambda n: key(f"small {n}").sign(CHALLENGE, [], _GOMOKU, now + n % 300)),
        (130, lambda n: strangers(n, _PADDING)),
        (12, lambda n: strangers(n, "h8")),
        (110, lambda n: key(n).sign(MOVE, many_tags(n), "h8", now + n % 60)),
        (100, lambda n: key(f"padded {n}").sign(PROFILE, [], jsontext.dumps({"about": _PADDING}), now)),
    ]
    junk = []
    for megabytes, make in makers:
        size = len(jsontext.dumps(make(0)))
        junk += [(make(number), size) for number in range(megabytes * MB // size + 1)]
    chance.shuffle(junk)
    return junk


async def _pour(relay: Any, junk: list[tuple[Event, int]], mb_a_second: float) -> None:
    due_at = time.perf_counter()
    for event, size in junk:
        relay.add(event)
        due_at += size / MB / mb_a_second
        await asyncio.sleep(max(due_at - time.perf_counter(), 0))


async def _lap_s(relay: Any, match: Any) -> float:
    """From the dispute to the ruling's arrival at the relay."""
    relay.add(*match.events)
    await asyncio.sleep(1)
    relay.published.clear()
    began_at = time.time()
    relay.add(match.dispute(at=began_at))
    arrivals = await eventually(
        lambda: [at for at, event in relay.published if (event.kind, event.tag("g")) == (RULING, match.id)],
        120,
        0.05,
    )
    return float(arrivals[0] - began_at)


def _caught_up_at(store: Store) -> float:
    return min(state.caught_up_at or 0 for state in coverage.states(store).values())


def _peak_mb(pid: int) -> float:
    line = next(
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return int(line.split()[1]) / 1024


async def run(mb_a_second: float) -> None:
    attacked = [match_from(days_ago=2) for _ in range(50)]
    junk = _junk([match.id for match in attacked])
    async with FaultyRelay() as relay:
        relay.add(*(event for match in attacked for event in match.events))
        gc.freeze()
        async with service_on(relay, arguments=("--max-store", "64MB"), spacing_s=0.1) as service:
            store, pids = store_of(service), service.children()
            idle_s = [await _lap_s(relay, match_from(days_ago=2)) for _ in range(_IDLE_LAPS)]
            pouring = asyncio.create_task(_pour(relay, junk, mb_a_second))
            laps_s: list[float] = []
            disk_mb = []
            began_at = time.time()
            # A catch-up reads the junk again, so the laps go on until one has done so.
            while not pouring.done() or _caught_up_at(store) < began_at:
                # Every other lap is on a match that the junk names.
                match = attacked.pop() if attacked and len(laps_s) % 2 else match_from(days_ago=2)
                laps_s.append(await _lap_s(relay, match))
                disk_mb.append(sum(path.stat().st_size for path in service.data.glob("arbiter.db*")) / MB)
            assert service.children() == pids, "a process died"
            assert "cannot go on" not in service.log
            peaks_mb = {role: round(_peak_mb(pid)) for role, pid in pids.items()}
            usage = room.usage(store)

    poured = f"{sum(size for _, size in junk) / MB:.0f} MB in {len(junk):,} events"
    report("junk", f"{poured}, at {mb_a_second:g} MB/s")
    report(
        "junk, the database's files",
        f"at most {max(disk_mb):.0f} MB, {usage.used_bytes / MB:.0f} in use at the end",
    )
    report("junk, peak resident MB", str(peaks_mb))
    during = f"median {statistics.median(laps_s):.3f} s, slowest of {len(laps_s)} {max(laps_s):.3f} s"
    report("junk, dispute to ruling", f"idle median {statistics.median(idle_s):.3f} s; under junk {during}")
