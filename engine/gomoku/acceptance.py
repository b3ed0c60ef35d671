"""Who the second player is (G2), and whether two keys could each be taken for it (W2, W5).

Say that Bob accepts and plays ply 2. Eve's acceptance then turns up, with an earlier date. It *displaces*
Bob's. If we saw it late it is a `rewrite`, but the challenger may have seen it sooner than we did. So
whichever of them counts, the seat is *forked*. Once the challenger has played ply 5 that doubt is over.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from engine.dates import duration
from engine.events import Event
from engine.evidence import BEFORE_ALL, NEVER, Witness
from engine.gomoku.protocol import ACCEPT, MOVE, MOVE_TIME_S, RESIGN, invitee, move_text, ply_of
from engine.gomoku.record import Record

_SEAT_SHUTS_AT_PLY = 5


def displaces(witness: Witness, acceptance: Event, other: Event, others_replies: Iterable[Event]) -> bool:
    return (
        acceptance.pubkey != other.pubkey
        and witness.came_before(other, acceptance)
        and witness.order(acceptance) < witness.order(other)
        and any(witness.came_before(reply, acceptance) for reply in others_replies)
    )


class Acceptances:
    def __init__(self, record: Record) -> None:
        self._record, self._witness = record, record.witness
        self._invited = invitee(record.challenge)
        self._valid = [event for event in record.by_kind[ACCEPT] if self._is_valid(event)]
        self.displacing: list[Event] = []
        """Those that displace another, up to the one that counts. A later one changes no reading."""
        self.counted = self._choose() if len(self._valid) > 1 else next(iter(self._valid), None)

    def displaced_by(self, acceptance: Event) -> list[Event]:
        """In the order in which they reached us."""
        displaced = (
            other
            for other in self._valid
            if displaces(self._witness, acceptance, other, self._replies.get(other.pubkey, ()))
        )
        return sorted(displaced, key=self._witness.reached)

    def moved(self) -> list[tuple[Event, list[Event]]]:
        """Each valid acceptance whose signer has a ply 2, with the first of those."""
        return [
            (event, self._replies[event.pubkey]) for event in self._valid if event.pubkey in self._replies
        ]

    def earlier_copy(self) -> Event | None:
        """White's earliest-dated acceptance, if a 4422 of its follows that and not the one that counts."""
        assert self.counted
        white, counted_at = self.counted.pubkey, self.counted.created_at
        own = (event for event in self._valid if event.pubkey == white)
        copy = min(own, key=lambda event: (event.created_at, event.id))
        dates = (move.created_at for move in self._record.by_kind[MOVE] if move.pubkey == white)
        return copy if any(copy.created_at <= date < counted_at for date in dates) else None

    def is_in_time_to_mislead(self, acceptance: Event, witness: Witness) -> bool:
        """It is not if the challenger could have made its key after losing, on the board or on time."""
        first_deadline = self._witness.time(self.counted) + MOVE_TIME_S if self.counted else NEVER
        return (
            witness.reached(acceptance) < NEVER
            and witness.seen(acceptance) <= self.shut_at
            and witness.time(acceptance) <= first_deadline
        )

    def rival_who_reached(self, ply: int) -> Event | None:
        """Another key's acceptance that came in time to mislead, and led on from ply 2 to `ply`.

        In a game that ended before ply 2, that key must have resigned.
        """
        if self.counted is None or len(self._valid) < 2:
            return None
        moves, witness = self._record.by_kind[MOVE], self._witness
        keys = {move.pubkey for move in moves if (ply_of(move) or 0) >= ply and move.pubkey in self._replies}
        if ply <= 0:
            keys |= {move.pubkey for move in moves if move_text(move) == RESIGN}
        keys.discard(self.counted.pubkey)
        rivals = (event for event in self._valid if event.pubkey in keys)
        return next((event for event in rivals if self.is_in_time_to_mislead(event, witness)), None)

    @cached_property
    def taken_up_at(self) -> float:
        """An acceptance that is seen after this moment is a `rewrite` (W2)."""
        return min(map(self._taken_up_at, self._valid), default=NEVER)

    @cached_property
    def shut_at(self) -> float:
        """When the challenger's first ply 5 reached us."""
        record = self._record
        own = (move for move in record.by_kind[MOVE] if move.pubkey == record.challenge.pubkey)
        fifths = (move for move in own if ply_of(move) == _SEAT_SHUTS_AT_PLY)
        return min(map(self._witness.reached, fifths), default=NEVER)

    @cached_property
    def _replies(self) -> dict[str, list[Event]]:
        """By signer, the first of its 4422s tagged ply 2 to reach us."""
        replies = defaultdict(list)
        for move in self._record.by_kind[MOVE]:
            if ply_of(move) == 2:
                replies[move.pubkey].append(move)
        return {pubkey: self._witness.first_ones(moves) for pubkey, moves in replies.items()}

    def _is_valid(self, event: Event) -> bool:
        record = self._record
        early_s = record.challenge.created_at - event.created_at
        if event.pubkey == record.challenge.pubkey:
            record.ignore(event, "self-accept", "signed by the challenger")
        elif self._invited not in (None, event.pubkey):
            record.ignore(event, "not-invited", "the challenge invites another player")
        elif early_s > 0:
            record.ignore(event, "backdated", f"dated {duration(early_s)} before the challenge")
        else:
            return True
        return False

    def _choose(self) -> Event:
        record, witness = self._record, self._witness
        displacing = self._ids_that_displace()
        chosen = None
        for event in self._valid:
            if chosen is None and event.id in displacing:
                self.displacing.append(event)
            if witness.seen(event) > self.taken_up_at:
                record.ignore(event, "rewrite", "seen after another player had accepted and moved")
                record.rely_on("W2", "An acceptance cannot be replaced once its signer has moved.")
            elif event.id in displacing and witness.reached(event) > self.shut_at:
                record.ignore(event, "rewrite", "it reached us after ply 5 of a game with another player")
                record.rely_on("W2", "An acceptance cannot be replaced once the challenger has played ply 5.")
            elif chosen is None:
                chosen = event
            else:
                record.ignore(event, "superseded", "an earlier acceptance counts")
                if event.pubkey != chosen.pubkey:
                    record.rely_on("G2", "Of several acceptances, the earliest counts.")
        assert chosen, "the first acceptance to reach us is no rewrite"
        if record.as_arrived and chosen.id in displacing:
            record.ignore(chosen, "rewrite", "it reached us after another player had accepted and moved")
            chosen = self.displaced_by(chosen)[0]
            del record.ignored[chosen.id]
        return chosen

    def _taken_up_at(self, acceptance: Event) -> float:
        """When both an acceptance and its signer's ply 2 had reached us."""
        replied_at = min(map(self._witness.reached, self._replies.get(acceptance.pubkey, ())), default=NEVER)
        return max(self._witness.reached(acceptance), replied_at)

    def _ids_that_displace(self) -> set[str]:
        paired = (event for acceptance, replies in self.moved() for event in (acceptance, *replies))
        later, found = _Pairs(self._witness, paired), set()
        for event in reversed(self._valid):
            if later.came_before(event):
                found.add(event.id)
            for reply in self._replies.get(event.pubkey, ()):
                later.add(event, reply)
        return found


class _Pairs:
    """Acceptances with their ply 2, which can be asked if another key's pair came before an event.

    A pair did if its last pushed event reached us before that event did, and its last read one before
    that event's `seen`. Anyone can send 100,000 pairs, so they are kept in a Fenwick tree over the first
    of these moments. A node holds the lowest second moments of two keys, as the asker's own is no use.
    """

    def __init__(self, witness: Witness, events: Iterable[Event]) -> None:
        self._witness = witness
        self._pushes = sorted({BEFORE_ALL, *map(witness.pushed, events)})
        self._nodes: list[list[tuple[float, str]]] = [[] for _ in range(len(self._pushes) + 1)]

    def add(self, *pair: Event) -> None:
        witness, pubkey = self._witness, pair[0].pubkey
        pushed = max((witness.pushed(e) for e in pair if witness.pushed(e) < NEVER), default=BEFORE_ALL)
        read = max((witness.reached(e) for e in pair if witness.pushed(e) == NEVER), default=BEFORE_ALL)
        index = bisect_left(self._pushes, pushed) + 1
        while index < len(self._nodes):
            node = self._nodes[index]
            if any(at <= read and (key == pubkey or place == 1) for place, (at, key) in enumerate(node)):
                return  # It adds nothing here, nor to the nodes above, which cover this one.
            node[:] = sorted([(read, pubkey), *(entry for entry in node if entry[1] != pubkey)])[:2]
            index += index & -index

    def came_before(self, event: Event) -> bool:
        reached, seen = self._witness.reached(event), self._witness.seen(event)
        index = bisect_left(self._pushes, reached) if reached < NEVER else 0
        while index:
            for read, pubkey in self._nodes[index]:
                if pubkey != event.pubkey and (read == BEFORE_ALL or read < seen):
                    return True
            index -= index & -index
        return False
