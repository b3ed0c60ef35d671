"""The log of events: appending verified ones, and getting them out. Nothing here knows a game's rules.

An event is stored once, with its sighting, which never changes. It is filed under every topic that it names,
and the games that read those topics are to be judged again. All of that is one transaction.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import bindparam, func, insert, select

from engine import games
from engine.events import Event
from engine.game import Filing
from engine.selection import Held
from workers.store import coverage, judging, records, room, search_index, topics
from workers.store.coverage import ReadFrom
from workers.store.database import among, in_batches
from workers.store.records import COLUMNS, Encoded
from workers.store.schema import events, filings, key_of, originals
from workers.store.schema import topics as topic_rows
from workers.store.store import Store

FILINGS_A_TRANSACTION = 2000
MAX_ORPHANS_AN_EVENT = 4
"""So that one event cannot have hundreds of unknown games read."""
_ORIGINALS_AT_ONCE = 50

_NUMBERS = select(events.c.id, events.c.number).where(among(events.c.id, "ids"))
_BY_ID = select(*COLUMNS).where(among(events.c.id, "ids"))
_AS_SIGNED = (
    select(
        *COLUMNS[:4],
        func.coalesce(originals.c.sig, events.c.sig),
        *COLUMNS[5:7],
        func.coalesce(originals.c.body, events.c.body),
    )
    .outerjoin(originals)
    .where(among(events.c.id, "ids"))
)
_KNOWN_TOPICS = (
    select(topic_rows.c.name)
    .join(filings, filings.c.topic == topic_rows.c.key)
    .join(events)
    .where(events.c.id == bindparam("id"))
)
_FILED_UNDER = (
    select(filings.c.topic).join(events).where(events.c.id == bindparam("id"), among(filings.c.topic, "keys"))
)
_APPEND, _FILE = insert(events), insert(filings)


class Appended(msgspec.Struct):
    new_events: int = 0
    games: list[str] = []
    """Those that gained an event which they may use."""
    orphans: list[str] = []
    """Topics that gained an event and belong to no known game."""

    def add(self, other: "Appended") -> None:
        self.new_events += other.new_events
        self.games += other.games
        self.orphans += other.orphans


class Outage(NamedTuple):
    """A time in which an event may have reached the relays without our hearing of it."""

    began_at: float
    ended_at: float


class Occasion(NamedTuple):
    """How some events came, and how soon their games are to be judged."""

    read_from: ReadFrom | None = None
    """If they were read from a relay, each one's `seen` is worked out from the earlier reads."""
    judge_in_s: float = 0
    wakes: bool = True
    """Their games are read once more, however old."""
    is_backlog: bool = False
    """The service is not ready until they have been judged."""
    outage: Outage | None = None
    """Of those that are dated before it ended, no `seen` is after it began."""
    asked_for: Collection[str] = ()
    """The topics that are being read by name."""
    is_history: bool = False
    """The relay's whole history is being read, and so is every topic."""
    sheds_at: float | None = None
    """If room is getting short, the time. What would soon be shed of a wide event is then not written."""


QUIETLY = Occasion(wakes=False)


class _Arrival(NamedTuple):
    held: Held
    filings: list[Filing]
    topics: list[str]
    encoded: Encoded


def append(store: Store, held: Iterable[Held], now: float, occasion: Occasion = QUIETLY) -> Appended:
    """Store verified events. One that we have keeps its sighting, and one that names no topic is left out."""
    appended = Appended()
    batch: dict[str, _Arrival] = {}
    weight = 0
    for each in held:
        found = games.filings(each.event)
        if found and each.event.id not in batch:
            names = [filing.topic for filing in found]
            batch[each.event.id] = _Arrival(each, found, names, records.encode(each, names))
            weight += len(found)
        if weight >= FILINGS_A_TRANSACTION:
            appended.add(_append(store, list(batch.values()), now, occasion))
            batch, weight = {}, 0
    if batch:
        appended.add(_append(store, list(batch.values()), now, occasion))
    return appended


def _append(store: Store, arrivals: list[_Arrival], now: float, occasion: Occasion) -> Appended:
    with store.writing():
        numbers = _numbers(store, [arrival.held.event.id for arrival in arrivals])
        new = [arrival for arrival in arrivals if arrival.held.event.id not in numbers]
        _restore_originals(store, arrivals, numbers)
        _sight(store, new, occasion)
        # An event that we hold can open a game too, if that game was shed and the event was not.
        opening = [filing.topic for arrival in arrivals for filing in arrival.filings if filing.opens]
        opened = topics.adopt(store, opening, None)
        if occasion.sheds_at:
            new = [_narrowed(store, arrival, occasion.sheds_at) for arrival in new]
        _write(store, new)
        filed = new + _restore_filings(store, arrivals, numbers)
        return Appended(len(new), *_note_growth(store, filed, opened, now, occasion))


def _sight(store: Store, new: list[_Arrival], occasion: Occasion) -> None:
    rows = [arrival.encoded.row for arrival in new]
    if occasion.read_from:
        filed = [(arrival.held.event, arrival.topics) for arrival in new]
        for row, seen in zip(rows, coverage.seen_by_read(store, occasion.read_from, filed), strict=True):
            row["seen"] = seen
    if outage := occasion.outage:
        for row in rows:
            if row["created_at"] <= outage.ended_at and (row["seen"] or 0) > outage.began_at:
                row.update(seen=outage.began_at or None, arrived=row["arrived"] or row["seen"])


def _narrowed(store: Store, arrival: _Arrival, now: float) -> _Arrival:
    if len(arrival.topics) <= room.WIDE_TOPICS:
        return arrival
    topics.note_unknown_shed(store, now)
    kept = [*arrival.topics[:MAX_ORPHANS_AN_EVENT], *topics.known(store, arrival.topics)]
    return arrival._replace(topics=list(dict.fromkeys(kept)))


def _write(store: Store, new: list[_Arrival]) -> None:
    if not new:
        return
    first = store.count("event numbers", len(new)) - len(new) + 1
    event_rows, original_rows, filing_rows = [], [], []
    for number, (held, _, names, encoded) in enumerate(new, first):
        event_rows.append({"number": number, **encoded.row})
        filing_rows += _filing_rows(held.event, number, names)
        if encoded.original:
            original_rows.append({"event": number, **encoded.original})
    store.write(_APPEND, event_rows)
    store.write(insert(originals), original_rows)
    store.write(_FILE, filing_rows)
    text_bytes = sum(len(row["body"]) for row in event_rows + original_rows)
    room.account(store, [row["kind"] for row in event_rows], len(filing_rows), text_bytes)


def _filing_rows(event: Event, number: int, names: list[str]) -> list[dict[str, object]]:
    signer = records.signer_of(event.pubkey)
    return [{"topic": key_of(name), "kind": event.kind, "signer": signer, "event": number} for name in names]


def _restore_originals(store: Store, arrivals: list[_Arrival], numbers: dict[str, int]) -> None:
    """For an event that we hold only abridged, and that has come whole from a file."""
    for held, _, _, (_, original) in arrivals:
        if original and held.event.id in numbers:
            inserting = store.insert(originals).on_conflict_do_nothing().returning(originals.c.size)
            restored = store.column(inserting, event=numbers[held.event.id], **original)
            room.account(store, [], 0, sum(restored))


def _restore_filings(store: Store, arrivals: list[_Arrival], numbers: dict[str, int]) -> list[_Arrival]:
    """For a wide event that we hold, under games that were not known when room was short."""
    restored = []
    for arrival in arrivals:
        event = arrival.held.event
        if event.id in numbers and len(arrival.topics) > room.WIDE_TOPICS:
            names = _unfiled(store, event, topics.known(store, arrival.topics))
            store.write(_FILE, _filing_rows(event, numbers[event.id], names))
            room.account(store, [], len(names), 0)
            restored.append(arrival._replace(topics=names))
    return restored


def _unfiled(store: Store, event: Event, names: Iterable[str]) -> list[str]:
    keys = {key_of(name): name for name in names}
    filed = {row.topic for row in store.rows_among(_FILED_UNDER, "keys", keys, id=bytes.fromhex(event.id))}
    return [name for key, name in keys.items() if key not in filed]


def _note_growth(
    store: Store, new: list[_Arrival], opened: list[str], now: float, occasion: Occasion
) -> tuple[list[str], list[str]]:
    """Returns the `games` and the `orphans` of `Appended`."""
    gained: defaultdict[str, list[Event]] = defaultdict(list, {name: [] for name in opened})
    for arrival in new:
        for name in arrival.topics:
            gained[name].append(arrival.held.event)
    known = topics.known(store, gained)

    def active_until(name: str) -> float:
        latest_date = max((event.created_at for event in gained[name]), default=now)
        return max(min(latest_date, now) + topics.ACTIVE_S, now if occasion.wakes else 0)

    topics.note_growth(
        store, [(topic, len(gained[name]), active_until(name)) for name, topic in known.items()]
    )
    search_index.index_profiles(store, known.values())
    judging.add_games(store, [known[name].number for name in opened])
    woken: dict[int, str] = {}
    for topic in known.values():
        woken |= topics.woken_by(store, topic, gained[topic.name])
    judging.touch(store, woken, now + occasion.judge_in_s, is_backlog=occasion.is_backlog)
    named = dict.fromkeys(name for arrival in new for name in arrival.topics[:MAX_ORPHANS_AN_EVENT])
    orphans = [name for name in named if name not in known and games.topic_type(name).broadcast]
    return list(woken.values()), orphans


def _numbers(store: Store, ids: Iterable[str]) -> dict[str, int]:
    return {row.id.hex(): row.number for row in store.rows_among(_NUMBERS, "ids", map(bytes.fromhex, ids))}


def held_ids(store: Store, ids: Iterable[str]) -> set[str]:
    """Those of these ids that we have."""
    return set(_numbers(store, ids))


def worth_verifying(store: Store, offered: Sequence[Event]) -> set[str]:
    """The ids of those that would change something: they are new, or open a game that was shed."""
    held = held_ids(store, (event.id for event in offered))
    openings = (event for event in offered if event.id in held and event.kind in games.STAGES[0])
    opens = [
        (event.id, filing.topic) for event in openings for filing in games.filings(event) if filing.opens
    ]
    known = topics.known(store, (name for _, name in opens))
    return {event.id for event in offered} - held | {
        event_id for event_id, name in opens if name not in known
    }


def to_file_again(store: Store, offered: Sequence[Event], occasion: Occasion, now: float) -> set[str]:
    """The ids of the wide events that have lost their filing under a known topic which is being read.

    Under an unknown one, it is as if the filing were shed again: that topic may be known when the read ends.
    """
    if not occasion.is_history and not occasion.asked_for:
        return set()
    wide = [event for event in offered if len(event.tags) >= room.WIDE_TOPICS]
    held, wanted = held_ids(store, (event.id for event in wide)), set()
    for event in (event for event in wide if event.id in held):
        names = (filing.topic for filing in games.filings(event))
        read = (name for name in names if occasion.is_history or name in occasion.asked_for)
        if lost := _unfiled(store, event, read):
            topics.note_unknown_shed(store, now)  # First, as a worker may adopt a topic at any moment.
            wanted.update([event.id] if topics.known(store, lost) else [])
    return wanted


def held_by_id(store: Store, ids: Iterable[str]) -> dict[str, Held]:
    """Those of these events that we have. Padded ones are abridged."""
    found = records.decode(store.rows_among(_BY_ID, "ids", map(bytes.fromhex, ids)))
    return {held.event.id: held for held in found}


def get(store: Store, event_id: str) -> Event | None:
    """The event as it was signed, or else abridged."""
    found = records.decode(store.rows(_AS_SIGNED, ids=[bytes.fromhex(event_id)]))
    return found[0].event if found else None


def known_topics_of(store: Store, event_id: str) -> list[str]:
    return store.column(_KNOWN_TOPICS, id=bytes.fromhex(event_id))


def latest_sighting(store: Store) -> float:
    """Of the newest events in the log, or else 0."""
    newest = select(events.c.seen, events.c.arrived).order_by(events.c.number.desc()).limit(1000)
    return max((moment or 0 for row in store.rows(newest) for moment in row), default=0)


def count(store: Store) -> int:
    return store.counter(room.EVENTS)


def public_count(store: Store) -> int:
    """Less the DMs, as even their number shows who acts at night."""
    with store.reading():
        return count(store) - store.counter(room.DMS)


def as_signed(store: Store, held: Iterable[Held]) -> Iterator[Held]:
    """The same events, with each abridged one as it was signed, unless its original has been shed."""
    for batch in in_batches(held, _ORIGINALS_AT_ONCE):
        ids = [bytes.fromhex(each.event.id) for each in batch if each.is_abridged]
        found = records.decode(store.rows_among(_AS_SIGNED, "ids", ids))
        whole = {each.event.id: each for each in found if not each.is_abridged}
        yield from (whole.get(each.event.id, each) for each in batch)


def scan(store: Store) -> Iterator[list[Held]]:
    """Every event in batches, in the order of the log, and as it was signed if we still have that."""
    query = select(*COLUMNS, events.c.number).where(events.c.number > bindparam("after"))
    query, after = query.order_by(events.c.number).limit(200), 0
    while rows := store.rows(query, after=after):
        batch, after = list(as_signed(store, records.decode(rows))), rows[-1].number
        for held in batch:
            for name in known_topics_of(store, held.event.id) if held.is_abridged else ():
                records.name_topic(held, name)
        yield batch


def refile(store: Store, now: float, on_progress: Callable[[int], None]) -> None:
    """File every event afresh, and open every game, as a new game type or a mended fault may need."""
    for batch in scan(store):
        with store.writing():
            numbers = _numbers(store, (held.event.id for held in batch))
            kept = [held for held in batch if held.event.id in numbers]
            filed = [(held.event, [filing.topic for filing in games.filings(held.event)]) for held in kept]
            rows = [row for event, names in filed for row in _filing_rows(event, numbers[event.id], names)]
            room.account(store, [], store.write(store.insert(filings).on_conflict_do_nothing(), rows), 0)
            append(store, kept, now)
            search_index.index_profiles(
                store, topics.known(store, {name for _, names in filed for name in names}).values()
            )
        on_progress(len(batch))
