"""One match's events, sorted by kind, with the notes that the judge takes while it reads them."""

from functools import cached_property

from engine.dates import duration
from engine.events import DELETION, MAX_DATE, Event
from engine.evidence import BEFORE_ALL, NEVER, TOLERANCE_S, Evidence, Witness
from engine.gomoku.protocol import MATCH_KINDS
from engine.gomoku.verdict import GomokuReading, Ignored, Why


class Record:
    def __init__(self, challenge: Event, evidence: Evidence, as_arrived: bool = False) -> None:
        self.challenge, self._evidence = challenge, evidence
        self.as_arrived = as_arrived
        """Whether this is the reading in which what reached us first counts (W6)."""
        self.now = evidence.now
        self.witness = Witness(evidence.seen, challenge, evidence.arrived)
        self.ignored: dict[str, Ignored] = {}
        self.readings: set[GomokuReading] = set()
        self.far_future: list[Event] = []
        self.by_kind: dict[int, list[Event]] = {kind: [] for kind in MATCH_KINDS}
        """Earliest first."""

        distinct = {event.id: event for event in evidence.events if event.kind in self.by_kind}
        for event in self.witness.in_order(distinct.values()):
            if not _names(event, challenge.id):
                continue
            if evidence.is_far_future(event):
                self.far_future.append(event)
                hint = ": is its date in milliseconds?" if event.created_at > MAX_DATE else ""
                self.ignore(event, "far-future", f"dated over {duration(TOLERANCE_S)} in the future{hint}")
            else:
                self.by_kind[event.kind].append(event)

    @property
    def is_witnessed(self) -> bool:
        """Whether any of the match's events reached us. If none did, W1 to W6 do nothing."""
        groups = [[self.challenge], *self.by_kind.values()]
        return any(self.witness.reached(event) < NEVER for events in groups for event in events)

    def is_withdrawn(self, move: Event) -> bool:
        """Whether its signer has told relays to drop it, so that the opponent may never have had it."""
        return move.tag("expiration") is not None or (move.pubkey, move.id) in self._deleted

    @cached_property
    def _deleted(self) -> set[tuple[str, str]]:
        evidence = self._evidence
        requests = (e for e in evidence.events if e.kind == DELETION and not evidence.is_far_future(e))
        return {(request.pubkey, event_id) for request in requests for event_id in request.tag_values("e")}

    def ignore(self, event: Event, why: Why, detail: str) -> None:
        self.ignored[event.id] = Ignored(event.id, why, detail, event.pubkey)

    def rely_on(self, rule: str, note: str) -> None:
        self.readings.add(GomokuReading(rule, note))

    def date_to_follow(self, event: Event) -> int:
        """The earliest date for a reply: dating a move ahead must not void the honest answer (W3).

        This takes `seen` and not `there_by`, since the reply may have followed at once.
        """
        seen = self.witness.seen(event)
        if BEFORE_ALL < seen < event.created_at:
            return max(int(seen), event.created_at - TOLERANCE_S)
        return event.created_at


def _names(event: Event, match_id: str) -> bool:
    """E2. Nearly every event names one match, which is quicker to check."""
    return event.tag("g") == match_id or match_id in event.tag_values("g")
