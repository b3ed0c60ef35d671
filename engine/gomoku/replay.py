"""Playing a match through, one ply at a time (G3 to G8).

At each ply three things compete: the earliest valid move, the earliest resignation, and the waiting
player's timeout claim. The earliest wins, and on a tie they win in that order.
"""

from engine.dates import duration
from engine.events import Event
from engine.evidence import NEVER, TOLERANCE_S
from engine.gomoku.offers import Claim, Move, Offers
from engine.gomoku.protocol import (
    DISPUTE,
    MAX_PLIES,
    MOVE_TIME_S,
    POINTS,
    RESIGN,
    SIDES,
    Result,
    final_hash,
    move_text,
)
from engine.gomoku.record import Record
from engine.gomoku.stones import Detector, Stones, winning_line
from engine.gomoku.verdict import Outcome, Reason

_DATED_AHEAD = "A move dated ahead does not make the reply backdated."


class GomokuReplay:
    def __init__(self, record: Record, acceptance: Event, detector: type[Detector] = Stones) -> None:
        self._record = record
        self._acceptance = acceptance
        self.offers = Offers(record, acceptance)
        self._taken: set[int] = set()
        self.players = self.offers.players
        self.counted: list[Move] = []
        self.valid: list[list[Move]] = []
        """For each ply that play reached, the moves that pass the five tests of G3."""
        self.deadlines: list[int] = []
        """For each ply that play reached."""
        self.claims_answered: dict[int, list[Event]] = {}
        """By ply, the claims that a counted move came in time for, and that were not waived."""
        self._answer_relied_on: tuple[int, Event] | None = None
        """The last ply whose move counted only because it was answered (W3, G7), and that answer."""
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
        """The counted moves, an answer that lets the last one count, and the claim or resignation."""
        events = [move.event for move in self.counted]
        # For an earlier ply the counted answer serves, and another version of it would change the game.
        if self._answer_relied_on and self._answer_relied_on[0] == len(self.counted):
            events.append(self._answer_relied_on[1])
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
        return self.offers.on_turn(self.ply)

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
        valid = self._valid_moves()
        self.valid.append(valid)
        self.deadlines.append(self.deadline)
        valid = self._unreplaced(valid)
        claim = self.offers.claim_against(ply, self.deadline)
        if claim and self._is_waived(claim, valid):
            claim = None
        if claim:
            valid = [move for move in valid if not self._slipped_in(move.event, claim)]
            resignations = self.offers.resignations
            resignations[:] = [event for event in resignations if not self._slipped_in(event, claim)]

        move = self._first_to_arrive(valid) if record.as_arrived and valid else next(iter(valid), None)
        resignation = next(iter(self.offers.resignations), None)
        resigned_at = record.witness.time(resignation) if resignation else NEVER
        claimed_at = claim.time if claim else NEVER
        if move and move.time <= min(resigned_at, claimed_at):
            self._supersede_rivals(move)
            if claim:
                claims = self.offers.claims_by(claim.event.pubkey)
                self.claims_answered[ply] = claims[claims.index(claim.event) :]
            return move

        if self.offers.has_hole_at(ply):
            self.has_hole = True
            record.rely_on("G8", "A missing ply with later moves by both players is a hole, not a timeout.")
        elif resignation and resigned_at <= claimed_at:
            self._resign(resignation)
        elif claim:
            self._time_out(claim)
        return None

    def _valid_moves(self) -> list[Move]:
        """Tests 4 and 5 of G3. W3 is a last resort, for a move that the players went by."""
        record, offered = self._record, self.offers.moves.get(self.ply, ())
        valid = [move for move in offered if self._is_in_order(move) and self._is_free(move)]
        if valid or not self.counted:
            return valid
        # Ply 2 must follow the acceptance's own date, and any later ply its signer's last move.
        own_last = self.counted[-2].event if self.ply > 2 else self._acceptance
        dates = [record.date_to_follow(each) for each in (self._acceptance, self.counted[-1].event)]
        earliest = max(record.challenge.created_at, own_last.created_at, *dates)
        saved = [
            move for move in offered if move.event.created_at >= earliest and move.point not in self._taken
        ]
        answers = self.offers.moves.get(self.ply + 1, ())
        if not answers:
            played = [move.point for move in self.counted]
            fives = {point for point in {move.point for move in saved} if winning_line([*played, point])}
            saved = [move for move in saved if move.point in fives]
        if saved:
            record.rely_on("W3", _DATED_AHEAD)
            if answers:
                self._answer_relied_on = self.ply, answers[0].event
        for move in saved:
            del record.ignored[move.event.id]
        return saved

    def _is_in_order(self, move: Move) -> bool:
        for event, name in reversed(self.dates_to_follow()):
            early_s = event.created_at - move.event.created_at
            if early_s > 0:
                self._record.ignore(move.event, "backdated", f"dated {duration(early_s)} before {name}")
                return False
        return True

    def _is_free(self, move: Move) -> bool:
        if move.point in self._taken:
            self._record.ignore(move.event, "occupied", f"{POINTS[move.point]} already has a stone")
        return move.point not in self._taken

    def _unreplaced(self, valid: list[Move]) -> list[Move]:
        """W2: once the opponent has answered a move, another cannot take its place."""
        if len(valid) < 2:
            return valid
        record, witness = self._record, self._record.witness
        answers = self.offers.moves.get(self.ply + 1, ())
        answered_at = min((witness.there_by(answer.event) for answer in answers), default=NEVER)
        originals = [move for move in valid if witness.seen(move.event) <= answered_at]
        if not originals:
            return valid
        for move in valid:
            if witness.seen(move.event) > answered_at:
                record.ignore(move.event, "rewrite", f"seen after the opponent had answered ply {self.ply}")
                record.rely_on("W2", "A move that has been answered cannot be replaced.")
        return originals

    def _is_waived(self, claim: Claim, valid: list[Move]) -> bool:
        """G7: whether the claimant answered one of these moves with the next ply."""
        record, offered = self._record, self.offers.moves.get(self.ply + 1, ())
        by_date = sorted(offered, key=lambda answer: answer.event.created_at)
        latest = {answer.point: answer.event for answer in by_date if answer.point not in self._taken}
        # One of the two latest is on another point than the move.
        answers = sorted(latest.items(), key=lambda item: item[1].created_at)[-2:]
        for move in valid:
            for point, answer in answers:
                if point != move.point and answer.created_at >= record.date_to_follow(move.event):
                    if move.time > claim.time or record.witness.seen(move.event) > claim.known_at:
                        record.rely_on("G7", "A claimant who plays on waives the claim.")
                        self._answer_relied_on = self.ply, answer
                    if answer.created_at < move.event.created_at:
                        record.rely_on("W3", _DATED_AHEAD)
                    return True
        return False

    def _slipped_in(self, event: Event, claim: Claim) -> bool:
        """W2, for a move or resignation whose date is too near the truth for W1 to correct it."""
        record = self._record
        if not claim.known_at < record.witness.seen(event) <= event.created_at + TOLERANCE_S:
            return False
        if event.created_at <= claim.time:
            record.ignore(event, "rewrite", "dated no later than the timeout claim, but seen after it")
            record.rely_on("W2", "What is seen after a timeout claim does not answer it.")
            return True
        return move_text(event) != RESIGN  # It may yet end a later ply.

    def _first_to_arrive(self, valid: list[Move]) -> Move:
        """W6: the version that the opponent is likeliest to have been shown."""
        record, witness = self._record, self._record.witness
        kept = [move for move in valid if not record.is_withdrawn(move.event)] or valid
        sooner = [move for move in kept if witness.came_before(move.event, kept[0].event)]
        chosen = min(sooner, key=lambda move: witness.reached(move.event), default=kept[0])
        for move in valid[: valid.index(chosen)]:
            how = "was deleted or set to expire" if record.is_withdrawn(move.event) else "reached us second"
            record.ignore(move.event, "rewrite", f"another version of ply {self.ply}, which {how}")
        return chosen

    def _supersede_rivals(self, chosen: Move) -> None:
        record = self._record
        for move in self.offers.moves[self.ply]:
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
        self.offers.resignations.remove(resignation)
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
        for ply, moves in self.offers.moves.items():
            for move in moves:
                if ply >= next_ply and move.event.id not in record.ignored:
                    record.ignore(move.event, "unreached", self._why_unreached(move, ply))
        for event in self.offers.resignations:
            detail = "the game had ended" if self.outcome else f"play has not got past ply {next_ply}"
            record.ignore(event, "unreached", detail)

    def _why_unreached(self, move: Move, ply: int) -> str:
        if self.claim and ply == self.ply:
            verb = "dated" if move.time == move.event.created_at else "first seen"
            return f"{verb} {duration(move.time - self.claim.time)} after the timeout claim"
        return "the game had ended" if self.outcome else f"play has not reached ply {ply}"
