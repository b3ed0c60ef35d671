"""Which games are rated, and the little that a ladder needs to know of each (F1, F3, F4).

Two reasons to leave a game out depend on other games: `first_opener` decides between hosts that used
one id, and the ladder finds repeats.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from engine.evidence import BEFORE_ALL
from engine.gomoku import verdict as gomoku
from engine.werewolf import verdict as werewolf

MIN_PLIES = 4
REPEAT = "It repeats an earlier rated match: the same players, colours and moves (F3)."
NOT_FIRST = "Several listed hosts opened this game id, and this one was not seen first (F4)."

GameName = Literal["gomoku", "werewolf"]
Verdict = gomoku.Verdict | werewolf.Verdict
VERDICTS: dict[str, type[Verdict]] = {"gomoku": gomoku.Verdict, "werewolf": werewolf.Verdict}


class Result(Struct, frozen=True, array_like=True, gc=False):
    """A finished game between two sides: black and white, or the wolves and the rest."""

    game: GameName
    name: str
    ended_at: int
    sides: tuple[list[str], list[str]]
    score: float
    """The first side's: 1, 0.5 or 0."""
    kind: str
    """Games of one kind are counted together: a match with its repeats, a table with others of its size."""
    removed: list[str]

    @property
    def position(self) -> str:
        """Sorts by (end time, id), the order in which games apply (F1)."""
        return f"{self.ended_at:012d} {self.name}"

    @property
    def players(self) -> list[str]:
        return self.sides[0] + self.sides[1]


def name_of(key: str) -> str:
    """A game's name on its ladder: its id, and then its host if it has one."""
    return " ".join(key.split("/")[:0:-1])


def key_of(game: str, name: str) -> str:
    return "/".join([game, *name.split()[::-1]])


def result_of(verdict: Verdict) -> Result | str:
    """The result to rate, or why there is none."""
    return _match_result(verdict) if isinstance(verdict, gomoku.Verdict) else _table_result(verdict)


def _match_result(verdict: gomoku.Verdict) -> Result | str:
    """F3."""
    outcome = verdict.outcome
    if outcome is None or verdict.second is None or verdict.ended_at is None:
        return "It has no outcome yet (F3)."
    if min(outcome.plies, len(verdict.moves)) < MIN_PLIES:  # Two players can sign any `plies`.
        return f"It has under {MIN_PLIES} plies (F3)."
    played = f"{verdict.first} {verdict.second} {outcome.final_hash}".encode("utf-8", "surrogatepass")
    score = {"first": 1.0, "draw": 0.5, "second": 0.0}[outcome.result]
    sides = [verdict.first], [verdict.second]
    return Result(
        "gomoku", verdict.id, verdict.ended_at, sides, score, hashlib.sha256(played).hexdigest()[:32], []
    )


def _table_result(verdict: werewolf.Verdict) -> Result | str:
    """F4."""
    if not verdict.ok or verdict.roles is None or verdict.ended_at is None:
        return "Only verified games are rated (F4)."
    if verdict.test:
        return "The host marked it as a test (F4)."
    if not verdict.listed:
        return "Its host is not listed (V8, F4)."
    wolves = [player for player in verdict.players if verdict.roles[player] == "wolf"]
    sides = wolves, [player for player in verdict.players if player not in wolves]
    name, score = f"{verdict.id} {verdict.host}", float(verdict.winner == "wolves")
    return Result(
        "werewolf", name, verdict.ended_at, sides, score, str(len(verdict.players)), verdict.removed
    )


def opening_of(verdict: werewolf.Verdict) -> float | None:
    """When a listed host's `open` was seen, or None if the game makes no claim to its id."""
    if not verdict.listed or verdict.settings is None:
        return None
    return BEFORE_ALL if verdict.open_seen is None else verdict.open_seen


def first_opener(openings: Mapping[str, float]) -> str | None:
    """Of the hosts that opened one id, the one seen first, or None if `seen` cannot tell (F4)."""
    earliest = min(openings.values(), default=None)
    hosts = [host for host, seen in openings.items() if seen == earliest]
    return hosts[0] if len(hosts) == 1 else None


def results_of(verdicts: Iterable[Verdict]) -> list[Result]:
    """From one verdict for each game of one kind, the results in the order in which they apply."""
    results: list[Result] = []
    openings: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for verdict in verdicts:
        if isinstance(verdict, werewolf.Verdict) and (seen := opening_of(verdict)) is not None:
            openings[verdict.id][verdict.host] = seen
        if isinstance(result := result_of(verdict), Result):
            results.append(result)
    firsts = {f"{game_id} {first_opener(hosts)}" for game_id, hosts in openings.items()}
    rated = (result for result in results if result.game == "gomoku" or result.name in firsts)
    return sorted(rated, key=lambda result: result.position)
