"""The challenges that the house player has heard of and may still take up. Its size is bounded."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from engine.events import Event, committed_work
from engine.evidence import DAY_S, TOLERANCE_S
from engine.gomoku.protocol import invitee, is_challenge

CHALLENGE_LIFE_S = 3 * DAY_S
MAX_REMEMBERED = 10_000
ASK_FOR_RETURN = ["return", "1"]
"""A tag of ours on an invitation: when this match is over, invite me back."""


class Challenge(NamedTuple):
    id: str
    challenger: str
    is_open: bool
    """Open to anyone, and not an invitation."""
    date: int
    heard_at: float
    """Its signer chooses the date, so this gives its turn."""
    ready_at: float
    """From when we may accept it."""
    asks_for_return: bool
    work_bits: int


class ChallengeQueue:
    def __init__(self, pubkey: str, open_wait_s: float, room: int = MAX_REMEMBERED) -> None:
        self._me, self._open_wait_s, self._room = pubkey, open_wait_s, room
        self._waiting: dict[str, Challenge] = {}
        self._taken: dict[str, float] = {}
        """When each match was taken up, oldest first. To forget one early costs only another read of it."""
        self._is_newests_turn = False
        """Kept between calls of `ready`, as places mostly come free one at a time."""

    def __len__(self) -> int:
        return len(self._waiting) + len(self._taken)

    def add(self, event: Event, now: float) -> bool:
        """Tell whether it is a new challenge that we could take up."""
        is_known = event.id in self._waiting or event.id in self._taken
        if is_known or event.created_at > now + TOLERANCE_S or not is_challenge(event):
            return False
        if event.pubkey != self._me and invitee(event) not in (None, self._me):
            return False
        is_open = invitee(event) is None and event.pubkey != self._me
        ready_at = event.created_at + self._open_wait_s if is_open and self._open_wait_s else 0
        asks_for_return, work_bits = ASK_FOR_RETURN in event.tags, committed_work(event)
        self._waiting[event.id] = Challenge(
            event.id, event.pubkey, is_open, event.created_at, now, ready_at, asks_for_return, work_bits
        )
        if len(self._waiting) > self._room:
            self._keep_a_fair_half()
        return True

    def take(self, match_id: str, now: float) -> None:
        if self._waiting.pop(match_id, None):
            self._is_newests_turn = not self._is_newests_turn
        self._taken[match_id] = now
        if len(self._taken) > self._room:
            del self._taken[next(iter(self._taken))]

    def give_back(self, match_id: str) -> None:
        """Let the next read of the challenges offer it again."""
        self._taken.pop(match_id, None)

    def oldest_date(self, now: float) -> int:
        return max(int(now - CHALLENGE_LIFE_S - self._open_wait_s), 0)

    def expire(self, now: float) -> None:
        oldest = self.oldest_date(now)
        self._waiting = {each.id: each for each in self._waiting.values() if each.date >= oldest}
        self._taken = {match_id: at for match_id, at in self._taken.items() if at + TOLERANCE_S >= oldest}

    def ready(self, now: float) -> list[Challenge]:
        """In the order in which to offer them a place. Invitations come first."""
        ready = [each for each in self._waiting.values() if each.ready_at <= now]
        ready.sort(key=lambda each: (each.heard_at, each.date), reverse=self._is_newests_turn)
        invitations = [each for each in ready if not each.is_open]
        return [*_from_both_ends(invitations), *_from_both_ends([each for each in ready if each.is_open])]

    def next_ready_at(self, now: float) -> float | None:
        return min((each.ready_at for each in self._waiting.values() if each.ready_at > now), default=None)

    def _keep_a_fair_half(self) -> None:
        """Each challenger's newest, then each one's second, and so on. Of those, the most work first."""
        counts: Counter[str] = Counter()
        ranked = []
        for challenge in sorted(self._waiting.values(), key=lambda each: -each.date):
            counts[challenge.challenger] += 1
            ranked.append((counts[challenge.challenger], challenge.is_open, -challenge.work_bits, challenge))
        ranked.sort(key=lambda row: row[:-1])
        self._waiting = {challenge.id: challenge for *_, challenge in ranked[: self._room // 2]}


def _from_both_ends(challenges: list[Challenge]) -> Iterator[Challenge]:
    """The first, the last, the second and so on: a heap of junk blocks neither those before it nor after."""
    pairs = zip(challenges, reversed(challenges), strict=True)
    return islice(chain.from_iterable(pairs), len(challenges))
