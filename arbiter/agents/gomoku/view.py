"""One player's view of one match: what the relays hold now, and what its journal entry remembers.

The player witnesses as an arbiter does, though only when it reads. An event that was not there at the
last complete read counts as seen then. So the judge, given this view, does not let the opponent swap a
move that we have answered (W2), or answer our timeout claim with a move dated yesterday (W1).
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

from arbiter.agents.gomoku.fetching import NoSuchMatch, read_match
from arbiter.agents.gomoku.journal import JournalEntry
from arbiter.relay.pool import ReadResult, RelayPool
from arbiter.relay.socket import RelayError
from engine.events import Event
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, DISPUTE, MOVE, is_challenge
from engine.gomoku.verdict import Verdict


class MatchView:
    verdict: Verdict

    def __init__(
        self, match_id: str, entry: JournalEntry, clock: Callable[[], float], dispute_wait_s: int
    ) -> None:
        self.match_id, self.entry, self._clock, self._dispute_wait_s = match_id, entry, clock, dispute_wait_s
        self.events = {event.id: event for event in entry.counted + entry.signed}
        self.failures: dict[str, str] = {}
        """By URL, why a relay was not read completely."""
        self.changes_at: int | None = None
        """As of `note_published`, when an event that is dated ahead next changes how it counts."""
        self._on_relays: set[str] = set()

    async def read(self, relays: RelayPool) -> None:
        entry, started_at = self.entry, self._clock()
        read_before = set(entry.read_from) & set(relays.urls)
        absent_at = entry.read_at
        if read_before != set(relays.urls):
            # We can vouch only for what the relays of the last read bring, so they are read first.
            if read_before:
                with suppress(RelayError):
                    await self._read_from(relays.only(read_before), absent_at)
            absent_at = None
        events, self.failures = await self._read_from(relays, absent_at)
        verdict = self._judge(())
        if verdict is None:
            opening = self.events.get(self.match_id)
            raise NoSuchMatch(self.match_id, is_dated_ahead=opening is not None and is_challenge(opening))
        self.verdict, self._on_relays = verdict, {event.id for event in events}
        if not self.failures:
            entry.read_at, entry.read_from = started_at, relays.urls
        signed = {event.id for event in entry.signed}
        entry.counted = [event for event in self.counted(CHALLENGE, ACCEPT, MOVE) if event.id not in signed]

    async def _read_from(self, relays: RelayPool, absent_at: float | None) -> ReadResult:
        def take_in(_: str, events: list[Event]) -> Verdict | None:
            self._add(events, absent_at)
            return self._judge(())

        fetched = await read_match(relays, self.match_id, take_in)
        self._add(fetched.events, absent_at)
        return fetched

    def _add(self, events: Iterable[Event], seen: float | None) -> None:
        for event in events:
            self.events[event.id] = event
            self.entry.seen.setdefault(event.id, seen)

    def counted(self, *kinds: int) -> list[Event]:
        """The players' events of these kinds that are not ignored."""
        ignored, players = {each.id for each in self.verdict.ignored}, self.verdict.players
        return [
            event
            for event in self.events.values()
            if event.kind in kinds and event.pubkey in players and event.id not in ignored
        ]

    def missing(self) -> list[Event]:
        """What we have signed that would count, and no relay has."""
        settled = self._on_relays | {each.id for each in self.verdict.ignored}
        unsent = [event for event in self.entry.signed if event.id not in settled]
        is_agreed = self.verdict.settled_by == "agreement"
        return [event for event in unsent if not (is_agreed and event.kind == DISPUTE)]

    def verdict_with(self, *events: Event) -> Verdict:
        """The verdict, were these events published now."""
        return self._judge(events) or self.verdict

    def note_published(self, *events: Event) -> None:
        """Take in events that have just been published, without reading the match again."""
        now = self._clock()
        self._add(events, now)
        self.changes_at = Evidence(list(self.events.values()), int(now)).next_change()
        self.verdict = self.verdict_with()

    def forget_strangers(self) -> None:
        """Free the memory that junk takes. The view must not be read or saved afterwards."""
        verdict = self.verdict
        self.events = {
            event.id: event
            for event in self.events.values()
            if event.pubkey in verdict.players or event.id == verdict.ruling
        }
        self.entry.seen = {
            event_id: seen for event_id, seen in self.entry.seen.items() if event_id in self.events
        }
        self._on_relays = set()
        self.note_published()

    def note_signed(self, event: Event) -> None:
        self.entry.signed.append(event)
        self.events[event.id] = event

    def note_delivered(self, event: Event, sent_at: float) -> None:
        self._on_relays.add(event.id)
        if event.id not in self.entry.seen:
            self.entry.seen[event.id] = sent_at
            if event.kind == MOVE and not self.failures:
                # The position that we answered stands: whatever turns up next came after our answer.
                self.entry.read_at = math.nextafter(sent_at, math.inf)
        self.verdict = self.verdict_with()

    def _judge(self, extra: Iterable[Event]) -> Verdict | None:
        now, events = self._clock(), [*self.events.values(), *extra]
        # Only our own events can be missing from `seen`, and they reach a relay now at the earliest.
        sightings = ((event.id, self.entry.seen.get(event.id, now)) for event in events)
        seen = {event_id: moment for event_id, moment in sightings if moment is not None}
        return judge(self.match_id, Evidence(events, int(now), seen, self._dispute_wait_s))
