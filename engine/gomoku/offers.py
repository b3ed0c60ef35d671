"""What the players have put forward, before the replay decides what counts.

This is the part of G3, G5 and G7 that needs no board. Everything is indexed once, so that a match
with a heap of junk costs one pass over it and not one for each ply.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from engine.dates import duration
from engine.events import Event
from engine.evidence import NEVER
from engine.gomoku.protocol import (
    DISPUTE,
    MOVE,
    POINT_NUMBERS,
    RESIGN,
    RESULT,
    claims_timeout,
    move_text,
    ply_of,
)
from engine.gomoku.record import Record


class Move(NamedTuple):
    event: Event
    point: int
    time: int


class Claim(NamedTuple):
    event: Event
    time: int
    known_at: float
    """From when a claim on the ply both stood and had been seen (W2)."""


class _LeastAfter:
    """Over (key, value) pairs in order of key: the least value among those past a given key."""

    def __init__(self, pairs: list[tuple[int, float]]) -> None:
        self._keys = [key for key, _ in pairs]
        self._least = [NEVER]
        for _, value in reversed(pairs):
            self._least.append(min(value, self._least[-1]))
        self._least.reverse()

    def find(self, key: int) -> tuple[int, float]:
        """The index of the first pair past `key`, and the least value from there on."""
        index = bisect_right(self._keys, key)
        return index, self._least[index]


class Offers:
    def __init__(self, record: Record, acceptance: Event) -> None:
        self._record = record
        self.players = (record.challenge.pubkey, acceptance.pubkey)
        self.moves: defaultdict[int, list[Move]] = defaultdict(list)
        """By ply, earliest first: those that pass tests 1 to 3 of G3."""
        self._tagged: set[int] = set()
        self.taken_back: list[Event] = []
        """Earliest first, the resignations that came after a later-dated move by their signer (W5)."""
        self.resignations = self._valid_resignations(self._sort_moves(), acceptance)
        self._claims = [self._index_claims(player) for player in self.players]

    def on_turn(self, ply: int) -> str:
        return self.players[(ply - 1) % 2]

    def claim_against(self, ply: int, deadline: int) -> Claim | None:
        """The waiting player's earliest claim after the deadline (G7)."""
        claims, index_by_time = self._claims[ply % 2]
        if not claims:
            return None
        index, known_at = index_by_time.find(deadline)
        if index == len(claims):
            return None
        return Claim(claims[index], self._record.witness.time(claims[index]), known_at)

    def claims_by(self, player: str) -> list[Event]:
        """Earliest first, those whose time has come."""
        return self._claims[self.players.index(player)][0]

    def move_before(self, resignation: Event) -> Event:
        """A move that makes this resignation one that was taken back."""
        witness = self._record.witness
        return next(
            move
            for move in self._moves_by(resignation.pubkey)
            if move.created_at > resignation.created_at
            and (witness.came_before(move, resignation) or witness.there_by(move) < witness.seen(resignation))
        )

    def last_ply_by(self, player: str) -> int:
        """Whether or not that move counts. 0 if it has signed none."""
        return max(
            (ply for ply, moves in self.moves.items() if moves and self.on_turn(ply) == player), default=0
        )

    def has_hole_at(self, ply: int) -> bool:
        """G8: nothing was signed for this ply, yet both players went on."""
        later_sides = {later % 2 for later, moves in self.moves.items() if later > ply and moves}
        return ply not in self._tagged and len(later_sides) == 2

    def _sort_moves(self) -> list[Event]:
        """Fill `moves`, and return the resignations."""
        record, resignations = self._record, []
        for event in record.by_kind[MOVE]:
            if event.pubkey not in self.players:
                record.ignore(event, "not-a-player", "signed by neither player")
                continue
            ply, text = ply_of(event), move_text(event)
            in_turn = ply is not None and event.pubkey == self.on_turn(ply)
            if ply is not None and in_turn:
                self._tagged.add(ply)
            if text == RESIGN:
                resignations.append(event)
            elif ply is None:
                record.ignore(event, "malformed", "its ply tag is not a number from 1 to 225")
            elif text not in POINT_NUMBERS:
                record.ignore(event, "malformed", "its content is not a point from a1 to o15")
            elif not in_turn:
                record.ignore(event, "out-of-turn", f"ply {ply} is the other player's")
            else:
                self.moves[ply].append(Move(event, POINT_NUMBERS[text], record.witness.time(event)))
        return resignations

    def _valid_resignations(self, resignations: list[Event], acceptance: Event) -> list[Event]:
        record, witness, valid = self._record, self._record.witness, []
        resigning = {event.pubkey for event in resignations}
        there = {player: self._by_date(player, witness.there_by) for player in resigning}
        pushed = {player: self._by_date(player, witness.pushed) for player in resigning}
        for event in resignations:
            early_s = acceptance.created_at - event.created_at
            if early_s > 0:
                record.ignore(event, "backdated", f"dated {duration(early_s)} before the acceptance")
                continue
            was_seen_late = there[event.pubkey].find(event.created_at)[1] < witness.seen(event)
            came_late = pushed[event.pubkey].find(event.created_at)[1] < witness.reached(event) < NEVER
            if was_seen_late or came_late:
                self.taken_back.append(event)
            if was_seen_late or (came_late and record.as_arrived):
                record.ignore(event, "rewrite", "it came after a later-dated move by the same player")
                record.rely_on("W2", "A resignation cannot be slipped in before moves already made.")
            else:
                valid.append(event)
        return valid

    def _moves_by(self, player: str) -> list[Event]:
        return [move.event for moves in self.moves.values() for move in moves if move.event.pubkey == player]

    def _by_date(self, player: str, moment_of: Callable[[Event], float]) -> _LeastAfter:
        return _LeastAfter(sorted((move.created_at, moment_of(move)) for move in self._moves_by(player)))

    def _index_claims(self, player: str) -> tuple[list[Event], _LeastAfter]:
        record, witness = self._record, self._record.witness
        claims = witness.in_order(
            event
            for event in record.by_kind[RESULT] + record.by_kind[DISPUTE]
            if event.pubkey == player and witness.time(event) <= record.now and claims_timeout(event)
        )
        known = [(witness.time(claim), max(witness.time(claim), witness.there_by(claim))) for claim in claims]
        return claims, _LeastAfter(known)
