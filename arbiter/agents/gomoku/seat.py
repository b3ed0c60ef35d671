"""What a player can do in one match, while it holds that match's journal entry.

Each action drafts its event and asks the judge what would come of it, so the rules are not repeated
here. A draft that would not count is thrown away, and an action already taken is sent again.
"""

from collections.abc import Callable

from arbiter.agents.gomoku.sender import Sender, Sent
from arbiter.agents.gomoku.view import MatchView
from arbiter.agents.refusal import Refusal
from arbiter.relay.pool import describe_failures
from arbiter.relay.socket import RelayError
from engine import jsontext
from engine.events import Event
from engine.gomoku.protocol import (
    ACCEPT,
    DISPUTE,
    MOVE,
    RESIGN,
    RESULT,
    SIDES,
    final_hash,
    move_text,
    ply_of,
)
from engine.gomoku.verdict import Outcome, Verdict


class Seat:
    def __init__(self, view: MatchView, sender: Sender) -> None:
        self._view, self._sender, self._me = view, sender, sender.signer.pubkey
        self._failures: dict[str, dict[str, str]] = {}
        """For each event that this seat has sent, the relays that did not take it."""

    @property
    def verdict(self) -> Verdict:
        return self._view.verdict

    def note_published(self, event: Event) -> None:
        self._view.note_published(event)

    async def resend_missing(self) -> None:
        for event in self._view.missing():
            await self._deliver(event)

    async def accept(self) -> Sent:
        own = self._own(ACCEPT)
        if own:
            return await self._send_again(own[0])
        draft = self._draft(ACCEPT, "", self.verdict.opened_at, ["p", self.verdict.first])
        self._try(draft)
        if self.verdict.second:  # A tie on the date might let us in, but the seat is somebody's.
            raise Refusal("superseded", "an earlier acceptance counts")
        return await self._send(draft)

    async def move(self, point: str, ply: int | None = None, replace: bool = False) -> Sent:
        self._require_player()
        verdict = self._view.verdict_with(*self._stand_in())
        next_ply, turn = len(verdict.moves) + 1, verdict.turn
        if ply is None:
            is_mine = verdict.players[(next_ply - 1) % 2] == self._me
            ply = next_ply if is_mine or next_ply == 1 else next_ply - 1
        draft = self._draft(MOVE, point.strip().lower(), turn.earliest_date if turn else 0, ["ply", str(ply)])
        if move_text(draft) == RESIGN:
            raise Refusal("malformed", "`resign` is not a point: use the resign command")
        earlier = self._earlier_move(ply, verdict, replace)
        if earlier:
            if move_text(earlier) != draft.content:
                is_ignored = any(each.id == earlier.id for each in verdict.ignored)
                hint = ", which is being ignored: add --replace to play another" if is_ignored else ""
                raise Refusal("already-moved", f"you signed {move_text(earlier)} for ply {ply}{hint}")
            self._try(earlier)
            return await self._send_again(earlier)
        self._require_play(verdict)
        self._try(draft)
        return await self._send(draft)

    async def resign(self) -> Sent:
        self._require_player()
        own = [event for event in self._own(MOVE) if move_text(event) == RESIGN]
        if own:
            return await self._send_again(own[0])
        turn = self.verdict.turn
        if turn is None:
            raise self._wrong_moment("not-in-play")
        after_play = max([self.verdict.accepted_at or 0, *self.verdict.move_times])
        draft = self._draft(MOVE, RESIGN, after_play, ["ply", str(turn.ply)])
        self._try(draft)
        return await self._send(draft)

    async def result(self) -> Sent:
        self._require_player()
        signed = self.signed_result()
        if signed:
            return await self._send_again(signed)
        if self.verdict.result_content is None:
            raise self._wrong_moment("no-outcome")
        if self.verdict.timeout:
            self._require_whole_read()
        return await self._send(self._draft(RESULT, self.verdict.result_content, 0, *self._to_opponent()))

    async def claim_timeout(self) -> Sent:
        self._require_player()
        verdict = self.verdict
        if verdict.timeout and verdict.timeout.player != self._me:
            return await self.result()
        return await self._send_on_a_fresh_read(self._draft_claim)

    def _draft_claim(self) -> Event:
        verdict = self.verdict
        self._require_play(verdict)
        self._require_whole_read()
        side = SIDES[verdict.players.index(self._me)]
        claim = Outcome(side, "timeout", len(verdict.moves), final_hash(verdict.moves))
        draft = self._draft(RESULT, jsontext.dumps(claim), 0, *self._to_opponent())
        if self._try(draft).outcome != claim:
            raise self._wrong_moment("your-turn" if verdict.status == "overdue" else "not-overdue")
        return draft

    async def dispute(self) -> Sent:
        self._require_player()
        signed = self.signed_dispute()
        if signed:
            return await self._send_again(signed)
        return await self._send_on_a_fresh_read(self._draft_dispute)

    def _draft_dispute(self) -> Event:
        self._require_whole_read()
        draft = self._draft(DISPUTE, "", 0, *self._to_opponent())
        if self._try(draft).status != "disputed":
            raise self._wrong_moment("settled" if self.verdict.outcome else "no-outcome")
        return draft

    def signed_result(self) -> Event | None:
        """Our result that states the outcome."""
        right = {result.id for result in self.verdict.results if result.grade == "right"}
        return next((event for event in self._own(RESULT) if event.id in right), None)

    def signed_dispute(self) -> Event | None:
        """Our dispute, if there is something to rule on. If not, a new one may serve as a claim (G7)."""
        return next(iter(self._own(DISPUTE)), None) if self.verdict.outcome else None

    def _earlier_move(self, ply: int, verdict: Verdict, replace: bool) -> Event | None:
        """Our move for this ply: one that counts, or else one that we journalled."""
        ignored = {each.id for each in verdict.ignored}
        own = [event for event in self._own(MOVE) if event.id not in ignored]
        candidates = own if replace else own + self._view.entry.signed
        moves = (event for event in candidates if event.kind == MOVE and move_text(event) != RESIGN)
        return next((move for move in moves if ply_of(move) == ply), None)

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

    def _require_play(self, verdict: Verdict) -> None:
        if verdict.turn is None:
            raise self._wrong_moment("not-in-play")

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

    async def _send_on_a_fresh_read(self, draft: Callable[[], Event]) -> Sent:
        """For a complaint that an event is missing: it may come while we wait for our turn to publish."""
        draft()  # A refusal need not wait.
        async with self._sender.journal.folder.turn_to_publish():
            await self._view.read(self._sender.relays)
            return await self._send(draft(), has_turn=True)

    async def _send(self, event: Event, has_turn: bool = False) -> Sent:
        self._view.note_signed(event)
        self._sender.journal.save(self.verdict.id, self._view.entry)
        await self._deliver(event, has_turn)
        return Sent(self.verdict.id, event, False, self._failures[event.id], self.verdict)

    async def _send_again(self, event: Event) -> Sent:
        if event.id not in self._failures:
            await self._deliver(event)
        return Sent(self.verdict.id, event, True, self._failures[event.id], self.verdict)

    async def _deliver(self, event: Event, has_turn: bool = False) -> None:
        publish = self._sender.publish_in_turn if has_turn else self._sender.publish
        try:
            sent_at, self._failures[event.id] = await publish(event)
        except RelayError as error:
            raise RelayError(f"{error}; it is saved, and the next action sends it again") from None
        self._view.note_delivered(event, sent_at)
        self._sender.journal.save(self.verdict.id, self._view.entry)
