"""Those who listen to a simulated match: a real client, and a referee. Each has a network of its own."""

import asyncio
import math
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from arbiter.agents.folder import KeyFolder
from arbiter.agents.gomoku import ArbiterError, Client, strategy
from arbiter.agents.gomoku.fetching import read_match
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.relay.witness import Witness
from engine.events import DELETION
from engine.evidence import Evidence
from engine.gomoku.inbox import is_turn_of
from engine.gomoku.judge import judge
from engine.gomoku.protocol import CHALLENGE, MATCH_KINDS, POINTS
from tests.support.network import Network
from tests.support.world import now


class Link:
    """One party's way to the relays, with its own delays and outages."""

    def __init__(self, relays, chance):
        self._network = Network(relays, lambda: chance.choice([0.01, 0.05, chance.uniform(0.01, 1.5)]))
        self.urls = [relay.url for relay in relays]
        self._down, self._sockets = set(), defaultdict(set)

    @asynccontextmanager
    async def dial(self, url):
        async with self._network.dial(url) as socket:
            if url in self._down:
                raise RelayError("cannot connect")
            self._sockets[url].add(socket)
            try:
                yield socket
            finally:
                self._sockets[url].discard(socket)

    async def outage(self, url, duration_s):
        self._down.add(url)
        for socket in self._sockets[url]:
            socket.client.hang_up()
        await asyncio.sleep(duration_s)
        self._down.discard(url)


class FolderInMemory(KeyFolder):
    """Its spacing goes by the simulation's clock."""

    def __init__(self):
        super().__init__(Path(), "in memory", SPACING_S)
        self.silences = None
        self._files, self._locks, self._free_at = {}, defaultdict(asyncio.Lock), -math.inf

    def read(self, name):
        return self._files.get(name)

    def write(self, name, text):
        self._files[name] = text.encode()

    def locked(self, name):
        return self._locks[name]

    @asynccontextmanager
    async def turn_to_publish(self):
        async with self.locked("turn"):
            await asyncio.sleep(max(self._free_at - now(), 0))
            try:
                yield
            finally:
                self._free_at = now() + SPACING_S


def next_in_line(moves, rows):
    """A point that brings the player on turn nearer to five along one of these rows."""
    own, other = set(moves[len(moves) % 2 :: 2]), set(moves[1 - len(moves) % 2 :: 2])
    lines = (POINTS[row * 15 + start :][:5] for row in rows for start in (0, 5, 10))
    best = max(
        (line for line in lines if other.isdisjoint(line)), key=lambda line: len(own.intersection(line))
    )
    return next(point for point in best if point not in own)


class HonestPlayer:
    """It does what the house player does, with a simpler choice of moves."""

    def __init__(self, signer, link, clock, rows, habit):
        """By `habit` it reads the match at each event as the house player does, keeps it open and goes by the
        pushes, or runs one command after another and hears nothing in between."""
        self.signer, self._link, self._clock, self._rows = signer, link, clock, rows
        self._folder, self.habit = FolderInMemory(), habit
        self.news = asyncio.Event()
        self.verdict = None
        self.has_signed_a_win = self._is_acting = False

    @property
    def is_busy(self):
        return self._is_acting or self.news.is_set()

    def client(self):
        return Client(
            self._link.urls, self.signer, clock=self._clock, journal=self._folder, dial=self._link.dial
        )

    async def play(self, match_id):
        while self.habit == "commands":
            await self.news.wait()
            await asyncio.sleep(2)
            async with self.client() as client:
                await self._act(client, match_id)
        async with self.client() as client:
            with client.hearing(self._on_event, self.news.set):
                while True:
                    await self.news.wait()
                    await asyncio.sleep(0.5)
                    await self._act(client, match_id)

    def _on_event(self, event):
        if event.pubkey != self.signer.pubkey:
            self.news.set()

    async def _act(self, client, match_id):
        self.news.clear()
        self._is_acting = True
        try:
            async with client.seat(match_id) as seat:
                await self._do_what_is_due(client, seat)
                while self.habit == "pushes":
                    await self.news.wait()
                    self.news.clear()
                    self._is_acting = True
                    await seat._view.catch_up()
                    await self._do_what_is_due(client, seat)
        except ArbiterError:
            await asyncio.sleep(3)
            self.news.set()

    async def _do_what_is_due(self, client, seat):
        try:
            await seat.resend_missing()
            if seat.verdict.status == "open" and seat.verdict.first != client.pubkey:
                await seat.accept()
            while client.pubkey in seat.verdict.players:
                if is_turn_of(seat.verdict, client.pubkey):
                    await seat.move(next_in_line(seat.verdict.moves, self._rows), replace=True)
                elif not await strategy.settle(seat, client):
                    return
        finally:
            self._note(seat)

    def _note(self, seat):
        self._is_acting = False
        self.verdict, outcome = seat.verdict, seat.outcome_to_sign
        has_won = outcome and outcome.winner(self.verdict.players) == self.signer.pubkey
        self.has_signed_a_win = bool(has_won and seat.signed_result())


class Referee:
    """It witnesses with the watcher's code and judges with the workers', but keeps its record in memory."""

    def __init__(self, link, clock):
        self._clock, self._relays = clock, RelayPool(link.urls, dial=link.dial)
        self._witness = Witness(self._relays, clock)
        self._events, self._seen, self._arrived, self._read_at = {}, {}, {}, {}
        self.should_read = asyncio.Event()

    async def watch(self, match_id):
        everything = [{"kinds": [CHALLENGE, *MATCH_KINDS, DELETION]}]
        async with self._relays, asyncio.TaskGroup() as tasks:
            tasks.create_task(self._witness.follow(everything, self._keep, self.should_read.set))
            while True:
                await self.should_read.wait()
                await asyncio.sleep(0.5)
                self.should_read.clear()
                with suppress(RelayError):
                    await self._read(match_id)

    async def _read(self, match_id):
        began_at = self._witness.clock()
        relays = self._witness.reading(self._read_at, self._keep, self._events.__contains__)
        (_, failures), _ = await read_match(relays, match_id, lambda *_: self.verdict(match_id))
        self._read_at |= {url: began_at for url in relays.urls if url not in failures}

    def hear(self, event):
        self._keep(event, (self._witness.clock(), None))

    def _keep(self, event, sighting):
        if event.id not in self._events:
            self._events[event.id] = event
            for moments, moment in zip((self._seen, self._arrived), sighting, strict=True):
                if moment is not None:
                    moments[event.id] = moment

    def evidence(self):
        return Evidence(list(self._events.values()), int(self._clock()), self._seen, arrived=self._arrived)

    def verdict(self, match_id):
        return judge(match_id, self.evidence())
