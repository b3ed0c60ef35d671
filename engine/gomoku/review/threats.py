"""The search for a forced win, compiled by numba. `wins` is the way in.

The *attacker* is the player whose win is sought. It only plays moves that threaten, so few replies matter.

**The board** is fifteen words for each player. Every row, column and diagonal that can hold five lies in
one word, with an unused bit after it. A *window* is five adjacent bits with no opposing stone. Shifts and
a bit-sliced adder count the stones in all of a word's windows at once. The empty points of a window with
four stones make five, and those of a window with three make a four.

**A run** is a win by continuous fours (VCF), written as its points: four, block, four, block, ..., five.
A quick depth-first search looks for one in every position. With the attacker on turn, a run wins. With the
defender on turn, it is the threat: it wins after any reply but one that takes a point of the run or makes
a four on the way. Only those replies are searched, and a move that leaves no run is given up.

**The search** over these moves (VCT) is depth-first proof-number search (df-pn). Each position keeps two
estimates: the work left to show that the player on turn gets its way (`TO_WIN`), and that it does not
(`TO_LOSE`). We follow the cheapest move until another is clearly cheaper. Positions are found by their
Zobrist key, so one that is reached by two orders of moves, or in a later search, is solved once.

numba's cache does not notice changes in other files, and is unsafe with recursion. So all the compiled
code is here, and it keeps its own stacks.
"""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.gomoku.board import compiled

Numbers = NDArray[np.int64]

MAX_PROOF = 3000
"""The most moves in a proof. Each idle four of the defender's multiplies them, since a proof is a tree."""

_SIZE, _POINTS = 15, 225
_ATTACKER, _DEFENDER = 0, 1
_MAX_FOURS = 8
"""In a run. Longer wins by fours are left to the main search, which has the table."""
_MAX_RUN_NODES = 200
_NEVER = 1 << 30

# Tuned on Gomocup's games. An untried move is guessed to cost `_COST` over the square of its weight.
_WORTH = np.array([0, 1, 4, 4])
"""What a move's weight gains from each window that it joins, by the stones already there."""
_COST = 2000
_STEP_COST = 4
"""Added for each of the attacker's moves, so that short proofs are found first."""

_MAX_POSITIONS, _MAX_MOVES = 1 << 17, 1 << 21
_SLOTS = 2 * _MAX_POSITIONS

# The columns of `Tree.positions`. A position's run follows its moves in `Tree.moves`.
TO_WIN, TO_LOSE, FIRST_MOVE, MOVE_COUNT, RUN_LENGTH, _PROOF_SIZE, _KEY = range(7)
# The columns of `Tree.moves`. `LEADS_TO` is 0 until the move is tried, and `_GUESS` stands in till then.
POINT, LEADS_TO, _GUESS = range(3)
# The entries of `Tree.counts`.
_POSITIONS, _MOVES, NODES = range(3)
# The rows of `Tree.lists`. From `_FOURS` on, there is one for each step of a run.
_FOUND, _RUN, _TRIED, _WEIGHTS, _LEFT, _FOURS = range(6)


class Tree(NamedTuple):
    """What the searches have found so far, and their working space."""

    positions: Numbers
    moves: NDArray[np.int32]
    table: NDArray[np.int32]
    """The transposition table: a position's number, in the first free slot from its key on."""
    counts: Numbers
    lists: Numbers
    path: Numbers
    """For each ply of the line being searched: its position, its two limits, and the point played."""
    board: Numbers


def new_tree() -> Tree:
    """About 33 MB, of which only the part that a search reaches is ever touched."""
    return Tree(
        positions=np.empty((_MAX_POSITIONS, 7), np.int64),
        moves=np.empty((_MAX_MOVES, 3), np.int32),
        table=np.zeros(_SLOTS, np.int32),
        counts=np.zeros(3, np.int64),
        lists=np.zeros((_FOURS + _MAX_FOURS, _POINTS), np.int64),
        path=np.zeros((_POINTS + 1, 4), np.int64),
        board=np.zeros((2, _WORDS), np.int64),
    )


def is_half_full(tree: Tree) -> bool:
    return bool(tree.counts[_POSITIONS] > _MAX_POSITIONS // 2 or tree.counts[_MOVES] > _MAX_MOVES // 2)


def _lines() -> list[list[int]]:
    """The points of each row, column and diagonal that can hold five, longest first."""
    grid = np.arange(_POINTS).reshape(_SIZE, _SIZE)
    diagonals = [side.diagonal(offset) for side in (grid, grid[::-1]) for offset in range(-10, 11)]
    return sorted((line.tolist() for line in (*grid, *grid.T, *diagonals)), key=len, reverse=True)


_WORDS = 15
_MODULUS = 67
"""The powers of two in a word all differ modulo 67, so a remainder says which bit is set."""


def _layout() -> tuple[Numbers, Numbers, Numbers, Numbers, NDArray[np.bool_]]:
    """Each point's words and bits, each bit's point, the bits in use, and which points share a window."""
    word_of, bit_of = np.zeros((2, _POINTS, 4), np.int64)
    point_at = np.zeros((_WORDS, _MODULUS), np.int64)
    on_board = np.zeros(_WORDS, np.int64)
    in_reach = np.zeros((_POINTS, _POINTS), np.bool_)
    used, crossings = [0] * _WORDS, [0] * _POINTS
    for line in _lines():
        word = next(word for word in range(_WORDS) if used[word] + len(line) < 64)
        for index, point in enumerate(line):
            bit = 1 << used[word] + index
            word_of[point, crossings[point]], bit_of[point, crossings[point]] = word, bit
            crossings[point] += 1
            point_at[word, bit % _MODULUS] = point
            on_board[word] |= bit
            in_reach[point, line[max(index - 4, 0) : index + 5]] = True
        used[word] += len(line) + 1
    return word_of, bit_of, point_at, on_board, in_reach


_WORD_OF, _BIT_OF, _POINT_AT, _ON_BOARD, _IN_REACH = _layout()
_KEYS = np.frombuffer(
    b"".join(blake2b(str(number).encode(), digest_size=8).digest() for number in range(2 * _POINTS + 2)),
    "<i8",
).astype(np.int64)
_DEFENDERS_TURN, _WITH_THREES = _KEYS[-2:].tolist()


@compiled
def _flip(board: Numbers, side: int, point: int) -> None:
    """Put a stone down, or take it back."""
    for line in range(4):
        board[side, _WORD_OF[point, line]] ^= _BIT_OF[point, line]


@compiled
def _windows(board: Numbers, side: int, word: int, stones: int) -> int:
    """The first bit of each window in a word that holds exactly so many of a side's stones."""
    own, room = board[side, word], _ON_BOARD[word] & ~board[1 - side, word]
    a, b, c, d, e = own, own >> 1, own >> 2, own >> 3, own >> 4
    odd = a ^ b ^ c
    carry, other_carry = a & b | c & (a ^ b), d & e | odd & (d ^ e)
    wrong = (odd ^ d ^ e) ^ -(stones & 1)
    wrong |= (carry ^ other_carry) ^ -(stones >> 1 & 1)
    wrong |= (carry & other_carry) ^ -(stones >> 2)
    return int(room & room >> 1 & room >> 2 & room >> 3 & room >> 4 & ~wrong)


@compiled
def _gaps(board: Numbers, side: int, stones: int, lists: Numbers, row: int) -> int:
    """List the empty points of a side's windows with so many stones, each once, and count them."""
    count = 0
    for word in range(_WORDS):
        starts = _windows(board, side, word, stones)
        gaps = (starts | starts << 1 | starts << 2 | starts << 3 | starts << 4) & ~board[side, word]
        while gaps:
            lists[row, count] = point = _POINT_AT[word, (gaps & -gaps) % _MODULUS]
            gaps &= gaps - 1
            earlier = 0
            while lists[row, earlier] != point:
                earlier += 1
            count += earlier == count
    return count


@compiled
def _list_fours(board: Numbers, lists: Numbers, step: int) -> None:
    """The fours to try at a step of a run: the one that blocks a five, or those that use the last four."""
    row, kept = _FOURS + step, 0
    fives = _gaps(board, _DEFENDER, 4, lists, _FOUND)
    for index in range(_gaps(board, _ATTACKER, 3, lists, row) if fives < 2 else 0):
        point = lists[row, index]
        if point == lists[_FOUND, 0] if fives else step == 0 or _IN_REACH[lists[_TRIED, 2 * step - 2], point]:
            lists[row, kept] = point
            kept += 1
    lists[_LEFT, step] = kept


@compiled
def _find_run(board: Numbers, lists: Numbers, counts: Numbers) -> int:
    """Put the attacker's shortest run in `lists[_RUN]`, and return its length, or 0."""
    if _gaps(board, _ATTACKER, 4, lists, _RUN):
        return 1
    length, step, most_fours, last_node = 0, 0, _MAX_FOURS, counts[NODES] + _MAX_RUN_NODES
    _list_fours(board, lists, step)
    while True:
        if lists[_LEFT, step] and step < most_fours and counts[NODES] < last_node:
            counts[NODES] += 1
            lists[_LEFT, step] -= 1
            four = lists[_FOURS + step, lists[_LEFT, step]]
            _flip(board, _ATTACKER, four)
            fives = _gaps(board, _ATTACKER, 4, lists, _FOUND)
            lists[_TRIED, 2 * step], lists[_TRIED, 2 * step + 1] = four, lists[_FOUND, 0]
            if fives > 1:
                length, most_fours = 2 * step + 3, step
                for index in range(length - 1):
                    lists[_RUN, index] = lists[_TRIED, index]
                lists[_RUN, length - 1] = lists[_FOUND, 1]
            if step + 1 < most_fours:
                _flip(board, _DEFENDER, lists[_FOUND, 0])
                step += 1
                _list_fours(board, lists, step)
            else:
                _flip(board, _ATTACKER, four)
        elif step:
            step -= 1
            _flip(board, _ATTACKER, lists[_TRIED, 2 * step])
            _flip(board, _DEFENDER, lists[_TRIED, 2 * step + 1])
        else:
            return length


@compiled
def _weigh_attacks(board: Numbers, lists: Numbers, threes: bool) -> None:
    """Give each move worth trying a weight above 0, which grows with the windows that it adds to."""
    fives = _gaps(board, _DEFENDER, 4, lists, _FOUND)
    if fives:
        lists[_WEIGHTS, lists[_FOUND, 0]] = 100 if fives == 1 else 0
        return
    for stones in range(3, 0, -1):
        may_add = stones == 3 or (stones == 2 and threes)
        for word in range(_WORDS):
            starts = _windows(board, _ATTACKER, word, stones)
            while starts:
                gaps = (starts & -starts) * 31 & ~board[_ATTACKER, word]
                starts &= starts - 1
                while gaps:
                    point = _POINT_AT[word, (gaps & -gaps) % _MODULUS]
                    gaps &= gaps - 1
                    if may_add or lists[_WEIGHTS, point]:
                        lists[_WEIGHTS, point] += _WORTH[stones]


@compiled
def _weigh_replies(board: Numbers, lists: Numbers, length: int) -> None:
    """Give a weight to each reply that could spoil the run: its points, and those that would make a four."""
    for index in range(length):
        lists[_WEIGHTS, lists[_RUN, index]] = 1
        _flip(board, index & 1, lists[_RUN, index])
        if index & 1 == _ATTACKER and index < length - 1:
            for found in range(_gaps(board, _DEFENDER, 3, lists, _FOUND)):
                lists[_WEIGHTS, lists[_FOUND, found]] = 1
    for index in range(length):
        _flip(board, index & 1, lists[_RUN, index])


@compiled
def _reach(tree: Tree, key: int, side: int, threes: bool) -> int:
    """The number of the position on the board. A new one is stored, with its run and its moves."""
    positions, moves, table, counts, lists, _, board = tree
    slot = key & _SLOTS - 1
    while table[slot]:
        if positions[table[slot], _KEY] == key:
            return int(table[slot])
        slot = slot + 1 & _SLOTS - 1
    counts[_POSITIONS] += 1
    table[slot] = position = counts[_POSITIONS]

    length = 0
    if side == _ATTACKER:
        length = _find_run(board, lists, counts)
        if not length:
            _weigh_attacks(board, lists, threes)
    elif not _gaps(board, _DEFENDER, 4, lists, _FOUND):
        length = _find_run(board, lists, counts)
        if length == 1 or threes:
            _weigh_replies(board, lists, length)
        else:
            length = 0

    first = end = counts[_MOVES]
    for point in range(_POINTS):
        weight = lists[_WEIGHTS, point]
        if weight:
            lists[_WEIGHTS, point] = 0
            moves[end, POINT], moves[end, LEADS_TO] = point, 0
            moves[end, _GUESS] = 1 + _COST // (weight * weight) if side == _ATTACKER else 1
            end += 1
    for index in range(length):
        moves[end + index, POINT] = lists[_RUN, index]
    counts[_MOVES] = end + length

    # Without a run the defender is safe, and with one the attacker has won.
    won = (length > 0) == (side == _ATTACKER)
    positions[position, TO_WIN], positions[position, TO_LOSE] = (0, _NEVER) if won else (1, 1)
    positions[position, FIRST_MOVE], positions[position, MOVE_COUNT] = first, end - first
    positions[position, RUN_LENGTH] = positions[position, _PROOF_SIZE] = length
    positions[position, _KEY] = key
    return int(position)


@compiled
def _update(positions: Numbers, moves: NDArray[np.int32], position: int, side: int) -> tuple[int, int, int]:
    """Work out a position's estimates from its moves'.

    Returns the cheapest move, what that adds to `TO_LOSE`, and the cost of the next cheapest.
    """
    best, share, cheapest, second, total = 0, 0, _NEVER, _NEVER, 0
    size = positions[position, RUN_LENGTH]
    first = positions[position, FIRST_MOVE]
    for move in range(first, first + positions[position, MOVE_COUNT]):
        after = moves[move, LEADS_TO]
        cost, risk = moves[move, _GUESS], 1
        if after:
            cost, risk = positions[after, TO_LOSE], positions[after, TO_WIN]
            if (cost if side == _ATTACKER else risk) == 0:
                size += positions[after, _PROOF_SIZE]
        total += risk
        if cost < cheapest:
            best, share, cheapest, second = move, risk, cost, cheapest
        elif cost < second:
            second = cost
        if cost == 0:
            break
    if side == _DEFENDER and size >= MAX_PROOF:
        cheapest = 0
    elif side == _ATTACKER and cheapest == 0:  # Keep only the move whose proof we have measured.
        positions[position, FIRST_MOVE], positions[position, MOVE_COUNT] = best, 1
    elif side == _ATTACKER and cheapest < _NEVER:
        cheapest = min(cheapest + _STEP_COST, _NEVER - 1)
    positions[position, TO_WIN] = cheapest
    positions[position, TO_LOSE] = min(total, _NEVER - 1) if cheapest else _NEVER
    positions[position, _PROOF_SIZE] = size + (side == _ATTACKER)
    return best, share, second


@compiled
def solve(tree: Tree, points: Numbers, attacker: int, threes: bool, nodes: int) -> int:
    """Search the position after `points` for a win by colour `attacker`, and return its number."""
    positions, moves, _, counts, _, path, board = tree
    key = _WITH_THREES if threes else 0
    for word in range(_WORDS):
        board[_ATTACKER, word] = board[_DEFENDER, word] = 0
    for index in range(len(points)):
        side = index & 1 ^ attacker
        _flip(board, side, points[index])
        key ^= _KEYS[2 * points[index] + side]
    side = len(points) & 1 ^ attacker
    key ^= _DEFENDERS_TURN * side

    depth, last_node = 0, counts[NODES] + nodes
    path[0, 0], path[0, 1], path[0, 2] = _reach(tree, key, side, threes), _NEVER, _NEVER
    while True:
        position, win_limit, lose_limit = path[depth, 0], path[depth, 1], path[depth, 2]
        move = share = second = 0
        if positions[position, TO_WIN] and positions[position, TO_LOSE]:
            move, share, second = _update(positions, moves, position, side)
        to_win, to_lose = positions[position, TO_WIN], positions[position, TO_LOSE]
        has_room = counts[_POSITIONS] + 2 < _MAX_POSITIONS and counts[_MOVES] + 4 * _POINTS < _MAX_MOVES
        if to_win < win_limit and to_lose < lose_limit and counts[NODES] < last_node and has_room:
            counts[NODES] += 1
            path[depth, 3] = point = moves[move, POINT]
            _flip(board, side, point)
            key ^= _KEYS[2 * point + side] ^ _DEFENDERS_TURN
            if not moves[move, LEADS_TO]:
                moves[move, LEADS_TO] = _reach(tree, key, 1 - side, threes)
            depth += 1
            path[depth, 0] = moves[move, LEADS_TO]
            path[depth, 1] = lose_limit - to_lose + share
            # Going half as far again past the next cheapest move saves much switching between the two.
            path[depth, 2] = min(win_limit - _STEP_COST * (side == _ATTACKER), second + second // 2 + 1)
            side = 1 - side
        elif depth:
            depth, side = depth - 1, 1 - side
            _flip(board, side, path[depth, 3])
            key ^= _KEYS[2 * path[depth, 3] + side] ^ _DEFENDERS_TURN
        else:
            return int(position)
