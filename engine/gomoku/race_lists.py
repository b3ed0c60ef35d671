"""The lists that a disputed match stands in once it has rulings. An arbiter's counts are their lengths.

Keys are free, so one match adds to only a few of them.
"""

from engine.gomoku.verdict import Verdict

RACES = "races"
MAX_COUNTED = 20
MAX_NAMED = 5

_WRONG = ("unreadable", "no-outcome", "wrong-result", "wrong-plies", "wrong-hash")
"""The other grades are of rulings that say the right thing at the wrong time, and count as neither."""


def ruled_rightly_by(pubkey: str) -> str:
    return f"races/right/{pubkey}"


def ruled_wrongly_by(pubkey: str) -> str:
    return f"races/wrong/{pubkey}"


def lists(verdict: Verdict) -> list[str]:
    if not (verdict.dispute and verdict.rulings):
        return []
    right = [ruled_rightly_by(ruling.author) for ruling in verdict.rulings if ruling.grade == "right"]
    wrong = [ruled_wrongly_by(ruling.author) for ruling in verdict.rulings if ruling.grade in _WRONG]
    return [RACES, *list(dict.fromkeys(right + wrong))[:MAX_COUNTED]]


def named_arbiters(verdict: Verdict) -> list[str]:
    """Those whose profiles we read: the earliest few, and the right ones first."""
    rulings = sorted(verdict.rulings, key=lambda ruling: ruling.grade != "right") if verdict.dispute else []
    return list(dict.fromkeys(ruling.author for ruling in rulings))[:MAX_NAMED]
