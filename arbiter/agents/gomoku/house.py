"""The house player: it takes up challenges, and gives each of its matches a task of its own.

A task sleeps until its opponent publishes, a deadline comes or a subscription starts again, and then reads
its match. It also reads now and then unasked, so a lost push costs time and nothing else. Nothing is
remembered but the client's journal: after a restart, our own events name our matches.
"""

import asyncio
import logging
import math
import random
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from arbiter.agents.gomoku import strategy
from arbiter.agents.gomoku.challenges import CHALLENGE_LIFE_S, Challenge, ChallengeQueue
from arbiter.agents.gomoku.choosing import CHOOSE_TIMEOUT_S, Choose, MoveChooser, NoMove
from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.fetching import (
    MATCH_LIFE_S,
    find_challenges,
    find_old_turns,
    matches_named,
    read_own_events,
)
from arbiter.agents.gomoku.levels import DEPTH, Strength
from arbiter.agents.gomoku.places import Guests, Places, Tenant, Turns, was_played_out
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import WORK_BITS, Sent
from arbiter.errors import ArbiterError, Refusal
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from arbiter.text import printable
from engine.events import Event, committed_work
from engine.gomoku.inbox import is_turn_of, last_activity
from engine.gomoku.protocol import CHALLENGE
from engine.gomoku.verdict import Verdict

log = logging.getLogger(__name__)

MAX_MATCHES = 8
OPEN_WAIT_S = 30 * 60
_TIME_TO_ACCEPT_S = 600
_AT_ONCE_S = 0.25
_SLOWEST_POLL = 10  # Times `poll_s`.
_OLD_TURNS_POLL = 60  # Likewise.


class _Choice(NamedTuple):
    position: list[str]
    point: str


@dataclass(kw_only=True)
class _HouseMatch(Tenant):
    give_up_at: float
    may_accept: bool = False
    owes_return: bool = False
    next_duty_at: int | None = None
    move_by: float = math.inf
    """The deadline of our latest turn. It still matters after we have signed a move that no relay took."""
    choice: _Choice | None = None
    news: asyncio.Event = field(default_factory=asyncio.Event)


class HousePlayer:
    """Plays with its client's key, clock and spacing: `await HousePlayer(client).run()`.

    `choose`, sync or async, gets the match's `Verdict` and returns a point such as `h8`.
    """

    def __init__(
        self,
        client: Client,
        *,
        choose: Choose | None = None,
        choose_timeout_s: float = CHOOSE_TIMEOUT_S,
        max_matches: int = MAX_MATCHES,
        open_wait_s: float = OPEN_WAIT_S,
        poll_s: float = 60,
        depth: int = DEPTH,
        seed: int | None = None,
    ) -> None:
        self._client, self._me = client, client.pubkey
        self._places = Places(max_matches, max(max_matches // 2, 1))
        self._guests = Guests()
        self._open_wait_s, self._poll_s = open_wait_s, poll_s
        built_in = partial(Strength(depth).move, chance=random.Random(seed))
        self._chooser = MoveChooser(choose, choose_timeout_s, built_in, client.clock)
        self._matches: dict[str, _HouseMatch] = {}
        self._challenges = ChallengeQueue(self._me, open_wait_s)
        self._tasks = asyncio.TaskGroup()
        self._turns = Turns(self._places.turns_at_once)
        self._places_changed = asyncio.Event()
        self._subscribed = asyncio.Event()
        self._resumed = asyncio.Event()

    async def run(self) -> None:
        """Play until cancelled. An engine that cannot start raises its reason before anything is accepted."""
        self._matches, self._tasks = {}, asyncio.TaskGroup()
        self._challenges = ChallengeQueue(self._me, self._open_wait_s)
        self._turns = Turns(self._places.turns_at_once)
        self._resumed.clear()
        choose = self._chooser.choose
        async with AsyncExitStack() as stack:
            if isinstance(choose, AbstractAsyncContextManager):
                await stack.enter_async_context(choose)
            await stack.enter_async_context(self._tasks)
            stack.enter_context(self._client.hearing(self._on_event, self._on_subscribed))
            self._tasks.create_task(self._resume())
            await self._resumed.wait()  # Matches under way have the first call on the places.
            self._tasks.create_task(self._read_challenges())
            self._tasks.create_task(self._take_up_old_turns())
            while True:
                self._places_changed.clear()
                wake_at = self._fill_places()
                await asyncio.sleep(self._least_rest_s / 4)  # Junk must not set our pace.
                await self._rest(self._places_changed, self._poll_s, wake_at)

    def _wants_another_match(self) -> bool:
        return True

    def _is_welcome(self, challenge: Challenge) -> bool:
        return self._wants_another_match()

    def _on_read(self, seat: Seat) -> None:
        """Called with each of our matches, whenever it has been read or we have acted in it."""

    async def _invite(
        self, opponent: str, rated: bool = True, tags: Sequence[list[str]] = (), work_bits: int = WORK_BITS
    ) -> str:
        sent = await self._client.challenge(opponent, rated=rated, tags=tags, work_bits=work_bits)
        log.info("%s: %s", sent.match, sent.summary)
        now = self._client.clock()
        self._start(_HouseMatch(sent.match, opponent, 0, give_up_at=now + MATCH_LIFE_S, invited_at=now))
        return sent.match

    def _on_subscribed(self) -> None:
        self._subscribed.set()
        for match in self._matches.values():
            match.news.set()

    def _on_event(self, event: Event) -> None:
        if event.kind == CHALLENGE:
            if self._challenges.add(event, self._client.clock()):
                self._places_changed.set()
        elif event.pubkey != self._me:
            for match_id in event.tag_values("g"):
                match = self._matches.get(match_id)
                if match and match.opponent in (None, event.pubkey):
                    match.news.set()

    async def _resume(self) -> None:
        """Take up the matches that we have played in, trying until every relay has been read."""
        known: set[str] = set()
        for attempts in count(1):
            now = self._client.clock()
            try:
                own, failures = await read_own_events(self._client.relays, self._me, now)
            except RelayError as error:
                log.warning("Cannot look for our matches: %s", error)
            else:
                for match_id in matches_named(own):
                    if match_id not in known:
                        self._take_up(match_id, place_until=now + _TIME_TO_ACCEPT_S)
                        known.add(match_id)
                self._resumed.set()
                if not failures:
                    return
            most_s = self._poll_s * (_SLOWEST_POLL if self._resumed.is_set() else 1)
            await asyncio.sleep(backoff_s(attempts, self._least_rest_s, most_s))

    async def _take_up_old_turns(self) -> None:
        """An opponent may move in a match that we no longer follow, and we then have a day to answer."""
        while True:
            now = self._client.clock()
            try:
                for match_id in await find_old_turns(self._client.relays, self._me, now, self._matches):
                    self._take_up(match_id)
            except RelayError as error:
                log.warning("Cannot look for turns in old matches: %s", error)
            await asyncio.sleep(self._poll_s * _OLD_TURNS_POLL)

    async def _read_challenges(self) -> None:
        """Find those that no subscription brought."""
        for rounds in count(1):
            self._subscribed.clear()
            recent = {"since": self._challenges.oldest_date(self._client.clock())}
            try:
                # Invitations are asked for apart, so that a heap of open challenges cannot hide them.
                found, _ = await find_challenges(self._client.relays, [{**recent, "#p": [self._me]}, recent])
            except RelayError as error:
                log.warning("Cannot look for challenges: %s", error)
            else:
                while found:  # Emptied as we go, or it would be held for as long as we rest.
                    self._on_event(found.pop())
            await self._rest(self._subscribed, self._safety_rest_s(rounds), None)

    def _fill_places(self) -> float | None:
        """Take up the challenges that there is room for, and say when that may next change by itself."""
        now = self._client.clock()
        self._challenges.expire(now)
        self._drop_oldest_unstarted()
        others = []
        for challenge in self._challenges.ready(now):
            if challenge.challenger == self._me:
                self._take_up(challenge.id)
            else:
                others.append(challenge)
        for challenge in self._guests.admit(
            others, self._is_welcome, self._matches.values(), self._places, now
        ):
            until = now + _TIME_TO_ACCEPT_S
            match = _HouseMatch(challenge.id, challenge.challenger, until, give_up_at=until, may_accept=True)
            match.work_bits = challenge.work_bits
            match.owes_return = challenge.asks_for_return and not challenge.is_open
            self._start(match)
        moments = [match.place_until for match in self._matches.values() if match.place_until > now]
        return min([*moments, self._challenges.next_ready_at(now) or math.inf])

    def _drop_oldest_unstarted(self) -> None:
        unstarted = [match for match in self._matches.values() if match.unstarted_since is not None]
        unstarted.sort(key=lambda match: match.unstarted_since or 0)
        most = self._places.max_unstarted
        for match in unstarted[:-most]:
            log.warning("%s: left, as over %d opponents have never moved", match.id, most)
            del self._matches[match.id]
            match.news.set()

    def _take_up(self, match_id: str, place_until: float = 0) -> None:
        """A match in which we have signed something."""
        self._start(_HouseMatch(match_id, None, place_until, give_up_at=self._client.clock() + MATCH_LIFE_S))

    def _start(self, match: _HouseMatch) -> None:
        self._challenges.take(match.id, self._client.clock())
        if match.id not in self._matches:
            self._matches[match.id] = match
            self._tasks.create_task(self._attend(match))

    async def _attend(self, match: _HouseMatch) -> None:
        quiet_reads = failures = 0
        while self._matches.get(match.id) is match:
            before = match.progress
            try:
                if not await self._play(match):
                    break
            except Exception as error:  # Whatever one match holds, the others go on.
                failures += 1
                _log_failure(match.id, error)
                if self._client.clock() > match.give_up_at:
                    if isinstance(error, RelayError) and match.progress is None:
                        self._challenges.give_back(match.id)  # An outage must not cost us an invitation.
                    break
                await asyncio.sleep(self._least_rest_s)
                rest_s = self._retry_after_s(match, error, failures) - self._least_rest_s
                await self._rest(match.news, rest_s, None)
                continue
            failures = 0
            quiet_reads = 1 if match.progress != before else quiet_reads + 1
            if quiet_reads > 2:  # Junk must not set our pace.
                await asyncio.sleep(self._least_rest_s)
            await self._rest(match.news, self._safety_rest_s(quiet_reads), match.next_duty_at)
        if self._matches.get(match.id) is match:
            del self._matches[match.id]
        elif match.id not in self._matches:
            with suppress(ArbiterError):
                await self._client.forget_if_unplayed(match.id)
        self._places_changed.set()

    async def _play(self, match: _HouseMatch) -> bool:
        """Do what a match needs now. Tell whether it is worth reading again.

        A move that is chosen at once is played from the same read. One that takes longer, perhaps minutes,
        holds no lock: the match is read again, and the move is played only in the position that it was for.
        """
        while True:
            choosing = None
            try:
                async with self._turns.taken_by(match):
                    match.news.clear()
                    async with self._client.seat(match.id) as seat:
                        goes_on = await self._act(match, seat)
                        if goes_on and is_turn_of(seat.verdict, self._me):
                            choosing = asyncio.create_task(self._choose(match, seat.verdict))
                            await asyncio.wait([choosing], timeout=_AT_ONCE_S)
                            if choosing.done():
                                choosing.result()
                                goes_on = await self._act(match, seat)
                        if not (choosing and goes_on and is_turn_of(seat.verdict, self._me)):
                            return goes_on
                await choosing
            finally:
                if choosing:
                    choosing.cancel()

    async def _choose(self, match: _HouseMatch, verdict: Verdict) -> None:
        match.choice = _Choice(verdict.moves, await self._chooser.point_for(verdict))

    async def _act(self, match: _HouseMatch, seat: Seat) -> bool:
        if match.may_accept and seat.verdict.status == "open":
            log.info("%s: %s", match.id, (await seat.accept()).summary)
        if self._me not in seat.verdict.players:
            return False
        self._note(match, seat)
        if is_turn_of(seat.verdict, self._me):
            match.move_by = seat.verdict.deadline or math.inf
        await seat.resend_missing()
        # Judged before we act, since a move may cross with our timeout claim and need an answer.
        was_finished = strategy.is_finished(seat)
        while True:
            sent = await self._send_what_is_due(match, seat)
            self._note(match, seat)
            if sent is None:
                await self._offer_return(match, seat.verdict)
                return not was_finished and self._client.clock() <= match.give_up_at
            log.info("%s: %s", match.id, sent.summary)

    async def _offer_return(self, match: _HouseMatch, verdict: Verdict) -> None:
        """One at a time for each key, or it could save them up and get round its limit."""
        if not (match.owes_return and verdict.outcome):
            return
        lately = self._client.clock() - CHALLENGE_LIFE_S
        has_one = any(m.opponent == verdict.first and m.invited_at > lately for m in self._matches.values())
        match.owes_return = False
        if was_played_out(verdict) and not has_one and self._wants_another_match():
            return_id = await self._invite(verdict.first, rated=not verdict.unrated)
            self._matches[return_id].work_bits = match.work_bits + 1  # Ahead of equals that never play.

    async def _send_what_is_due(self, match: _HouseMatch, seat: Seat) -> Sent | None:
        if is_turn_of(seat.verdict, self._me):
            if match.choice is None or match.choice.position != seat.verdict.moves:
                return None
            # It is our turn, so any earlier move of ours for this ply is being ignored.
            try:
                return await seat.move(match.choice.point, replace=True)
            except Refusal as refusal:
                if refusal.why != "position-changed":
                    raise
                return None
        before = seat.verdict
        try:
            return await strategy.settle(seat, self._client)
        except Refusal:
            if (seat.verdict.status, seat.verdict.moves) == (before.status, before.moves):
                raise
            return None  # The opponent got in while we waited to claim or dispute.

    def _note(self, match: _HouseMatch, seat: Seat) -> None:
        verdict, now = seat.verdict, self._client.clock()
        match.work_bits = max(match.work_bits, committed_work(seat.challenge))
        if match.follow(verdict, self._me, self._places, now):
            self._places_changed.set()
            if match.opponent and was_played_out(verdict):
                self._guests.note_regular(match.opponent, now)
        match.next_duty_at = strategy.next_duty_at(seat, self._client.dispute_wait_s)
        quiet_since = now if is_turn_of(verdict, self._me) else last_activity(verdict)
        match.give_up_at = quiet_since + self._client.dispute_wait_s + MATCH_LIFE_S
        self._on_read(seat)

    @property
    def _least_rest_s(self) -> float:
        return min(self._poll_s, 1)

    def _retry_after_s(self, match: _HouseMatch, error: Exception, failures: int) -> float:
        """Later after each failure, but sooner again as our own deadline nears."""
        most_s = self._poll_s * (1 if isinstance(error, NoMove) else _SLOWEST_POLL)
        left_s = match.move_by - self._client.clock()
        if left_s > 0:
            most_s = min(most_s, left_s / 2)
        return backoff_s(failures, self._least_rest_s, most_s)

    def _safety_rest_s(self, quiet_rounds: int) -> float:
        return backoff_s(quiet_rounds, self._poll_s, self._poll_s * _SLOWEST_POLL)

    async def _rest(self, news: asyncio.Event, most_s: float, wake_at: float | None) -> None:
        if wake_at is not None:
            most_s = min(most_s, wake_at - self._client.clock())
        with suppress(TimeoutError):
            async with asyncio.timeout(most_s):
                await news.wait()


def _log_failure(match_id: str, error: Exception) -> None:
    """With a traceback for a fault in our code or in the author's `choose`."""
    culprit = error.__cause__ if isinstance(error, NoMove) else error
    trace = None if isinstance(culprit, ArbiterError) else culprit
    log.warning("%s: %s", match_id, printable(str(error)), exc_info=trace)
