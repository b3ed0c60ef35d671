"""What is rated in Gomoku, and how (F2, F3)."""

import hashlib

from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe
from engine.ratings.results import Result, SettlingRuling
from engine.ratings.rules import Changes, LadderRules, Sides, score_duel
from engine.ratings.standing import Standing

MIN_PLIES = 4
_BLACKS_SCORE = {"first": 1.0, "draw": 0.5, "second": 0.0}


def result_of(verdict: Verdict) -> Result | str:
    outcome = verdict.outcome
    if outcome is None or verdict.second is None or verdict.ended_at is None:
        return "It has no outcome yet (F3)."
    if verdict.contested:
        return "It is contested: a fork leaves its outcome open (W6, F3)."
    if verdict.outcome_in_doubt:
        return "A player's flood may hide moves, and its opponent has not signed the outcome (F3)."
    if verdict.unrated:
        return "Its challenge asked for an unrated match (F3)."
    plies = min(outcome.plies, len(verdict.moves))  # Two players can sign any `plies`.
    if plies < MIN_PLIES and not verdict.lost_by_forker:
        return f"It had fewer than {MIN_PLIES} moves (F3)."
    timeout = verdict.timeout if outcome.reason == "timeout" else None
    played = f"{verdict.first} {verdict.second} {outcome.final_hash}".encode("utf-8", "surrogatepass")
    return Result(
        game_type=verdict.game,
        name=verdict.id,
        ended_at=verdict.ended_at,
        sides=([verdict.first], [verdict.second]),
        score=_BLACKS_SCORE[outcome.result],
        group=hashlib.sha256(played).hexdigest()[:32],
        by_invitation=verdict.invited is not None,
        lost_on_time=timeout.player if timeout else "",
        claimed_at=timeout.claimed_at if timeout else 0,
    )


def _score(result: Result, sides: Sides, earlier: Standing) -> Changes | None:
    """The group is the matches with these players, colours and moves."""
    return None if earlier.games else score_duel(result, sides, earlier)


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
    why_not_repeat="It repeats an earlier rated match: the same players, colours and moves (F3).",
    ruling_of=_ruling_of,
    has_anchors=True,
)
