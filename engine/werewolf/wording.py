"""A verdict in one sentence, and keys as sentences name them. No stranger's text gets in."""

from collections.abc import Sequence

from engine.dates import utc
from engine.werewolf.verdict import Verdict

_MOST_NAMED = 9


def short(pubkey: str | None) -> str:
    return pubkey[:8] if pubkey else "nobody"


def short_list(pubkeys: Sequence[str]) -> str:
    return ", ".join(map(short, pubkeys[:_MOST_NAMED])) or "nobody"


def summarise(verdict: Verdict) -> str:
    if verdict.status == "verified":
        return f"The {verdict.winner} won, and every result recomputes from the signed record."
    if verdict.problems:
        lead = (
            "The record contradicts the host" if verdict.status == "failed" else "The game cannot be verified"
        )
        first_sentence = verdict.problems[0].message.partition(". ")[0].rstrip(".")
        others = len(verdict.problems) + verdict.problems_omitted - 1
        more = f" (and {others} more)" if others else ""
        return f"{lead}: {first_sentence[0].lower()}{first_sentence[1:]}{more}."
    if verdict.status == "cancelled":
        return "The host cancelled the game."
    if verdict.status == "open":
        closes = verdict.settings.signup_deadline if verdict.settings else None
        deadline = f"; the sign-up deadline is {utc(closes)}" if closes else ""
        return f"{verdict.signup_count} signed up{deadline}."
    if verdict.announced_winner:
        return (
            f"The host gave the game to the {verdict.announced_winner}, and has not revealed the roles yet."
        )
    living = f"{len(verdict.alive)} of {len(verdict.players)} players are alive"
    if verdict.phase and verdict.deadline is not None:
        return f"{living}, and {verdict.phase} runs until {utc(verdict.deadline)}."
    return f"{living}, and the host is to begin the next phase."
