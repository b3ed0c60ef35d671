"""Signing and publishing for one key, at the pace that the protocol allows."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from arbiter.agents.gomoku.journal import Journal
from arbiter.keys import Key, nonce_search
from arbiter.mining import id_bound
from arbiter.relay.pool import RelayPool, failures_in
from arbiter.relay.socket import RelayError
from arbiter.relay.witness import Witness
from engine import jsontext
from engine.events import Event
from engine.evidence import TOLERANCE_S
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

WORK_BITS = 16
"""The NIP-13 work on a challenge, which takes about 40 ms. A crowded bot serves the most work first."""
MAX_WORK_BITS = 28
"""That takes minutes. After much more, the challenge's date would be stale."""
_MAX_UNSENT_CHALLENGES = 100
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
    witness: Witness

    def sign(self, kind: int, tags: Sequence[Sequence[str]], content: str, not_before: int = 0) -> Event:
        """Date it now, or at `not_before` if another's clock runs ahead of ours."""
        return self.signer.sign(kind, [["t", HASHTAG], *tags], content, max(int(self.clock()), not_before))

    async def challenge(
        self, tags: list[list[str]], rated: bool, work_bits: int
    ) -> tuple[Event, bool, dict[str, str]]:
        """The challenge, whether it is one that failed before, and why any relay did not take it."""
        content = jsontext.dumps({"game": "gomoku"} if rated else {"game": "gomoku", "rated": False})
        async with self.journal.unsent_challenges() as unsent:
            alike = [event for event in unsent if (event.tags[1:-1], event.content) == (tags, content)]
            others = [event for event in unsent if event not in alike][-_MAX_UNSENT_CHALLENGES:]
            is_repeat = bool(alike) and await self._is_worth_repeating(alike[0])
            event = alike[0] if is_repeat else await self._mined_challenge(tags, content, work_bits)
            self.journal.save_unsent_challenges([*others, event])
            try:
                _, failures = await self.publish(event)
            except RelayError as error:
                raise RelayError(f"{error}; it is saved, and the same command sends it again") from None
            self.journal.save_unsent_challenges(others)
        return event, is_repeat, failures

    async def _mined_challenge(self, tags: list[list[str]], content: str, work_bits: int) -> Event:
        date, tags = int(self.clock()), [["t", HASHTAG], *tags]
        search = nonce_search(self.signer.pubkey, CHALLENGE, tags, content, date, work_bits)
        # It starts at random, or two challenges in one second would be one match.
        attempts, bound = search.batches(lane=secrets.randbits(32)), id_bound(work_bits)
        while (best := next(attempts)).id >= bound:
            await asyncio.sleep(0)  # The key's matches go on meanwhile.
        return self.signer.sign(CHALLENGE, [*tags, search.tag(best.nonce)], content, date)

    async def _is_worth_repeating(self, challenge: Event) -> bool:
        """Relays may refuse an old date for ever. If none has the event, a new one opens no second match."""
        if abs(self.clock() - challenge.created_at) <= TOLERANCE_S:
            return True
        found, failures = await self.relays.read([{"ids": [challenge.id]}])
        return bool(failures) or challenge in found

    async def publish(self, event: Event) -> tuple[float, dict[str, str]]:
        """When the event went out, and why any relay did not take it. Raises RelayError if none did."""
        async with self.journal.folder.turn_to_publish():
            return await self.publish_in_turn(event)

    async def publish_in_turn(self, event: Event) -> tuple[float, dict[str, str]]:
        """The same, for a caller that holds the turn to publish already."""
        sent_at = self.witness.clock()
        return sent_at, failures_in(await self.relays.publish_or_raise(event))
