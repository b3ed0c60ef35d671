"""Piskvork's `.psq`, in which Gomocup publishes its games.

    Piskvorky 15x15, 11:11, 0     the board, the players' levels, and which player began
    8,8,1500                      each move: column and row from 1, and the milliseconds taken
    black.exe                     the players, in a tournament's files
    white.exe
    -1                            a status code, after which Gomocup adds a line of its own

A file holds one game, and does not say who won. Row 1 is our row 1, so a point keeps its numbers.
"""

import re

from engine.gomoku.protocol import POINT_NUMBERS, POINTS, SIZE
from engine.gomoku.saved import BadGame, SavedGame, check_size, result_on_board

_HEADER = re.compile(r"piskvorky\s+(\d+)\s*x\s*(\d+)(?:\s*,[^,]*,\s*(\d))?", re.IGNORECASE)
_MOVE = re.compile(r"(-?\d{1,9})\s*,\s*(-?\d{1,9})(?:\s*,\s*-?\d*)?")
_STATUS = re.compile(r"-?\d+(,.*)?")


def write(game: SavedGame) -> str:
    places = (divmod(POINT_NUMBERS[move], SIZE) for move in game.moves)
    moves = [f"{column + 1},{row + 1},0" for row, column in places]
    names = [_name(game.black or "Black"), _name(game.white or "White")]
    return "\n".join([f"Piskvorky {SIZE}x{SIZE}, 11:11, 0", *moves, *names, "-1", ""])


def _name(name: str) -> str:
    """One line, which no reader can take for a move."""
    line = " ".join(name.split()) or "?"
    return f"_{line}" if re.match(r"[-+]?\d", line) else line


def is_psq(text: str) -> bool:
    return text.lstrip()[:9].lower() == "piskvorky"


def read(text: str) -> SavedGame:
    """Raises BadGame."""
    first, *lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    header = _HEADER.match(first)
    if not header:
        raise BadGame("it does not begin like `Piskvorky 15x15, 11:11, 0`")
    check_size(header[1], header[2])
    count = next((index for index, line in enumerate(lines) if not _MOVE.fullmatch(line)), len(lines))
    rest = lines[count:]
    if any(re.match(r"\d+\W+\d+\W+\d", line) for line in rest):
        raise BadGame(f"ply {count + 1} is `{rest[0][:20]}`, and not a column, a row and a time")
    moves: list[str] = []
    for ply, line in enumerate(lines[:count], 1):
        column, row = map(int, line.split(",")[:2])
        point = POINTS[(row - 1) * SIZE + column - 1] if 0 < column <= SIZE and 0 < row <= SIZE else None
        if ply == count and (point is None or point in moves):
            break  # A tournament records the illegal move that forfeits a game.
        if point is None:
            raise BadGame(f"ply {ply} is at {column},{row}, which is off the board")
        moves.append(point)
    names = [line for line in rest[:2] if not _STATUS.fullmatch(line)]
    black, white = (names[::-1] if header[3] == "1" else names) if len(names) == 2 else ("", "")
    return SavedGame(moves, black, white, result_on_board(moves))
