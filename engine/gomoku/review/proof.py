"""A proof of a forced win, and its checker, which is plain Python and shares nothing with the search.

A proof holds if its move makes five. Otherwise it holds if no reply makes five, and after every reply the
proof for that reply holds. The checker tries each reply, with one short cut. Where `otherwise` is a string
of fours, most replies cannot affect it, and one of those is tried for them all.

A set of points is the bits of an integer, with 16 to a row. The sixteenth is never set, so that no line
wraps round an edge, and shifting by 1, 15, 16 or 17 moves every point one step along a line.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Struct

from engine.gomoku.protocol import POINTS, SIZE
from engine.jsontext import means

_BIT = {point: 1 << index + index // SIZE for index, point in enumerate(POINTS)}
_NAME = {bit: point for point, bit in _BIT.items()}
_BOARD = sum(_NAME)


class Proof(Struct, frozen=True):
    """How the player on turn wins, whatever the opponent does."""

    move: Annotated[str, means("The point to play. If it makes five, the proof ends here.")]
    replies: Annotated[dict[str, "Proof"], means("How to go on after each reply that matters.")] = {}
    otherwise: Annotated["Proof | None", means("How to go on after any other reply.")] = None


def holds(proof: Proof, moves: Sequence[str]) -> bool:
    """Whether a proof wins for the player on turn after `moves`, which have no five."""
    stones = [sum(_BIT[move] for move in moves[colour::2]) for colour in range(2)]
    return _holds(proof, stones[len(moves) % 2], stones[1 - len(moves) % 2])


def fives(moves: Sequence[str], colour: int) -> list[str]:
    """The points at which a colour (0 is Black) would make five after `moves`."""
    own, other = (sum(_BIT[move] for move in moves[first::2]) for first in (colour, 1 - colour))
    return [_NAME[bit] for bit in _each(_completing(own, other, missing=1))]


def _holds(proof: Proof | None, own: int, other: int) -> bool:
    if proof is None or not _BIT.get(proof.move, 0) & ~(own | other):
        return False
    own |= _BIT[proof.move]
    if _has_five(own):
        return True
    empty = _BOARD & ~(own | other)
    if not empty or _completing(other, own, missing=1):
        return False
    listed = sum(_BIT.get(reply, 0) for reply in proof.replies)
    idle = empty & ~listed & ~_could_affect(proof.otherwise, own, other)
    return all(
        _holds(proof.replies.get(_NAME[reply], proof.otherwise), own, other | reply)
        for reply in _each(empty & ~idle | idle & -idle)
    )


def _could_affect(proof: Proof | None, own: int, other: int) -> int:
    """The points at which one more opposing stone could change whether a proof holds.

    A five needs only its own point. A four, where any reply but the block is answered by five, needs its
    point, the block, and that the opponent has no four. For anything else, every point could matter.
    """
    if proof is None or proof.move not in _BIT:
        return _BOARD
    move = _BIT[proof.move]
    own |= move
    if _has_five(own):
        return move
    block = proof.otherwise.move if proof.otherwise else ""
    if block not in _BIT or list(proof.replies) != [block] or not _has_five(own | _BIT[block]):
        return _BOARD
    later = _could_affect(proof.replies[block], own, other | _BIT[block])
    return move | _BIT[block] | _completing(other, own, missing=2) | later


def _has_five(stones: int) -> bool:
    for step in (1, 15, 16, 17):
        twos = stones & stones >> step
        if twos & twos >> 2 * step & stones >> 4 * step:
            return True
    return False


def _completing(own: int, other: int, missing: int) -> int:
    """The empty points in each line of five that has no opposing stone, and lacks at most one or two."""
    empty, found = _BOARD & ~(own | other), 0
    for step in (1, 15, 16, 17):
        # The starts of the lines that have so far lacked no stone, at most one, and at most two.
        none, one, two = own, own | empty, own | empty
        for shift in range(step, 5 * step, step):
            stone, gap = own >> shift, empty >> shift
            none, one, two = none & stone, one & stone | none & gap, two & stone | one & gap
        if starts := one if missing == 1 else two:
            for shift in range(0, 5 * step, step):
                found |= starts << shift
    return found & empty


def _each(points: int) -> Iterator[int]:
    while points:
        yield points & -points
        points &= points - 1
