"""A verdict in one sentence, and keys as sentences name them. No stranger's text gets in."""

from collections.abc import Sequence

from engine.dates import utc
from engine.werewolf.protocol import SLACK_S, Phase, Sight
from engine.werewolf.verdict import Verdict

_MOST_NAMED = 9


def short(pubkey: str | None) -> str:
    return pubkey[:8] if pubkey else "nobody"


def short_list(pubkeys: Sequence[str]) -> str:
    return ", ".join(map(short, pubkeys[:_MOST_NAMED])) or "nobody"


def phase_words(phase: Phase | str) -> str:
    """`day 2` for `day-2`."""
    return str(phase).replace("-", " ", 1)


def sight_words(sight: Sight) -> str:
    return "a wolf" if sight == "wolf" else "not a wolf"


def doubt(observation: str, excuse: str | None = None) -> str:
    """The message of a doubt. It must not be read as an accusation, even by one who stops early (V7)."""
    because = f" That is no proof of a fault, as {excuse}." if excuse else ""
    return f"Nothing is proved. {observation}{because}"


def overdue(verdict: Verdict, now: float) -> str | None:
    """What to say in place of the summary, if the host should have gone on some time ago."""
    awaited = _awaited(verdict)
    if awaited is None or now <= awaited[0] + SLACK_S:
        return None
    return awaited[1]


def _awaited(verdict: Verdict) -> tuple[int, str] | None:
    """From when the host owes its next announcement, and a sentence that says so."""
    if verdict.status == "open" and verdict.settings and verdict.settings.signup_deadline is not None:
        closed = verdict.settings.signup_deadline
        return closed, f"Sign-up closed at {utc(closed)}, and the host has not started or cancelled the game."
    if verdict.status != "playing":
        return None
    if verdict.ended_at is not None:
        return verdict.ended_at, summarise(verdict)
    if verdict.phase and verdict.deadline is not None:
        ended = f"{phase_words(verdict.phase).capitalize()} ended at {utc(verdict.deadline)}"
        return verdict.deadline, f"{ended}, and the host has announced no result."
    results = [period.result.time for period in verdict.timeline if period.result]
    last = max(results, default=verdict.started_at)
    return None if last is None else (last, f"The host has not gone on since {utc(last)}.")


def summarise(verdict: Verdict) -> str:
    if verdict.status == "verified":
        return f"The {verdict.winner} won, and every result recomputes from the signed record."
    if verdict.problems and verdict.problems[0].code == "doubt":
        return (
            "Nothing is proved against the host, but the record leaves a doubt, so the game is not verified."
        )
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
        return f"{living}, and {phase_words(verdict.phase)} runs until {utc(verdict.deadline)}."
    return f"{living}, and the host is to begin the next phase."
