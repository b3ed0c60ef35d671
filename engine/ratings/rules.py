"""What a game type tells the ratings.

Only `result_of` is required. This is the whole `rating` module of a game of one against one:

    VERDICT = Verdict

    def result_of(verdict: Verdict) -> Result | str:
        if verdict.loser is None:
            return "It is not over."
        return Result("duel", verdict.id, verdict.ended_at, ([verdict.winner], [verdict.loser]), 1)

    RULES = LadderRules(result_of)
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from engine.ratings import elo
from engine.ratings.results import HostedName, Result, SettlingRuling
from engine.ratings.standing import Standing

Verdict = TypeVar("Verdict")
Sides = tuple[list[Standing], list[Standing]]
Changes = tuple[int, int]
"""How far each player of the first side moves, and each of the second."""


def score_duel(result: Result, sides: Sides, earlier: Standing) -> Changes:
    """The usual formula, for one player against another (F2)."""
    [first], [second] = sides
    first_change = elo.duel_change(first.rating, second.rating, first.games, result.score)
    second_change = elo.duel_change(second.rating, first.rating, second.games, 1 - result.score)
    return first_change, second_change


@dataclass(frozen=True)
class FirstOpenerRule(Generic[Verdict]):
    """For game types whose hosts choose the ids: of the games with one id, only the first is rated."""

    name_of: Callable[[Verdict], HostedName]
    opening_of: Callable[[Verdict], float | None]
    """When the game was seen to open, or None if it has no claim to its id."""
    why_not: str
    """Shown for the other games."""


@dataclass(frozen=True)
class LadderRules(Generic[Verdict]):
    result_of: Callable[[Verdict], Result | str]
    """The result to rate, or a sentence that says why there is none."""
    score: Callable[[Result, Sides, Standing], Changes | None] = score_duel
    """The formula, which gives None for a repeat. It gets the players' standings before the game, and the
    first side's wins, draws and losses in the earlier rated games of the result's group."""
    why_not_repeat: str = "It repeats an earlier rated game."
    first_opener: FirstOpenerRule[Verdict] | None = None
    ruling_of: Callable[[Verdict], SettlingRuling | None] | None = None
    """For game types that have rulings: the one that the feed shows."""
    has_anchors: bool = False
    """The operator's anchors play this game, of one against one, so it has proven ratings (F6)."""


class RatingRules(Protocol):
    """Each game type's `rating` module has these names."""

    @property
    def VERDICT(self) -> type[Any]:
        """The struct that its stored verdicts are read into."""

    @property
    def RULES(self) -> LadderRules[Any]: ...


def first_opener(openings: Mapping[str, float]) -> str | None:
    """Of the hosts that opened one id, the one seen first, or None if `seen` cannot tell (F4)."""
    earliest = min(openings.values(), default=None)
    hosts = [host for host, seen in openings.items() if seen == earliest]
    return hosts[0] if len(hosts) == 1 else None
