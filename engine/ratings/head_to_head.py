"""A player's record against each opponent, and how much it proves.

Winning 7 of 10 is a score of 70%, but a player whose true score is anywhere from 40% to 89% could well
have done that. The range is Wilson's 95% interval. It takes a draw as half a win, which errs on the wide
side, and it takes the games to be independent.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from engine.ratings.ladder import Entry

_Z = 1.96


class HeadToHead(NamedTuple):
    opponent: str
    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / self.games

    @property
    def interval(self) -> tuple[float, float]:
        pull = _Z**2 / self.games
        middle = (self.score + pull / 2) / (1 + pull)
        margin = math.sqrt(pull * self.score * (1 - self.score) + pull**2 / 4) / (1 + pull)
        return max(middle - margin, 0.0), min(middle + margin, 1.0)


def head_to_head(player: str, entries: Iterable[Entry]) -> list[HeadToHead]:
    """From some of the player's rated games. The opponent that it met most often comes first."""
    scores: defaultdict[str, Counter[float]] = defaultdict(Counter)
    for entry in entries:
        own = entry.step_of(player)
        for other in entry.opposing(own):
            scores[other.player][own.score] += 1
    records = [HeadToHead(opponent, each[1], each[0.5], each[0]) for opponent, each in scores.items()]
    return sorted(records, key=lambda record: (-record.games, record.opponent))
