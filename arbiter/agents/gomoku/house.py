"""The house player: it finds challenges, and gives each of its matches a task of its own.

A pushed event only wakes a task, which then reads its match, so a lost push costs time and nothing
else. Nothing is remembered but the client's journal: after a restart, our own events name our matches.

A match holds one of the places only until the deadline of the ply owed. A match that has ended, is
stuck or cannot be read therefore frees its place, whatever the opponent does.
"""

import asyncio
import logging
import random
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from arbiter.agents.gomoku import strategy
from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.fetching import find_challenges, matches_named
from arbiter.errors import ArbiterError
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from arbiter.text import printable
from engine.events import Event
from engine.evidence import DAY_S
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MATCH_KINDS, MOVE, invitee
from engine.gomoku.search import DEPTH
from engine.gomoku.verdict import Verdict

log = logging.getLogger(__name__)

MAX_MATCHES = 8
OPEN_WAIT_S = 30 * 60
_CHALLENGE_LIFE_S = 3 * DAY_S
_MATCH_LIFE_S = 14 * DAY_S  # Without any progress.
_TIME_TO_ACCEPT_S = 600
_HISTORY_PAGES = 100
_READS_AT_ONCE = 16
_IDLE_POLLS = 10  # A match that is not in play is read this many times less often.


@dataclass
class _HouseMatch:
    id: str
    opponent: str | None
    place_until: float
    """Until when it holds one of the places. 0 if it is not in play."""
    give_up_at: float
    may_accept: bool = False
    verdict: Verdict | None = None
    news: asyncio.Event = field(default_factory=asyncio.Event)


class HousePlayer:
    """Plays with its client's key, clock and spacing: `await HousePlayer(client).run()`."""

    def __init__(
        self,
        client: Client,
        *,
        max_matches: int = MAX_MATCHES,
        open_wait_s: float = OPEN_WAIT_S,
        poll_s: float = 60,
        depth: int = DEPTH,
        seed: int | None = None,
    ) -> None:
        self._client, self._me = client, client.pubkey
        self._max_matches, self._open_wait_s, self._poll_s = max_matches, open_wait_s, poll_s
        self._depth, self._chance = depth, random.Random(seed)
        self._matches: dict[str, _HouseMatch] = {}
        self._left: set[str] = set()
        self._tasks = asyncio.TaskGroup()
        self._reads = asyncio.Semaphore(_READS_AT_ONCE)
        self._wake_up = asyncio.Event()

    async def run(self) -> None:
        """Play until cancelled."""
        self._matches, self._tasks = {}, asyncio.TaskGroup()
        async with self._tasks:
            game_events = {"kinds": [CHALLENGE, *MATCH_KINDS]}
            self._tasks.create_task(self._client.relays.follow([game_events], self._on_event))
            resumed = asyncio.Event()
            self._tasks.create_task(self._resume(resumed))
            await resumed.wait()  # Matches under way have the first call on the places.
            for rounds in count(1):
                self._wake_up.clear()
                try:
                    await self._take_challenges()
                except RelayError as error:
                    log.warning("Cannot look for challenges: %s", error)
                await self._rest(self._wake_up, rounds, self._poll_s, throttle=True)

    def _on_event(self, event: Event) -> None:
        if event.kind == CHALLENGE:
            if self._is_for_us(event):
                self._wake_up.set()
        elif event.pubkey != self._me:
            for match_id in event.tag_values("g"):
                match = self._matches.get(match_id)
                if match and match.opponent in (None, event.pubkey):
                    match.news.set()

    async def _resume(self, resumed: asyncio.Event) -> None:
        """Take up the matches that we have played in, trying until every relay has been read."""
        for attempts in count(1):
            now = self._client.clock()
            own = {
                "kinds": [CHALLENGE, ACCEPT, MOVE],
                "authors": [self._me],
                "since": _ago(now, _MATCH_LIFE_S),
            }
            try:
                fetched = await self._client.relays.read([own], _HISTORY_PAGES)
            except RelayError as error:
                log.warning("Cannot look for our matches: %s", error)
            else:
                for match_id in filter(self._is_new, matches_named(fetched.events)):
                    self._start(_HouseMatch(match_id, None, now + _TIME_TO_ACCEPT_S, now + _MATCH_LIFE_S))
                resumed.set()
                if not fetched.failures:
                    return
            most_s = self._poll_s * (_IDLE_POLLS if resumed.is_set() else 1)
            await asyncio.sleep(backoff_s(attempts, self._least_rest_s, most_s))

    async def _take_challenges(self) -> None:
        now = self._client.clock()
        recent = {"since": _ago(now, _CHALLENGE_LIFE_S + self._open_wait_s)}
        # Invitations are asked for apart, so that a heap of open challenges cannot hide them.
        challenges = await find_challenges(self._client.relays, [{**recent, "#p": [self._me]}, recent])
        for challenge in sorted(challenges, key=lambda event: (invitee(event) is None, event.created_at)):
            if not (self._is_new(challenge.id) and self._is_for_us(challenge)):
                continue
            if challenge.pubkey == self._me:
                self._start(_HouseMatch(challenge.id, None, now, now + _MATCH_LIFE_S))
            elif self._has_place_for(challenge.pubkey):
                until = now + _TIME_TO_ACCEPT_S
                self._start(_HouseMatch(challenge.id, challenge.pubkey, until, until, may_accept=True))

    def _is_new(self, match_id: str) -> bool:
        return match_id not in self._matches and match_id not in self._left

    def _is_for_us(self, challenge: Event) -> bool:
        if challenge.pubkey == self._me or invitee(challenge):
            return self._me in (challenge.pubkey, invitee(challenge))
        return self._open_wait_s == 0 or self._client.clock() >= challenge.created_at + self._open_wait_s

    def _has_place_for(self, opponent: str) -> bool:
        """No opponent gets more than half of the places."""
        now = self._client.clock()
        taken = [match.opponent for match in self._matches.values() if now <= match.place_until]
        return len(taken) < self._max_matches and taken.count(opponent) < max(self._max_matches // 2, 1)

    def _start(self, match: _HouseMatch) -> None:
        self._matches[match.id] = match
        self._tasks.create_task(self._attend(match))

    async def _attend(self, match: _HouseMatch) -> None:
        quiet_reads, failures, out_of_reach = 0, 0, False
        while True:
            match.news.clear()
            before = match.verdict
            try:
                async with self._reads:
                    if not await self._read_and_act(match):
                        break
            except Exception as error:  # Whatever one match holds, the others go on.
                failures += 1
                log.warning(
                    "%s: %s", match.id, printable(str(error)), exc_info=not isinstance(error, ArbiterError)
                )
                if self._client.clock() > match.give_up_at:
                    out_of_reach = isinstance(error, RelayError) and match.verdict is None
                    break
                await asyncio.sleep(backoff_s(failures, self._least_rest_s, self._poll_s * _IDLE_POLLS))
                continue
            failures = 0
            has_moved_on = _progress(match.verdict) != _progress(before)
            quiet_reads = 1 if has_moved_on else quiet_reads + 1
            most_s = self._poll_s * (1 if match.place_until else _IDLE_POLLS)
            await self._rest(match.news, quiet_reads, most_s, throttle=quiet_reads > 2)
        del self._matches[match.id]
        if not out_of_reach:  # An outage must not cost us an invitation for good.
            self._left.add(match.id)
        self._wake_up.set()

    async def _read_and_act(self, match: _HouseMatch) -> bool:
        """Read a match and do what it needs. Tell whether it is worth reading again."""
        async with self._client.seat(match.id) as seat:
            if match.may_accept and seat.verdict.status == "open":
                log.info("%s: %s", match.id, (await seat.accept()).summary)
            if self._me not in seat.verdict.players:
                return False
            self._note(match, seat.verdict)
            await seat.resend_missing()
            # Judged before we act, since a move may cross with our timeout claim and need an answer.
            was_finished = strategy.is_finished(seat)
            while True:
                sent = await strategy.act(seat, self._client, self._depth, self._chance)
                if sent is None:
                    break
                self._note(match, sent.verdict)
                log.info("%s: %s", match.id, sent.summary)
            return not was_finished and self._client.clock() <= match.give_up_at

    def _note(self, match: _HouseMatch, verdict: Verdict) -> None:
        if match.place_until and verdict.status != "playing":
            self._wake_up.set()
        match.verdict = verdict
        match.opponent = next((player for player in verdict.players if player != self._me), None)
        match.place_until = verdict.turn.deadline if verdict.turn and verdict.status == "playing" else 0
        match.give_up_at = strategy.last_activity(verdict) + self._client.dispute_wait_s + _MATCH_LIFE_S

    @property
    def _least_rest_s(self) -> float:
        return min(self._poll_s, 1)

    async def _rest(self, news: asyncio.Event, rounds: int, most_s: float, throttle: bool) -> None:
        """Wait for news, longer with each round. `throttle` keeps junk from setting our pace."""
        if throttle:
            await asyncio.sleep(self._least_rest_s)
        with suppress(TimeoutError):
            async with asyncio.timeout(backoff_s(rounds, self._least_rest_s, most_s)):
                await news.wait()


def _progress(verdict: Verdict | None) -> object:
    return verdict and (verdict.status, len(verdict.moves))


def _ago(now: float, span_s: float) -> int:
    return max(int(now - span_s), 0)
