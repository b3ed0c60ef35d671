"""A client's one subscription, by which it witnesses its matches as an arbiter does.

A relay shows some things only to those who are listening: which of two events came first, and a move that
its signer has since deleted. So what is pushed for a match is kept, with its sighting, until the match's
journal entry has it. The memory for that is bounded. What does not fit is left for a read to find.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from arbiter.relay.pool import RelayPool
from arbiter.relay.witness import OnSighting, Sighting, Witness
from engine.bounds import json_size
from engine.events import Event
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MATCH_KINDS, MOVE, ply_of
from engine.gomoku.verdict import Verdict

_MAX_MATCHES = 2000
_MAX_BYTES = 32 * 1024 * 1024
_MAX_BYTES_A_SIDE = 512 * 1024  # In one match, for its players and again for strangers.


@dataclass
class Pushes:
    """What has been pushed for one match, and is not in the journal yet."""

    sighted: dict[str, tuple[Event, Sighting]] = field(default_factory=dict)
    gaps: int = 0
    """Rises whenever a push may have been missed, so that only a read can tell the whole story."""
    last_read_at: float = -math.inf
    """When a read last brought a new event. What is pushed later came after that one, however soon."""
    players: list[str] = field(default_factory=list)
    is_seat_open: bool = True
    used_bytes: Counter[bool] = field(default_factory=Counter)
    """By whether a player signed them."""

    def can_matter(self, event: Event) -> bool:
        if len(self.players) < 2 or event.pubkey in self.players:
            return True
        return self.is_seat_open and (event.kind == ACCEPT or (event.kind == MOVE and ply_of(event) == 2))


class Listener:
    """It subscribes when it is first needed. Call `stop` when done."""

    def __init__(self, relays: RelayPool, clock: Callable[[], float]) -> None:
        self.witness = Witness(relays, clock)
        self.subscriptions = 0
        """How often a relay's subscription has started, or started again."""
        self._matches: dict[str, Pushes] = {}
        """The least lately used first."""
        self._used_bytes, self._last_seen = 0, -math.inf
        self._audience: list[tuple[OnSighting, Callable[[], None]]] = []
        self._following: asyncio.Task[None] | None = None

    async def stop(self) -> None:
        following, self._following = self._following, None
        if following:
            following.cancel()
            await asyncio.wait([following])

    def attend(self, match_id: str) -> Pushes:
        """Keep this match's pushes from now on."""
        self._start()
        pushes = self._matches.pop(match_id, Pushes())
        self._matches[match_id] = pushes
        if len(self._matches) > _MAX_MATCHES:
            self.leave(next(iter(self._matches)))
        return pushes

    def leave(self, match_id: str) -> None:
        pushes = self._matches.pop(match_id, None)
        if pushes:
            self._used_bytes -= pushes.used_bytes.total()
            pushes.gaps += 1

    def note_saved(self, verdict: Verdict, saved_ids: Iterable[str]) -> None:
        pushes = self._matches.get(verdict.id)
        if pushes is None:
            return
        pushes.players, pushes.is_seat_open = verdict.players, verdict.invited is None
        for event_id in pushes.sighted.keys() & saved_ids:
            del pushes.sighted[event_id]
        if not pushes.sighted:
            self._used_bytes -= pushes.used_bytes.total()
            pushes.used_bytes.clear()

    @contextmanager
    def telling(self, on_push: OnSighting, on_subscribed: Callable[[], None]) -> Iterator[None]:
        """Pass on every Gomoku event that is pushed meanwhile, and each start of a subscription."""
        self._start()
        self._audience.append((on_push, on_subscribed))
        try:
            yield
        finally:
            self._audience.remove((on_push, on_subscribed))

    def _start(self) -> None:
        if self._following is None:
            # One standing subscription: one for each match would leave a gap whenever a match began.
            every_event = [{"kinds": [CHALLENGE, *MATCH_KINDS]}]
            following = self.witness.follow(every_event, self._on_push, self._on_subscribed)
            self._following = asyncio.create_task(following)

    def _on_subscribed(self) -> None:
        self.subscriptions += 1
        for pushes in self._matches.values():
            pushes.gaps += 1
        for _, on_subscribed in self._audience:
            on_subscribed()

    def _on_push(self, event: Event, sighting: Sighting) -> None:
        if sighting.arrived is None and sighting.seen is not None:
            # Just after a subscription starts, pushes share one `seen`, and their order would be lost.
            named = filter(None, map(self._matches.get, event.tag_values("g")))
            before = max([self._last_seen, *(pushes.last_read_at for pushes in named)])
            self._last_seen = max(sighting.seen, math.nextafter(before, math.inf))
            sighting = Sighting(self._last_seen, None)
        for match_id in event.tag_values("g"):
            pushes = self._matches.get(match_id)
            if pushes and event.id not in pushes.sighted and pushes.can_matter(event):
                self._keep(pushes, event, sighting)
        for on_push, _ in self._audience:
            on_push(event, sighting)

    def _keep(self, pushes: Pushes, event: Event, sighting: Sighting) -> None:
        size, is_players = json_size(event), event.pubkey in pushes.players
        if self._used_bytes + size > _MAX_BYTES or pushes.used_bytes[is_players] + size > _MAX_BYTES_A_SIDE:
            pushes.gaps += 1
            return
        pushes.sighted[event.id] = event, sighting
        pushes.used_bytes[is_players] += size
        self._used_bytes += size
