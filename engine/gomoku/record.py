"""One match's events, sorted by kind, with the notes that the judge takes while it reads them."""

from engine.dates import duration
from engine.events import MAX_DATE, Event
from engine.evidence import BEFORE_ALL, TOLERANCE_S, Evidence, Witness
from engine.gomoku.protocol import MATCH_KINDS
from engine.gomoku.verdict import GomokuReading, Ignored, Why


class Record:
    def __init__(self, challenge: Event, evidence: Evidence) -> None:
        self.challenge = challenge
        self.now = evidence.now
        self.witness = Witness(evidence.seen, challenge, evidence.arrived)
        self.ignored: dict[str, Ignored] = {}
        self.readings: set[GomokuReading] = set()
        self.answers: dict[str, Event] = {}
        """By id, the moves that showed another move or an acceptance to be a `rewrite` (W2)."""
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

    def ignore(self, event: Event, why: Why, detail: str) -> None:
        self.ignored[event.id] = Ignored(event.id, why, detail)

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
