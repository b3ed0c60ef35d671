"""What the players and arbiters have signed about the end of a match (G10 to G13)."""

from typing import NamedTuple

from engine.bounds import clamped, shortened
from engine.events import Event
from engine.gomoku.protocol import (
    DISPUTE,
    HEX_LENGTH,
    RESIGN,
    RESULT,
    RULING,
    SIDES,
    Statement,
    final_hash,
    statement_of,
)
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.verdict import Dispute, Grade, Graded, Outcome


class Agreement(NamedTuple):
    statement: Statement
    time: int


class Settlement:
    def __init__(self, record: Record, replay: GomokuReplay, dispute_wait_s: int) -> None:
        self._record = record
        self._replay = replay
        self._with_resignation = self._statement_counting_resignation()
        self._results = [(event, self._read(event)) for event in record.by_kind[RESULT]]
        self._signed = [
            (event, said) for event, said in self._results if said and event.pubkey in replay.players
        ]
        self.agreement = self._find_agreement()
        self.outcome = self._standing_outcome()
        self.dispute_events = self._find_dispute_events()
        """What put the match in dispute: a 4425, or each player's first statement."""
        self.dispute = self._describe_dispute(dispute_wait_s)
        self.results = [
            self._graded(event, said, self._grade_result(event, said)) for event, said in self._results
        ]
        rulings = [(event, self._read(event)) for event in record.by_kind[RULING]]
        self.rulings = [self._graded(event, said, self._grade_ruling(event, said)) for event, said in rulings]
        for event in record.by_kind[RESULT] + record.by_kind[DISPUTE]:
            if event.pubkey not in replay.players:
                record.ignore(event, "not-a-player", "signed by neither player")

    def signature_of(self, player: str) -> Event | None:
        """The player's earliest 4424 that matches the replay (W6)."""
        replayed = self._replayed_statement()
        return next((e for e, said in self._signed if e.pubkey == player and said == replayed), None)

    def wins_signed_by(self, player: str) -> list[Statement]:
        side = SIDES[self._replay.players.index(player)]
        return [said for event, said in self._signed if event.pubkey == player and said.result == side]

    def _statement_counting_resignation(self) -> tuple[int, str] | None:
        outcome = self._replay.outcome
        if outcome is None or outcome.reason != "resign":
            return None
        return outcome.plies + 1, final_hash([*self._replay.moves, RESIGN])

    def _read(self, event: Event) -> Statement | None:
        """G10."""
        said, outcome = statement_of(event), self._replay.outcome
        if said and outcome and (said.plies, said.final_hash) == self._with_resignation:
            self._record.rely_on(
                "G10", "A statement that counts `resign` as a move is read as if it did not."
            )
            return Statement(said.result, outcome.plies, outcome.final_hash)
        return said

    def _find_agreement(self) -> Agreement | None:
        """G11."""
        first_signer: dict[str, str] = {}  # Keyed by text: a player could pick `plies` whose hashes collide.
        for event, said in self._signed:
            signer = first_signer.setdefault(repr(said), event.pubkey)
            if signer == event.pubkey:
                continue
            if len(self._replay.counted) < max(said.plies, 0) + 2:
                return Agreement(said, self._record.witness.time(event))
            self._record.rely_on("G11", "Matching results lapse once both players have played past them.")
        return None

    def _standing_outcome(self) -> Outcome | None:
        replayed = self._replay.outcome
        if self.agreement is None or (replayed and replayed.statement == self.agreement.statement):
            return replayed
        self._record.rely_on("G11", "Matching results override the replay.")
        result, plies, digest = self.agreement.statement
        return Outcome(result, "agreed", clamped(plies), shortened(digest, HEX_LENGTH))

    def _find_dispute_events(self) -> list[Event]:
        """G12. A dispute that an agreement has since ended is kept, so that its rulings can be graded."""
        for event in self._record.by_kind[DISPUTE]:
            if event.pubkey in self._replay.players:
                return [event]
        if not self._signed:
            return []
        first, _ = self._signed[0]
        for event, said in self._signed:
            if event.pubkey != first.pubkey:
                agreed = Agreement(said, self._record.witness.time(event)) == self.agreement
                return [] if agreed else [first, event]
        return []

    def _describe_dispute(self, wait_s: int) -> Dispute | None:
        if not self.dispute_events:
            return None
        replay, trigger = self._replay, self.dispute_events[-1]
        since = self._record.witness.time(trigger)
        if replay.outcome is None or replay.ended_at is None:
            return Dispute(trigger.id, trigger.pubkey, since, None)
        resigned_at = replay.ended_at if replay.outcome.reason == "resign" else 0
        due = max(since, max(replay.clock_start, resigned_at) + wait_s)
        return Dispute(trigger.id, trigger.pubkey, since, due)

    def _grade_result(self, event: Event, said: Statement | None) -> Grade:
        if event.pubkey not in self._replay.players:
            return "not-a-player"
        return _compare(said, self.agreement.statement if self.agreement else self._replayed_statement())

    def _replayed_statement(self) -> Statement | None:
        return self._replay.outcome.statement if self._replay.outcome else None

    def _grade_ruling(self, event: Event, said: Statement | None) -> Grade:
        """G13."""
        grade = _compare(said, self._replayed_statement())
        if grade != "right":
            return grade
        if self.dispute is None or self.dispute.due is None:
            return "not-in-dispute"
        time = self._record.witness.time(event)
        if time < self.dispute.due:
            self._record.rely_on("G13", "A ruling dated before it was due does not count.")
            return "too-early"
        return "right" if time <= self._record.now else "dated-ahead"

    def _graded(self, event: Event, said: Statement | None, grade: Grade) -> Graded:
        result, plies = (said.result, clamped(said.plies)) if said else (None, None)
        return Graded(event.id, event.pubkey, self._record.witness.time(event), result, plies, grade)


def _compare(said: Statement | None, truth: Statement | None) -> Grade:
    if said is None:
        return "unreadable"
    if truth is None:
        return "no-outcome"
    if said.result != truth.result:
        return "wrong-result"
    if said.plies != truth.plies:
        return "wrong-plies"
    return "right" if said.final_hash == truth.final_hash else "wrong-hash"
