"""A match in Smart Game Format (FF[4], game 4), which Gomoku and Renju viewers read."""

from engine.dates import utc
from engine.gomoku.protocol import SIZE
from engine.gomoku.verdict import Outcome, Verdict


def sgf(verdict: Verdict, black: str, white: str) -> str:
    """`black` and `white` are the names to give the players."""
    properties = {
        "FF": "4",
        "GM": "4",
        "CA": "UTF-8",
        "SZ": str(SIZE),
        "RU": "Freestyle",
        "GN": verdict.id,
        "DT": utc(verdict.opened_at)[:10],
        "PB": black,
        "PW": white,
        "RE": _result(verdict.outcome),
        "GC": verdict.summary,
    }
    root = "".join(f"{name}[{_escaped(value)}]" for name, value in properties.items())
    moves = "".join(f";{'BW'[index % 2]}[{_point(move)}]" for index, move in enumerate(verdict.moves))
    return f"(;{root}\n{moves})\n"


def _point(move: str) -> str:
    """SGF counts rows from the top, and our row 1 is at the bottom."""
    return move[0] + chr(ord("a") + SIZE - int(move[1:]))


def _result(outcome: Outcome | None) -> str:
    if outcome is None:
        return "?"
    if outcome.result == "draw":
        return "0"
    return ("B+" if outcome.result == "first" else "W+") + {"resign": "R", "timeout": "T"}.get(
        outcome.reason, ""
    )


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("]", "\\]")
