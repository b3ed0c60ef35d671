"""The order of due rulings: the most recently due first, as its race is still open, but keys take turns."""

from collections import Counter, deque
from collections.abc import Iterator

from workers.store import Store, ruling_schedule
from workers.store.ruling_schedule import Due

_MEMORY_S = 600


class RulingQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._served: deque[tuple[float, str]] = deque()
        self._postponed: dict[str, float] = {}

    def candidates(self, now: float) -> Iterator[Due]:
        """Disputes by keys that have had no ruling lately, and then by those that have had the fewest."""
        while self._served and self._served[0][0] < now - _MEMORY_S:
            self._served.popleft()
        self._postponed = {game: until for game, until in self._postponed.items() if until > now}
        served = Counter(disputer for _, disputer in self._served)
        in_line: Counter[str] = Counter()
        later = []
        for due in ruling_schedule.due(self._store, now):
            turn = served[due.disputer] + in_line[due.disputer]
            in_line[due.disputer] += 1
            if due.game in self._postponed:
                continue
            if turn:
                later.append((turn, due))
            else:
                yield due
        yield from (due for _, due in sorted(later, key=lambda pair: pair[0]))

    def note_served(self, due: Due, now: float) -> None:
        self._served.append((now, due.disputer))

    def postpone(self, game: str, until: float) -> None:
        self._postponed[game] = until

    def reopen(self, game: str) -> None:
        self._postponed.pop(game, None)
