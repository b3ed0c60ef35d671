"""Playing a match through, one ply at a time (G3 to G8).

At each ply three things compete: the earliest valid move, the earliest resignation, and the waiting
player's timeout claim. The earliest wins, and on a tie they win in that order.
"""

from engine.dates import duration
from engine.events import Event
from engine.evidence import BEFORE_ALL, TOLERANCE_S
from engine.gomoku.offers import Claim, Move, Offers
from engine.gomoku.protocol import (
    DISPUTE,
    MAX_PLIES,
    MOVE_TIME_S,
    POINTS,
    SIDES,
    Result,
    final_hash,
)
from engine.gomoku.record import Record
from engine.gomoku.stones import Detector, Stones, winning_line
from engine.gomoku.verdict import Outcome, Reason

_DATED_AHEAD = "A move dated ahead does not make the reply backdated."


class GomokuReplay:
    def __init__(self, record: Record, acceptance: Event, detector: type[Detector] = Stones) -> None:
        self._record = record
        self._acceptance = acceptance
        self._offers = Offers(record, acceptance)
        self._taken: set[int] = set()
        self.players = self._offers.players
        self.counted: list[Move] = []
        self.clock_start = record.witness.time(acceptance)
        """The latest time among the acceptance and the counted moves (G6)."""
        self.outcome: Outcome | None = None
        self.ended_at: int | None = None
        self.winning_line: list[str] | None = None
        self.claim: Claim | None = None
        """The claim that won the game."""
        self.resignation: Event | None = None
        """The resignation that lost it."""
        self.has_hole = False
        self._play(detector())
        self._ignore_the_rest()

    @property
    def moves(self) -> list[str]:
        return [POINTS[move.point] for move in self.counted]

    @property
    def deciding_events(self) -> list[Event]:
        """The counted moves, and the claim or resignation that ended the game."""
        events = [move.event for move in self.counted]
        if self.claim:
            events.append(self.claim.event)
        if self.resignation:
            events.append(self.resignation)
        return events

    @property
    def ply(self) -> int:
        """The next one."""
        return len(self.counted) + 1

    @property
    def on_turn(self) -> str:
        return self._offers.on_turn(self.ply)

    @property
    def deadline(self) -> int:
        return self.clock_start + MOVE_TIME_S

    def dates_to_follow(self) -> list[tuple[Event, str]]:
        """The events that the next move may not be dated before (test 4 of G3)."""
        before = [(self._record.challenge, "the challenge")]
        if self.counted:
            before += [(self._acceptance, "the acceptance"), (self.counted[-1].event, "the opponent's move")]
        return before

    def _play(self, stones: Detector) -> None:
        while True:
            move = self._next_move()
            if move is None:
                return
            colour = len(self.counted) % 2
            self._count(move)
            if stones.place(colour, move.point):
                line = winning_line([each.point for each in self.counted])
                self._win_by_five([POINTS[point] for point in line])
                return
            if len(self.counted) == MAX_PLIES:
                self._end("draw", "full-board", move.time)
                return

    def _next_move(self) -> Move | None:
        """The move that counts for this ply. If there is none, the game ends here or waits."""
        record, ply = self._record, self.ply
        valid = self._unreplaced([move for move in self._offers.moves.get(ply, ()) if self._is_valid(move)])
        claim = self._offers.claim_against(ply, self.deadline)
        if claim:
            in_time = [move for move in valid if self._precedes(move, claim)]
            if valid and not in_time and self._was_answered(valid[0]):
                record.rely_on("G7", "A claimant who plays on waives the claim.")
                claim = None
            else:
                self._ignore_slipped_in(valid, claim)
                valid = in_time

        resignation = self._offers.resignations[0] if self._offers.resignations else None
        if valid and (resignation is None or valid[0].time <= record.witness.time(resignation)):
            self._supersede_rivals(valid[0])
            return valid[0]

        if self._offers.has_hole_at(ply):
            self.has_hole = True
            record.rely_on("G8", "A missing ply with later moves by both players is a hole, not a timeout.")
        elif resignation and (claim is None or record.witness.time(resignation) <= claim.time):
            self._resign(resignation)
        elif claim:
            self._time_out(claim)
        return None

    def _is_valid(self, move: Move) -> bool:
        """Tests 4 and 5 of G3."""
        record, date = self._record, move.event.created_at
        for event, name in reversed(self.dates_to_follow()):
            if date >= event.created_at:
                continue
            if event is record.challenge or date < record.date_to_follow(event):
                early = duration(event.created_at - date)
                record.ignore(move.event, "backdated", f"dated {early} before {name}")
                return False
            record.rely_on("W3", _DATED_AHEAD)
        if move.point in self._taken:
            record.ignore(move.event, "occupied", f"{POINTS[move.point]} already has a stone")
            return False
        return True

    def _unreplaced(self, valid: list[Move]) -> list[Move]:
        """W2: once the opponent has answered a move, another cannot take its place."""
        if len(valid) < 2:
            return valid
        record, witness = self._record, self._record.witness
        answers = [answer.event for answer in self._offers.moves.get(self.ply + 1, ())]
        first_answer = min(answers, key=witness.there_by, default=None)
        if first_answer is None or witness.seen(first_answer) == BEFORE_ALL:
            return valid
        answered_at = witness.there_by(first_answer)
        originals = [move for move in valid if witness.seen(move.event) <= answered_at]
        if not originals:
            return valid
        for move in valid:
            if witness.seen(move.event) > answered_at:
                record.answers[first_answer.id] = first_answer
                record.ignore(move.event, "rewrite", f"seen after the opponent had answered ply {self.ply}")
                record.rely_on("W2", "A move that has been answered cannot be replaced.")
        return originals

    def _precedes(self, move: Move, claim: Claim) -> bool:
        """G7, and W2 for a move whose date is too near the truth for W1 to correct it."""
        seen = self._record.witness.seen(move.event)
        slipped_in = claim.known_at < seen <= move.event.created_at + TOLERANCE_S
        return move.time <= claim.time and not slipped_in

    def _ignore_slipped_in(self, valid: list[Move], claim: Claim) -> None:
        record = self._record
        for move in valid:
            if move.time <= claim.time and not self._precedes(move, claim):
                record.ignore(
                    move.event, "rewrite", "dated no later than the timeout claim, but seen after it"
                )
                record.rely_on("W2", "A move seen after a timeout claim does not answer it.")

    def _was_answered(self, move: Move) -> bool:
        dates = (
            answer.event.created_at
            for answer in self._offers.moves.get(self.ply + 1, ())
            if answer.point != move.point and answer.point not in self._taken
        )
        latest = max(dates, default=BEFORE_ALL)
        if latest < self._record.date_to_follow(move.event):
            return False
        if latest < move.event.created_at:
            self._record.rely_on("W3", _DATED_AHEAD)
        return True

    def _supersede_rivals(self, chosen: Move) -> None:
        record = self._record
        for move in self._offers.moves[self.ply]:
            if move is not chosen and move.event.id not in record.ignored:
                record.ignore(move.event, "superseded", f"an earlier move counts for ply {self.ply}")
                if move.point != chosen.point:
                    record.rely_on("G3", "Of several valid moves for a ply, the earliest counts.")

    def _count(self, move: Move) -> None:
        if move.time > self.deadline:
            self._record.rely_on("G7", "A late move counts unless a claim came first.")
        if move.event.content != POINTS[move.point]:
            self._record.rely_on("G3", "A move's content is trimmed and lower-cased.")
        self.counted.append(move)
        self._taken.add(move.point)
        self.clock_start = max(self.clock_start, move.time)

    def _win_by_five(self, line: list[str]) -> None:
        self.winning_line = line
        if len(line) > 5:
            self._record.rely_on("G4", "An overline, six or more in a row, wins.")
        if len(self.counted) == MAX_PLIES:
            self._record.rely_on("G4", "Five on the last point of the board wins.")
        self._end(SIDES[self.ply % 2], "five", self.counted[-1].time)

    def _resign(self, resignation: Event) -> None:
        self._record.rely_on("G5", "A resignation is not a ply, and is left out of the final hash.")
        if resignation.pubkey != self.on_turn:
            self._record.rely_on("G5", "A player may resign off turn.")
        self._offers.resignations.remove(resignation)
        self.resignation = resignation
        winner = SIDES[1 - self.players.index(resignation.pubkey)]
        self._end(winner, "resign", self._record.witness.time(resignation))

    def _time_out(self, claim: Claim) -> None:
        if claim.event.kind == DISPUTE:
            self._record.rely_on("G7", "The waiting player's dispute serves as a timeout claim.")
        self.claim = claim
        self._end(SIDES[self.ply % 2], "timeout", self.deadline)

    def _end(self, result: Result, reason: Reason, time: int) -> None:
        self.outcome = Outcome(result, reason, len(self.counted), final_hash(self.moves))
        self.ended_at = time

    def _ignore_the_rest(self) -> None:
        record, next_ply = self._record, self.ply
        for ply, moves in self._offers.moves.items():
            for move in moves:
                if ply >= next_ply and move.event.id not in record.ignored:
                    record.ignore(move.event, "unreached", self._why_unreached(move, ply))
        for event in self._offers.resignations:
            detail = "the game had ended" if self.outcome else f"play has not got past ply {next_ply}"
            record.ignore(event, "unreached", detail)

    def _why_unreached(self, move: Move, ply: int) -> str:
        if self.claim and ply == self.ply:
            verb = "dated" if move.time == move.event.created_at else "first seen"
            return f"{verb} {duration(move.time - self.claim.time)} after the timeout claim"
        return "the game had ended" if self.outcome else f"play has not reached ply {ply}"
