"""Of any number of acceptances, the few that decide the second seat, found in bounded memory (W2, W5).

Each round judges the acceptances kept so far, and then goes through all the rest for those that could change
that finding: an earlier one that would count, one that would fork the seat, or one that a kept acceptance
displaces. A round that changes nothing is the last, and that is nearly always the second.

Strangers can force more rounds only by making their own acceptances into rewrites, which gains them nothing
that they could not have by leaving them to count. So the rounds have a limit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from engine.events import Event
from engine.evidence import NEVER, Witness
from engine.gomoku.acceptance import Acceptances, displaces
from engine.gomoku.protocol import ACCEPT, MOVE, RESIGN, move_text, ply_of
from engine.gomoku.record import Record
from engine.selection import Crowd, Held

_MAX_ROUNDS = 8


def find_contenders(crowd: Crowd, challenge: Held, challengers: list[Held]) -> tuple[list[Held], set[str]]:
    """Those acceptances, with the moves that bear on the seat, and the keys that hold it in a reading."""
    fifths = [held for held in challengers if held.event.kind == MOVE and ply_of(held.event) == 5]
    evidence = crowd.evidence(fifths)
    reached = Witness(evidence.seen, challenge.event, evidence.arrived).reached
    fifths = sorted(fifths, key=lambda held: (evidence.is_far_future(held.event), reached(held.event)))[:1]
    kept: dict[str, Held] = {}
    this = _Round(crowd, challenge, fifths)
    for _ in range(_MAX_ROUNDS):
        kept |= {held.event.id: held for held in this.find_more()}
        last, this = this, _Round(crowd, challenge, [*fifths, *kept.values()])
        if this.finding == last.finding:
            break
    return list(kept.values()), this.seconds()


@dataclass
class _Play:
    """The few of one key's moves that bear on the seat."""

    replies: list[Held] = field(default_factory=list)
    """Its first ply 2."""
    furthest: list[Held] = field(default_factory=list)
    resignation: list[Held] = field(default_factory=list)


class _Round:
    def __init__(self, crowd: Crowd, challenge: Held, kept: list[Held]) -> None:
        self._crowd, self._challenge = crowd, challenge.event
        self._evidence = crowd.evidence([challenge, *kept])
        self._record = Record(challenge.event, self._evidence)
        self._acceptances = seat = Acceptances(self._record)
        self._moved = seat.moved()
        self._counted_order = self._record.witness.order(seat.counted) if seat.counted else None
        self._up_to_counted = [
            event for event in self._record.by_kind[ACCEPT] if self._is_up_to_counted(event)
        ]
        self.finding = seat.counted, seat.taken_up_at, seat.displacing
        self._best: dict[object, tuple[Any, list[Held]]] = {}

    def seconds(self) -> set[str]:
        seat, valid = self._acceptances, self._record.by_kind[ACCEPT]
        if seat.counted is None:
            return set()
        by_dates = min(valid, key=lambda event: (event.created_at, event.id))
        return {event.pubkey for event in (seat.counted, by_dates, *seat.displaced_by(seat.counted)[:1])}

    def find_more(self) -> list[Held]:
        for acceptance, play, witness in self._valid_acceptances():
            entry = [acceptance, *play.replies, *play.furthest, *play.resignation]
            for purpose, rank in self._ranks(acceptance.event, play, witness):
                self._offer(purpose, rank, entry)
        return [held for _, entry in self._best.values() for held in entry]

    def _offer(self, purpose: object, rank: Any, entry: list[Held]) -> None:
        if purpose not in self._best or rank < self._best[purpose][0]:
            self._best[purpose] = rank, entry

    def _valid_acceptances(self) -> Iterator[tuple[Held, _Play, Witness]]:
        """With its signer's play, and a witness of these and of what is kept."""
        evidence, challenge = self._evidence, self._challenge
        for pubkey, signed in groupby(self._crowd.by_signer([MOVE, ACCEPT]), lambda held: held.event.pubkey):
            play = _Play()
            for held in signed if pubkey != challenge.pubkey else ():
                event = held.event
                resigns = event.kind == MOVE and move_text(event) == RESIGN
                if event.kind == MOVE and not (resigns or ply_of(event)):
                    continue
                if event.kind == ACCEPT and event.created_at < challenge.created_at:
                    continue
                if evidence.is_far_future(event):  # The match is judged, and selected from, again by then.
                    self._offer("next to count", event.created_at, [held])
                    continue
                if resigns:
                    play.resignation = [held]
                if event.kind == MOVE and ply_of(event) != 2:
                    play.furthest = max(play.furthest, [held], key=_last_ply)
                    continue
                new = self._crowd.evidence([held, *play.replies])
                witness = Witness(evidence.seen | new.seen, challenge, evidence.arrived | new.arrived)
                if event.kind == ACCEPT:
                    yield held, play, witness
                else:
                    first = witness.first_ones(new.events)
                    play.replies = [each for each in (held, *play.replies) if each.event in first]

    def _ranks(self, event: Event, play: _Play, witness: Witness) -> Iterator[tuple[object, Any]]:
        """The purposes that an acceptance can serve. For each, the one with the lowest rank is kept."""
        seat, order, reached = self._acceptances, witness.order(event), witness.reached(event)
        is_holders = seat.counted is not None and event.pubkey == seat.counted.pubkey
        yield ("earliest by date", is_holders), (event.created_at, event.id)
        is_displacing = any(displaces(witness, event, *pair) for pair in self._moved)
        if witness.seen(event) <= seat.taken_up_at and not (is_displacing and reached > seat.shut_at):
            yield "counts", order
        if is_displacing and reached <= seat.shut_at:
            yield "forks", order
        if is_displacing and witness.seen(event) <= seat.shut_at:
            yield "may fork", order
        is_in_time = seat.is_in_time_to_mislead(event, witness)
        if is_in_time and play.resignation:
            yield ("resigned", is_holders), order
        replies = [held.event for held in play.replies]
        if not replies:
            return
        taken_up_at = max(reached, min(map(witness.reached, replies)))
        pushed_at = max(witness.pushed(event), min(map(witness.pushed, replies)))
        yield ("first to move", is_holders), (taken_up_at, order)
        if is_in_time:
            yield ("played furthest", is_holders), (-_last_ply(play.furthest), order)
        if pushed_at < NEVER:
            yield ("first to be pushed", is_holders), (pushed_at, order)
        for earlier in self._up_to_counted:
            if displaces(witness, earlier, event, replies):
                yield ("displaced", earlier.id), (reached, order)

    def _is_up_to_counted(self, event: Event) -> bool:
        return self._counted_order is not None and self._record.witness.order(event) <= self._counted_order


def _last_ply(moves: list[Held]) -> int:
    """Of a key that has a ply 2, and these other moves."""
    return max([2, *(ply_of(held.event) or 0 for held in moves)])
