"""Which topics are *known*: the home of each game that has been opened, and those that a game reads.

Events are filed under every topic that they name, known or not. Only a known topic has proof of reading, is
read again while it is active, and keeps its events when room is short.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, update

from engine import games
from engine.events import Event
from workers.store.database import among, in_batches
from workers.store.schema import filings, key_of, readers, reads, topics
from workers.store.store import META, RowsOfGame, Store

ACTIVE_S = 3 * 86_400
"""How long after its last event a game is still read again."""
MAX_READERS = 64
"""Games that a shared topic wakes, since anyone can open more. The others read it when next judged."""


class Topic(NamedTuple):
    number: int
    name: str
    events: int
    active_until: float | None
    shed_at: float
    is_crowded: bool
    is_broadcast: bool
    lost_from: str | None


_KNOWN = select(*topics.c[Topic._fields]).where(among(topics.c.key, "keys"))
_COUNTS = (
    select(filings.c.topic, func.count()).where(among(filings.c.topic, "keys")).group_by(filings.c.topic)
)
_ADOPT = insert(topics)
_UPDATE = update(topics).where(topics.c.number == bindparam("topic"))
_READERS = (
    select(topics.c.number, topics.c.name, readers.c.disclosure)
    .join(readers, readers.c.game == topics.c.number)
    .where(readers.c.topic == bindparam("topic"), readers.c.is_evidence)
    .order_by(readers.c.game)
    .limit(MAX_READERS)
)
_readers = RowsOfGame(readers)


def known(store: Store, names: Iterable[str]) -> dict[str, Topic]:
    return {row.name: Topic(*row) for row in store.rows_among(_KNOWN, "keys", map(key_of, names))}


def adopt(store: Store, names: Collection[str], now: float | None) -> list[str]:
    """Make these topics known, and active until `now`. Returns those that were not known."""
    with store.writing():
        before = known(store, names)
        new = {key_of(name): name for name in names if name not in before}
        if not new:
            return []
        counts = {key: count for key, count in store.rows_among(_COUNTS, "keys", new)}  # noqa: C416
        shared = {"active_until": now, "shed_at": last_shed_at(store)}
        rows = [
            {
                "key": key,
                "name": name,
                "events": counts.get(key, 0),
                "is_broadcast": games.topic_type(name).broadcast,
            }
            for key, name in new.items()
        ]
        store.write(_ADOPT, [row | shared for row in rows])
    return list(new.values())


def note_growth(store: Store, growth: Iterable[tuple[Topic, int, float]]) -> None:
    """For each topic: how many events it has gained, and until when they keep it active."""
    rows = [
        {
            "topic": topic.number,
            "events": topic.events + gained,
            "active_until": max(until, topic.active_until or 0),
        }
        for topic, gained, until in growth
    ]
    store.write(_UPDATE, rows)


def keep_active(store: Store, until: Iterable[tuple[Topic, float]]) -> None:
    later = [(topic, moment) for topic, moment in until if moment > (topic.active_until or 0)]
    store.write(_UPDATE, [{"topic": topic.number, "active_until": moment} for topic, moment in later])


def stop_reading(store: Store, number: int) -> None:
    """Until another event comes."""
    store.write(_UPDATE, {"topic": number, "active_until": None})


def follow(
    store: Store, game: int, evidence: Iterable[Topic], shown: Iterable[Topic], disclosure: bytes | None
) -> bool:
    """Say which topics a game needs beside its home. Returns whether other events now wake it."""
    rows = [
        (topic.number, True, disclosure if games.topic_type(topic.name).is_any_disclosed else None)
        for topic in evidence
    ]
    rows += [(topic.number, False, None) for topic in shown]
    changed = _readers.replace(store, game, rows)
    forget_unread(store, [number for number, *_ in changed.difference(rows)])
    return any(is_evidence for _, is_evidence, _ in changed)


def forget_unread(store: Store, numbers: Collection[int]) -> None:
    """Of these further topics, those that no game reads any more stop being known."""
    is_read = select(readers.c.game).where(readers.c.topic == topics.c.number).exists()
    for batch in in_batches(numbers, 1000):
        store.write(delete(topics).where(topics.c.number.in_(batch), ~is_read))


def readers_of(store: Store, topic: Topic) -> dict[int, str]:
    """The games whose evidence the topic is, by number."""
    if games.is_game_ref(topic.name):
        return {topic.number: topic.name}
    return {row.number: row.name for row in store.rows(_READERS, topic=topic.number)}


def woken_by(store: Store, topic: Topic, new: Sequence[Event]) -> dict[int, str]:
    """The games that are to be judged again for these events of the topic, by number."""
    is_any_disclosed = games.topic_type(topic.name).is_any_disclosed
    if is_any_disclosed is None:
        return readers_of(store, topic)
    rows = store.rows(_READERS, topic=topic.number)
    return {row.number: row.name for row in rows if row.disclosure and is_any_disclosed(row.disclosure, new)}


def active(store: Store, since: float) -> list[str]:
    return store.column(select(topics.c.name).where(topics.c.active_until >= since))


def requested(store: Store) -> list[str]:
    """Those that no read by kind brings."""
    return store.column(
        select(topics.c.name).where(topics.c.active_until.is_not(None), ~topics.c.is_broadcast)
    )


def mark_crowded(store: Store, name: str) -> None:
    store.write(update(topics).where(topics.c.key == key_of(name)).values(is_crowded=True))


def last_shed_at(store: Store) -> float:
    """When events of unknown topics were last shed, or else 0. A topic that becomes known inherits it."""
    return float(store.meta("shed_at") or 0)


def note_unknown_shed(store: Store, now: float) -> None:
    store.set_note(META, "shed_at", str(max(now, last_shed_at(store))))


def note_shed(store: Store, names: Iterable[str], now: float) -> None:
    """An earlier store dropped events of these known topics, so no read before now proves anything."""
    with store.writing():
        rows = [{"topic": topic.number, "shed_at": now} for topic in known(store, names).values()]
        store.write(_UPDATE, rows)
        store.write(delete(reads).where(reads.c.topic == bindparam("topic")), rows)


def note_lost(store: Store, lost_from: Mapping[str, Collection[str]]) -> None:
    """By known topic, the keys, or `ANYBODY`, whose events release 1.x dropped although they could count.

    Such events have lost their `seen` for good, so they are weighed as a dense second of that key's is.
    """
    with store.writing():
        for name, topic in known(store, lost_from).items():
            keys = sorted({*lost_from[name], *(topic.lost_from or "").split()})
            store.write(_UPDATE, {"topic": topic.number, "lost_from": " ".join(keys) or None})
