"""One seeded run: matches with known outcomes, scattered over three misbehaving relays.

Each move is on some relay before its match is disputed, often on only one. So a ruling that differs
from the known outcome rests on a move that we failed to read. Sockets are in memory, with seeded
delays. One relay may be down for long enough to be left out, so it is never an event's only holder.
"""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from itertools import pairwise

from msgspec.structs import replace

from arbiter.keys import Key
from arbiter.relay.socket import RelayError
from engine.evidence import DAY_S
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_key
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, hash_of
from tests.support.relay import FaultyRelay
from tests.support.world import World, now, run
from workers.store import archive, outbox

MATCHES = 8
FAULTS_FOR_S = 300
MISREAD = "rests on a move that we failed to read"


def simulate(store, seed):
    """Raises AssertionError if a guarantee is broken. Returns the number of rulings."""
    store._redis.flushall()
    return run(Scenario(store, seed).play())


class Scenario:
    def __init__(self, store, seed):
        self.chance = random.Random(seed)
        self.relays = [FaultyRelay(now, page_size=self.chance.choice([7, 100, 500])) for _ in range(3)]
        for number, relay in enumerate(self.relays):
            relay.url, relay.down = f"ws://127.0.0.1/{number}", False
        self.world = World(store, self.relays, dial=self.dial)
        self.world.key = _WatchedKey(self.world.key.secret, self.check_against_evidence)
        self.truth = {}
        self.problems = []

    async def play(self):
        world, chance = self.world, self.chance
        async with world:
            stories = [self.story(number) for number in range(MATCHES)]
            for match, _ in stories[:2]:  # History, for the first backfill.
                for event in match.events:
                    self.place(event)
            world.start()
            await asyncio.sleep(5)
            world.loses_job = lambda: chance.random() < 0.1
            await asyncio.gather(
                *(self.tell(match, disputer) for match, disputer in stories),
                *(self.trouble(relay) for relay in self.relays),
                self.crash("watcher"),
                self.crash("publisher"),
            )
            world.loses_job = lambda: False
            calm_from = now()
            due = [match for match, _ in stories if self.truth[match.id]]
            await world.until(lambda: self.problems or self.is_settled(due) or now() > calm_from + 400)
            await asyncio.sleep(15)
            self.check(stories)
        return len(world.rulings())

    def story(self, number):
        """A match two days old, and who will dispute it."""
        kind = self.chance.choice(["five", "late five", "resign", "timeout", "false claim"])
        moves = {"five": BLACK_WINS, "late five": WHITE_WINS}.get(kind) or BLACK_WINS[
            : self.chance.choice([3, 5, 7])
        ]
        match = Match(moves, start=now() - 2 * DAY_S - 211 * number, name=number)
        result = "second" if kind == "late five" else "first"
        if kind == "resign":
            match.resign(match.white)
        if kind == "false claim":  # White has moved in time, and black claims anyway.
            match.play("o15")
        reason = "five" if "five" in kind else kind
        outcome = {"result": result, "reason": reason, "plies": len(moves), "final_hash": hash_of(moves)}
        self.truth[match.id] = None if kind == "false claim" else outcome
        return match, match.black

    async def tell(self, match, disputer):
        await asyncio.sleep(self.chance.uniform(0, FAULTS_FOR_S - 60))
        events = match.events[:]
        if self.chance.random() < 0.5:
            self.chance.shuffle(events)
        for event in events:
            self.place(event)
            await asyncio.sleep(self.chance.uniform(0, 3))
        self.place(match.dispute(disputer, at=now()))

    def place(self, event):
        chance = self.chance
        holders = [chance.choice(self.relays[:2]), *(relay for relay in self.relays if chance.random() < 0.6)]
        for relay in holders:
            if chance.random() < 0.1:
                relay.push(replace(event, sig="0" * 128))
            relay.add(event)
            if relay.pushing and chance.random() < 0.2:
                relay.push(event)

    async def trouble(self, relay):
        chance, end = self.chance, now() + FAULTS_FOR_S
        while now() < end:
            await asyncio.sleep(chance.uniform(0, 20))
            fault = chance.choice(["down", "down", "silent", "mute", "notice", "closed", "refusing", "junk"])
            relay.down, relay.pushing, relay.notice_only = fault == "down", fault != "mute", fault == "notice"
            refusal = chance.choice(["rate-limited: slow down", "error: disk full", "who are you"])
            relay.refuse = lambda _, answer=fault == "refusing" and refusal: answer
            {
                "down": relay.hang_up,
                "silent": relay.go_silent,
                "closed": relay.close_subscriptions,
                "junk": lambda: relay.send_raw('["EOSE"]'),
            }.get(fault, list)()
            is_long = relay is self.relays[2] and chance.random() < 0.2
            await asyncio.sleep(400 if is_long else chance.uniform(5, 90))
            relay.down, relay.pushing, relay.notice_only, relay.refuse = False, True, False, lambda _: None
            await asyncio.sleep(60 if now() < end else 0)

    async def crash(self, role):
        end = now() + FAULTS_FOR_S
        while (wait_s := self.chance.uniform(40, 200)) < end - now():
            await asyncio.sleep(wait_s)
            await self.world.kill(role)
            await asyncio.sleep(self.chance.uniform(0, 20))
            self.world.start(role)

    @asynccontextmanager
    async def dial(self, url):
        relay = next(relay for relay in self.relays if relay.url == url)
        await asyncio.sleep(self.chance.uniform(0.01, 0.3))
        if relay.down:
            raise RelayError("cannot connect")
        socket = _Socket(relay, delay_s=self.chance.uniform(0.005, 0.4))
        try:
            yield socket
        finally:
            relay.clients.discard(socket.client)

    def is_settled(self, matches):
        return all(self.world.verdict(match).get("ruling") for match in matches) and not outbox.unsent_count(
            self.world.store
        )

    def check_against_evidence(self, ruling):
        match_id, said = ruling.tag("g"), json.loads(ruling.content)
        verdict = judge(match_id, archive.load(self.world.store, match_key(match_id), now()).evidence)
        if verdict.result_content != ruling.content or not verdict.ruling_due <= ruling.created_at <= now():
            self.problems.append(f"a ruling was wrong for the evidence held: {said}")
        elif said != self.truth[match_id]:
            self.problems.append(f"a ruling {MISREAD}: {said}")

    def check(self, stories):
        assert not self.problems, self.problems[0]
        for match, _ in stories:
            rulings = self.world.rulings(match)
            assert len(rulings) == bool(self.truth[match.id]), (
                f"{len(rulings)} rulings: {self.world.verdict(match)}"
            )
            for ruling in rulings:
                assert all(ruling.id in relay.events for relay in self.relays), "a relay lacks a ruling"
        for relay in self.relays:
            times = [time for time, _ in relay.published]
            assert all(later - earlier >= 3 for earlier, later in pairwise(times)), (
                "publishes under 3 s apart"
            )


class _WatchedKey(Key):
    def __init__(self, secret, on_sign):
        super().__init__(secret)
        self._on_sign = on_sign

    def sign(self, *arguments):
        self._on_sign(event := super().sign(*arguments))
        return event


class _Socket:
    """Frames keep their order, and those from the relay take `delay_s` to arrive."""

    def __init__(self, relay, delay_s):
        self._relay, self._incoming = relay, asyncio.Queue()

        def deliver(text):
            self._incoming.put_nowait((now() + delay_s, text))

        self.client = relay.attach(deliver, lambda: deliver(None))

    async def send(self, text):
        if self.client in self._relay.clients:
            self._relay.handle(self.client, text)

    async def receive(self):
        arrives_at, text = await self._incoming.get()
        if arrives_at > now():
            await asyncio.sleep(arrives_at - now())
        if text is None:
            raise RelayError("the connection was closed")
        return text
