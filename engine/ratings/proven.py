"""The proven rating (F6), which throwaway keys cannot raise.

The operator's *anchors* have fixed ratings. The other keys are *placed* one by one, the strongest first,
and each by its games against those placed before it. So wins against one's own keys prove nothing: the
first of them to be placed has only its games against other people to show.

Read plainly, F6 solves for a key's candidate rating each time that one of its opponents is placed, which
takes minutes once some key has thousands of opponents. So a key waits in the queue under a *bound* that
its candidate rating does not exceed. One addition tells whether the bound survives a new opponent, and we
solve only for the key at the head of the queue. If that key reaches its bound, nobody can be higher.
"""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from engine.ratings import elo
from engine.ratings.results import Result

MAX_RATING = 4095
MAX_WEIGHT = 20
"""More games than this against one opponent sharpen the score, but add no weight to it."""

Anchors = Mapping[str, int]
"""Each anchor's pubkey, and its rating."""

_ROUNDING = 1e-10
"""F6's two sides can be exactly equal, as after ten wins of ten, and then floats must not decide."""
_EXPECTED = [elo.expected(lead) for lead in (*range(MAX_RATING + 2), *range(-MAX_RATING, 0))]
"""By lead. A negative one counts from the end."""


class Record(NamedTuple):
    """How one player has done against one opponent, in the games that F6 uses."""

    player: str
    opponent: str
    games: int
    points: float


class _Candidate:
    __slots__ = ("_points", "_rating", "_shortfall", "_weights", "bound")

    def __init__(self) -> None:
        self._weights = {elo.START: 1}  # By the opponents' rating. This is the imagined loss.
        self._points = 0.0
        self._rating: int | None = 0
        self.wait_under(0)

    def wait_under(self, bound: int) -> None:
        self.bound, self._shortfall = bound, self._points_short_of(bound + 1)

    def meet(self, rating: int, record: Record) -> bool:
        """Count the games against a newly placed opponent. Returns whether that lifted the bound."""
        weight = min(record.games, MAX_WEIGHT)
        points = weight * record.points / record.games
        self._weights[rating] = self._weights.get(rating, 0) + weight
        self._points += points
        self._rating = None
        self._shortfall += weight * _EXPECTED[self.bound + 1 - rating] - points
        if self._shortfall > 2 * _ROUNDING or self.bound == MAX_RATING:
            return False
        self.bound = MAX_RATING
        return True

    def rating(self) -> int:
        """The highest that its points are enough for, or 0."""
        if self._rating is None:
            self._rating = bisect_left(range(1, self.bound + 1), _ROUNDING, key=self._points_short_of)
        return self._rating

    def _points_short_of(self, rating: int) -> float:
        expected = [weight * _EXPECTED[rating - other] for other, weight in self._weights.items()]
        return sum(expected) - self._points


def place(anchors: Anchors, records: Iterable[Record]) -> dict[str, int]:
    """The proven ratings in the order of placing, which begins with the anchors."""
    against: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        against[record.opponent].append(record)
    placed = dict(sorted(anchors.items()))
    candidates: defaultdict[str, _Candidate] = defaultdict(_Candidate)
    queue: list[tuple[int, str]] = []

    def tell_opponents_of(pubkey: str) -> None:
        for record in against.pop(pubkey, []):
            if record.player not in placed and candidates[record.player].meet(placed[pubkey], record):
                heapq.heappush(queue, (-MAX_RATING, record.player))

    for anchor in anchors:
        tell_opponents_of(anchor)
    ceiling = MAX_RATING
    while queue:
        negated_bound, pubkey = heapq.heappop(queue)
        candidate = candidates.get(pubkey)
        if candidate is None or candidate.bound != -negated_bound:
            continue  # It has been placed, or queued again.
        rating = candidate.rating()
        if rating == candidate.bound:
            placed[pubkey] = ceiling = min(rating, ceiling)
            del candidates[pubkey]
            tell_opponents_of(pubkey)
            continue
        # Half way to where keys are being placed now, so that small gains do not lift the bound.
        candidate.wait_under(rating and max(rating, (rating + min(candidate.bound, ceiling)) // 2))
        if rating:
            heapq.heappush(queue, (-candidate.bound, pubkey))
    return placed


def sort_texts(placed: Mapping[str, int]) -> dict[str, str]:
    """They sort by rating, and then by the order of placing. The dash puts them ahead of Elo's."""
    return {key: f"-{MAX_RATING - placed[key]:04d} {turn:09d}" for turn, key in enumerate(placed)}


def counts(rated: Result, anchors: Anchors) -> bool:
    """An anchor that is down loses on time to anybody, and an open challenge can be snatched."""
    return rated.by_invitation and rated.lost_on_time not in anchors


def records_of(anchors: Anchors, rated: Iterable[Result]) -> list[Record]:
    """From the rated games of a ladder on which one player meets one."""
    scores: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for result in rated:
        if counts(result, anchors):
            [first], [second] = result.sides
            scores[first, second].append(result.score)
            scores[second, first].append(1 - result.score)
    return [Record(*pair, len(each), sum(each)) for pair, each in scores.items()]
