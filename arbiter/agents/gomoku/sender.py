"""Signing and publishing for one key, at the pace that the protocol allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from arbiter.agents.gomoku.journal import Journal
from arbiter.keys import Key
from arbiter.relay.pool import RelayPool, failures_in
from engine.events import Event
from engine.gomoku.protocol import (
    ACCEPT,
    CHALLENGE,
    DISPUTE,
    HASHTAG,
    MOVE,
    RESIGN,
    RESULT,
    move_text,
    ply_of,
)
from engine.gomoku.verdict import Verdict

_NAMES = {CHALLENGE: "the challenge", ACCEPT: "the acceptance", RESULT: "the result", DISPUTE: "the dispute"}


class Sent(Struct, frozen=True):
    """An event that at least one relay has taken."""

    match: str
    event: Event
    repeated: bool
    """It had been signed before, and the same bytes were sent again."""
    failures: dict[str, str]
    """By URL, why a relay did not take it."""
    verdict: Verdict
    """Where the match stands with this event."""

    @property
    def summary(self) -> str:
        event = self.event
        what = _NAMES.get(event.kind) or f"{move_text(event)} as ply {ply_of(event)}"
        if event.kind == MOVE and move_text(event) == RESIGN:
            what = "the resignation"
        return f"Sent {what}{' again' if self.repeated else ''}. {self.verdict.summary}"


@dataclass(frozen=True)
class Sender:
    signer: Key
    relays: RelayPool
    journal: Journal
    clock: Callable[[], float]

    def sign(self, kind: int, tags: Sequence[Sequence[str]], content: str, not_before: int = 0) -> Event:
        """Date it now, or at `not_before` if another's clock runs ahead of ours."""
        return self.signer.sign(kind, [["t", HASHTAG], *tags], content, max(int(self.clock()), not_before))

    async def publish(self, event: Event) -> tuple[float, dict[str, str]]:
        """When the event went out, and why any relay did not take it. Raises RelayError if none did."""
        async with self.journal.folder.turn_to_publish():
            return await self.publish_in_turn(event)

    async def publish_in_turn(self, event: Event) -> tuple[float, dict[str, str]]:
        """The same, for a caller that holds the turn to publish already."""
        sent_at = self.clock()
        return sent_at, failures_in(await self.relays.publish_or_raise(event))
