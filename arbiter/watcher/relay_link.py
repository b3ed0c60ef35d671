"""One connection to one relay, with what the parts of a session share."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

from arbiter.relay.connection import Connection
from arbiter.relay.paging import Pager
from arbiter.relay.witness import RelayWitness, Sighting, SteadyClock
from arbiter.settings import Settings
from arbiter.watcher.intake import Intake, LiveQueue
from arbiter.watcher.outages import Outages
from engine import games
from engine.events import Event
from workers.bus import ReadRequest
from workers.store import Store, archive, coverage
from workers.store.archive import Occasion
from workers.store.coverage import ReadFrom, RelayState

JUDGE_DELAY_S = 0.3  # A read brings a game in pieces. Waiting a moment saves judging each piece.


class Shared(NamedTuple):
    """What the links to all the relays have in common."""

    store: Store
    settings: Settings
    intake: Intake
    clock: SteadyClock
    """For sightings and proof of reading, which must keep their order."""
    request_read: Callable[[ReadRequest], None]
    wake_publisher: Callable[[str], None]
    open_links: list["RelayLink"]
    outages: Outages


class RelayLink:
    def __init__(self, connection: Connection, state: RelayState, live: LiveQueue, shared: Shared) -> None:
        self.url, self.connection, self.state, self.live = connection.url, connection, state, live
        self.store, self.clock, self.wake_publisher = shared.store, shared.clock, shared.wake_publisher
        self.settings = shared.settings
        self.pager = Pager(connection)
        self.witness = RelayWitness(connection, self.clock, live.flush)
        self.resting: dict[str, float] = {}
        """By topic, until when it is left alone after a gap."""
        self.refused: set[str] = set()
        """The types of topic that are not asked for until the session tries them again."""
        self._shared = shared

    def others(self) -> list["RelayLink"]:
        """The links to the other relays that are connected."""
        now = self.clock.system()
        return [link for link in self._shared.open_links if link is not self and link.state.is_live(now)]

    def save(self) -> None:
        state = self.state
        state.heard_at, state.saved_at = self.witness.heard_at, self.clock()
        state.ahead_s = max(state.saved_at - self.clock.system(), 0)
        coverage.save(self.store, self.url, state)
        self._shared.outages.note_heard(self.url, self.clock.system())

    def on_push(self, event: Event) -> None:
        self.live.put((event, self.witness.sight_push()))
        self._note_served([event])

    async def keep(
        self,
        events: list[Event],
        *,
        is_history: bool = False,
        urgent: bool = False,
        asked_for: Collection[str] = (),
        judge_in_s: float = JUDGE_DELAY_S,
    ) -> None:
        """Store a page of a read. Pushes go first, but a backfill does not wait for any to come."""
        pushable = [] if is_history else [each.id for each in events if each.kind in games.BROADCAST_KINDS]
        await self.witness.let_pushes_come(pushable, partial(archive.held_ids, self.store))
        self._note_served(events)
        state, intake = self.state, self._shared.intake
        is_catching_up = (state.caught_up_at or 0) < (state.live_since or math.inf)
        outage = self._shared.outages.unconfirmed(self.url, self.clock.system())
        read_from = ReadFrom(self.url, state)
        occasion = Occasion(
            read_from, judge_in_s, not is_history, is_catching_up, outage, asked_for, is_history
        )
        sighting = Sighting(None, self.clock())  # The store works out `seen`, from the earlier reads.
        take = intake.take_urgently if urgent else intake.take
        appended = await take([(event, sighting) for event in events], occasion)
        # Another relay's catch-up may have ended without these games. An orphan's may be too old for ours.
        unread = [] if asked_for else appended.orphans + ([] if is_history else appended.games)
        for topic in dict.fromkeys(unread):
            self._shared.request_read(ReadRequest(topic, 0, urgent=False))

    async def keep_new(self, events: list[Event]) -> list[Event]:
        """For a read by kind. Gives those that have not lately been shed."""
        kept = self._shared.intake.not_lately_shed(events)
        await self.keep(kept)
        return kept

    def _note_served(self, events: Iterable[Event]) -> None:
        withheld = self.state.withheld
        if withheld.keys() - self.refused:
            served = {filing.topic.partition("/")[0] for event in events for filing in games.filings(event)}
            self.state.withheld = {name: why for name, why in withheld.items() if name not in served}
