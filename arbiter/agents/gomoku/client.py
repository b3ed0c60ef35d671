"""The Gomoku client. Each call reads its match afresh, and adds what has been pushed since the last.

fetching   finding and reading matches on the relays
listing    lists of them
listening  the subscription, and what it has pushed
journal    what this key has signed and seen, on disk
view       a match on the relays and in the journal together, judged
seat       the actions, each tried on the judge before it is sent
sender     signing and publishing
following  the inbox, kept up to date by subscription
"""

import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from pathlib import Path
from typing import Self

import msgspec

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.gomoku.fetching import NoSuchMatch, read_match
from arbiter.agents.gomoku.following import Follower, watch_match
from arbiter.agents.gomoku.journal import Journal
from arbiter.agents.gomoku.listening import Listener
from arbiter.agents.gomoku.listing import MatchList, list_matches
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import MAX_WORK_BITS, WORK_BITS, Sender, Sent
from arbiter.agents.gomoku.view import MatchView
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from arbiter.nostr.nip19 import to_hex
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import Dial, RelayError, dial_websocket
from arbiter.text import printable
from engine.events import Event
from engine.evidence import DAY_S, Evidence
from engine.gomoku.inbox import GomokuItem
from engine.gomoku.judge import judge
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
        journal: str | Path | KeyFolder | None = None,
        dial: Dial = dial_websocket,
    ) -> None:
        relays = urls.resolve([relays] if isinstance(relays, str) else relays)
        if dispute_wait_s != DAY_S and not all(map(urls.is_loopback, relays)):
            raise ArbiterError("--dispute-wait is for trying things out: every relay must be on loopback")
        self.clock, self.dispute_wait_s = clock, dispute_wait_s
        if not isinstance(journal, KeyFolder):
            journal = KeyFolder(Path(journal or state_home()), key.pubkey if key else "", spacing_s)
        self.relays = RelayPool(relays, key, spacing_s, silences=journal.silences, dial=dial)
        self._listener = Listener(self.relays, clock)
        self._sender_if_any = None
        if key:
            self._sender_if_any = Sender(key, self.relays, Journal(journal), clock, self._listener.witness)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._listener.stop()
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
        match_id = to_hex(match)
        if self._sender_if_any:
            async with self._locked_view(match_id) as view:
                return view.verdict
        (events, _), verdict = await read_match(self.relays, match_id, self._judge)
        if verdict is None:
            raise NoSuchMatch(match_id, events)
        return verdict

    def watch(self, match: str) -> AsyncGenerator[Verdict, None]:
        """The match's verdict now, and again whenever it changes, for ever."""
        return watch_match(to_hex(match), self._listener, self.show, self.clock)

    async def inbox(self, *, types: Collection[str] = ()) -> AsyncGenerator[GomokuItem, None]:
        """Each item as it becomes due from this key, for ever. `types` keeps only those types."""
        async with self._following(types) as follower:
            while True:
                yield await follower.next_item()

    async def wait(self, *, types: Collection[str] = (), timeout_s: float | None = None) -> list[GomokuItem]:
        """All that is due from this key, as soon as anything is. Empty if the time runs out."""
        async with self._following(types) as follower:
            return await follower.wait(timeout_s)

    async def challenge(
        self,
        invite: str | None = None,
        *,
        rated: bool = True,
        tags: Sequence[Sequence[str]] = (),
        work_bits: int = WORK_BITS,
    ) -> Sent:
        """Open a new match as Black, to anyone or to one player. After a failure, it sends the same one."""
        invited = [["p", to_hex(invite)]] if invite else []
        if invited == [["p", self.pubkey]]:
            raise Refusal("self-accept", "nobody could accept an invitation to the challenger")
        if not 0 <= work_bits <= MAX_WORK_BITS:
            raise ArbiterError(f"the work on a challenge must be from 0 to {MAX_WORK_BITS} bits")
        event, is_repeat, failures = await self._sender.challenge(
            [*invited, *map(list, tags)], rated, work_bits
        )
        self._listener.attend(event.id)
        verdict = self._judge(event.id, [event])
        if verdict is None:
            raise NoSuchMatch(event.id, [event])
        return Sent(event.id, event, is_repeat, failures, verdict)

    async def accept(self, match: str) -> Sent:
        async with self._ready_seat(match) as seat:
            return await seat.accept()

    async def move(self, match: str, point: str, *, ply: int | None = None, replace: bool = False) -> Sent:
        """Play `point`, as the next ply or only as `ply`. If it wins, the result is signed too.

        `replace` allows another move after one that can no longer count.
        """
        async with self._ready_seat(match) as seat:
            sent = await seat.move(point, ply, replace)
            try:
                await seat.sign_a_win()
            except (RelayError, Refusal) as error:  # The move is out, and `result` can be asked for.
                log.warning("%s: %s", sent.match, printable(str(error)))
            return msgspec.structs.replace(sent, verdict=seat.verdict)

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

    async def forget_if_unplayed(self, match_id: str) -> None:
        """For the house player, whose journal a flood of invitations must not fill."""
        await self._sender.journal.forget_if_unplayed(match_id)

    async def publish(self, kind: int, tags: Sequence[Sequence[str]], content: str) -> Event:
        """Sign and send an event that is part of no match, for the house player. It is not journalled."""
        event = self._sender.signer.sign(kind, [*map(list, tags)], content, int(self.clock()))
        await self._sender.publish(event)
        return event

    def hearing(
        self, on_event: Callable[[Event], None], on_subscribed: Callable[[], None]
    ) -> AbstractContextManager[None]:
        """Share the client's subscription to all Gomoku events, for the house player."""
        return self._listener.telling(lambda event, _: on_event(event), on_subscribed)

    @asynccontextmanager
    async def _locked_view(self, match_id: str) -> AsyncIterator[MatchView]:
        journal, listener = self._sender.journal, self._listener
        async with journal.open(match_id) as entry:
            pushes = listener.attend(match_id)
            view = MatchView(
                match_id, self.pubkey, entry, listener.witness, pushes, self.clock, self.dispute_wait_s
            )
            await view.read()
            if self.pubkey in view.verdict.players:
                journal.save(match_id, entry)
                listener.note_saved(view.verdict, entry.seen)
            yield view
            if self.pubkey not in view.verdict.players or view.verdict.settled_by in ("agreement", "ruling"):
                listener.leave(match_id)

    async def _resent_view(self, match_id: str) -> MatchView:
        """For the inbox. A move that is only in our journal is no longer due, yet our clock is running."""
        async with self._locked_view(match_id) as view:
            try:
                await Seat(view, self._sender).resend_missing()
            except (RelayError, Refusal) as error:
                log.warning("%s: %s", match_id, printable(str(error)))
            return view

    @asynccontextmanager
    async def _following(self, types: Collection[str]) -> AsyncIterator[Follower]:
        types = [types] if isinstance(types, str) else types
        for name in types:
            if name not in ITEM_TYPES:
                raise ArbiterError(f"{name!r} is not a type of inbox item: use {', '.join(ITEM_TYPES)}")
        follower = Follower(
            self._sender,
            self._listener.subscriptions,
            types,
            self._resent_view,
            self._judge,
            self.dispute_wait_s,
        )
        with self._listener.telling(follower.on_push, follower.on_subscribed):
            yield follower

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

    def _judge(self, match_id: str, events: list[Event]) -> Verdict | None:
        return judge(match_id, Evidence(events, int(self.clock()), {}, self.dispute_wait_s))
