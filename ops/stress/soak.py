"""The real service on three relays, with disputes coming in and its processes being killed.

Each round publishes some disputed matches, scattered over the relays, and kills one process at a
random moment. A last dispute follows the kill, and the time to its ruling is the time to recover.
"""

import asyncio
import json
import random
import signal
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import Any

import click

from arbiter.relay.pacing import SPACING_S
from arbiter.service import private_redis
from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from tests.support import postgres
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, hash_of
from tests.support.relay import FaultyRelay
from tests.support.service import Service
from tests.support.waiting import eventually
from workers.bus import Bus

_VICTIMS = [
    "supervisor",
    "redis-server",
    "flush",
    "watcher",
    "publisher",
    "disputes",
    "worker",
    "api",
]
_RECOVER_WITHIN_S = 30
_ENDINGS = [
    (BLACK_WINS, "first", "five"),
    (WHITE_WINS, "second", "five"),
    (BLACK_WINS[:5], "first", "resign"),
    (BLACK_WINS[:7], "first", "timeout"),
]


class Soak:
    def __init__(self, service: Any, relays: list[Any], seed: int, spacing_s: float, server: Any) -> None:
        """`server` is the PostgreSQL in use, or None for SQLite."""
        self._server = server
        self._service, self._relays, self._spacing_s = service, relays, spacing_s
        self._chance = random.Random(seed)
        self._truth: dict[str, dict[str, object]] = {}
        self._recoveries_s: defaultdict[str, list[float]] = defaultdict(list)

    async def play_round(self, victim: str, disputes: int) -> None:
        for _ in range(disputes - 1):
            self._dispute(*self._chance.choice(_ENDINGS))
        await asyncio.sleep(1 + self._chance.uniform(0, disputes * self._spacing_s))
        killed_at = time.monotonic()
        if victim == "supervisor":
            await self._service.stop(signal.SIGKILL)
            await self._service.start(wait=False)
        elif victim == "postgresql":
            self._server.crash()
            self._server.start()
        elif victim == "flush":
            with Bus(private_redis.url(self._service.data)) as bus:
                bus.redis.flushall()
        else:
            self._service.kill(victim)
        probe = self._dispute(*_ENDINGS[0])
        await eventually(lambda: probe in self._rulings(), 120, 0.1)
        await self._service.match(probe, status="final")
        await eventually(self._service.is_ready, 120, 0.1)
        self._recoveries_s[victim].append(time.monotonic() - killed_at)
        print(f"killed {victim}: recovered in {self._recoveries_s[victim][-1]:.1f} s", flush=True)

    async def finish(self) -> bool:
        def all_have_all() -> bool:
            return all(len(relay.of_kind(RULING)) >= len(self._truth) for relay in self._relays)

        with suppress(AssertionError):
            await eventually(all_have_all, 60 + len(self._truth) * self._spacing_s, 1)
        await asyncio.sleep(5 * self._spacing_s)
        rulings = self._rulings()
        held = {event["id"] for match_id in self._truth for event in await self._evidence(match_id)}
        gaps_s = [b - a for relay in self._relays for (a, _), (b, _) in pairwise(relay.published)]
        slowest_s = {victim: round(max(times), 1) for victim, times in self._recoveries_s.items()}
        faults = {
            "wrong": sum(said != self._truth[match] for match in rulings for said in rulings[match].values()),
            "missing": sum(
                len(self._truth.keys() - {event.tag("g") for event in relay.of_kind(RULING)})
                for relay in self._relays
            ),
            "doubled": sum(len(signed) > 1 for signed in rulings.values()),
            "events lost": len({event_id for relay in self._relays for event_id in relay.events} - held),
            "publishes too close": sum(gap_s < self._spacing_s for gap_s in gaps_s),
            "slow recoveries": sum(
                s > _RECOVER_WITHIN_S for times in self._recoveries_s.values() for s in times
            ),
        }
        print(f"{len(self._truth)} disputes, {sum(map(len, self._recoveries_s.values()))} kills: {faults}")
        print(f"slowest recovery in seconds: {slowest_s}")
        return not any(faults.values())

    def _dispute(self, moves: list[str], result: str, reason: str) -> str:
        match = Match(moves, start=time.time() - 2 * DAY_S)
        if reason == "resign":
            match.resign(match.white)
        match.dispute(at=time.time())
        self._truth[match.id] = {
            "result": result,
            "reason": reason,
            "plies": len(moves),
            "final_hash": hash_of(moves),
        }
        for event in match.events:
            for relay in self._chance.sample(self._relays, self._chance.randint(1, len(self._relays))):
                relay.add(event)
        return str(match.id)

    def _rulings(self) -> dict[str, dict[str, object]]:
        """By match and id, the content of every ruling that was ever sent."""
        found: defaultdict[str, dict[str, object]] = defaultdict(dict)
        for relay in self._relays:
            for _, event in relay.published:
                found[event.tag("g")][event.id] = json.loads(event.content)
        return dict(found)

    async def _evidence(self, match_id: str) -> list[dict[str, Any]]:
        bundle = await self._service.get(f"/api/v1/matches/{match_id}/evidence")
        return bundle["events"] if bundle else []


async def _soak(disputes: int, kills: int, spacing_s: float, seed: int) -> bool:
    async with AsyncExitStack() as stack:
        relays = [await stack.enter_async_context(FaultyRelay(page_size=size)) for size in (100, 500, 500)]
        arguments = ["--rate-limit", 0, *(word for relay in relays for word in ("--relay", relay.url))]
        folder = stack.enter_context(TemporaryDirectory())
        server = stack.enter_context(postgres.cluster()) if postgres.is_chosen() else None
        service = Service(
            folder,
            *arguments,
            *(["--database", server.new_database()] if server else []),
            spacing_s=spacing_s,
        )
        stack.push_async_callback(service.stop)
        soak = Soak(await service.start(), relays, seed, spacing_s, server)
        victims = [*_VICTIMS, "postgresql"] if server else _VICTIMS
        for number in range(kills):
            await soak.play_round(victims[number % len(victims)], len(range(number, disputes, kills)))
        return await soak.finish()


@click.command()
@click.option("--disputes", default=500, show_default=True)
@click.option("--kills", default=50, show_default=True)
@click.option(
    "--spacing", default=SPACING_S, show_default=True, help="Seconds between publishes. Less is quicker."
)
@click.option("--seed", default=0, show_default=True)
def main(disputes: int, kills: int, spacing: float, seed: int) -> None:
    """Check that no ruling is wrong, missing or doubled, whichever process is killed."""
    sys.exit(not asyncio.run(_soak(disputes, kills, spacing, seed)))


if __name__ == "__main__":
    main()
