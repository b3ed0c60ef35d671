"""One player's view of one match: what the relays hold and have pushed, and what its journal remembers.

The player witnesses as an arbiter does, so the judge gives it the verdict that an arbiter has. There is
one difference. An arbiter has to infer which move we answered, and we know. So a move or an acceptance
that turns up after we have played past it counts as seen after our move, however it came (W2).

Our clock may be fast, and then a timeout claim is dated later than it was sent. An arbiter counts a move
that comes in between, while to us it is late. So if a move *crosses* our claim, we ask for a ruling. If none
has come in half an hour we take the move as made, since playing on is safe whichever of us is right (G7).
"""

import math
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from arbiter.agents.gomoku.fetching import NoSuchMatch, read_match
from arbiter.agents.gomoku.journal import JournalEntry
from arbiter.agents.gomoku.listening import Pushes
from arbiter.relay.witness import Sighting, Witness
from engine.events import Event
from engine.evidence import BEFORE_ALL, TOLERANCE_S, Evidence
from engine.gomoku.inbox import is_turn_of
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, DISPUTE, MOVE, RESIGN, claims_timeout, move_text, ply_of
from engine.gomoku.verdict import Timeout, Verdict

RULING_WAIT_S = 1800


class MatchView:
    verdict: Verdict

    def __init__(
        self,
        match_id: str,
        me: str,
        entry: JournalEntry,
        witness: Witness,
        pushes: Pushes,
        clock: Callable[[], float],
        dispute_wait_s: int,
    ) -> None:
        self.match_id, self.entry, self._witness, self._pushes = match_id, entry, witness, pushes
        self._me, self._clock, self._dispute_wait_s = me, clock, dispute_wait_s
        self.events = {event.id: event for event in entry.counted + entry.signed}
        self.failures: dict[str, str] = {}
        """By URL, why a relay was not read completely."""
        self.changes_at: int | None = None
        """As of `take_in`, when an event that is dated ahead next changes how it counts."""
        self._on_relays: set[str] = set()
        self._gaps_when_read = pushes.gaps
        self._played: dict[int, float] = {}
        """By ply, when our moves went out."""
        for event in entry.signed:
            self._note_played(event)

    async def read(self) -> None:
        entry, started_at = self.entry, self._witness.clock()
        self._gaps_when_read = self._pushes.gaps

        def holds(event_id: str) -> bool:
            return event_id in entry.seen or event_id in self._pushes.sighted

        def judge_with(_: str, events: list[Event]) -> Verdict | None:
            self._add_pushes()
            self.events.update((event.id, event) for event in events)
            return self._judge(())

        relays = self._witness.reading(entry.relays_read_at, self._add, holds)
        (events, self.failures), verdict = await read_match(relays, self.match_id, judge_with)
        if verdict is None:
            raise NoSuchMatch(self.match_id, self.events.values())
        entry.relays_read_at |= {url: started_at for url in relays.urls if url not in self.failures}
        self._on_relays = {event.id for event in events}
        self._stand_by(verdict)

    async def catch_up(self) -> None:
        """Take in what has been published since the read. That is one round trip, unless there was a gap."""
        if self._pushes.gaps == self._gaps_when_read:
            await self._witness.hear_pushes()
        if self._pushes.gaps != self._gaps_when_read:
            await self.read()
        else:
            self._add_pushes()
            self._stand_by(self.verdict_with())

    def take_in(self, sighted: Iterable[tuple[Event, Sighting]]) -> None:
        """Add pushed events, and judge again."""
        for event, sighting in sighted:
            self._add(event, sighting)
        self.changes_at = Evidence(list(self.events.values()), int(self._clock())).next_change()
        self.verdict = self.verdict_with()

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

    def open_claim(self, verdict: Verdict) -> Timeout | None:
        """Our win on time, for as long as neither the opponent nor an arbiter has confirmed it."""
        is_ours = verdict.timeout and verdict.timeout.player != self._me and self._me in verdict.players
        return verdict.timeout if is_ours and verdict.settled_by in (None, "timeout") else None

    def is_crossed(self, verdict: Verdict) -> bool:
        """Whether a move that fails only by being late came so soon that it may have beaten our claim."""
        claim = self.open_claim(verdict)
        late = (self.events.get(each.id) for each in verdict.ignored if each.why in ("unreached", "rewrite"))
        return claim is not None and any(
            (move.pubkey, _ply_played(move)) == (claim.player, claim.ply)
            and (self.entry.seen.get(move.id) or BEFORE_ALL) <= claim.claimed_at + TOLERANCE_S
            for move in filter(None, late)
        )

    def forget_strangers(self) -> None:
        """Free the memory that junk takes. The view must not be read or saved afterwards."""
        verdict, entry = self.verdict, self.entry
        keys = {*verdict.players, *(event.author for event in (verdict.fork.events if verdict.fork else ()))}
        self.events = {
            event.id: event
            for event in self.events.values()
            if event.pubkey in keys or event.id == verdict.ruling
        }
        entry.seen = {event_id: at for event_id, at in entry.seen.items() if event_id in self.events}
        entry.arrived = {event_id: at for event_id, at in entry.arrived.items() if event_id in self.events}
        self._on_relays = set()
        self.take_in(())

    def note_signed(self, event: Event) -> None:
        self.entry.signed.append(event)
        self.events[event.id] = event

    def note_delivered(self, event: Event, sent_at: float) -> None:
        self._on_relays.add(event.id)
        self.entry.seen.setdefault(event.id, sent_at)
        self._note_played(event)
        self.verdict = self.verdict_with()

    def _note_played(self, event: Event) -> None:
        ply, sent_at = _ply_played(event), self.entry.seen.get(event.id)
        if ply and sent_at is not None:
            self._played[ply] = max(sent_at, self.entry.arrived.get(event.id, sent_at))

    def _add_pushes(self) -> None:
        for event, sighting in self._pushes.sighted.values():
            self._add(event, sighting)

    def _add(self, event: Event, sighting: Sighting) -> None:
        self.events[event.id] = event
        if event.id in self.entry.seen:
            return
        seen, arrived = sighting
        ply = 1 if event.kind == ACCEPT else _ply_played(event)
        answers = [sent_at for played, sent_at in self._played.items() if ply and played > ply]
        if answers:
            seen = max(BEFORE_ALL if seen is None else seen, math.nextafter(min(answers), math.inf))
        self.entry.seen[event.id] = seen
        if arrived is not None:
            self.entry.arrived[event.id] = arrived
            self._pushes.last_read_at = max(self._pushes.last_read_at, arrived)

    def _stand_by(self, verdict: Verdict) -> None:
        """A relay may drop what the verdict rests on, so the journal keeps it."""
        self.verdict = verdict
        forked = [self.events[event.id] for event in verdict.fork.events] if verdict.fork else []
        kept = {event.id: event for event in self.counted(CHALLENGE, ACCEPT, MOVE) + forked}
        signed = {event.id for event in self.entry.signed}
        self.entry.counted = [event for event in kept.values() if event.id not in signed]

    def _judge(self, extra: Iterable[Event]) -> Verdict | None:
        now, events = self._witness.clock(), [*self.events.values(), *extra]
        # Only our own events can be missing from `seen`, and they reach a relay now at the earliest.
        sightings = ((event.id, self.entry.seen.get(event.id, now)) for event in events)
        seen = {event_id: moment for event_id, moment in sightings if moment is not None}
        evidence = Evidence(
            events, int(self._clock()), seen, self._dispute_wait_s, arrived=self.entry.arrived
        )
        verdict = judge(self.match_id, evidence)
        claim = self.open_claim(verdict) if verdict else None
        if verdict and claim and now >= claim.claimed_at + RULING_WAIT_S and self.is_crossed(verdict):
            unclaimed = [
                event for event in events if not (event.pubkey == self._me and claims_timeout(event))
            ]
            played_on = judge(self.match_id, replace(evidence, events=unclaimed))
            return played_on if played_on and is_turn_of(played_on, self._me) else verdict
        return verdict


def _ply_played(event: Event) -> int | None:
    return ply_of(event) if event.kind == MOVE and move_text(event) != RESIGN else None
