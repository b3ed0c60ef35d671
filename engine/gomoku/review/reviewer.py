"""A game's review: look for a win in every position, and report where one comes or goes.

Every position gets a quick search. A moment rests on finding no win on a player's turn next to one on
which it had a win, so those turns get a deep search. Positions are taken from the end of the game, since
the proof of a later one is often part of the proof of an earlier one.
"""

from collections.abc import Iterator, Sequence

from engine.gomoku.protocol import POINT_NUMBERS, SIDES, Result
from engine.gomoku.review.findings import ForcedWin, Moment, Review
from engine.gomoku.review.proof import Proof, fives
from engine.gomoku.review.wins import WinSearch
from engine.gomoku.saved import result_on_board

QUICK_NODES = 1_000
DEEP_NODES = 120_000
GAME_NODES = 2_000_000
"""Once a game has taken so many, its other searches are quick ones."""
MAX_PROOF_MOVES = 30_000
"""In all of a review's moments, which keeps it under about 1.5 MB."""

Wins = dict[int, Proof]
"""For the player on turn, by the number of moves played."""


def review(game_id: str, moves: Sequence[str], result: Result | None, *, threes: bool = True) -> Review:
    """Of a legal game. Without `threes`, only wins by continuous fours are sought."""
    is_over = result_on_board(moves) is not None
    wins = _find_wins(moves, len(moves) - is_over, threes)
    winners_turns = range(SIDES.index(result), len(moves), 2) if result in SIDES else ()
    forced = next((ForcedWin(turn + 1, wins[turn]) for turn in winners_turns if turn in wins), None)
    return Review(game_id, forced, within_size([*_moments(moves, wins)], MAX_PROOF_MOVES))


def within_size(moments: Sequence[Moment], room: int) -> list[Moment]:
    """The latest wins whose proofs fit, and every missed five or block, which takes no room to speak of."""
    kept = []
    for moment in reversed(moments):
        size = 0 if moment.type == "missed-five" else proof_size(moment.proof)
        if size <= room:
            room -= size
            kept.append(moment)
    return kept[::-1]


def proof_size(proof: Proof | None) -> int:
    return 1 + proof_size(proof.otherwise) + sum(map(proof_size, proof.replies.values())) if proof else 0


def _find_wins(moves: Sequence[str], last_turn: int, threes: bool) -> Wins:
    points = [POINT_NUMBERS[move] for move in moves]
    search = WinSearch()
    wins: Wins = {}

    def deep() -> int:
        return DEEP_NODES if search.nodes < GAME_NODES else QUICK_NODES

    for turn in range(last_turn, -1, -1):
        before = points[:turn]
        proof = search.by_fours(before, QUICK_NODES)
        if threes:
            proof = proof or search.by_threats(before, QUICK_NODES)
        if not proof and turn + 2 in wins:
            proof = search.by_fours(before, deep())
            if threes:
                proof = proof or search.starting_with(before, points[turn], deep())
                proof = proof or search.by_threats(before, deep())
        if proof:
            wins[turn] = proof

    for turn in range(2, last_turn + 1):
        if turn not in wins and (earlier := wins.get(turn - 2)):
            if earlier.move == moves[turn - 2]:
                proof = earlier.replies.get(moves[turn - 1], earlier.otherwise)
            else:
                proof = (search.by_threats if threes else search.by_fours)(points[:turn], deep())
            if proof:
                wins[turn] = proof
    return wins


def _moments(moves: Sequence[str], wins: Wins) -> Iterator[Moment]:
    for turn, played in enumerate(moves):
        ply = turn + 1
        # A five is always found, so these are only needed where there is a win.
        own = fives(moves[:turn], turn % 2) if turn in wins else []
        opposing = fives(moves[:turn], ply % 2) if turn + 1 in wins else []
        missed_block = not own and len(opposing) == 1 and played not in opposing
        if own and played not in own:
            yield Moment(ply, "missed-five", played, own[0], Proof(own[0]))
        if missed_block:
            yield Moment(ply, "missed-block", played, opposing[0], None)
        if not own and turn in wins and turn + 2 not in wins and ply < len(moves):
            yield Moment(ply, "missed-win", played, wins[turn].move, wins[turn])
        if not missed_block and turn + 1 in wins and turn - 1 not in wins:
            yield Moment(ply, "allowed-win", played, None, wins[turn + 1])
