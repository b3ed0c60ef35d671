"""Whom the house player has room for.

A match holds one of the places only while it is moving. An opponent who goes quiet keeps the match, with
its whole 24 hours, but the place goes to the next challenger. So silent keys cannot keep others out.

Keys are free, and only the NIP-13 work on an invitation tells a newcomer from a flood of new keys. So:

- A key that has had a place waits behind those that have not. Of those, the most work goes first.
- However full the places are, there is room for the few matches with the most work, and for a few with
  *regulars*, which have played a match out with us.
- We can publish only once in 3 s, so a place is worth little without turns. Every other turn goes to the
  match with the most work.

A newcomer pays for one invitation, and whoever would keep it out has to outdo that again and again.
"""

import asyncio
import heapq
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from arbiter.agents.gomoku.challenges import MAX_REMEMBERED, Challenge
from engine.gomoku.inbox import is_turn_of, last_activity
from engine.gomoku.rating import MIN_PLIES
from engine.gomoku.verdict import Verdict


@dataclass(frozen=True)
class Places:
    count: int
    for_one_key: int
    for_regulars: int = 0
    """So many matches with regulars may hold a place, however many the others hold."""
    for_most_work: int = 0
    """An invitation gets a place anyway, unless so many of the holders have as much work."""
    turns_at_once: int = 16
    """How many matches may be read, or wait to publish, at one time."""
    first_move_hold_s: float = 10
    move_hold_s: float = 600
    """How long a place is held for an opponent's first move, and for each later one."""
    max_unstarted: int = 500
    """Of the matches whose opponent has never moved, only the newest are followed closely."""


@dataclass
class Tenant:
    """A match, as far as it bears on the places."""

    id: str
    opponent: str | None
    place_until: float
    """Until when it holds one of the places."""
    work_bits: int = 0
    """On its invitation. A return match has one more than the match that earned it."""
    is_in_play: bool = True
    unstarted_since: int | None = None
    """When it was offered or accepted, for as long as we wait for the opponent to begin."""
    invited_at: float = -math.inf
    """The date of our invitation, until it is accepted."""
    progress: tuple[str, int] | None = None
    moved_at: float = math.inf

    @property
    def precedence(self) -> tuple[int, int]:
        """At equal work, a match under way goes before one that may never start."""
        return self.work_bits, self.progress[1] if self.progress else 0

    def follow(self, verdict: Verdict, me: str, places: Places, now: float) -> bool:
        """Tell whether the match has gone on since it was last read."""
        before, self.progress = self.progress, (verdict.status, len(verdict.moves))
        if self.progress != before:
            self.moved_at = min(last_activity(verdict), now)  # A date in the future buys no time.
        self.opponent = next((player for player in verdict.players if player != me), verdict.invited)
        self.is_in_play = verdict.status == "playing"
        is_unstarted = len(verdict.moves) <= (verdict.first == me)
        self.place_until, self.unstarted_since, self.invited_at = 0, None, -math.inf
        if verdict.status == "open" and verdict.invited:
            self.unstarted_since = self.invited_at = verdict.opened_at
        elif self.is_in_play and is_turn_of(verdict, me):
            self.place_until = verdict.deadline or 0
        elif self.is_in_play and is_unstarted:
            self.place_until = self.moved_at + places.first_move_hold_s
            self.unstarted_since = verdict.accepted_at
        elif self.is_in_play:
            self.place_until = self.moved_at + places.move_hold_s
        return self.progress != before


def was_played_out(verdict: Verdict) -> bool:
    return verdict.outcome is not None and len(verdict.moves) >= MIN_PLIES and not verdict.timeout


class Guests:
    """The keys that we have met. Those met longest ago are forgotten first."""

    def __init__(self) -> None:
        self._admitted_at: dict[str, float] = {}
        self._regulars: dict[str, float] = {}

    def note_regular(self, pubkey: str, now: float) -> None:
        _remember(self._regulars, pubkey, now)

    def admit(
        self,
        challenges: Iterable[Challenge],
        is_welcome: Callable[[Challenge], bool],
        matches: Collection[Tenant],
        places: Places,
        now: float,
    ) -> Iterator[Challenge]:
        """Those that there is room for, in their turn. Start each before you ask for the next."""
        holders = [match for match in matches if now < match.place_until]
        free = places.count - len(holders)
        free_for_regulars = places.for_regulars - sum(holder.opponent in self._regulars for holder in holders)
        most_work = heapq.nlargest(places.for_most_work, (holder.work_bits for holder in holders))
        in_play = Counter(match.opponent for match in matches if match.is_in_play)
        for challenge in sorted(challenges, key=self._turn_of):
            pubkey = challenge.challenger
            is_regular = pubkey in self._regulars
            outbids = any(challenge.work_bits > bits for bits in most_work)
            has_room = free > 0 or outbids or (is_regular and free_for_regulars > 0)
            if has_room and in_play[pubkey] < places.for_one_key and is_welcome(challenge):
                free, free_for_regulars = free - 1, free_for_regulars - is_regular
                most_work = heapq.nlargest(places.for_most_work, [*most_work, challenge.work_bits])
                in_play[pubkey] += 1
                _remember(self._admitted_at, pubkey, now)
                yield challenge

    def _turn_of(self, challenge: Challenge) -> tuple[bool, float, int]:
        return challenge.is_open, self._admitted_at.get(challenge.challenger, 0), -challenge.work_bits


class Turns:
    """A semaphore that serves the highest precedence and the longest wait by turns, so that none starves."""

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._waiting: dict[asyncio.Event, tuple[int, int]] = {}
        self._goes_by_precedence = False

    @asynccontextmanager
    async def taken_by(self, match: Tenant) -> AsyncIterator[None]:
        called = asyncio.Event()
        self._waiting[called] = match.precedence
        self._call_next()
        try:
            await called.wait()
            yield
        finally:
            self._waiting.pop(called, None)
            self._free += called.is_set()
            self._call_next()

    def _call_next(self) -> None:
        if self._free and self._waiting:
            self._goes_by_precedence = not self._goes_by_precedence
            waiting = self._waiting
            called = (
                max(waiting, key=waiting.__getitem__) if self._goes_by_precedence else next(iter(waiting))
            )
            del waiting[called]
            self._free -= 1
            called.set()


def _remember(moments: dict[str, float], pubkey: str, now: float) -> None:
    moments.pop(pubkey, None)
    moments[pubkey] = now
    if len(moments) > MAX_REMEMBERED:
        del moments[next(iter(moments))]
