"""What a score says about the difference in strength.

The two games of an opening are not independent: a lopsided opening gives each player one win, whoever is
better. So the unit is the pair, in which A scores 0, 1/4, 1/2, 3/4 or all of the points. Both the interval
and the sequential test rest on one function, `_misfit`: how much less likely the pairs are if A's true
mean score is m, under the best distribution over those five values that has that mean. This is the
empirical likelihood. It needs no estimate of the variance, so it holds up when one side wins every game.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engine.ratings.elo import expected

_MISFIT_AT_95 = 3.841 / 2  # Twice the misfit of the true mean tends to chi-squared with one degree.
_ERROR_RATE = 0.05
SPRT_BOUND = math.log((1 - _ERROR_RATE) / _ERROR_RATE)


class Elo(NamedTuple):
    """A's lead, and its 95% interval. None stands for no bound."""

    estimate: float | None
    low: float | None
    high: float | None


@dataclass
class Pairs:
    weights: dict[float, float] = field(default_factory=dict)
    """How many pairs gave A each mean score."""

    def add(self, scores: Sequence[float]) -> None:
        """A's scores in an opening's games. A game without its twin counts as half a pair."""
        mean = sum(scores) / len(scores)
        self.weights[mean] = self.weights.get(mean, 0) + len(scores) / 2

    def elo(self) -> Elo:
        count = sum(self.weights.values())
        if not count:
            return Elo(None, None, None)
        mean = sum(score * weight for score, weight in self.weights.items()) / count
        limit = _MISFIT_AT_95 * (1 + 2 / count)  # As Student's t does, this widens it for few pairs.
        low = _boundary(lambda m: self._misfit(m) > limit, 0, mean) if mean > 0 else 0
        high = _boundary(lambda m: self._misfit(m) <= limit, mean, 1) if mean < 1 else 1
        return Elo(_elo(mean), _elo(low), _elo(high))

    def evidence(self, elo0: int, elo1: int) -> float:
        """The log-likelihood ratio for a lead of `elo1` against one of `elo0`."""
        return self._misfit(expected(elo0)) - self._misfit(expected(elo1))

    def _misfit(self, mean: float) -> float:
        """By duality, the most of sum(weight * log(1 + tilt * gap)) over the tilts that the values allow."""
        gaps = [(score - mean, weight) for score, weight in self.weights.items()]
        tilt = _boundary(
            lambda tilt: sum(weight * gap / (1 + tilt * gap) for gap, weight in gaps) > 0,
            -1 / (1 - mean),
            1 / mean,
        )
        return sum(weight * math.log1p(tilt * gap) for gap, weight in gaps)


class Sprt(NamedTuple):
    """A sequential test between two leads for A, each wrongly rejected about 5% of the time."""

    elo0: int
    elo1: int


@dataclass
class Tally:
    """A's scores as they come in. Games 1 and 2 are a pair, and so on."""

    sprt: Sprt | None = None
    scores: Counter[float] = field(default_factory=Counter)
    evidence: float = 0
    """The sequential test's, from whole pairs."""
    _whole: Pairs = field(default_factory=Pairs)
    _halves: dict[int, float] = field(default_factory=dict)

    def add(self, number: int, score: float) -> None:
        self.scores[score] += 1
        pair = (number - 1) // 2
        if pair not in self._halves:
            self._halves[pair] = score
            return
        self._whole.add([self._halves.pop(pair), score])
        if self.sprt:
            self.evidence = self._whole.evidence(*self.sprt)

    def pairs(self) -> Pairs:
        pairs = Pairs(self._whole.weights.copy())
        for score in self._halves.values():
            pairs.add([score])
        return pairs

    @property
    def accepted(self) -> Literal["elo0", "elo1"] | None:
        return None if abs(self.evidence) < SPRT_BOUND else "elo1" if self.evidence > 0 else "elo0"


def _elo(score: float) -> float | None:
    return round(400 * math.log10(score / (1 - score)), 1) + 0.0 if 0 < score < 1 else None


def _boundary(is_below: Callable[[float], bool], low: float, high: float) -> float:
    """By bisection, which never tries either end."""
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return (low + high) / 2
