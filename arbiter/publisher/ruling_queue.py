"""Which due ruling gets the next slot.

A relay takes one ruling every 3 s, and anybody can make disputes faster than that. Two orders therefore
take turns at the slots:

- *Best chance.* Matches that we watched being played, then the rest. Within each, the most recently due
  goes first, as its race is still open, but disputers' keys take turns.
- *Longest waiting.* By when the ruling became ours to make, which no date on an event can bring forward.

Say that A, B and C wait, and that a new dispute N1, N2, … comes for every slot. The slots go to N1, A, N3, B,
N5, C. With k rulings ahead of it, a dispute waits for about 2k slots at most, whatever comes later.

A match that cannot be ruled on yet keeps its place. A *walk* goes down the queue until a ruling is signed or
the queue ends, and examines no match twice, so any number of stuck matches cannot hide the one behind them.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from workers.store import Store, ruling_schedule
from workers.store.ruling_schedule import Due

_MEMORY_S = 600
_MAX_OWED = 2
_LEAST_REST_S = 1
_RETRIES_A_SECOND = 50


class QueueTurn(NamedTuple):
    due: Due
    is_for_waiting_longest: bool


class RulingQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._served: deque[tuple[float, str]] = deque()
        self._postponed: dict[str, float] = {}
        self._walked: set[str] = set()
        self._owed = 0
        """Slots that the longest waiting should have before the best chance gets another."""

    def walk(self, now: float, prepared: Iterable[Due]) -> Iterator[QueueTurn]:
        """Go on with the walk. A `prepared` ruling is good for this second only, so it may borrow a slot."""
        moment = _monotonic()
        self._postponed = {game: until for game, until in self._postponed.items() if until > moment}
        longest_waiting = ruling_schedule.longest_waiting(self._store, now) if self._owed else ()
        turns = chain(
            (QueueTurn(due, False) for due in prepared if self._owed < _MAX_OWED),
            (QueueTurn(due, True) for due in longest_waiting),
            (QueueTurn(due, False) for due in self._by_chance(ruling_schedule.watched(self._store, now))),
            (QueueTurn(due, False) for due in self._by_chance(ruling_schedule.due(self._store, now))),
        )
        for turn in turns:
            if turn.due.game not in self._walked and turn.due.game not in self._postponed:
                self._walked.add(turn.due.game)
                self.postpone(turn.due.game, max(_LEAST_REST_S, len(self._postponed) / _RETRIES_A_SECOND))
                yield turn
        self._owed = 0  # The slot is left over, so nobody who could use one is waiting.
        self._walked.clear()

    def _by_chance(self, newest_first: Iterable[Due]) -> Iterator[Due]:
        """Disputes by keys that have had no ruling lately, and then by those that have had the fewest."""
        while self._served and self._served[0][0] < _monotonic() - _MEMORY_S:
            self._served.popleft()
        rulings_before = Counter(disputer for _, disputer in self._served)
        later = []
        for due in newest_first:
            if rulings_before[due.disputer]:
                later.append((rulings_before[due.disputer], due))
            else:
                yield due
            rulings_before[due.disputer] += 1
        yield from (due for _, due in sorted(later, key=lambda pair: pair[0]))

    def note_served(self, turn: QueueTurn) -> None:
        self._served.append((_monotonic(), turn.due.disputer))
        self._owed = max(self._owed - 1, 0) if turn.is_for_waiting_longest else min(self._owed + 1, _MAX_OWED)
        self._walked.clear()

    def postpone(self, game_ref: str, for_s: float) -> None:
        self._postponed[game_ref] = _monotonic() + for_s

    def reopen(self, game_ref: str) -> None:
        self._postponed.pop(game_ref, None)


def _monotonic() -> float:
    """Setting the time of day must not stretch a wait."""
    return asyncio.get_running_loop().time()
