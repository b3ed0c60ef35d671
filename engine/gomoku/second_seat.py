"""Who holds the second seat, and until when somebody else could take it.

Anyone may accept an open challenge, so until the seat *closes*, a stranger's acceptance could count.
It closes when its holder has played ply 2 (W2), and at the latest 600 s after the acceptance, since
from then on W1 times a new acceptance by when we saw it. Both rules go by `seen`, so an acceptance
that has none is never too late.
"""

import math

from engine.events import Event, Filter, is_hex32
from engine.evidence import BEFORE_ALL, TOLERANCE_S, Evidence
from engine.game import NarrowRead
from engine.gomoku.acceptance import Acceptances
from engine.gomoku.protocol import ACCEPT, MOVE, invitee, ply_of
from engine.gomoku.record import Record


class SecondSeat:
    def __init__(self, match_id: str, evidence: Evidence) -> None:
        self.challenge = next(event for event in evidence.events if event.id == match_id)
        self.invited = invitee(self.challenge)
        record = Record(self.challenge, evidence)
        self.witness = record.witness
        acceptances = Acceptances(record)
        self.acceptance = acceptances.counted
        self.closes_at = math.inf
        """An acceptance or a stranger's ply 2 that is seen after this cannot change who plays."""
        if self.acceptance:
            accepted_at = max(self.witness.time(self.acceptance), self.witness.seen(self.challenge))
            self.closes_at = min(acceptances.taken_up_at, accepted_at + TOLERANCE_S)

    @property
    def players(self) -> list[str]:
        """The challenger, and the holder of the seat or the only one who may take it."""
        second = self.acceptance.pubkey if self.acceptance else self.invited
        if second is None or second == self.challenge.pubkey or not is_hex32(second):
            return [self.challenge.pubkey]
        return [self.challenge.pubkey, second]

    def may_sit(self, pubkey: str) -> bool:
        return pubkey != self.challenge.pubkey and self.invited in (None, pubkey)

    def is_bid(self, event: Event) -> bool:
        """A valid acceptance, whether or not it is the earliest (G2)."""
        in_time = event.created_at >= self.challenge.created_at
        return event.kind == ACCEPT and in_time and self.may_sit(event.pubkey)

    def is_reply(self, event: Event) -> bool:
        """A witnessed ply 2, which closes the seat if its signer has accepted too (W2)."""
        is_ply_2 = event.kind == MOVE and ply_of(event) == 2
        return is_ply_2 and self.may_sit(event.pubkey) and self.witness.seen(event) > BEFORE_ALL


def narrow_read(match_id: str, evidence: Evidence) -> NarrowRead:
    """What to ask a relay for, when a match has too much junk to read whole."""
    seat = SecondSeat(match_id, evidence)
    if seat.invited:
        return NarrowRead(seat.players)
    accepted_at = seat.witness.time(seat.acceptance) if seat.acceptance else None
    rivals = rival_bids(match_id, seat.challenge.created_at, accepted_at)
    return NarrowRead(seat.players, [rivals], seat.closes_at)


def rival_bids(match_id: str, opened_at: int, accepted_at: int | None) -> Filter:
    """The acceptances that could come before the one that we know."""
    wanted: Filter = {"kinds": [ACCEPT], "#g": [match_id], "since": opened_at}
    return wanted if accepted_at is None else {**wanted, "until": accepted_at}
