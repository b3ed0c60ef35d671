"""Forced wins for the player on turn, each with its proof.

A game is given as its points, numbered 0 to 224, from Black's first. It must have no five yet. A search is
bounded by the positions that it visits, its *nodes*, and so gives the same answer on every machine.
Finding no win does not show that there is none.
"""

from collections.abc import Sequence

import numpy as np

from engine.gomoku.protocol import MAX_PLIES, POINTS
from engine.gomoku.review import threats
from engine.gomoku.review.proof import Proof
from engine.gomoku.review.threats import (
    FIRST_MOVE,
    LEADS_TO,
    MOVE_COUNT,
    NODES,
    POINT,
    RUN_LENGTH,
    TO_LOSE,
    TO_WIN,
)


def winning_move(points: Sequence[int], nodes: int, *, threes: bool = True) -> int | None:
    """The first move of a proven win by fours, or else by threes and fours."""
    search = WinSearch()
    move = search.first_move(points, nodes, threes=False)
    return search.first_move(points, nodes, threes=True) if move is None and threes else move


class WinSearch:
    """Searches that share what they find, which pays for positions of one game. For one thread at a time."""

    def __init__(self) -> None:
        self._tree = threats.new_tree()
        self._proofs: dict[int, Proof] = {}
        self.nodes = 0
        """How many the searches have visited in all."""

    def first_move(self, points: Sequence[int], nodes: int, *, threes: bool) -> int | None:
        """For a player, who has no use for the rest of the proof."""
        position = self._solve(points, len(points) % 2, threes, nodes)
        if self._tree.positions[position, TO_WIN]:
            return None
        moves, run = self._read(position)
        return run[0] if run else moves[0][0]

    def by_fours(self, points: Sequence[int], nodes: int) -> Proof | None:
        """A win in which every move makes a four (VCF), or five at once."""
        return self._proof(self._solve(points, len(points) % 2, False, nodes))

    def by_threats(self, points: Sequence[int], nodes: int) -> Proof | None:
        """A win in which every move makes a four, or threatens a win by fours as a three does (VCT)."""
        return self._proof(self._solve(points, len(points) % 2, True, nodes))

    def starting_with(self, points: Sequence[int], move: int, nodes: int) -> Proof | None:
        """A win by threats that begins with a given move, which must not make five."""
        position = self._solve([*points, move], len(points) % 2, True, nodes)
        return None if self._tree.positions[position, TO_LOSE] else self._proof_after(move, position)

    def _solve(self, points: Sequence[int], attacker: int, threes: bool, nodes: int) -> int:
        # Compiled code does not check its indexes.
        if points and (min(points) < 0 or max(points) >= MAX_PLIES or len(set(points)) < len(points)):
            raise ValueError("the points must all differ, and be numbered 0 to 224")
        if threats.is_half_full(self._tree):
            self._tree, self._proofs = threats.new_tree(), {}
        before = self._tree.counts[NODES]
        position = threats.solve(self._tree, np.array(points, np.int64), attacker, threes, nodes)
        self.nodes += int(self._tree.counts[NODES] - before)
        return position

    def _proof(self, position: int) -> Proof | None:
        return None if self._tree.positions[position, TO_WIN] else self._proof_at(position)

    def _proof_at(self, position: int) -> Proof:
        """For a won position with the attacker on turn, which has a run or else one move."""
        if position not in self._proofs:
            moves, run = self._read(position)
            self._proofs[position] = _proof_of_run(run) if run else self._proof_after(*moves[0])
        return self._proofs[position]

    def _proof_after(self, move: int, position: int) -> Proof:
        """For a move that leaves the defender in a lost position."""
        replies, run = self._read(position)
        proofs = {POINTS[reply]: self._proof_at(after) for reply, after in replies}
        return Proof(POINTS[move], proofs, _proof_of_run(run))

    def _read(self, position: int) -> tuple[list[tuple[int, int]], list[int]]:
        """A position's moves, each with the position that it leads to, and its run."""
        fields = self._tree.positions[position].tolist()
        first, count = fields[FIRST_MOVE], fields[MOVE_COUNT]
        rows = self._tree.moves[first : first + count + fields[RUN_LENGTH]].tolist()
        return [(row[POINT], row[LEADS_TO]) for row in rows[:count]], [row[POINT] for row in rows[count:]]


def _proof_of_run(run: list[int]) -> Proof:
    if len(run) == 1:
        return Proof(POINTS[run[0]])
    block = POINTS[run[1]]
    return Proof(POINTS[run[0]], {block: _proof_of_run(run[2:])}, Proof(block))
