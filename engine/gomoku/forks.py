"""Forks, and the reading that stands (W5, W6).

A move does not name the move that it answers, and no two observers hear events in quite the same order.
So a cheat can show its opponent one game and us another. To do that it must sign two versions of
something, and that is a *fork*. A forked match is played through three times:

    witnessed   with what we saw (W1 to W3)
    dates       by the signed dates alone
    arrived     with the version that reached us first

The cheat's opponent knows which game it played, and says so by signing its result. Say that Black makes
five at ply 9. A relay that was down then brings another ply 8, which blocks the five and has an earlier
date. That one counts in the first two readings. But White has forked, and Black has signed the third, so
the third stands. Until Black signs, the match is *contested*: we neither rule on it nor rate it.

If the blocking version reaches us first, we see no fork, though Black may still have seen the other first.
Black's signed win then contests the match. White can stall Black's game until a ruling on ours is due, so
while Black may be waiting to claim that game, our ruling is *deferred*.
"""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from msgspec.structs import replace

from engine import jsontext
from engine.events import Event
from engine.evidence import NEVER, TOLERANCE_S, Evidence
from engine.gomoku.acceptance import Acceptances
from engine.gomoku.offers import Move
from engine.gomoku.protocol import MOVE, MOVE_TIME_S, POINT_NUMBERS, RESULT, move_text
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.settlement import Settlement
from engine.gomoku.stones import Detector, Stones
from engine.gomoku.verdict import Fork, ForkEvent, ForkReading, ForkType, ReadingName


class Reading:
    """An accepted match, played through and settled in one way."""

    def __init__(
        self, name: ReadingName, record: Record, acceptance: Event, wait_s: int, detector: type[Detector]
    ) -> None:
        self.name, self.record, self.acceptance = name, record, acceptance
        self.replay = GomokuReplay(record, acceptance, detector)
        self.settlement = Settlement(record, self.replay, wait_s)
        self.players = self.replay.players

    def is_signed_by(self, player: str) -> bool:
        return self.settlement.signature_of(player) is not None

    def is_won_by(self, player: str) -> bool:
        outcome = self.replay.outcome
        return outcome is not None and outcome.winner(self.players) == player

    def opponent_of(self, player: str) -> str:
        return self.players[1 - self.players.index(player)]


class _Found(NamedTuple):
    type: ForkType
    by: str
    ply: int
    events: list[Event]


class Readings:
    """A match's readings, and the one that stands. `standing` is None until the challenge is accepted."""

    def __init__(self, challenge: Event, evidence: Evidence, detector: type[Detector] = Stones) -> None:
        self._evidence, self._detector = evidence, detector
        self.record = Record(challenge, evidence)
        self._acceptances = Acceptances(self.record)
        self._made: dict[ReadingName, Reading] = {}
        self.standing: Reading | None = None
        self.contested = False
        self.deferred_until: int | None = None
        self.forker: str | None = None
        self._found: _Found | None = None
        if self._acceptances.counted:
            self.standing = self._witnessed = self._add("witnessed", self.record, self._acceptances.counted)
            if self.record.is_witnessed:
                self._decide()

    def reading(self, name: ReadingName) -> Reading:
        if name not in self._made:
            evidence = replace(self._evidence, seen={}, arrived={}) if name == "dates" else self._evidence
            record = Record(self.record.challenge, evidence, as_arrived=name == "arrived")
            acceptance = Acceptances(record).counted
            assert acceptance, "whether an acceptance is valid does not depend on the reading"
            self._add(name, record, acceptance)
        return self._made[name]

    def _add(self, name: ReadingName, record: Record, acceptance: Event) -> Reading:
        self._made[name] = Reading(name, record, acceptance, self._evidence.dispute_wait_s, self._detector)
        return self._made[name]

    def _all(self) -> Iterator[Reading]:
        return map(self.reading, get_args(ReadingName))

    # W6: which reading stands.

    def _decide(self) -> None:
        witnessed = self._witnessed
        is_agreed = witnessed.settlement.agreement is not None
        seat_fork = self._seat_fork()
        fork = self._resignation_taken_back() or min(self._forked_plies(), key=lambda f: f.ply, default=None)
        self._found, self.forker = seat_fork or fork, fork.by if fork else None
        if seat_fork:
            agreed = next((each for each in self._all() if each.settlement.agreement), None)
            self.contested = agreed is None or self._is_won_by_another_key(agreed)
            self.standing = witnessed if self.contested else agreed
        elif fork:
            other = witnessed.opponent_of(fork.by)
            signed = (each for each in self._all() if each.players == witnessed.players)
            chosen = next((each for each in signed if each.is_signed_by(other)), None)
            self.contested = not (chosen or is_agreed or witnessed.is_won_by(other))
            self.standing = chosen or witnessed
        elif not is_agreed:
            self._found = self._other_game_with_a_signed_win()
            self.contested = self._found is not None
            self.deferred_until = None if self.contested else self._deferral()
        if self.standing and (self.contested or self.standing is not witnessed):
            self.standing.record.rely_on("W6", "Where two games may have been shown, signed results decide.")

    def _is_won_by_another_key(self, reading: Reading) -> bool:
        """Else a challenger could escape a defeat by agreeing on a result with a second key of its own."""
        others = (each for each in self._all() if each.players != reading.players)
        return any(each.is_won_by(each.players[1]) and each.is_signed_by(each.players[1]) for each in others)

    # With no fork: what plainly came second here may still have come first for a player.

    def _other_game_with_a_signed_win(self) -> _Found | None:
        witnessed = self._witnessed
        for player in witnessed.players:
            wins = witnessed.settlement.wins_signed_by(player)
            if wins and not witnessed.is_won_by(player):
                found = next(self._other_games_for(player, min(win.plies for win in wins)), None)
                if found:
                    return found
        return None

    def _deferral(self) -> int | None:
        """By when the loser will have moved, lost or had its win to sign, in any game that it was shown.

        This gives it no new way out, since it could contest the match by signing a win.
        """
        witnessed = self._witnessed
        replay, dispute = witnessed.replay, witnessed.settlement.dispute
        if not (dispute and dispute.due and replay.counted and (replay.claim or replay.winning_line)):
            return None
        loser, last = replay.on_turn, replay.counted[-1]
        if witnessed.is_signed_by(loser) or not any(self._other_games_for(loser)):
            return None
        moves = [(ply, move) for ply, offered in replay.offers.moves.items() for move in offered]
        latest = max(move.time for ply, move in moves if ply >= len(replay.counted))
        # It has played on, or the last move is on a point that another game had filled.
        may_be_waiting = replay.offers.last_ply_by(loser) >= replay.ply or any(
            ply < len(replay.counted) and move.point == last.point and move.event.pubkey != loser
            for ply, move in moves
        )
        until = latest + self._evidence.dispute_wait_s + (MOVE_TIME_S if may_be_waiting else 0)
        return until if until > dispute.due else None

    def _other_games_for(self, player: str, plies: int = 0) -> Iterator[_Found]:
        """Why this player may have been shown another game, of at least so many plies."""
        witnessed = self._witnessed
        for ply, counted, others in self._plies_with_versions():
            if counted.event.pubkey != player:
                yield _Found("second-version", counted.event.pubkey, ply, [counted.event, others[0].event])
        resignation = witnessed.replay.resignation
        if resignation and resignation.pubkey == player:  # It gave up whichever game it was shown.
            return
        if player == witnessed.replay.on_turn:
            yield from self._answered_copy()
        if player == witnessed.players[0]:
            copy = self._acceptances.earlier_copy()
            if copy:
                yield _Found("second-acceptance", copy.pubkey, 0, [witnessed.acceptance, copy])
            # That game's loser signed its last ply but one, and a resignation may count as a ply (G10).
            last_ply = max(plies, witnessed.replay.offers.last_ply_by(player))
            rival = self._acceptances.rival_who_reached(last_ply - 2)
            if rival:
                yield _Found("second-key", rival.pubkey, 0, [witnessed.acceptance, rival])

    def _answered_copy(self) -> Iterator[_Found]:
        """An earlier-dated copy of the last move, if the reply follows it and not the one that counts."""
        replay = self._witnessed.replay
        if replay.counted:
            ply, counted = len(replay.counted), replay.counted[-1].event
            copy = min((move.event for move in replay.valid[ply - 1]), key=lambda event: event.created_at)
            replies = replay.offers.moves.get(ply + 1, ())
            if any(copy.created_at <= reply.event.created_at < counted.created_at for reply in replies):
                yield _Found("second-version", counted.pubkey, ply, [counted, copy])

    # W5: what is a fork.

    def _seat_fork(self) -> _Found | None:
        acceptances, witness = self._acceptances, self.record.witness
        forking = [each for each in acceptances.displacing if witness.reached(each) <= acceptances.shut_at]
        unsure = [each for each in acceptances.displacing if witness.seen(each) <= acceptances.shut_at]
        if not forking and unsure and self.reading("dates").is_signed_by(self.record.challenge.pubkey):
            forking = unsure
        if not forking:
            return None
        return _Found("seat", forking[0].pubkey, 0, [acceptances.displaced_by(forking[0])[0], forking[0]])

    def _resignation_taken_back(self) -> _Found | None:
        offers = self._witnessed.replay.offers
        if not offers.taken_back:
            return None
        resignation = offers.taken_back[0]
        return _Found("resignation", resignation.pubkey, 0, [offers.move_before(resignation), resignation])

    def _forked_plies(self) -> Iterator[_Found]:
        for ply, counted, others in self._plies_with_versions():
            rival = next((other for other in others if not self._is_plainly_first(counted, other)), None)
            if rival:
                yield _Found("two-versions", counted.event.pubkey, ply, [counted.event, rival.event])
        yield from self._late_answers()

    def _plies_with_versions(self) -> Iterator[tuple[int, Move, list[Move]]]:
        """Each counted move for whose ply its signer has valid moves on other points, with those."""
        replay = self._witnessed.replay
        for ply, (counted, valid) in enumerate(zip(replay.counted, replay.valid, strict=False), 1):
            others = [move for move in valid if move.point != counted.point]
            if others:
                yield ply, counted, others

    def _is_plainly_first(self, counted: Move, other: Move) -> bool:
        first, second = counted.event, other.event
        return (
            (first.created_at, first.id) < (second.created_at, second.id)
            and not self.record.witness.came_before(second, first)
            and not self.record.is_withdrawn(first)
        )

    def _late_answers(self) -> Iterator[_Found]:
        replay, witness, challenge = self._witnessed.replay, self.record.witness, self.record.challenge
        for ply, claims in replay.claims_answered.items():
            move = replay.counted[ply - 1].event
            # A fast clock dates a claim ahead. Dated just after the deadline, the same claim would have won.
            is_overdue = witness.reached(move) >= replay.deadlines[ply - 1] + 1
            first_answers = witness.first_ones(each.event for each in replay.valid[ply - 1])
            for claim in claims:
                if (
                    claim.kind == RESULT
                    and witness.came_before(claim, move)
                    and not NEVER > witness.reached(challenge) >= witness.reached(claim)
                    and is_overdue
                    and witness.time(claim) <= witness.reached(move) + TOLERANCE_S
                    and not any(witness.came_before(answer, claim) for answer in first_answers)
                ):
                    yield _Found("late-answer", move.pubkey, ply, [move, claim])
                    break

    # What the verdict says of it.

    def describe_fork(self) -> Fork | None:
        found = self._found
        if found is None or self.standing is None:
            return None
        events = [self._describe_event(event) for event in found.events]
        readings = [self._describe_reading(reading, found) for reading in self._all()]
        detail = _DETAILS[found.type].format(
            who="Black" if found.by == self.record.challenge.pubkey else "White", ply=found.ply
        )
        return Fork(found.type, found.by, found.ply, detail, events, self.standing.name, readings)

    def _describe_event(self, event: Event) -> ForkEvent:
        reached = self.record.witness.reached(event)
        point = move_text(event) if event.kind == MOVE and move_text(event) in POINT_NUMBERS else None
        return ForkEvent(
            event.id, event.pubkey, event.created_at, None if reached == NEVER else reached, point
        )

    def _describe_reading(self, reading: Reading, found: _Found) -> ForkReading:
        replay = reading.replay
        return ForkReading(
            name=reading.name,
            second=reading.players[1],
            moves=replay.moves,
            outcome=replay.outcome,
            winning_line=replay.winning_line,
            result_content=jsontext.dumps(replay.outcome) if replay.outcome else None,
            signed_by=[player for player in reading.players if reading.is_signed_by(player)],
            awaits=[player for player in self._settlers(reading, found) if not reading.is_signed_by(player)],
        )

    def _settlers(self, reading: Reading, found: _Found) -> tuple[str, ...]:
        """The players by whose signatures this reading would end the contest."""
        if not self.contested or reading.replay.outcome is None:
            return ()
        if found.type == "seat":
            return () if self._is_won_by_another_key(reading) else reading.players
        if reading.players != self._witnessed.players:
            return ()
        return (reading.opponent_of(self.forker),) if self.forker else reading.players


_DETAILS: dict[ForkType, str] = {
    "two-versions": "{who} signed two moves for ply {ply}, and neither is plainly the first.",
    "resignation": "{who} moved, and then sent a resignation with an earlier date.",
    "late-answer": "{who}'s ply {ply} is dated before the timeout claim, but reached us after it.",
    "seat": "An acceptance with an earlier date reached us after another key had accepted and moved.",
    "second-version": "{who} signed two moves for ply {ply}, and the opponent may have seen the other first.",
    "second-acceptance": "White accepted twice, and Black may have gone by the earlier date.",
    "second-key": "Two keys accepted and moved, and the challenger may have seen the other first.",
}
