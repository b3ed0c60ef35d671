"""What is rated in Gomoku, and how (F2, F3)."""

import hashlib
from collections.abc import Mapping

from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe
from engine.ratings.results import Result, SettlingRuling
from engine.ratings.rules import LadderRules, Scoring, Sides, score_duel

MIN_PLIES = 4
_BLACKS_SCORE = {"first": 1.0, "draw": 0.5, "second": 0.0}


def result_of(verdict: Verdict) -> Result | str:
    outcome = verdict.outcome
    if outcome is None or verdict.second is None or verdict.ended_at is None:
        return "It has no outcome yet (F3)."
    if verdict.outcome_in_doubt:
        return "Its outcome favours a player who signed more events than this arbiter keeps."
    if min(outcome.plies, len(verdict.moves)) < MIN_PLIES:  # Two players can sign any `plies`.
        return f"It had fewer than {MIN_PLIES} moves (F3)."
    played = f"{verdict.first} {verdict.second} {outcome.final_hash}".encode("utf-8", "surrogatepass")
    return Result(
        game_type=verdict.game,
        name=verdict.id,
        ended_at=verdict.ended_at,
        sides=([verdict.first], [verdict.second]),
        score=_BLACKS_SCORE[outcome.result],
        group=hashlib.sha256(played).hexdigest()[:32],
        by_invitation=verdict.invited is not None,
        lost_on_time=verdict.timeout.player if verdict.timeout and outcome.reason == "timeout" else "",
    )


def _counters_of(result: Result) -> list[str]:
    """The rated matches with these players, colours and moves."""
    return [result.group]


def _score(result: Result, sides: Sides, counts: Mapping[str, int]) -> Scoring:
    is_repeat = counts[result.group] > 0
    changes = None if is_repeat else score_duel(result, sides, counts).changes
    return Scoring(changes, counted_as=result.group)


def _ruling_of(verdict: Verdict) -> SettlingRuling | None:
    ruling = next((ruling for ruling in verdict.rulings if ruling.id == verdict.ruling), None)
    outcome = verdict.outcome
    if ruling is None or outcome is None or verdict.outcome_in_doubt:
        return None
    return SettlingRuling(
        ruling.id, ruling.time, ruling.author, verdict.players, outcome.result, describe(outcome)
    )


VERDICT = Verdict
RULES = LadderRules(
    result_of,
    score=_score,
    counters_of=_counters_of,
    why_not_repeat="It repeats an earlier rated match: the same players, colours and moves (F3).",
    ruling_of=_ruling_of,
    has_anchors=True,
    in_format_1=True,
)
