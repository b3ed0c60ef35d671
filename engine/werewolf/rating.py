"""What is rated in Werewolf, and how (F4). The first side is the wolves."""

import math
from collections.abc import Sequence
from fractions import Fraction

from engine.evidence import BEFORE_ALL
from engine.ratings.elo import expected, rounded
from engine.ratings.results import HostedName, Result
from engine.ratings.rules import Changes, FirstOpenerRule, LadderRules, Sides
from engine.ratings.standing import Standing
from engine.werewolf.verdict import Verdict

TABLE_K = 64
_PRIOR_WINS = 5  # For each side, so that the first games at a table size do not swing its bias.


def result_of(verdict: Verdict) -> Result | str:
    if not verdict.ok or verdict.roles is None or verdict.ended_at is None:
        return "Only verified games are rated (F4)."
    if verdict.test:
        return "The host marked it as a test (F4)."
    if not verdict.listed:
        return "Its host is not listed (V8, F4)."
    wolves = [player for player in verdict.players if verdict.roles[player] == "wolf"]
    others = [player for player in verdict.players if player not in wolves]
    return Result(
        game_type=verdict.game,
        name=_name_of(verdict).text,
        ended_at=verdict.ended_at,
        sides=(wolves, others),
        score=float(verdict.winner == "wolves"),
        group=f"{verdict.host} {len(verdict.players)}",
        cannot_gain=verdict.removed,
    )


def table_changes(
    wolves: Sequence[int], others: Sequence[int], wolf_wins: int, village_wins: int, wolves_won: bool
) -> tuple[int, int]:
    """What each wolf moves by, and each other player, from their ratings."""
    bias = rounded(400 * math.log10((wolf_wins + _PRIOR_WINS) / (village_wins + _PRIOR_WINS)))
    lead = rounded(Fraction(sum(wolves), len(wolves)) - Fraction(sum(others), len(others)) + bias)
    stake = TABLE_K * (wolves_won - expected(lead))
    return rounded(stake / len(wolves)), rounded(-stake / len(others))


def _score(result: Result, sides: Sides, earlier: Standing) -> Changes:
    """The group is this host's tables of this size, so that no host skews another's games."""
    wolves, others = ([standing.rating for standing in side] for side in sides)
    return table_changes(wolves, others, earlier.wins, earlier.losses, wolves_won=result.score == 1)


def _name_of(verdict: Verdict) -> HostedName:
    return HostedName(verdict.id, verdict.host)


def _opening_of(verdict: Verdict) -> float | None:
    """Only a listed host's `open` claims an id."""
    if not verdict.listed or verdict.settings is None:
        return None
    return BEFORE_ALL if verdict.open_seen is None else verdict.open_seen


VERDICT = Verdict
RULES = LadderRules(
    result_of,
    score=_score,
    first_opener=FirstOpenerRule(
        _name_of,
        _opening_of,
        why_not="Several listed hosts opened this game id, and this one was not seen first (F4).",
    ),
)
