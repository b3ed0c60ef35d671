"""Where a batch of verified events goes, and with which `seen`. This decides, and `lua/file.lua` applies.

An event is turned away at the door only here, and only for these reasons:
- it is for a topic that no game has asked for, such as a stranger's profile;
- it names more unknown games than `MAX_NAMED_GAMES`, and is filed under the first few;
- the store is full (see `budget`). If we know its game, its `seen` is remembered for its return;
- it is a stranger's, or joins the game, and a relay that has pushed us everything serves it again for
  a sealed topic.

Everything else is stored, and `workers.housekeeping` sorts a topic once it has grown too large.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from engine import games, jsontext
from engine.admission import MAX_NAMED_GAMES, Held
from engine.events import Event
from engine.game import Filing
from workers.store import records
from workers.store.budget import Usage
from workers.store.limits import ABRIDGE_OVER_BYTES, ACTIVE_S, MAX_TURNED_AWAY, PADDED_BYTES
from workers.store.search_index import GivenName, names_given


class ReadFrom(NamedTuple):
    """The relay that a batch was read from."""

    url: str
    live_since: float | None = None
    history_at: float | None = None
    by_name: bool = False
    """The read asked for particular topics."""
    is_catching_up: bool = False
    """The relay has not been caught up since we connected to it."""


class Arrival(Struct, gc=False):
    held: Held
    filings: list[Filing]

    @property
    def opens(self) -> bool:
        return any(filing.opens for filing in self.filings)

    @property
    def kept_if_unknown(self) -> list[Filing]:
        return self.filings[:MAX_NAMED_GAMES]


class Surveyed(Struct):
    """A topic, as it was just before the batch."""

    is_known: bool = False
    has_lost_events: bool = False
    """Events may have been dropped that now matter, so reads of the whole relay prove nothing of it."""
    is_opening_new: bool = False
    """We never had the event that opens it, whatever else was lost."""
    is_crowded: bool = False
    is_sealed: bool = False
    members: str = ""
    read_at: float | None = None
    pushed_at: float | None = None
    heard_at: float | None = None
    """The later of those two, from before a new member voided them."""

    def seen_by_read(self, pubkey: str, kind: int, absent_from_relay_at: float | None) -> float | None:
        """The `seen` of a new event that a read brings, given what reads of the whole relay prove."""
        if self.is_crowded and pubkey not in self.members and kind not in games.STAGES[1]:
            return None  # An earlier read may have brought this stranger's event, and a sort dropped it.
        if self.has_lost_events:
            return self.read_at or None
        return max(self.read_at or 0, absent_from_relay_at or 0) or None


class Sighting(NamedTuple):
    seen: float | None
    arrived: float | None


class Survey(Usage):
    topics: dict[str, Surveyed] = field(default_factory=dict)
    pubkey: str | None = None
    is_all_in_doubt: bool = False
    """Every unknown game is taken to have lost events, so none need be marked."""
    has_late_openings: bool = False
    remembered_count: int = 0
    remembered: dict[str, Sighting] = field(default_factory=dict)
    """Those of the batch's events that were turned away or shed before."""


class PlannedEvent(Struct, omit_defaults=True):
    id: str
    record: str
    weight: int
    """What it adds to each of its topics. They share the body, so many tags do not multiply its cost."""
    body: str | None = None
    is_padded: bool = False
    opens: bool = False


class PlannedTopic(Struct, omit_defaults=True):
    name: str
    events: list[int]
    """Places in the plan's events."""
    active_until: float
    can_wait: bool = False
    """It is crowded, and these events are all strangers', so judging them at once would be wasted."""
    opener: str | None = None
    shed_order: float | None = None
    names: list[GivenName] = []


class Plan(Struct):
    now: float
    judge_at: float
    may_shed: bool
    is_trusted: bool
    """The events were once admitted, or are ours, so none is turned away."""
    read_orphans: bool = False
    """Ask for a read of each new topic of no known game: we may have missed its game, or shed it."""
    wake_orphans: bool = False
    """Have the next catch-up read each such topic that gains an event, as a requested read may be lost."""
    is_backlog: bool = False
    """The service is not ready until these events have been judged."""
    events: list[PlannedEvent] = []
    topics: list[PlannedTopic] = []
    turned_away: list[str] = []
    to_remember: dict[str, str] = {}
    """By event id, a `Sighting` as JSON."""
    to_forget: list[str] = []
    lost_for_good: list[str] = []
    """Topics of which an event was turned away with no room to remember it."""
    refused_games: list[str] = []


_UNKNOWN = Surveyed()


class Planner:
    def __init__(
        self, plan: Plan, survey: Survey, read_from: ReadFrom | None, least_active_until: float
    ) -> None:
        self._plan, self._survey, self._read_from = plan, survey, read_from
        self._least_active_until = least_active_until
        self._topics: dict[str, PlannedTopic] = {}
        self._opened: set[str] = set()
        self._turned_away: set[str] = set()

    def make(self, arrivals: Sequence[Arrival]) -> Plan:
        if self._plan.is_trusted or not self._survey.is_full:
            self._opened = {
                filing.topic for arrival in arrivals for filing in arrival.filings if filing.opens
            }
        for arrival in arrivals:
            event, filings = arrival.held.event, self._worth_weighing(arrival)
            admitted = [filing for filing in filings if self._admits(event, filing)]
            if admitted:
                self._add(arrival.held, admitted)
            elif self._survey.is_reserve_spent:
                self._remember(arrival)
        self._plan.read_orphans = self._read_from is not None and not self._read_from.by_name
        self._plan.wake_orphans = self._read_from is None or not self._read_from.by_name
        self._plan.topics = list(self._topics.values())
        self._plan.turned_away = list(self._turned_away)
        return self._plan

    def _worth_weighing(self, arrival: Arrival) -> list[Filing]:
        """Its first few filings, and of the rest, those under topics that we know."""
        filings = arrival.kept_if_unknown
        for filing in arrival.filings[MAX_NAMED_GAMES:]:
            if self._survey.topics.get(filing.topic, _UNKNOWN).is_known or filing.topic in self._opened:
                filings.append(filing)
            elif not self._survey.is_all_in_doubt:
                self._turned_away.add(filing.topic)
        return filings

    def _admits(self, event: Event, filing: Filing) -> bool:
        survey, is_trusted = self._survey, self._plan.is_trusted or event.pubkey == self._survey.pubkey
        topic = survey.topics.get(filing.topic, _UNKNOWN)
        if topic.is_known or filing.topic in self._opened:
            if not is_trusted and self._was_dropped_before(event, topic):
                return False
            has_room = is_trusted or not survey.is_reserve_spent
        elif not games.topic_type(filing.topic).broadcast:
            return is_trusted  # A game that asks for it later has it read then.
        else:
            has_room = is_trusted or not survey.is_full
            if filing.opens and not has_room:
                self._plan.refused_games.append(filing.topic)
        if not has_room:
            self._turned_away.add(filing.topic)
        return has_room

    def _remember(self, arrival: Arrival) -> None:
        """Without its `seen`, a rewrite that we heard and refused would come back as the original."""
        held, event, plan, survey = arrival.held, arrival.held.event, self._plan, self._survey
        filings = [filing for filing in arrival.filings if self._wants(event, filing)]
        if not filings or event.id in survey.remembered:
            return
        if survey.remembered_count + len(plan.to_remember) >= MAX_TURNED_AWAY:
            plan.lost_for_good += [filing.topic for filing in filings]
            return
        seen = self._seen_by_read(held, filings) if self._read_from else held.seen
        plan.to_remember[event.id] = jsontext.dumps(Sighting(seen, held.arrived))

    def _wants(self, event: Event, filing: Filing) -> bool:
        """A stranger's event too, as the acceptance that makes a player of it may have been refused."""
        topic = self._survey.topics.get(filing.topic, _UNKNOWN)
        return topic.is_known and not self._was_dropped_before(event, topic)

    def _was_dropped_before(self, event: Event, topic: Surveyed) -> bool:
        """Stored again, it would get an earlier read's `seen`, and a late acceptance would look early."""
        relay = self._read_from
        if not topic.is_sealed or relay is None or relay.live_since is None:
            return False
        if event.pubkey in topic.members and event.kind not in games.STAGES[1]:
            return False
        history_at = None if topic.has_lost_events else relay.history_at
        proofs = [moment for moment in (topic.read_at, topic.pushed_at, topic.heard_at, history_at) if moment]
        return max(proofs, default=0) >= records.floor_ms(relay.live_since)

    def _add(self, held: Held, filings: list[Filing]) -> None:
        event, plan = held.event, self._plan
        if event.id in self._survey.remembered:
            held.seen, held.arrived = self._survey.remembered[event.id]
            plan.to_forget.append(event.id)
        elif self._read_from:
            held.seen = self._seen_by_read(held, filings)
        record, body = records.encode(held, filings)
        body_size = len(body or "")
        is_padded = plan.may_shed and body_size >= PADDED_BYTES and event.pubkey != self._survey.pubkey
        weight = len(record) + body_size // len(filings)
        planned = PlannedEvent(event.id, record, weight, body, is_padded)
        plan.events.append(planned)

        date = min(event.created_at, plan.now)
        # A game that is read by name may have come to life, and must not be shed before the rest of it is in.
        is_wanted = self._read_from is not None and self._read_from.by_name
        for filing in filings:
            topic = self._topics.get(filing.topic)
            surveyed = self._survey.topics.get(filing.topic, _UNKNOWN)
            if topic is None:
                topic = self._topics[filing.topic] = PlannedTopic(filing.topic, [], self._least_active_until)
                topic.can_wait = surveyed.is_crowded
            if event.pubkey in surveyed.members or event.pubkey == self._survey.pubkey:
                topic.can_wait = False
            topic.events.append(len(plan.events) - 1)
            topic.active_until = max(topic.active_until, date + ACTIVE_S)
            topic.names += names_given(event, filing.topic)
            if filing.opens:
                planned.opens = True
                padding = max(weight - ABRIDGE_OVER_BYTES, 0)
                fresh_at = plan.now if is_wanted else max(date, held.seen or 0)
                topic.opener, topic.shed_order = event.pubkey, fresh_at - padding

    def _seen_by_read(self, held: Held, filings: list[Filing]) -> float | None:
        """The start of the last complete read that would have kept the event, in any of its topics."""
        event, latest = held.event, 0.0
        for filing in filings:
            topic = self._survey.topics.get(filing.topic, _UNKNOWN)
            if filing.opens and topic.is_opening_new:
                topic = _UNKNOWN  # Without its `seen`, a rebroadcast would look late (W1).
            latest = max(latest, topic.seen_by_read(event.pubkey, event.kind, held.seen) or 0)
        return latest or None
