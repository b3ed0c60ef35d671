"""Every table, for SQLite and PostgreSQL alike.

The *record* cannot be made again: events with their sightings, proof of reading, our signed rulings and the
operator's choices. The rest is *derived* from it, and `arbiter rebuild` makes it afresh.

A topic or a list is found by its *key*, a hash of its name. So an event can be filed under a game that we
do not know yet, with no row for that game and nothing to look up.
"""

import hashlib
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    true,
)

FIRST_SQL_FORMAT = 3  # Formats 1 and 2 were kept in Redis.
Migration = Callable[[Connection], None]
MIGRATIONS: tuple[Migration, ...] = ()
"""Each takes a database to the next format, in one transaction. A change to a released table adds one."""
FORMAT_VERSION = FIRST_SQL_FORMAT + len(MIGRATIONS)

metadata = MetaData()

Number = BigInteger().with_variant(Integer, "sqlite")  # Only INTEGER makes a primary key SQLite's row id.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")  # By bytes, as SQLite sorts.


class Compressed(TypeDecorator[str]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else zlib.compress(value.encode(), 1)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else zlib.decompress(value).decode()


@lru_cache(maxsize=1024)
def key_of(name: str) -> bytes:
    return hashlib.blake2b(name.encode("utf-8", "surrogatepass"), digest_size=16).digest()


def owned_by(name: str, owner: str, **options: Any) -> Column[int]:
    """A column that points at a row of `owner`. Its own row is deleted with that one."""
    return Column(name, Number, ForeignKey(f"{owner}.number", ondelete="CASCADE"), nullable=False, **options)


def index_where_set(column: Column[Any]) -> Index:
    """For a column that is null in nearly every row."""
    is_set = column.is_not(None)
    return Index(
        f"{column.table.name}_by_{column.name}", column, sqlite_where=is_set, postgresql_where=is_set
    )


# The record.

notes = Table(
    "notes",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("text", Text, nullable=False),
)
"""Small things by name: the format, our keys, shared settings, and each relay's state."""

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("number", Number, primary_key=True, autoincrement=False),
    Column("id", LargeBinary, nullable=False, unique=True),
    Column("pubkey", LargeBinary, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("kind", Integer, nullable=False),
    Column("seen", Double),
    Column("arrived", Double),
    Column("sig", LargeBinary, nullable=False),  # Empty if the event is abridged.
    Column("body", Text, nullable=False),  # The tags and the content, as JSON.
)
"""The log. A padded event stands here abridged, so that padding costs a judge nothing."""

originals = Table(
    "originals",
    metadata,
    owned_by("event", "events", primary_key=True, autoincrement=False),
    Column("size", Integer, nullable=False, index=True),
    Column("sig", LargeBinary, nullable=False),
    Column("body", Text, nullable=False),
)
"""Each abridged event as it was signed, for as long as there is room."""

filings = Table(
    "filings",
    metadata,
    Column("topic", LargeBinary, primary_key=True),
    Column("kind", Integer, primary_key=True),
    Column("signer", LargeBinary, primary_key=True),  # The first bytes of the pubkey.
    owned_by("event", "events", primary_key=True, index=True),
    sqlite_with_rowid=False,
)
"""Each event under each topic that it names, in an order that lets a judge pass over strangers."""

topics = Table(
    "topics",
    metadata,
    Column("number", Number, primary_key=True),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("active_until", Double),  # Until then, each catch-up reads it again.
    Column(
        "shed_at", Double, nullable=False
    ),  # It may have lost events then, so earlier reads prove nothing.
    Column("is_crowded", Boolean, nullable=False, default=False),  # It has too many events to read whole.
    Column("is_broadcast", Boolean, nullable=False),
    Column("lost_from", Text),  # Keys, or "*", whose events release 1.x dropped although they could count.
    sqlite_autoincrement=True,
)
"""The topics that are *known*: each game's home, and those that a game reads."""
index_where_set(topics.c.active_until)

reads = Table(
    "reads",
    metadata,
    owned_by("topic", "topics", primary_key=True),
    Column("relay", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("began_at", Double, nullable=False),
    sqlite_with_rowid=False,
)
"""Proof of reading, which `coverage` explains."""

rulings = Table(
    "rulings",
    metadata,
    Column("game", Text, primary_key=True),
    Column("decision", Text, primary_key=True),
    Column("place", Integer, nullable=False),  # How many we had signed on this game before.
    Column("is_pending", Boolean, nullable=False, index=True),
    Column("json", Text, nullable=False),
    UniqueConstraint("game", "place"),
)

hidden_keys = Table(
    "hidden_keys",
    metadata,
    Column("pubkey", Text, primary_key=True),
    Column("since", BigInteger, nullable=False),
)

# Derived.

games = Table(
    "games",
    metadata,
    owned_by("number", "topics", primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),  # Rises whenever the game's evidence changes.
    Column("judged_version", BigInteger, nullable=False, default=0),
    Column("judge_at", Double),
    Column("rest_until", Double, nullable=False, default=0),
    Column("tries", Integer, nullable=False, default=0),
    Column("error", Text),
    Column("backlog_version", BigInteger),  # A catch-up brought this version, and it is not judged yet.
    Column("unplayed_since", Double),  # Nobody has played it, so it may be shed.
)
"""A game has the number of its home topic."""
for _column in games.c.judge_at, games.c.error, games.c.backlog_version, games.c.unplayed_since:
    index_where_set(_column)

readers = Table(
    "readers",
    metadata,
    owned_by("topic", "topics", primary_key=True),
    owned_by("game", "games", primary_key=True, index=True),
    Column("is_evidence", Boolean, nullable=False),  # A profile, say, is only shown.
    Column("disclosure", LargeBinary),  # Of a secret topic, which events the game may get.
    sqlite_with_rowid=False,
)
"""The topics that a game needs beside its home."""

verdicts = Table(
    "verdicts",
    metadata,
    owned_by("game", "games", primary_key=True, autoincrement=False),
    Column("number", BigInteger, nullable=False, unique=True),  # A new one whenever `json` changes.
    Column("status", Text, nullable=False),
    Column("judged_at", Double, nullable=False),
    Column("progress", Text, nullable=False),
    Column("progress_at", Double, nullable=False),
    Column("quota", Text),
    Column("race", Text),
    Column("race_number", BigInteger),  # The `number` at which `race` last changed.
    Column("size", Integer, nullable=False),  # Of the JSON.
    Column("json", Compressed, nullable=False),
)
index_where_set(verdicts.c.race_number)

reviews = Table(
    "reviews",
    metadata,
    owned_by("game", "games", primary_key=True, autoincrement=False),
    Column("subject", LargeBinary, nullable=False),  # A hash of the moves and the result that were reviewed.
    Column("findings", Text, nullable=False),
    Column("json", LargeBinary, nullable=False),  # Compressed.
)

listings = Table(
    "listings",
    metadata,
    Column("list", LargeBinary, primary_key=True),
    Column("listed_at", BigInteger, primary_key=True),
    owned_by("game", "games", primary_key=True, index=True),
    sqlite_with_rowid=False,
)

due_rulings = Table(
    "due_rulings",
    metadata,
    owned_by("game", "games", primary_key=True, autoincrement=False),
    Column("disputer", Text, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
    Column("known_at", Double, nullable=False),  # When we learnt that it would be due.
    Column("ours_at", Double, nullable=False, index=True),  # The later of those two.
    Column("is_watched", Boolean, nullable=False),
    Column("waiting_for", Text),  # As JSON, since it may quote a relay.
    Column("is_withheld", Boolean, nullable=False, default=False),
    Column("is_parked", Boolean, nullable=False, default=False),  # Out of the queue until the next verdict.
)

inbox_entries = Table(
    "inbox_entries",
    metadata,
    owned_by("game", "games", primary_key=True),
    Column("pubkey", LargeBinary, primary_key=True),
    Column("is_invitation", Boolean, nullable=False),
    Column("source", LargeBinary, nullable=False),
    Column("joined_at", BigInteger, nullable=False),
    Column("rank", Double, nullable=False),
    Column("schedule", LargeBinary, nullable=False),
    Index("inbox_entries_by_player", "pubkey", "is_invitation", "source", "joined_at"),
)

inbox_stamps = Table(
    "inbox_stamps",
    metadata,
    Column("pubkey", LargeBinary, primary_key=True),
    Column("stamp", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

mentions = Table(
    "mentions",
    metadata,
    Column("pubkey", LargeBinary, primary_key=True),
    owned_by("game", "games", primary_key=True, index=True),
    sqlite_with_rowid=False,
)
"""The keys that a game's page shows."""

names = Table(
    "names",
    metadata,
    owned_by("topic", "topics", primary_key=True),
    Column("source", Text, primary_key=True),
    Column("given_at", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
)
"""What each player is called, as a search compares it. A player is its profile's topic."""

# The ratings and the feed, which are derived too. `workers.store.ratings` explains them.

results = Table(
    "results",
    metadata,
    Column("number", Number, primary_key=True, autoincrement=False),  # The game's.
    # Null once the game is removed, since the ladder must still take back what the game did.
    Column("game", Number, ForeignKey("games.number", ondelete="SET NULL"), index=True),
    Column("ladder", Text, nullable=False),
    Column("position", SortedText),  # Null unless it is on the ladder.
    Column("is_rated", Boolean, nullable=False),  # A repeat is on the ladder, and is not rated.
    Column("is_stale", Boolean, nullable=False),
    Column("host", Text),
    Column("opened_id", Text),
    Column("packed", LargeBinary, nullable=False),
    Index("results_in_order", "ladder", "position", "is_rated"),
)
index_where_set(results.c.opened_id)
IS_STALE = results.c.is_stale == true()
# With `is_stale` in its key too, or SQLite may find `results_in_order` as good, and walk the whole ladder.
Index(
    "results_stale",
    *results.c["ladder", "is_stale", "position"],
    sqlite_where=IS_STALE,
    postgresql_where=IS_STALE,
)

steps = Table(
    "steps",
    metadata,
    Column("holder", LargeBinary, primary_key=True),
    Column("position", SortedText, primary_key=True),
    Column("result", Number, nullable=False),
    Column("is_rated", Boolean, nullable=False),
    Column("standing", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)
"""Where each player, and each group of games, stood after each of its games."""

meetings = Table(
    "meetings",
    metadata,
    Column("holder", LargeBinary, primary_key=True),
    Column("opponent", LargeBinary, primary_key=True),
    Column("result", Number, primary_key=True),
    Column("half_points", Integer, nullable=False),  # The opponent's.
    Column("by_invitation", Boolean, nullable=False),
    Column("on_time", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
"""Who played whom in each rated game, both ways round."""

standings = Table(
    "standings",
    metadata,
    Column("holder", LargeBinary, primary_key=True),
    Column("ladder", Text, nullable=False),
    Column("pubkey", SortedText, nullable=False),
    Column("standing", LargeBinary, nullable=False),
    Column("by_elo", SortedText, nullable=False),
    Column("by_proof", SortedText),
    Column("proven", Integer),
    Index("standings_by_elo", "ladder", "by_elo", "pubkey"),
    sqlite_with_rowid=False,
)
"""Where each player stands now. The two orders are texts that sort as the ladder does."""
_IS_PROVEN = standings.c.by_proof.is_not(None)
Index(
    "standings_by_proof",
    *standings.c["ladder", "by_proof", "pubkey"],
    sqlite_where=_IS_PROVEN,
    postgresql_where=_IS_PROVEN,
)

feed_items = Table(
    "feed_items",
    metadata,
    Column("id", Text, primary_key=True),
    Column("ladder", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("position", SortedText, nullable=False),
    Column("first", Text),  # The players of a ruling's game.
    Column("second", Text),
    Column("json", Text, nullable=False),
    Index("feed_items_in_order", "ladder", "type", "position"),
    Index("feed_items_by_first", "first", "position"),
    Index("feed_items_by_second", "second", "position"),
)
"""Rulings, and notices that a ladder was revised. The feed's rated games are in `results`."""

news = Table(
    "news",
    metadata,
    Column("place", BigInteger, primary_key=True, autoincrement=False),
    Column("item", Text, nullable=False, unique=True),
    Column("happened_at", BigInteger, nullable=False, index=True),
)
"""The feed's latest items, in the order in which we learnt of them."""
