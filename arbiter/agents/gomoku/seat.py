"""What a player can do in one match, while it holds that match's journal entry.

Each action drafts its event and asks the judge what would come of it, so the rules are not repeated
here. A draft that would not count is thrown away, and an action already taken is sent again.

A key may have to wait for its turn to publish, and an opponent can swap its move meanwhile. So each action
is drafted twice: at once, so that a refusal need not wait, and again just before the event goes out.

An arbiter that heard a swapped move first sees no fork, and follows another game than ours. If we are losing
that one, a ruling may fall due before ours has ended, and not every arbiter defers it. So we *protest* in
time: we sign that the match is ours, with the reason `fork`, which leaves it contested there (W6).
"""

from collections.abc import Callable

from arbiter.agents.gomoku.sender import Sender, Sent
from arbiter.agents.gomoku.view import RULING_WAIT_S, MatchView
from arbiter.errors import Refusal
from arbiter.relay.pool import describe_failures
from arbiter.relay.socket import RelayError
from arbiter.relay.witness import Sighting
from engine import jsontext
from engine.events import Event
from engine.evidence import DAY_S, TOLERANCE_S
from engine.gomoku.protocol import (
    ACCEPT,
    DISPUTE,
    MOVE,
    POINT_NUMBERS,
    RESIGN,
    RESULT,
    SIDES,
    final_hash,
    move_text,
    ply_of,
    statement_of,
)
from engine.gomoku.verdict import Outcome, Verdict

_PROTEST_AFTER_S = DAY_S - 3600  # No ruling is due within a day of a move, and most games end long before.


class Seat:
    def __init__(self, view: MatchView, sender: Sender) -> None:
        self._view, self._sender, self._me = view, sender, sender.signer.pubkey
        self._failures: dict[str, dict[str, str]] = {}
        """For each event that this seat has sent, the relays that did not take it."""
        self._signed_ids: set[str] = set()

    @property
    def verdict(self) -> Verdict:
        return self._view.verdict

    @property
    def challenge(self) -> Event:
        return self._view.events[self.verdict.id]

    @property
    def outcome_to_sign(self) -> Outcome | None:
        return self.verdict.outcome_to_sign(self._me)

    def note_published(self, event: Event) -> None:
        """For one program that holds both seats, as the demo does."""
        self._view.take_in([(event, Sighting(self._sender.witness.clock(), None))])

    async def resend_missing(self) -> None:
        """Send what no relay has, sign again what was signed at the wrong time, and protest when due."""
        for event in self._view.missing():
            await self._deliver(event)
        ahead = self._move_dated_ahead()
        if ahead:  # It will count one day, so only its own point can be played in its place.
            await self._send(lambda: self._draft_move(move_text(ahead), ply_of(ahead), self.verdict.moves))
        dispute_at = self._dispute_unasked_at()
        if dispute_at is not None and self._sender.clock() >= dispute_at:
            await self._send(lambda: self._draft(DISPUTE, "", 0, *self._to_opponent()))
        protest_at = self._protest_at()
        if protest_at is not None and self._sender.clock() >= protest_at:
            await self._send(self._draft_protest)

    async def accept(self) -> Sent:
        own = self._own(ACCEPT)
        return await (self._send_again(own[0]) if own else self._send(self._draft_acceptance))

    def _draft_acceptance(self) -> Event:
        verdict = self.verdict
        # A tie on the date might let us in, but the seat is somebody's.
        if verdict.second and verdict.invited is None and verdict.first != self._me:
            raise Refusal("superseded", "an earlier acceptance counts")
        draft = self._draft(ACCEPT, "", verdict.opened_at, ["p", verdict.first])
        self._try(draft)
        return draft

    async def move(self, point: str, ply: int | None = None, replace: bool = False) -> Sent:
        self._require_player()
        verdict, point = self._in_play(), point.strip().lower()
        if ply is None:
            next_ply = len(verdict.moves) + 1
            is_mine = verdict.players[(next_ply - 1) % 2] == self._me
            ply = next_ply if is_mine or next_ply == 1 else next_ply - 1
        if move_text(self._draft(MOVE, point, 0)) == RESIGN:
            raise Refusal("malformed", "`resign` is not a point: use the resign command")
        earlier = self._earlier_move(ply, verdict, replace)
        if earlier is None:
            return await self._send(lambda: self._draft_move(point, ply, verdict.moves))
        if move_text(earlier) != point:
            is_ignored = any(each.id == earlier.id and each.why != "far-future" for each in verdict.ignored)
            hint = ", which is being ignored: add --replace to play another" if is_ignored else ""
            raise Refusal("already-moved", f"you signed {move_text(earlier)} for ply {ply}{hint}")
        self._try(earlier)
        return await self._send_again(earlier)

    def _draft_move(self, point: str, ply: int | None, position: list[str]) -> Event:
        verdict = self._in_play()
        if verdict.turn is None:
            raise self._wrong_moment("not-in-play")
        if verdict.moves != position:
            raise Refusal(
                "position-changed", "the moves changed while this one waited: look, and choose again"
            )
        # An arbiter may count another version of the last move, and our reply must follow that one too.
        spare = (
            self._view.events[each.id] for each in verdict.ignored if each.why in ("superseded", "rewrite")
        )
        dates = [event.created_at for event in spare if event.kind == MOVE and ply_of(event) == len(position)]
        draft = self._draft(MOVE, point, max([verdict.turn.earliest_date, *dates]), ["ply", str(ply)])
        self._try(draft)
        return draft

    async def resign(self) -> Sent:
        self._require_player()
        own = [event for event in self._own(MOVE) if move_text(event) == RESIGN]
        return await (self._send_again(own[0]) if own else self._send(self._draft_resignation))

    def _draft_resignation(self) -> Event:
        turn = self.verdict.turn
        if turn is None:
            raise self._wrong_moment("not-in-play")
        # Dated before a move of ours, it would be a fork (W5).
        own_dates = [event.created_at for event in self._own(MOVE)]
        after_play = max([self.verdict.accepted_at or 0, *self.verdict.move_times, *own_dates])
        draft = self._draft(MOVE, RESIGN, after_play, ["ply", str(turn.ply)])
        self._try(draft)
        return draft

    async def sign_a_win(self) -> None:
        """If the game is won, say so at once: our result is what shows which game we played (W6)."""
        outcome = self.verdict.outcome
        if outcome and outcome.winner(self.verdict.players) == self._me and not self.signed_result():
            self._view.entry.has_unreported_result = True
            await self._send(self._draft_result)

    async def result(self) -> Sent:
        self._require_player()
        signed, entry = self.signed_result(), self._view.entry
        is_unreported, entry.has_unreported_result = entry.has_unreported_result, False
        if signed and is_unreported:
            self._save()
            return Sent(self.verdict.id, signed, False, self._failures.get(signed.id, {}), self.verdict)
        return await (self._send_again(signed) if signed else self._send(self._draft_result))

    def _draft_result(self) -> Event:
        outcome = self.outcome_to_sign
        if outcome is None:
            raise self._wrong_moment("contested" if self.verdict.contested else "no-outcome")
        if outcome.reason == "timeout":
            self._require_whole_read()
        return self._draft(RESULT, jsontext.dumps(outcome), 0, *self._to_opponent())

    async def claim_timeout(self) -> Sent:
        self._require_player()
        verdict = self.verdict
        if verdict.timeout and verdict.timeout.player != self._me:
            return await self.result()
        return await self._send(self._draft_claim, reads_again=True)

    def _draft_claim(self) -> Event:
        verdict = self.verdict
        if verdict.turn is None:
            raise self._wrong_moment("not-in-play")
        self._require_whole_read()
        side = SIDES[verdict.players.index(self._me)]
        claim = Outcome(side, "timeout", len(verdict.moves), final_hash(verdict.moves))
        draft = self._draft(RESULT, jsontext.dumps(claim), 0, *self._to_opponent())
        if self._try(draft).outcome != claim:
            raise self._wrong_moment("your-turn" if verdict.status == "overdue" else "not-overdue")
        return draft

    def _protest_at(self) -> int | None:
        """An arbiter that sees no fork goes by the dates, by which we may have lost or not have moved."""
        verdict, fork = self.verdict, self.verdict.fork
        if fork is None or verdict.status != "playing" or self._me not in verdict.players:
            return None
        if verdict.forker in (None, self._me) and not (fork.type == "seat" and verdict.first == self._me):
            return None
        side = SIDES[verdict.players.index(self._me)]
        other = next(reading for reading in fork.readings if reading.name == "dates")
        is_stuck = len(other.moves) < len(verdict.moves) and SIDES[len(other.moves) % 2] == side
        is_losing = other.outcome.result != side if other.outcome else is_stuck
        # A late second key takes the seat by the dates, and so hides how our opponent's game stands by them.
        is_losing |= fork.type != "seat" and other.second != verdict.second
        if not is_losing or any(each.author == self._me and each.result == side for each in verdict.results):
            return None
        return max([verdict.accepted_at or 0, *verdict.move_times[: max(fork.ply - 1, 0)]]) + _PROTEST_AFTER_S

    def _draft_protest(self) -> Event:
        moves, side = self.verdict.moves, SIDES[self.verdict.first != self._me]
        content = {"result": side, "reason": "fork", "plies": len(moves), "final_hash": final_hash(moves)}
        return self._draft(RESULT, jsontext.dumps(content), 0, *self._to_opponent())

    async def dispute(self) -> Sent:
        self._require_player()
        signed = self.signed_dispute()
        if signed:
            return await self._send_again(signed)
        return await self._send(self._draft_dispute, reads_again=True)

    def _draft_dispute(self) -> Event:
        self._require_whole_read()
        draft = self._draft(DISPUTE, "", 0, *self._to_opponent())
        if self._try(draft).status != "disputed":
            raise self._wrong_moment("settled" if self.verdict.outcome else "no-outcome")
        return draft

    def signed_result(self) -> Event | None:
        """Our result that states the outcome."""
        outcome = self.outcome_to_sign
        if self.verdict.contested:
            stating = (
                event for event in self._own(RESULT) if outcome and statement_of(event) == outcome.statement
            )
            return next(stating, None)
        right = {result.id for result in self.verdict.results if result.grade == "right"}
        return next((event for event in self._own(RESULT) if event.id in right), None)

    def signed_dispute(self) -> Event | None:
        """Our latest, if there is something to rule on. If not, a new one may serve as a claim (G7)."""
        own = self._own(DISPUTE) if self.verdict.outcome else []
        return max(own, key=lambda event: event.created_at, default=None)

    def next_check_at(self) -> int | None:
        """When the match has to be read and `resend_missing` called, although all seems done."""
        dispute_at, claim = self._dispute_unasked_at(), self._view.open_claim(self.verdict)
        if dispute_at is not None or claim is None:
            return dispute_at or self._protest_at()
        check_at = claim.claimed_at + (RULING_WAIT_S if self._view.is_crossed(self.verdict) else TOLERANCE_S)
        return check_at if check_at > self._sender.clock() else None

    def _dispute_unasked_at(self) -> int | None:
        """Our arbiter keeps an early dispute (G12), but others may count only one that follows the wait."""
        verdict, own = self.verdict, self.signed_dispute()
        if own is None and verdict.timeout and self._view.is_crossed(verdict):
            return verdict.timeout.claimed_at
        due = verdict.dispute.due if verdict.dispute and verdict.status == "disputed" else None
        return due + 1 if own and due is not None and own.created_at < due else None

    def _earlier_move(self, ply: int, verdict: Verdict, replace: bool) -> Event | None:
        """Our move for this ply: one that counts or yet may, or else one that we journalled."""
        whys = {each.id: each.why for each in verdict.ignored}
        held = [event for event in self._view.events.values() if event.pubkey == self._me]
        own = [event for why in (None, "far-future") for event in held if whys.get(event.id) == why]
        candidates = own if replace else own + self._view.entry.signed
        moves = (event for event in candidates if event.kind == MOVE and move_text(event) != RESIGN)
        return next((move for move in moves if ply_of(move) == ply), None)

    def _move_dated_ahead(self) -> Event | None:
        """A move of ours for the ply that we owe, which a fast clock dated too far ahead to count now."""
        if not any(each.why == "far-future" and each.author == self._me for each in self.verdict.ignored):
            return None
        verdict = self._in_play()
        turn = verdict.turn
        earlier = self._earlier_move(turn.ply, verdict, True) if turn and turn.player == self._me else None
        is_playable = earlier and move_text(earlier) in POINT_NUMBERS.keys() - verdict.moves
        return earlier if is_playable else None

    def _in_play(self) -> Verdict:
        return self.verdict if self.verdict.second else self._view.verdict_with(*self._stand_in())

    def _stand_in(self) -> list[Event]:
        """Ply 1 may precede the acceptance, but is judged only after one. So we imagine one."""
        verdict, nobody = self.verdict, "0" * 64
        if verdict.second:
            return []
        return [
            Event(nobody, verdict.invited or nobody, verdict.opened_at, ACCEPT, [["g", verdict.id]], "", "")
        ]

    def _try(self, event: Event) -> Verdict:
        verdict = self._view.verdict_with(event, *(self._stand_in() if event.kind == MOVE else ()))
        ignored = next((each for each in verdict.ignored if each.id == event.id), None)
        if ignored:
            raise Refusal(ignored.why, ignored.detail)
        return verdict

    def _require_player(self) -> None:
        if self._me not in self.verdict.players:
            hint = "" if self.verdict.second else ": accept the challenge first"
            raise Refusal("not-a-player", f"this key is not playing the match{hint}")

    def _require_whole_read(self) -> None:
        """These actions rest on a move that is not there, and it may be on the relay that we missed."""
        if self._view.failures:
            reasons = describe_failures(self._view.failures)
            raise Refusal("partial-read", f"try again, or leave that relay out ({reasons})")

    def _wrong_moment(self, why: str) -> Refusal:
        return Refusal(why, self.verdict.summary)

    def _own(self, kind: int) -> list[Event]:
        return [event for event in self._view.counted(kind) if event.pubkey == self._me]

    def _to_opponent(self) -> list[list[str]]:
        return [["p", player] for player in self.verdict.players if player != self._me]

    def _draft(self, kind: int, content: str, not_before: int, *tags: list[str]) -> Event:
        return self._sender.sign(kind, [["g", self.verdict.id], *tags], content, not_before)

    async def _send(self, draft: Callable[[], Event], reads_again: bool = False) -> Sent:
        """A complaint that an event is missing `reads_again`, as a relay may have failed to push it."""
        draft()
        async with self._sender.journal.folder.turn_to_publish():
            await (self._view.read() if reads_again else self._view.catch_up())
            event = draft()
            self._view.note_signed(event)
            self._signed_ids.add(event.id)
            self._save()
            await self._deliver(event, has_turn=True)
        return await self._send_again(event)

    async def _send_again(self, event: Event) -> Sent:
        if event.id not in self._failures:
            await self._deliver(event)
        is_repeat = event.id not in self._signed_ids
        return Sent(self.verdict.id, event, is_repeat, self._failures[event.id], self.verdict)

    def _save(self) -> None:
        self._sender.journal.save(self.verdict.id, self._view.entry)

    async def _deliver(self, event: Event, has_turn: bool = False) -> None:
        publish = self._sender.publish_in_turn if has_turn else self._sender.publish
        try:
            sent_at, self._failures[event.id] = await publish(event)
        except RelayError as error:
            raise RelayError(f"{error}; it is saved, and the next action sends it again") from None
        self._view.note_delivered(event, sent_at)
        self._save()
