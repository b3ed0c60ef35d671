"""The Gomoku client. It keeps no match in memory between calls: each one reads the match afresh.

fetching   finding and reading matches on the relays
listing    lists of them
journal    what this key has signed and seen, on disk
view       a match on the relays and in the journal together, judged
seat       the actions, each tried on the judge before it is sent
sender     signing and publishing
following  the inbox, kept up to date by subscription
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from arbiter.agents.gomoku.fetching import NoSuchMatch
from arbiter.agents.gomoku.following import Follower
from arbiter.agents.gomoku.journal import Journal, JournalEntry
from arbiter.agents.gomoku.listing import MatchList, list_matches
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import Sender, Sent
from arbiter.agents.gomoku.view import MatchView
from arbiter.agents.refusal import Refusal
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import to_hex
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.text import printable
from engine.events import Event
from engine.evidence import DAY_S, Evidence
from engine.gomoku.inbox import GomokuItem
from engine.gomoku.judge import judge
from engine.gomoku.protocol import CHALLENGE
from engine.gomoku.verdict import Verdict
from engine.inbox import ITEM_TYPES

log = logging.getLogger(__name__)


class Client:
    """Use as `async with Client(relays, key) as client`. Without a key it can only read.

    Ids and keys may be hex, npub, note or nevent. An action that would not count raises `Refusal`.
    """

    def __init__(
        self,
        relays: Sequence[str],
        key: Key | None = None,
        *,
        clock: Callable[[], float] = time.time,
        spacing_s: float = SPACING_S,
        dispute_wait_s: int = DAY_S,
        journal: str | Path | None = None,
    ) -> None:
        relays = urls.resolve([relays] if isinstance(relays, str) else relays)
        if dispute_wait_s != DAY_S and not all(map(urls.is_loopback, relays)):
            raise ArbiterError("--dispute-wait is for trying things out: every relay must be on loopback")
        self.clock, self.dispute_wait_s = clock, dispute_wait_s
        self.relays = RelayPool(relays, key, spacing_s)
        self._sender_if_any = (
            Sender(key, self.relays, Journal(journal, key.pubkey, spacing_s), clock) if key else None
        )
        self._followers: set[Follower] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        # Python does not close an iterator that was left with `break`, and its subscription would reconnect.
        await asyncio.gather(*(follower.stop() for follower in self._followers))
        await self.relays.__aexit__()

    @property
    def pubkey(self) -> str:
        return self._sender.signer.pubkey

    async def matches(
        self, *, player: str | None = None, status: str | None = None, limit: int = 20
    ) -> MatchList:
        """The newest matches, of all or of those that `player` plays or is invited to."""
        return await list_matches(self.relays, self._judge, player and to_hex(player), status, limit)

    async def show(self, match: str) -> Verdict:
        """Where a match stands. This publishes nothing."""
        return (await self._view(to_hex(match))).verdict

    async def inbox(self, *, types: Collection[str] = ()) -> AsyncGenerator[GomokuItem, None]:
        """Each item as it becomes due from this key, for ever. `types` keeps only those types."""
        async with self._following(types) as follower:
            while True:
                yield await follower.next_item()

    async def wait(self, *, types: Collection[str] = (), timeout_s: float | None = None) -> list[GomokuItem]:
        """All that is due from this key, as soon as anything is. Empty if the time runs out."""
        async with self._following(types) as follower:
            return await follower.wait(timeout_s)

    async def challenge(self, invite: str | None = None) -> Sent:
        """Open a new match as Black, to anyone or to one player."""
        invited = [["p", to_hex(invite)]] if invite else []
        if invited == [["p", self.pubkey]]:
            raise Refusal("self-accept", "nobody could accept an invitation to the challenger")
        # Without the nonce, two challenges in one second would be one match.
        event = self._sender.sign(CHALLENGE, [*invited, ["nonce", secrets.token_hex(8)]], '{"game":"gomoku"}')
        _, failures = await self._sender.publish(event)
        verdict = self._judge(event.id, [event])
        if verdict is None:
            raise NoSuchMatch(event.id)
        return Sent(event.id, event, False, failures, verdict)

    async def accept(self, match: str) -> Sent:
        async with self._ready_seat(match) as seat:
            return await seat.accept()

    async def move(self, match: str, point: str, *, ply: int | None = None, replace: bool = False) -> Sent:
        """Play `point`, as the next ply or only as `ply`. `replace` allows another after an ignored one."""
        async with self._ready_seat(match) as seat:
            return await seat.move(point, ply, replace)

    async def resign(self, match: str) -> Sent:
        async with self._ready_seat(match) as seat:
            return await seat.resign()

    async def result(self, match: str) -> Sent:
        """Sign the outcome that the record gives."""
        async with self._ready_seat(match) as seat:
            return await seat.result()

    async def timeout(self, match: str) -> Sent:
        """Claim the match from an opponent who is past the deadline."""
        async with self._ready_seat(match) as seat:
            return await seat.claim_timeout()

    async def dispute(self, match: str) -> Sent:
        """Ask for a ruling."""
        async with self._ready_seat(match) as seat:
            return await seat.dispute()

    @asynccontextmanager
    async def seat(self, match: str) -> AsyncIterator[Seat]:
        """The match, read and locked, for the house player. This is not part of the public API."""
        async with self._locked_view(to_hex(match)) as view:
            yield Seat(view, self._sender)

    @asynccontextmanager
    async def _locked_view(self, match_id: str) -> AsyncIterator[MatchView]:
        journal = self._sender.journal
        async with journal.open(match_id) as entry:
            view = await self._read(match_id, entry)
            if self.pubkey in view.verdict.players:
                journal.save(match_id, entry)
            yield view

    async def _view(self, match_id: str) -> MatchView:
        if self._sender_if_any is None:
            return await self._read(match_id, JournalEntry())
        async with self._locked_view(match_id) as view:
            return view

    async def _resent_view(self, match_id: str) -> MatchView:
        """For the inbox. A move that is only in our journal is no longer due, yet our clock is running."""
        async with self._locked_view(match_id) as view:
            try:
                await Seat(view, self._sender).resend_missing()
            except RelayError as error:
                log.warning("%s: %s", match_id, printable(str(error)))
            return view

    @asynccontextmanager
    async def _following(self, types: Collection[str]) -> AsyncIterator[Follower]:
        types = [types] if isinstance(types, str) else types
        for name in types:
            if name not in ITEM_TYPES:
                raise ArbiterError(f"{name!r} is not a type of inbox item: use {', '.join(ITEM_TYPES)}")
        follower = Follower(
            self.relays, self.pubkey, types, self._resent_view, self._judge, self.clock, self.dispute_wait_s
        )
        self._followers.add(follower)
        try:
            yield follower
        finally:
            self._followers.discard(follower)
            await follower.stop()

    @asynccontextmanager
    async def _ready_seat(self, match: str) -> AsyncIterator[Seat]:
        async with self.seat(match) as seat:
            await seat.resend_missing()
            yield seat

    @property
    def _sender(self) -> Sender:
        if self._sender_if_any is None:
            raise ArbiterError("this needs a key: pass one to Client")
        return self._sender_if_any

    async def _read(self, match_id: str, entry: JournalEntry) -> MatchView:
        view = MatchView(match_id, entry, self.clock, self.dispute_wait_s)
        await view.read(self.relays)
        return view

    def _judge(self, match_id: str, events: list[Event]) -> Verdict | None:
        return judge(match_id, Evidence(events, int(self.clock()), {}, self.dispute_wait_s))
