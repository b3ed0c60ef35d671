"""Games as other Gomoku programs save them: `sgf` and `psq` each read and write a `SavedGame`."""

from collections.abc import Sequence

from msgspec import Struct

from engine.dates import utc
from engine.gomoku.protocol import MAX_PLIES, POINT_NUMBERS, SIDES, SIZE, Result
from engine.gomoku.stones import Stones
from engine.gomoku.verdict import Verdict


class BadGame(ValueError):
    """A saved game cannot be read, or is not Gomoku as we play it. The message says why."""


class SavedGame(Struct, frozen=True):
    moves: list[str]
    """Points such as `h8`, from Black's first."""
    black: str = ""
    white: str = ""
    result: Result | None = None
    reason: str = ""
    """SGF has a mark for `resign`, `timeout` and `forfeit`."""
    name: str = ""
    date: str = ""
    """Such as 2026-01-31."""
    comment: str = ""


def saved_match(verdict: Verdict, black: str, white: str) -> SavedGame:
    """`black` and `white` are the names to give the players."""
    outcome = None if verdict.contested else verdict.outcome
    result, reason = (outcome.result, outcome.reason) if outcome else (None, "")
    date = utc(verdict.opened_at)[:10]
    return SavedGame(verdict.moves, black, white, result, reason, verdict.id, date, verdict.summary)


def check_size(width: str, height: str) -> None:
    if not width == height == str(SIZE):
        raise BadGame(f"its board is {width[:9]} by {height[:9]}, and ours is {SIZE} by {SIZE}")


def result_on_board(moves: Sequence[str]) -> Result | None:
    """The result by a five or a full board. Raises BadGame unless the moves are a legal game."""
    stones = Stones()
    for index, move in enumerate(moves):
        if move in moves[:index]:
            raise BadGame(f"ply {index + 1} is at {move}, which is taken")
        if stones.place(index % 2, POINT_NUMBERS[move]):
            if index + 1 < len(moves):
                raise BadGame(f"play goes on after ply {index + 1}, but by our rules five or more wins there")
            return SIDES[index % 2]
    return "draw" if len(moves) == MAX_PLIES else None
