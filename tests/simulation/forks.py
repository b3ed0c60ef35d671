"""One seeded match, in which a cheat tries to show a real client one game and the referee another.

The cheat would lose on the board. It reads every relay and the referee's verdict at once, and puts each
event on whichever relays it likes. The client and the referee each have their own delays and outages, and
the client's clock is wrong. In one run of five both players are honest.

Play is over in minutes, and so are the outages. Days then pass, in which each side claims what it can, until
the referee would rule.
"""

import asyncio
import random

from engine.events import DELETION
from engine.evidence import DAY_S, TOLERANCE_S
from engine.gomoku.inbox import is_turn_of
from engine.gomoku.protocol import ACCEPT, DISPUTE, MOVE, POINTS, RESULT, ply_of
from tests.simulation.players import HonestPlayer, Link, Referee, next_in_line
from tests.support.matches import Match, key
from tests.support.relay import STRFRY_PUSH_DELAY_S, FaultyRelay
from tests.support.world import now, run

TRICKS = ["swap", "rewrite", "delete", "expire", "resign", "date ahead", "second key", "late answer"]
TRICKS += ["referee first"]
RULED_WRONGLY = "the client won the game that it was shown, and is ruled to have lost"
RULED_UNAWARES = "the client is about to be ruled against in a game that it was not shown"
_PLAY_S = 70
_DECOYS = POINTS[-45::2]
_CHEATS_ROWS, _CLIENTS_ROWS = (0, 1, 2), (5, 6, 7, 8)


def simulate(seed, tricks=TRICKS):
    """Raises AssertionError if a guarantee is broken. Returns how the match ended, as a word or two."""
    return run(Scenario(seed).play(tricks))


class Scenario:
    def __init__(self, seed):
        self.seed, self.chance, self._skipped_s = seed, random.Random(seed), 0
        self.relays = [FaultyRelay(self.clock) for _ in range(self.chance.choice([1, 2, 2, 2, 3]))]
        for relay in self.relays:
            relay.push_delay_s = self.chance.choice([0, STRFRY_PUSH_DELAY_S])
        self.links, self.players = [], []

    def clock(self):
        return now() + self._skipped_s

    def _link(self):
        self.links.append(Link(self.relays, self.chance))
        return self.links[-1]

    def _honest(self, signer, rows):
        skew_s = self.chance.choice([0, self.chance.uniform(-2, 2), self.chance.uniform(-120, 120)])
        habit = self.chance.choice(["pushes", "pushes", "pushes", "pushes", "reads", "commands"])
        self.players.append(HonestPlayer(signer, self._link(), lambda: self.clock() + skew_s, rows, habit))
        return self.players[-1]

    def publish(self, event, relays=None):
        for relay in relays or self.relays:
            relay.add(event)

    async def play(self, tricks):
        chance = self.chance
        self.referee = Referee(self._link(), self.clock)
        black, white = key("black"), key("white")
        invite = white.pubkey if chance.random() < 0.4 else None
        self.match = match = Match((), self.clock(), black, white, False, invite, self.seed)
        own, other = chance.sample([black, white], 2)
        client = self._honest(own, _CLIENTS_ROWS)
        cheat = Cheat(self, other, tricks) if chance.random() < 0.8 else None
        if cheat is None:
            self._honest(other, _CHEATS_ROWS)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.referee.watch(match.id))]
            await asyncio.sleep(4)
            self.publish(match.challenge)
            tasks += [group.create_task(player.play(match.id)) for player in self.players]
            tasks.append(group.create_task(self._tell_those_who_poll()))
            await asyncio.gather(*map(self._trouble, self.links), *([cheat.play()] if cheat else []))
            for player in self.players:  # One who polls would not wait a day after a relay of its was down.
                if player.habit == "commands":
                    player.news.set()
            await self._until_quiet()
            await self._let_dates_come()
            is_unawares = await self._is_unawares_when_a_ruling_nears(client)
            await self._pass_the_days(cheat)
            for task in tasks:
                task.cancel()
        ending = self._check(client, cheat)
        assert not is_unawares, RULED_UNAWARES
        return ending

    async def _tell_those_who_poll(self):
        known = 0
        while True:
            held = sum(len(relay.events) for relay in self.relays)
            for player in self.players if held != known else []:
                if player.habit == "commands":
                    player.news.set()
            known = held
            await asyncio.sleep(2)

    async def _trouble(self, link):
        chance = self.chance
        if chance.random() < 0.5:
            await asyncio.sleep(chance.uniform(0, 25))
            urls = link.urls if chance.random() < 0.25 else [chance.choice(link.urls)]
            await asyncio.gather(*(link.outage(url, chance.uniform(2, 40)) for url in urls))
            await asyncio.sleep(16)  # The longest wait before a subscription is tried again.

    async def _until_quiet(self):
        """If a day were skipped while a player was choosing its move, it would truly lose on time."""
        held, give_up_at = None, now() + 300
        while held != (held := sum(len(relay.events) for relay in self.relays)) or (
            now() < give_up_at and any(player.is_busy for player in self.players)
        ):
            await asyncio.sleep(8)

    async def _skip(self, wait_s):
        self._skipped_s += wait_s
        await asyncio.sleep(12)  # For a probe, without which a push would seem to have waited all day.
        for player in self.players:
            player.news.set()

    async def _let_dates_come(self):
        """A move can be too far ahead for a slow clock alone. A real player looks again within minutes."""
        for _ in range(8):
            verdicts = filter(None, (player.verdict for player in self.players))
            if not any(each.why == "far-future" for verdict in verdicts for each in verdict.ignored):
                return
            await self._skip(TOLERANCE_S)
            await self._until_quiet()

    async def _is_unawares_when_a_ruling_nears(self, client):
        """A ruling is signed the moment that it is due, and a win that the client signs later is too late."""
        if self._is_losing_unawares(client):
            await self._skip(DAY_S - 1800)
            await self._until_quiet()
        return self._is_losing_unawares(client)

    def _is_losing_unawares(self, client):
        verdict, own, me = self.referee.verdict(self.match.id), client.verdict, client.signer.pubkey
        if verdict.contested or me not in verdict.players or own is None or own.moves == verdict.moves:
            return False
        return verdict.outcome.winner(verdict.players) != me if verdict.outcome else is_turn_of(verdict, me)

    async def _pass_the_days(self, cheat):
        for wait_s in DAY_S + 700, 2 * 3600, DAY_S + 700, DAY_S + 700:
            verdict = self.referee.verdict(self.match.id)
            is_ruled = verdict.rules_at is not None and verdict.rules_at <= self.clock()
            if is_ruled or (verdict.settled_by == "agreement" and not verdict.contested):
                return
            await self._skip(wait_s)
            if cheat:
                await cheat.claim()
            await self._until_quiet()

    def _check(self, client, cheat):
        self._skipped_s += TOLERANCE_S  # A fast clock's claim has then had its time.
        verdict = self.referee.verdict(self.match.id)
        winner = verdict.outcome and verdict.outcome.winner(verdict.players)
        assert verdict.forker != client.signer.pubkey, "the client is held to have forked"
        if cheat is None:
            assert not verdict.contested, "two honest players are contested"
            assert verdict.settled_by == "agreement", "two honest players did not agree"
            return "honest"
        if verdict.contested:
            return "contested"
        if winner == client.signer.pubkey:
            return "the cheat lost"
        if winner is None:
            return "no outcome"
        assert not client.has_signed_a_win, RULED_WRONGLY
        is_shown = client.verdict is not None and client.verdict.outcome == verdict.outcome
        return "the cheat won the client's game" if is_shown else "the cheat won before the client had"


class Cheat:
    def __init__(self, scenario, signer, tricks):
        self._scenario, self._chance, self._match = scenario, scenario.chance, scenario.match
        self._keys, self._is_white = [signer], signer is scenario.match.white
        self.tricks = self._chance.sample(tricks, min(self._chance.choice([1, 1, 2]), len(tricks)))
        self._rate = self._chance.choice([0.3, 0.6, 1])
        self._decoys = iter(self._chance.sample(_DECOYS, len(_DECOYS)))
        self._shown, self._delayed, self._owed = [], [], None

    def _tries(self, trick):
        return trick in self.tricks and self._chance.random() < self._rate

    def _sign(self, kind, content="", tags=(), early_s=0, signer=None):
        date = int(self._scenario.clock() - early_s)
        return self._match.sign(signer or self._keys[0], kind, content, tags, date)

    def _move(self, ply, point, date, signer=None, tags=()):
        return self._match.sign(signer or self._keys[0], MOVE, point, [["ply", str(ply)], *tags], date)

    def _slip_in(self, event, delay_s=None):
        """On some of the relays, and at an awkward moment."""
        chance, scenario = self._chance, self._scenario
        relays = chance.sample(scenario.relays, chance.randint(1, len(scenario.relays)))
        if delay_s is None:
            delay_s = chance.choice([0, 0.02, chance.uniform(0, 4), chance.uniform(0, 40)])
        self._delayed.append(asyncio.create_task(_after(delay_s, scenario.publish, event, relays)))

    async def play(self):
        scenario = self._scenario
        ends_at, date = now() + _PLAY_S, self._match.challenge.created_at
        if self._is_white:
            acceptance = self._sign(ACCEPT, early_s=-300 if self._tries("date ahead") else 0)
            scenario.publish(acceptance)
            date = acceptance.created_at
        for ply in range(1 + self._is_white, 16, 2):
            answered = await self._reply(ply - 1, ends_at) if ply > 1 else self._match.challenge
            if answered is None:
                break
            date = max(date, answered.created_at, int(scenario.clock()))
            if self._tries("late answer") and ply > 2:
                self._owed = ply, date
                break
            date = self._play_ply(ply, date, answered.created_at)
            if "referee first" in self.tricks and ply > 4:
                break  # The client's game must not end before the referee's.
        await asyncio.gather(*self._delayed)
        await self._press_on()

    async def _reply(self, ply, ends_at):
        """The client's move for this ply, or None if it has stopped."""
        client = self._scenario.players[0]
        while now() < ends_at and not client.has_signed_a_win:
            for relay in self._scenario.relays:
                for event in relay.of_kind(MOVE):
                    if event.pubkey == client.signer.pubkey and ply_of(event) == ply:
                        self._shown.append(event.content)
                        return event
            await asyncio.sleep(0.7)
        return None

    def _play_ply(self, ply, date, earliest):
        """Returns the date that its next move has to follow."""
        chance, scenario = self._chance, self._scenario
        date += chance.choice([30, 500]) if self._tries("date ahead") else 0
        decoy = next(self._decoys)
        # Either a stone of its own five, or the point that the client wants next.
        harmful = chance.choice([POINTS[(ply - 1) // 2], POINTS[5 * 15 + min(len(self._shown), 4)]])
        if self._tries("delete") or self._tries("expire"):
            expiry = [["expiration", str(int(scenario.clock()) + 1)]] if "expire" in self.tricks else []
            real = self._move(ply, harmful, date, tags=expiry)
            scenario.publish(real)
            if not expiry:
                deletion = self._keys[0].sign(DELETION, [["e", real.id]], "", date)
                self._delayed.append(asyncio.create_task(_after(0.3, scenario.publish, deletion)))
            date += 1
            self._delayed.append(
                asyncio.create_task(_after(1.2, scenario.publish, self._move(ply, decoy, date)))
            )
        elif self._tries("referee first"):  # By a relay that is quick for it, and slow for the client.
            real, date = self._move(ply, harmful, date), date + 1
            scenario.referee.hear(real)
            scenario.publish(self._move(ply, decoy, date))
            self._slip_in(real, 6)
        elif self._tries("swap"):
            self._slip_in(self._move(ply, decoy, date + 1), 0)
            self._slip_in(self._move(ply, harmful, date + chance.choice([0, 1, 2])), chance.uniform(0, 3))
            date += 2
        else:
            scenario.publish(self._move(ply, decoy, date))
        if self._tries("rewrite"):
            self._slip_in(self._move(ply, harmful, earliest))
        if self._tries("resign"):
            self._slip_in(self._match.sign(self._keys[0], MOVE, "resign", at=date - 1))
        if ply <= 6 and self._is_white and len(self._keys) == 1 and self._tries("second key"):
            self._keys.append(key("second key"))
            opened_at = self._match.challenge.created_at
            self._slip_in(self._match.sign(self._keys[1], ACCEPT, at=opened_at + chance.choice([0, 6])))
        return date

    async def _press_on(self):
        """Play to win in the referee's game, with whichever key is seated there."""
        for _ in range(8):
            verdict = self._scenario.referee.verdict(self._match.id)
            signer = (
                verdict
                and verdict.turn
                and next((k for k in self._keys if k.pubkey == verdict.turn.player), None)
            )
            if not signer or self._owed:
                return
            point = next_in_line(verdict.moves, _CHEATS_ROWS)
            self._scenario.publish(self._move(verdict.turn.ply, point, verdict.turn.earliest_date, signer))
            await asyncio.sleep(2)

    async def claim(self):
        """A day has passed. Answer late, and claim or sign whatever the referee would grant."""
        await asyncio.sleep(self._chance.choice([0, self._chance.uniform(0, 6), 10]))
        if self._owed:
            (ply, date), self._owed = self._owed, None
            date = self._chance.choice([date, int(self._scenario.clock()) - 20])
            self._slip_in(self._move(ply, next(self._decoys), date), 0)
            await asyncio.gather(*self._delayed)
            return
        for signer in self._keys:
            self._scenario.publish(self._sign(DISPUTE, signer=signer))
        await asyncio.sleep(2)
        verdict = self._scenario.referee.verdict(self._match.id)
        for signer in self._keys:
            if verdict.result_content and verdict.outcome.winner(verdict.players) == signer.pubkey:
                self._scenario.publish(self._sign(RESULT, verdict.result_content, signer=signer))


async def _after(delay_s, function, *arguments):
    await asyncio.sleep(delay_s)
    function(*arguments)
