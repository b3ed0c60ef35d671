"""One player's view of one match: what the relays hold now, and what its journal entry remembers.

The player witnesses as an arbiter does, though only when it reads. An event that was not there at the
last complete read counts as seen then. So the judge, given this view, does not let the opponent swap a
move that we have answered (W2), or answer our timeout claim with a move dated yesterday (W1).
"""

import math
from collections.abc import Callable, Iterable

from arbiter.agents.gomoku.fetching import NoSuchMatch, read_match
from arbiter.agents.gomoku.journal import JournalEntry
from arbiter.relay.pool import RelayPool
from engine.events import Event
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE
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
        self._on_relays: set[str] = set()

    async def read(self, relays: RelayPool) -> None:
        entry, started_at = self.entry, self._clock()
        absent_at = entry.read_at if entry.read_from == relays.urls else None

        def take_in(_: str, events: list[Event]) -> Verdict | None:
            for event in events:
                self.events[event.id] = event
                entry.seen.setdefault(event.id, absent_at)
            return self._judge(())

        events, self.failures = await read_match(relays, self.match_id, take_in)
        verdict = take_in(self.match_id, events)
        if verdict is None:
            raise NoSuchMatch(self.match_id)
        self.verdict, self._on_relays = verdict, {event.id for event in events}
        if not self.failures:
            entry.read_at, entry.read_from = started_at, relays.urls
        signed = {event.id for event in entry.signed}
        entry.counted = [event for event in self.counted(CHALLENGE, ACCEPT, MOVE) if event.id not in signed]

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
        return [event for event in self.entry.signed if event.id not in settled]

    def verdict_with(self, *events: Event) -> Verdict:
        """The verdict, were these events published now."""
        return self._judge(events) or self.verdict

    def note_published(self, event: Event) -> None:
        """Take in another's event without reading the match again."""
        self.events[event.id] = event
        self.entry.seen.setdefault(event.id, self._clock())
        self.verdict = self.verdict_with()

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
