"""The store as a whole: opening it, whose it is, and the small things that it notes by name."""

import uuid
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
import sqlalchemy
from sqlalchemy import Table, bindparam, delete, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from engine import jsontext
from engine.evidence import DAY_S
from workers.store import schema
from workers.store.database import Database, StoreError, StoreLost
from workers.store.schema import FIRST_SQL_FORMAT, FORMAT_VERSION, MIGRATIONS, Migration, counters, notes

META = "meta"

Shape = TypeVar("Shape")

_IS_NOTE = (notes.c.subject == bindparam("of")) & (notes.c.name == bindparam("called"))
_NOTE = select(notes.c.text).where(_IS_NOTE)
_NOTES = select(notes.c.name, notes.c.text).where(notes.c.subject == bindparam("of"))
_COUNTER = select(counters.c.value).where(counters.c.name == bindparam("called"))
_COUNT = (
    update(counters)
    .where(counters.c.name == bindparam("called"))
    .values(value=counters.c.value + bindparam("by"))
    .returning(counters.c.value)
)


class Policy(msgspec.Struct, frozen=True):
    """The operator's settings that verdicts depend on. They live in the store, so all workers agree."""

    witness: bool = True
    dispute_wait_s: int = DAY_S
    listed_hosts: list[str] = []


class Store(Database):
    """`open_store` also makes or upgrades its tables."""

    def put(self, table: Table, rows: Sequence[dict[str, Any]], *, newest_by: str | None = None) -> None:
        """Add each row, or change these columns of the one with its key, unless that one is newer."""
        if rows:
            dialect = sqlite if self.path else postgresql
            self.write(_upsert(dialect.insert, table, tuple(rows[0]), newest_by), rows)

    def note(self, subject: str, name: str) -> str | None:
        text: str | None = self.value(_NOTE, of=subject, called=name)
        return text

    def notes(self, subject: str, shape: type[Shape]) -> dict[str, Shape]:
        """By name, of a subject whose notes are JSON."""
        return {name: jsontext.loads_as(text, shape) for name, text in self.rows(_NOTES, of=subject)}

    def set_note(self, subject: str, name: str, text: str | None) -> None:
        if text is None:
            self.write(delete(notes).where(_IS_NOTE), {"of": subject, "called": name})
        else:
            self.put(notes, [{"subject": subject, "name": name, "text": text}])

    def meta(self, name: str) -> str | None:
        return self.note(META, name)

    def set_meta(self, name: str, text: str | None) -> None:
        with self.writing(durable=True):
            self.set_note(META, name, text)

    def check_writable(self) -> None:
        """Raises unless it takes writes. It deletes a note that is never made, which changes nothing."""
        self.set_note(META, "never-made", None)

    def counter(self, name: str) -> int:
        return self.value(_COUNTER, called=name) or 0

    def count(self, name: str, by: int = 1) -> int:
        """Add to a counter, and return its new value."""
        with self.writing():
            value: int | None = self.value(_COUNT, called=name, by=by)
            if value is None:
                self.write(insert(counters), {"name": name, "value": by})
            return by if value is None else value

    def policy(self) -> Policy:
        """`judging.set_policy` changes it."""
        text = self.meta("policy")
        return msgspec.json.decode(text, type=Policy) if text else Policy()

    def note_source(self, *, loopback: bool) -> None:
        """Trial games must never reach public ratings."""
        with self.writing():
            source = self.meta("source")
            if source == "loopback" and not loopback:
                raise StoreError(
                    "this store was filled from loopback relays: use another store for public ones"
                )
            if source is None:
                self.set_meta("source", "loopback" if loopback else "public")

    def claim_for(self, pubkey: str) -> None:
        """A store serves one key at a time. `hand_over` changes which."""
        if self.meta("pubkey") is None:
            with self.writing(durable=True):
                self.set_meta("pubkey", self.meta("pubkey") or pubkey)
        owner = self.meta("pubkey")
        if owner != pubkey:
            raise StoreError(
                f"this store belongs to the key {owner}: give that --sk-file, use another store, "
                "or hand this one over with `arbiter rotate-key`"
            )

    def former_pubkeys(self) -> list[str]:
        """Oldest first. One may have leaked, so of its events only those in the outbox are ours."""
        return (self.meta("former_pubkeys") or "").split()

    def hand_over(self, pubkey: str) -> None:
        """A publisher asks whose store it is before it stores a ruling, so one with the old key stops."""
        with self.writing(durable=True):
            self._set_keys(pubkey, [*self.former_pubkeys(), *filter(None, [self.meta("pubkey")])])

    def add_former_pubkeys(self, pubkeys: Sequence[str]) -> None:
        with self.writing(durable=True):
            pubkey = self.meta("pubkey")
            if pubkey:
                self._set_keys(pubkey, [*pubkeys, *self.former_pubkeys()])

    def _set_keys(self, pubkey: str, former: list[str]) -> None:
        self.set_meta("pubkey", pubkey)
        self.set_meta("former_pubkeys", " ".join(dict.fromkeys(each for each in former if each != pubkey)))


@cache
def _upsert(insert_into: Any, table: Table, columns: tuple[str, ...], newest_by: str | None) -> Any:
    new = insert_into(table)
    return new.on_conflict_do_update(
        index_elements=list(table.primary_key),
        set_={name: new.excluded[name] for name in columns if not table.c[name].primary_key},
        where=new.excluded[newest_by] >= table.c[newest_by] if newest_by else None,
    )


class RowsOfGame:
    """What one table derives from each game's verdict."""

    def __init__(self, table: Table) -> None:
        self._columns = [column.name for column in table.c if column.name != "game"]
        self._select = select(*table.c[tuple(self._columns)]).where(table.c.game == bindparam("game"))
        self._delete = delete(table).where(
            *(column == bindparam(column.name) for column in table.primary_key)
        )
        self._insert = insert(table)

    def replace(self, store: Store, game: int, rows: Iterable[tuple[Any, ...]]) -> set[tuple[Any, ...]]:
        """The rows have the table's columns, less `game`. Returns those that were added or removed."""
        old, new = {tuple(row) for row in store.rows(self._select, game=game)}, set(rows)
        for statement, changed in (self._delete, old - new), (self._insert, new - old):
            store.write(statement, [dict(zip(self._columns, row, strict=True), game=game) for row in changed])
        return old ^ new


def open_store(url: str, migrations: Sequence[Migration] = MIGRATIONS) -> Store:
    store = Store(url)
    try:
        latest = FIRST_SQL_FORMAT + len(migrations)
        if format_of(store, latest) != latest:
            _upgrade(store, migrations)
    except BaseException:
        store.close()
        raise
    return store


def format_of(store: Store, latest: int = FORMAT_VERSION) -> int | None:
    """None if it has no tables yet. A newer one than we can read is refused."""
    store.rows("SELECT count(*) FROM sqlite_master" if store.path else "SELECT 1")  # Any fault, in our words.
    if not sqlalchemy.inspect(store.connection()).has_table(notes.name):
        return None
    found = int(store.meta("format") or 0)
    if found > latest:
        raise StoreError(
            f"the database {store.name} has format {found}, and this release reads up to {latest}: "
            "upgrade commons-arbiter"
        )
    return found


def _upgrade(store: Store, migrations: Sequence[Migration]) -> None:
    latest = FIRST_SQL_FORMAT + len(migrations)
    if store.path:
        store.rows("PRAGMA journal_mode = WAL")
    with store.writing(durable=True):
        found = format_of(store, latest)  # Another process may have been quicker.
        try:
            if found is None:
                schema.metadata.create_all(store.connection())
                store.set_meta("store_id", uuid.uuid4().hex)
            for migrate in migrations[found - FIRST_SQL_FORMAT :] if found else ():
                migrate(store.connection())
        except DBAPIError as error:
            raise StoreLost(f"the database {store.name} cannot be set up: {error.orig}") from None
        store.set_meta("format", str(latest))
