"""One seeded run: matches with known outcomes, scattered over three misbehaving relays.

Each move is on some relay before its match is disputed, often on only one. So a ruling that differs
from the known outcome rests on a move that we failed to read. Sockets are in memory, with seeded
delays. One relay may be down for long enough to be left out, so it is never an event's only holder.
That relay also lies. Cheats add to the matches, a Werewolf game runs through the outages, and some runs
have a store that junk fills.

Whenever a ruling is signed without a relay that is not left out, the loser puts a rewrite on that
relay. The ruling must still be right once we have read it.
"""

import asyncio
import json
import random
from itertools import pairwise

from msgspec.structs import replace

from arbiter.keys import Key
from engine.evidence import DAY_S
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_ref
from engine.werewolf.pipeline import werewolf_ref
from tests.simulation import cheats
from tests.support import lies
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, hash_of
from tests.support.network import Network
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.werewolf import Game
from tests.support.world import World, now, run
from workers.bus import ReadRequest
from workers.store import archive, coverage, outbox, room, selecting, verdicts

MATCHES = 6
FAULTS_FOR_S = 300
MISREAD = "rests on a move that we failed to read"
_OVERTURNED = "was overturned by a relay that we did not wait for"
_SMALL_STORE_BYTES = 1024 * 1024
_HOLDERS_FAULTS_S = 150  # In all. Much more would use up our patience with a relay that alone holds a move.


def simulate(store, seed):
    """The store is empty. Raises AssertionError if a guarantee is broken. Returns the number of rulings."""
    return run(Scenario(store, seed).play())


class Scenario:
    def __init__(self, store, seed):
        self.chance = random.Random(seed)
        self.relays = [FaultyRelay(now, page_size=self.chance.choice([7, 100, 500])) for _ in range(3)]
        for relay in self.relays:
            relay.push_delay_s = self.chance.choice([0, STRFRY_PUSH_DELAY_S])
        network = Network(self.relays, lambda: self.chance.uniform(0.005, 0.4))
        self.max_store_bytes = _SMALL_STORE_BYTES if self.chance.random() < 0.3 else None
        self.world = World(store, self.relays, dial=network.dial, max_store_bytes=self.max_store_bytes)
        self.world.tick_s = 2
        self.seed, self.matches, self.rewrites = seed, {}, []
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
                self.play_werewolf(),
                self.fill_the_store(),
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
        self.matches[match.id] = match
        return match, match.black

    async def tell(self, match, disputer):
        await asyncio.sleep(self.chance.uniform(0, FAULTS_FOR_S - 60))
        events = match.events[:]
        if self.chance.random() < 0.5:
            self.chance.shuffle(events)
        cheat_after = self.chance.choice(events) if self.chance.random() < 0.5 else None
        for event in events:
            self.place(event)
            if event is cheat_after:
                self.cheat(match)
            await asyncio.sleep(self.chance.uniform(0, 3))
        self.place(match.dispute(disputer, at=now()))

    def cheat(self, match):
        has_large_pages = any(relay.page_size > cheats.DENSE for relay in self.relays[:2])
        if has_large_pages and self.chance.random() < 0.2:
            for relay in self.relays:
                relay.add(*match.events, *cheats.dense_second(match))
            return
        for cheat in self.chance.sample(cheats.CHEATS, 2):
            self.chance.choice(self.relays).add(*cheat(match))

    async def play_werewolf(self):
        await asyncio.sleep(self.chance.uniform(0, 60))
        self.werewolf = Game(5, self.seed, start=now(), phase_secs=30).finish()
        for event in sorted(self.werewolf.events, key=lambda event: event.created_at):
            await asyncio.sleep(max(event.created_at - now(), 0))
            self.place(event)

    def werewolf_status(self):
        stored = verdicts.get(self.world.store, werewolf_ref(self.werewolf.host.pubkey, self.werewolf.id))
        return stored and json.loads(stored.json)["status"]

    async def fill_the_store(self):
        if self.max_store_bytes:
            await asyncio.sleep(self.chance.uniform(0, FAULTS_FOR_S - 60))
            challenges, relay = cheats.untaken_challenges(now() - 4 * DAY_S), self.chance.choice(self.relays)
            for challenge in challenges:
                relay.add(challenge)
                await asyncio.sleep(0.5)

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
        is_holder, faults_s = relay is not self.relays[2], 0
        while now() < end and not (is_holder and faults_s > _HOLDERS_FAULTS_S - 90):
            await asyncio.sleep(chance.uniform(0, 20))
            fault = chance.choice(["down", "down", "silent", "mute", "notice", "closed", "refusing", "junk"])
            if not is_holder and chance.random() < 0.5:
                fault, relay.lie = "lying", self.choose_lie()
            relay.down, relay.pushing, relay.notice_only = fault == "down", fault != "mute", fault == "notice"
            refusal = chance.choice(["rate-limited: slow down", "error: disk full", "who are you"])
            relay.refuse = lambda _, answer=fault == "refusing" and refusal: answer
            {
                "down": relay.hang_up,
                "silent": relay.go_silent,
                "closed": relay.close_subscriptions,
                "junk": lambda: relay.send_raw('["EOSE"]'),
            }.get(fault, list)()
            fault_s = 400 if not is_holder and chance.random() < 0.2 else chance.uniform(5, 90)
            faults_s += fault_s
            await asyncio.sleep(fault_s)
            relay.lie = None
            relay.down, relay.pushing, relay.notice_only, relay.refuse = False, True, False, lambda _: None
            await asyncio.sleep(60 if now() < end else 0)

    def choose_lie(self):
        match = self.chance.choice(list(self.matches.values()))
        page = self.chance.choice([lies.forged, lies.repeated, lies.stray, lies.fresh])
        choices = [lies.drip, lies.endless_pages, lies.endless_forgeries, lies.pages_of_one]
        choices += [lies.refusing(match.id)]
        if self.relays[2].page_size < 100:  # Or signing the pages would take most of the run.
            choices += [lies.filling(match.time, page)] * 3
        return self.chance.choice(choices)

    async def crash(self, role):
        end = now() + FAULTS_FOR_S
        while (wait_s := self.chance.uniform(40, 200)) < end - now():
            await asyncio.sleep(wait_s)
            if role == "watcher" and self.chance.random() < 0.4:
                await self.world.lose_watcher_lock(overlap_s=self.chance.uniform(0, 12))
                continue
            await self.world.kill(role)
            await asyncio.sleep(self.chance.uniform(0, 20))
            self.world.start(role)

    def is_settled(self, matches):
        store = self.world.store
        return (
            all(self.world.verdict(match).get("ruling") for match in matches)
            and not outbox.unsent_count(store)
            and self.werewolf_status() == "verified"
            and self.has_read_rewrites()
        )

    def has_read_rewrites(self):
        """They are asked for, as a catch-up may pass over a match that is crowded or settled."""
        unread = [rewrite for rewrite in self.rewrites if not archive.get(self.world.store, rewrite.id)]
        for rewrite in unread:
            self.world._read_requests.append(ReadRequest(match_ref(rewrite.tag("g")), now(), urgent=True))
        return not unread

    def rewrite_where_we_did_not_wait(self, match):
        relays = coverage.states(self.world.store)
        for relay in self.relays:
            state = relays[relay.url]
            could_be_left_out = now() > state.waited_for_until or state.is_stalled(now())
            if relay.down and not state.is_live(now()) and not could_be_left_out:
                self.rewrites.append(cheats.rewrite(match))
                relay.add(self.rewrites[-1], push=False)

    def check_against_evidence(self, ruling):
        match_id, said = ruling.tag("g"), json.loads(ruling.content)
        verdict = judge(match_id, selecting.load(self.world.store, match_ref(match_id), now()).evidence)
        if verdict.result_content != ruling.content or not verdict.ruling_due <= ruling.created_at <= now():
            self.problems.append(f"a ruling was wrong for the evidence held: {said}")
        elif said != self.truth[match_id]:
            self.problems.append(f"a ruling {MISREAD}: {said}")
        elif said["reason"] == "five":
            self.rewrite_where_we_did_not_wait(self.matches[match_id])

    def check(self, stories):
        assert not self.problems, self.problems[0]
        for rewrite in self.rewrites:
            match = self.matches[rewrite.tag("g")]
            assert archive.get(self.world.store, rewrite.id), "a rewrite was never read"
            assert self.world.verdict(match)["outcome"] == self.truth[match.id], f"a ruling {_OVERTURNED}"
        assert self.werewolf_status() == "verified", f"an honest Werewolf game is {self.werewolf_status()}"
        assert not room.usage(self.world.store).is_full, "the store is over its budget"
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
