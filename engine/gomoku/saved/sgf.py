"""Smart Game Format (FF[4], game 4), which Gomoku and Renju viewers read.

A file may hold many games, one after another. Of a game with variations, only the main line is read.
"""

from itertools import zip_longest
from typing import Any

from sgfmill import sgf_grammar

from engine.gomoku.protocol import POINTS, SIZE, Result
from engine.gomoku.saved import BadGame, SavedGame, check_size, result_on_board

# SGF counts rows from the top, and our row 1 is at the bottom.
_LETTERS = {point: point[0] + chr(ord("a") + SIZE - int(point[1:])) for point in POINTS}
_POINT = {letters: point for point, letters in _LETTERS.items()}
_PASSES = ("", "tt")
_MARKS = {"resign": "R", "timeout": "T", "forfeit": "F"}
_RESULTS: dict[str, Result] = {"B": "first", "W": "second", "0": "draw", "DRAW": "draw"}
_GO, _GOMOKU = "1", "4"

Node = dict[str, list[bytes]]


def write(game: SavedGame) -> str:
    properties = {
        "FF": "4",
        "GM": _GOMOKU,
        "CA": "UTF-8",
        "SZ": str(SIZE),
        "RU": "Freestyle",
        "GN": game.name,
        "DT": game.date,
        "PB": game.black,
        "PW": game.white,
        "RE": _result(game),
        "GC": game.comment,
    }
    root = "".join(f"{name}[{_escaped(value)}]" for name, value in properties.items() if value)
    moves = "".join(f";{'BW'[index % 2]}[{_LETTERS[move]}]" for index, move in enumerate(game.moves))
    return f"(;{root}\n{moves})\n"


def _result(game: SavedGame) -> str:
    if game.result is None:
        return "?"
    if game.result == "draw":
        return "0"
    return ("B+" if game.result == "first" else "W+") + _MARKS.get(game.reason, "")


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("]", "\\]")


def read(text: str) -> list[SavedGame | BadGame]:
    """Each game, or why it cannot be used. Raises BadGame if the text is not SGF."""
    try:
        trees = sgf_grammar.parse_sgf_collection(text.encode(errors="replace"))
    except ValueError as error:
        raise BadGame(f"it is not valid SGF: {str(error).rpartition(': ')[2]}") from None
    games: list[SavedGame | BadGame] = []
    for tree in trees:
        try:
            games.append(_game(tree))
        except BadGame as error:
            games.append(error)
    return games


def _game(tree: Any) -> SavedGame:
    nodes: list[Node] = list(sgf_grammar.main_sequence_iter(tree))
    about = {name: _text(values[0]) for node in reversed(nodes) for name, values in node.items()}
    # Go editors are used for Gomoku too, and label every game as Go.
    if about.get("GM", _GOMOKU) not in (_GO, _GOMOKU):
        raise BadGame(f"it is not Gomoku, but game {about['GM'][:9]}")
    sides = about.get("SZ", "19" if about.get("GM") == _GO else str(SIZE)).split(":")
    check_size(sides[0], sides[-1])
    if "renju" in about.get("RU", "").lower():
        raise BadGame("it is Renju, whose forbidden moves our rules do not have")
    moves = _moves(nodes)
    winner, _, mark = about.get("RE", "").upper().partition("+")
    return SavedGame(
        moves,
        black=about.get("PB", ""),
        white=about.get("PW", ""),
        result=result_on_board(moves) or _RESULTS.get(winner),
        reason=next((reason for reason, letter in _MARKS.items() if mark.startswith(letter)), ""),
        name=about.get("GN", ""),
        date=about.get("DT", ""),
        comment=about.get("GC", ""),
    )


def _moves(nodes: list[Node]) -> list[str]:
    """Stones that are set up, as an opening may be, count as moves by each colour in turn."""
    moves: list[str] = []
    for node in nodes:
        if "AE" in node:
            raise BadGame("it takes stones off the board")
        black, white = (node.get("A" + colour, []) + node.get(colour, []) for colour in "BW")
        turns = (white, black) if len(moves) % 2 else (black, white)
        for pair in zip_longest(*turns):
            for value, stones in zip(pair, turns, strict=True):
                if value is None or (letters := _text(value).lower()) in _PASSES:
                    continue
                if letters not in _POINT:
                    raise BadGame(f"ply {len(moves) + 1} is [{letters[:9]}], which is no point on the board")
                if (stones is white) != len(moves) % 2:
                    raise BadGame(f"ply {len(moves) + 1} is out of turn: Black begins, and nobody passes")
                moves.append(_POINT[letters])
    return moves


def _text(value: bytes) -> str:
    return str(sgf_grammar.simpletext_value(value).decode(errors="replace").strip())
