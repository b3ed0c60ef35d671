"""A verdict in one sentence."""

from engine.dates import utc
from engine.gomoku.verdict import Outcome, Verdict

COLOURS = {"first": "Black", "second": "White"}


def summarise(verdict: Verdict) -> str:
    if verdict.outcome:
        return f"{describe(verdict.outcome)}; {_standing(verdict)}."
    if verdict.status == "open":
        return f"The challenge is waiting for {'the invited player' if verdict.invited else 'an opponent'}."
    ply = len(verdict.moves) + 1
    colour = "Black" if ply % 2 else "White"
    if verdict.deadline is None:
        return f"Ply {ply} is missing although both players went on, so the match cannot be judged."
    if verdict.status == "overdue":
        return f"{colour} has owed ply {ply} since {utc(verdict.deadline)}, and no valid claim has been made."
    return f"{colour} is to play ply {ply} by {utc(verdict.deadline)}."


def describe(outcome: Outcome) -> str:
    after = f"after {outcome.plies} {'ply' if outcome.plies == 1 else 'plies'}"
    if outcome.result == "draw":
        return f"A draw {'by agreement' if outcome.reason == 'agreed' else 'on a full board'} {after}"
    how = {"five": "with five in a row", "resign": "by resignation", "timeout": "on time"}
    return f"{COLOURS[outcome.result]} wins {how.get(outcome.reason, 'by agreement')} {after}"


def _standing(verdict: Verdict) -> str:
    if verdict.ruling_due is not None:
        return f"the match is disputed, and a ruling is due from {utc(verdict.ruling_due)}"
    if verdict.replaced_ruling:
        return "both players signed this result, and their agreement replaced the ruling"
    return {
        "agreement": "both players signed this result",
        "ruling": "a ruling settled the dispute",
        "timeout": "the claim is not disputed",
        None: "the players have not both signed it yet",
    }[verdict.settled_by]
