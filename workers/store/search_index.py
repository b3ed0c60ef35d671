"""Finding players by part of a name, and games and keys by the first digits that pages show."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, insert, select

from engine import games
from engine.game import Outline
from engine.profiles import names_by_field, profile_topic
from engine.selection import Held
from workers.store import hidden, records, topics
from workers.store.records import COLUMNS
from workers.store.schema import events, filings, key_of, mentions, names
from workers.store.schema import topics as topic_rows
from workers.store.store import RowsOfGame, Store
from workers.store.topics import Topic

_IN_A_GAME = "game"

# Of two from one second, the lower id stands (NIP-01).
_NEWEST = (
    select(*COLUMNS)
    .join_from(filings, events)
    .where(filings.c.topic == bindparam("topic"))
    .order_by(events.c.created_at.desc(), events.c.id)
    .limit(1)
)
_FORGET_PROFILE = delete(names).where(names.c.topic == bindparam("number"), names.c.source != _IN_A_GAME)
_mentions = RowsOfGame(mentions)


class NameEntry(NamedTuple):
    pubkey: str
    cursor: str


def index_profiles(store: Store, changed: Iterable[Topic]) -> None:
    """Of those topics that stand for a player."""
    for topic in changed:
        names_in = games.topic_type(topic.name).names_in
        if names_in and (held := _newest(store, topic.name)):
            given = {"topic": topic.number, "given_at": held.event.created_at}
            rows = [{**given, "source": field, "name": name} for field, name in names_in(held.event).items()]
            store.write(_FORGET_PROFILE, {"number": topic.number})
            store.write(insert(names), rows)


def profile_names(store: Store, pubkey: str) -> list[str]:
    """As its newest profile spells them, even if the key is hidden."""
    held = _newest(store, profile_topic(pubkey))
    return list(names_by_field(held.event).values()) if held else []


def _newest(store: Store, topic: str) -> Held | None:
    return next(iter(records.decode(store.rows(_NEWEST, topic=key_of(topic)))), None)


def index_game(store: Store, game: int, outline: Outline, known: Mapping[str, Topic]) -> None:
    """`known` has the topics of its `lookups`. A player's name in its latest game stands."""
    _mentions.replace(store, game, [(bytes.fromhex(pubkey),) for pubkey in outline.shown_pubkeys])
    rows = [
        {"topic": known[topic].number, "source": _IN_A_GAME, "given_at": outline.listed_at, "name": name}
        for topic, name in outline.names.items()
        if topic in known
    ]
    store.put(names, rows, newest_by="given_at")


def names_with(store: Store, wanted: str, limit: int, after: str | None = None) -> list[NameEntry]:
    """The players with a name that holds this `searchable` text, each once, and none that is hidden."""
    start = int(after) if after and after.isascii() and after.isdigit() and len(after) < 16 else 0
    holds_it = names.c.name.contains(wanted, autoescape=True) & (names.c.name != "")
    hidden_topics = topics.known(store, map(profile_topic, hidden.pubkeys(store))).values()
    holds_it &= names.c.topic.not_in([topic.number for topic in hidden_topics])
    found = (
        select(names.c.topic)
        .where(names.c.topic > start, holds_it)
        .distinct()
        .order_by(names.c.topic)
        .limit(limit)
    )
    query = select(topic_rows.c.name, topic_rows.c.number).where(topic_rows.c.number.in_(found))
    rows = store.rows(query.order_by(topic_rows.c.number))
    return [NameEntry(games.topic_name(row.name), f"{row.number:012d}") for row in rows]


def games_showing(store: Store, digits: str, limit: int) -> list[str]:
    """The games with a public event whose id starts with these hex digits."""
    found = select(events.c.number).where(_starts_with(events.c.id, digits)).limit(limit)
    query = select(topic_rows.c.name).join(filings, filings.c.topic == topic_rows.c.key)
    filed_under = store.column(
        query.where(filings.c.event.in_(found), topic_rows.c.is_broadcast).limit(limit)
    )
    known = topics.known(store, filed_under).values()
    readers = (name for topic in known for name in topics.readers_of(store, topic).values())
    return list(dict.fromkeys(readers))[:limit]


def pubkeys_starting(store: Store, digits: str, limit: int) -> list[str]:
    """Of the keys that some game's page shows."""
    query = select(mentions.c.pubkey).where(_starts_with(mentions.c.pubkey, digits)).distinct()
    return [pubkey.hex() for pubkey in store.column(query.order_by(mentions.c.pubkey).limit(limit))]


def _starts_with(column: ColumnElement[bytes], digits: str) -> ColumnElement[bool]:
    return column.between(bytes.fromhex(digits.ljust(64, "0")), bytes.fromhex(digits.ljust(64, "f")))
