"""Whom the house player has room for.

A match holds one of the places only while it is moving. An opponent who goes quiet keeps the match, with
its whole 24 hours, but the place goes to the next challenger. So silent keys cannot keep others out.

Keys that do move can fill the places, and nothing tells a flood of new keys from a crowd of newcomers. So a
key that has had a place waits behind those that have not, and a *regular*, which has played a match out
with us, can have a further place that no stranger can take.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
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
    is_in_play: bool = True
    unstarted_since: int | None = None
    """When it was offered or accepted, for as long as we wait for the opponent to begin."""
    invited_at: float = -math.inf
    """The date of our invitation, until it is accepted."""
    progress: tuple[str, int] | None = None
    moved_at: float = math.inf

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
        holders = [match.opponent for match in matches if now < match.place_until]
        free = places.count - len(holders)
        free_for_regulars = places.for_regulars - sum(holder in self._regulars for holder in holders)
        in_play = Counter(match.opponent for match in matches if match.is_in_play)
        for challenge in sorted(challenges, key=self._turn_of):
            pubkey = challenge.challenger
            is_regular = pubkey in self._regulars
            has_room = free > 0 or (is_regular and free_for_regulars > 0)
            if has_room and in_play[pubkey] < places.for_one_key and is_welcome(challenge):
                free, free_for_regulars = free - 1, free_for_regulars - is_regular
                in_play[pubkey] += 1
                _remember(self._admitted_at, pubkey, now)
                yield challenge

    def _turn_of(self, challenge: Challenge) -> tuple[bool, float]:
        return challenge.is_open, self._admitted_at.get(challenge.challenger, 0)


def _remember(moments: dict[str, float], pubkey: str, now: float) -> None:
    moments.pop(pubkey, None)
    moments[pubkey] = now
    if len(moments) > MAX_REMEMBERED:
        del moments[next(iter(moments))]
