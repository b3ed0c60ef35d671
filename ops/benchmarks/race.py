"""Races against rival bots: how many we win on a shared relay, and how quickly each answers alone."""

import asyncio
import gc
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from arbiter.relay.connection import Connection, connect
from arbiter.relay.pacing import SPACING_S
from engine.events import Event, committed_work
from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from ops.benchmarks.bench import (
    history,
    match_from,
    percentile,
    report,
    service_on,
    status_says,
    store_of,
    won_game,
)
from tests.support.matches import Match, hash_of, key
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.service import ROOT
from tests.support.waiting import eventually
from workers.store import archive

_RIVALS = {"js": "nostr-tools", "wasm": "nostr-tools with wasm", "floor": "the floor, a fixed answer"}
_HONEST_RIVALS = ("js", "wasm", "wasm")
_WARM_UP = 3
_NOTICE_S = 15
"""How long before its ruling is due an early dispute reaches the relay."""
_BACKFILL_EVENTS = 100_000
_BACKFILL_SPACING_S = 0.1  # The slot is still idle at each dispute, and one backfill gives many samples.
_TIES_SPACING_S = 0.1
_chance = random.Random(0)


class Track:
    """A player's connection to a contender's relay."""

    def __init__(self, relay: Any, connection: Connection) -> None:
        self.relay, self._connection = relay, connection
        self.rulings: asyncio.Queue[tuple[float, Event]] = asyncio.Queue()

    async def lap_ms(self, match: Any, checked: bool = True) -> float:
        dispute = match.dispute(at=time.time())
        began_at = time.perf_counter()
        await self._connection.publish(dispute)
        received_at, ruling = await asyncio.wait_for(self.rulings.get(), 60)
        assert ruling.tag("g") == match.id
        assert not checked or json.loads(ruling.content)["final_hash"] == hash_of(match.moves)
        return (received_at - began_at) * 1000


@asynccontextmanager
async def track_on(relay: Any) -> AsyncIterator[Track]:
    async with connect(relay.url) as connection:
        track = Track(relay, connection)
        wanted = [{"kinds": [RULING]}]
        await connection.subscribe(
            wanted, lambda event: track.rulings.put_nowait((time.perf_counter(), event))
        )
        yield track


@asynccontextmanager
async def _rival(url: str, *mode: str) -> AsyncIterator[None]:
    script = ROOT / "tests/interop/rival.mjs"
    process = await asyncio.create_subprocess_exec("node", script, url, *mode, stdout=asyncio.subprocess.PIPE)
    try:
        assert process.stdout and await process.stdout.readline() == b"ready\n"
        yield
    finally:
        process.kill()
        await process.wait()


async def _disputes_on_the_spot(relay: Any, laps: int) -> list[Any]:
    """Each comes at a random moment within a second, so some races cross into the next."""
    matches = [match_from(days_ago=2) for _ in range(laps)]
    for match in matches:
        relay.add(*match.events)
        await asyncio.sleep(SPACING_S + 0.2 + _chance.random())
        relay.add(match.dispute(at=time.time()))
    await asyncio.sleep(SPACING_S)
    return matches


async def _early_disputes(relay: Any, laps: int) -> list[Any]:
    """Each was disputed as it ended, so every contender knows the second at which its ruling is due."""
    matches = []
    for _ in range(laps):
        moves = won_game()
        match = Match(moves, time.time() + _NOTICE_S - DAY_S - 10 * (len(moves) + 1))
        match.dispute(at=match.time)
        relay.add(*match.events)
        matches.append(match)
        await asyncio.sleep(SPACING_S + 1)
    await asyncio.sleep(_NOTICE_S)
    return matches


class Results:
    """What a relay holds after the races, judged here and not by the arbiter."""

    def __init__(self, relay: Any, pubkey: str, rivals: int = len(_HONEST_RIVALS)) -> None:
        self._pubkey, self._rivals = pubkey, rivals
        self._rulings: dict[str | None, list[Event]] = defaultdict(list)
        for ruling in relay.of_kind(RULING):
            self._rulings[ruling.tag("g")].append(ruling)

    def ours(self, match: Any) -> Event | None:
        return next((ruling for ruling in self._rulings[match.id] if ruling.pubkey == self._pubkey), None)

    def outcome(self, match: Any) -> str:
        rulings, ours = self._rulings[match.id], self.ours(match)
        assert all(json.loads(ruling.content)["final_hash"] == hash_of(match.moves) for ruling in rulings)
        assert len(rulings) - bool(ours) == self._rivals, "a rival did not rule"
        winner = min(rulings, key=lambda ruling: (ruling.created_at, ruling.id))
        if ours is None:
            return "not sent, as a rival was first"
        if winner is ours:
            return "won"
        return "lost on the id" if winner.created_at == ours.created_at else "lost on the date"

    def describe(self, matches: list[Any]) -> str:
        outcomes = Counter(self.outcome(match) for match in matches)
        won = f"won {outcomes.pop('won', 0)} of {len(matches)}"
        return "; ".join([won, *(f"{count} {outcome}" for outcome, count in outcomes.items())])


async def _shared_races(laps: int, push_delay_s: float) -> None:
    """We and three honest rivals all listen to one relay."""
    async with AsyncExitStack() as stack:
        relay = await stack.enter_async_context(FaultyRelay(push_delay_s=push_delay_s))
        service = await stack.enter_async_context(service_on(relay))
        for mode in _HONEST_RIVALS:
            await stack.enter_async_context(_rival(relay.url, mode))
        sudden = (await _disputes_on_the_spot(relay, _WARM_UP + laps))[_WARM_UP:]
        early = await _early_disputes(relay, max(laps // 4, 2))
        results = Results(relay, service.pubkey)

    setting = f"pushes after {push_delay_s * 1000:.0f} ms"
    report(f"races against three rivals, {setting}", results.describe(sudden))
    report(f"races due at a known second, {setting}", results.describe(early))
    sent = [(match.time + DAY_S, ruling) for match in early for ruling in [results.ours(match)] if ruling]
    if sent:
        late_ms = sorted((relay.stored_at[ruling.id] - due) * 1000 for due, ruling in sent)
        bits = min(committed_work(ruling) for _, ruling in sent)
        figures = f"reached the relay {late_ms[0]:.1f} to {late_ms[-1]:.1f} ms late, with {bits} bits or more"
        report(f"our rulings due at a known second, {setting}", figures)


def _rival_has_ruled(relay: Any, match: Any, pubkey: str) -> bool:
    return any(each.pubkey != pubkey and each.tag("g") == match.id for each in relay.of_kind(RULING))


async def _tied_races(what: str, laps: int, mining: tuple[str, ...] | None) -> None:
    """Against one rival: a miner, or else one that is always first. The first race counts too."""
    async with AsyncExitStack() as stack:
        relay = await stack.enter_async_context(FaultyRelay())
        service = await stack.enter_async_context(service_on(relay, spacing_s=_TIES_SPACING_S))
        if mining:
            await stack.enter_async_context(_rival(relay.url, "wasm", *mining))
        matches = [match_from(days_ago=2) for _ in range(laps)]
        for match in matches:
            relay.add(*match.events)
            await service.match(match.id, status="ended")
            await asyncio.sleep(_chance.random())
            relay.add(dispute := match.dispute(at=time.time()))
            if mining is None:
                winner = "first" if len(match.moves) % 2 else "second"
                relay.add(match.ruling(key("rival"), winner, dispute.created_at))
            await eventually(partial(_rival_has_ruled, relay, match, service.pubkey), 60)
            await asyncio.sleep(dispute.created_at + 1.4 - time.time())  # Until we have stopped mining.
        await asyncio.sleep(2)
        results = Results(relay, service.pubkey, rivals=1)
    ours = [(match.events, ruling) for match in matches for ruling in [results.ours(match)] if ruling]
    assert all(ruling.created_at >= events[-1].created_at for events, ruling in ours), "a ruling is backdated"
    age_s = max(relay.stored_at[ruling.id] - ruling.created_at for _, ruling in ours)
    report(
        f"races against {what}", f"{results.describe(matches)}; ours came within {age_s:.2f} s of their dates"
    )


async def ties(laps: int) -> None:
    await _tied_races("a rival whose ruling is there first", laps, None)
    await _tied_races("a rival that mines 16 bits", laps, ("16",))
    await _tied_races("a rival that mines 16 bits and keeps its date", laps, ("16", "keep-date"))


async def _idle_laps(samples: int) -> dict[str, list[float]]:
    """Each contender has a relay of its own. They take turns, and each rests a whole slot between laps."""
    async with AsyncExitStack() as stack:
        tracks = {}
        for name in ("ours", *_RIVALS):
            relay = await stack.enter_async_context(FaultyRelay())
            await stack.enter_async_context(service_on(relay) if name == "ours" else _rival(relay.url, name))
            tracks[name] = await stack.enter_async_context(track_on(relay))
        laps: dict[str, list[float]] = {name: [] for name in tracks}
        for _ in range(_WARM_UP + samples):
            match = match_from(days_ago=2)
            for track in tracks.values():
                track.relay.add(*match.events)
            await asyncio.sleep(SPACING_S - 0.5)
            for name, track in tracks.items():
                await asyncio.sleep(0.2)
                laps[name].append(await track.lap_ms(match, checked=name != "floor"))
    return {name: times[_WARM_UP:] for name, times in laps.items()}


async def _backfill_laps() -> list[float]:
    """The disputed matches are the oldest, so the backfill would bring them last."""
    matches = [match_from(days_ago=20) for _ in range(100)]
    async with FaultyRelay() as relay, track_on(relay) as track:
        relay.add(*history(_BACKFILL_EVENTS), *(event for match in matches for event in match.events))
        gc.freeze()
        async with service_on(relay, wait=False, spacing_s=_BACKFILL_SPACING_S) as service:
            await eventually(lambda: len(relay.clients) == 3)
            store, laps = store_of(service), []
            await status_says(service, lambda status: status["workers"] == 2)
            while matches and archive.count(store) < _BACKFILL_EVENTS:
                await asyncio.sleep(2 * _BACKFILL_SPACING_S)
                laps.append(await track.lap_ms(matches.pop()))
    return laps


async def run(samples: int) -> None:
    # Both mostly wait, so they run side by side.
    await asyncio.gather(_shared_races(samples, 0), _shared_races(samples, STRFRY_PUSH_DELAY_S))
    laps = await _idle_laps(samples)
    p50, p99 = ({name: percentile(times, percent) for name, times in laps.items()} for percent in (50, 99))
    for name, label in _RIVALS.items():
        report(f"race, {label}", f"p50 {p50[name]:.1f} ms, p99 {p99[name]:.1f} ms")
    report("race, ours", f"p50 {p50['ours']:.1f} ms over {samples} laps", p50["js"] / p50["ours"], 10)
    report("race, our p99 against the baseline's p50", f"{p99['ours']:.1f} ms", p50["js"] / p99["ours"], 1)
    busy = await _backfill_laps()
    figures = f"p50 {percentile(busy, 50):.1f} ms, slowest {max(busy):.0f} ms, over {len(busy)} laps"
    report("race, ours during a backfill", figures, p50["js"] / percentile(busy, 50), 2)
