"""The database: connections, transactions, and its faults in plain words.

Calls are synchronous everywhere. One takes a fraction of a millisecond, the same functions serve the workers
and the asyncio processes, and a simulation can run them on its own clock. Work on a heavy game goes to a
thread. Each thread has a connection of its own, so nothing may be awaited inside a transaction.

There is one writer at a time. SQLite allows no more, and on PostgreSQL each writing transaction takes one
lock. So a transaction may read and then write with no race, and numbers are committed in the order in which
they were given out, which is what lets a reader follow them with a cursor. Keep such transactions short: a
ruling may be waiting.
"""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakSet

import sqlalchemy
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Executable,
    NullPool,
    Row,
    Table,
    bindparam,
    make_url,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError

from workers.store.prepared import Outcome, Values, prepared

PATIENCE_S = 10
"""How long we wait for another writer."""
_TURN_WAIT_MS, _RESTART_WAIT_MS = 1, 100
_LONG_LOG_PAGES = 2000
_MAX_BOUND_VALUES = 5000
_WRITERS_LOCK = 0x61726269746572  # "arbiter"
_POSTGRES_SETTINGS = (
    f"SET lock_timeout = '{PATIENCE_S}s'",
    # A writer on a machine that has frozen must not keep the lock from the one that takes over.
    f"SET idle_in_transaction_session_timeout = '{PATIENCE_S // 2}s'",
    "SET jit = off",
)
_SQLITE_SETTINGS = (
    "PRAGMA foreign_keys = ON",
    "PRAGMA synchronous = NORMAL",
    "PRAGMA wal_autocheckpoint = 4000",  # `flush` gets there first, off the ruling's path.
    f"PRAGMA journal_size_limit = {2 * 2**20}",
)
_OUR_FAULTS = IntegrityError, DataError, sqlite3.IntegrityError, sqlite3.DataError, sqlite3.ProgrammingError
_LOCKED = "is locked by another process: stop that process, or wait for it"
_DAMAGED = "is damaged, or is not a database: restore a backup"
_READ_ONLY = "cannot be written: make it and its folder writable"
_NO_SPACE = "has no space left on its disk: free some"
_FAULTS = {
    # SQLite's names for them, and then PostgreSQL's codes.
    "SQLITE_BUSY": _LOCKED,
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": "cannot be opened: check that its folder exists, and is writable",
    "SQLITE_FULL": _NO_SPACE,
    "SQLITE_IOERR": "cannot be read or written: check its disk for space and for faults",
    "55P03": _LOCKED,
    "XX00": _DAMAGED,
    "25006": "is read-only: give the URL of a server that takes writes",
    "53100": _NO_SPACE,
}

Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]


class StoreLost(Exception):
    """The database did not do what was asked, or a lock has expired. What a role remembers is no proof."""


class StoreError(Exception):
    """A store that must not be used like this. The message says what to do."""


class _ThreadState(threading.local):
    connection: Connection | None = None
    transaction: str | None = None


class Database:
    def __init__(self, url: str) -> None:
        """It connects when it is first used. `url` is `sqlite:///PATH` or `postgresql://…`."""
        self.url = url
        parsed = _parse(url)
        self.path = Path(parsed.database or "") if parsed.drivername == "sqlite" else None
        """Of the SQLite file."""
        self.name = str(
            self.path or URL.create("postgresql", None, None, parsed.host, parsed.port, parsed.database)
        )
        """For messages. It has no password."""
        # SQLite's own waits grow to 100 ms, so a ruling would lose every turn to a backfill. See `execute`.
        for_sqlite = {"timeout": _TURN_WAIT_MS / 1000, "check_same_thread": False}
        options = for_sqlite if self.path else {"connect_timeout": 3}
        try:
            self._engine = sqlalchemy.create_engine(
                parsed,
                poolclass=NullPool,
                isolation_level="AUTOCOMMIT",
                connect_args=options,
                execution_options={"preserve_rowcount": True},
            )
        except ImportError:
            raise StoreError("PostgreSQL needs its driver: install commons-arbiter[postgres]") from None
        self._thread = _ThreadState()
        self._connections: WeakSet[Connection] = WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()

    def execute(
        self, statement: Executable | str, values: Values | Sequence[Values] | None = None
    ) -> Outcome:
        """Outside `writing`, this is for reading only. Given a list of values, it runs once for each."""
        give_up_at = time.monotonic() + PATIENCE_S
        while True:
            try:
                return self._run(statement, values or {})
            except _OUR_FAULTS:
                raise
            except (DBAPIError, sqlite3.Error) as error:
                cause = getattr(error, "orig", error)
                if not _code_of(cause).startswith("SQLITE_BUSY") or time.monotonic() > give_up_at:
                    raise self._lost(cause) from None

    def rows(self, query: Executable | str, **values: Any) -> Sequence[AnyRow]:
        return self.execute(query, values).rows

    def rows_among(self, query: Executable, name: str, items: Iterable[Any], **values: Any) -> list[AnyRow]:
        """For a query that uses `among`, with any number of items."""
        batches = in_batches(items, _MAX_BOUND_VALUES)
        return [row for batch in batches for row in self.rows(query, **{name: batch}, **values)]

    def row(self, query: Executable | str, **values: Any) -> AnyRow | None:
        return next(iter(self.rows(query, **values)), None)

    def column(self, query: Executable | str, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, **values)]

    def value(self, query: Executable | str, **values: Any) -> Any:
        """The first row's first column, or None."""
        return next(iter(self.column(query, **values)), None)

    def write(self, statement: Executable, values: Values | Sequence[Values] | None = None) -> int:
        """In the open transaction, or else in one of its own. Returns how many rows were changed."""
        if values is not None and not values:
            return 0
        with self.writing():
            return self.execute(statement, values).changed

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """One that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.path else postgresql.insert(table)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Everything read inside is from one instant. Writers are not held up."""
        begin = ["BEGIN"] if self.path else ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"]
        if self._thread.transaction:
            yield
            return
        if not self.path:  # It holds no lock, so it may take its time.
            begin.append("SET LOCAL idle_in_transaction_session_timeout = 0")
        with self._transaction("reading", begin):
            yield

    @contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. One that is opened inside another is part of it.

        A commit survives a crash of the process. A `durable` one, and all before it, survive a power cut.
        """
        if self._thread.transaction:
            assert self._thread.transaction == "writing"
            yield
        elif not self.path:
            with self._transaction("writing", ["BEGIN", f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"]):
                yield
        else:
            if durable:
                self.execute("PRAGMA synchronous = FULL")
            try:
                with self._transaction("writing", ["BEGIN IMMEDIATE"]):
                    yield
            finally:
                if durable:
                    self.execute("PRAGMA synchronous = NORMAL")

    def flush(self) -> None:
        """Put SQLite's latest commits on the disk. Only a long log makes it hold up writers, for a moment."""
        if self.path and self.rows("PRAGMA wal_checkpoint(PASSIVE)")[0][1] > _LONG_LOG_PAGES:
            # SQLite starts its log afresh only if nobody uses it, which never happens by chance in a flood.
            self.execute(f"PRAGMA busy_timeout = {_RESTART_WAIT_MS}")
            try:
                self.rows("PRAGMA wal_checkpoint(RESTART)")
            finally:
                self.execute(f"PRAGMA busy_timeout = {_TURN_WAIT_MS}")

    def file_sizes(self) -> tuple[int, int, int] | None:
        """For SQLite: the bytes in use, those that could still be used, and the size of the whole disk."""
        if self.path is None:
            return None
        with self.reading():
            page_size, page_count, free_pages = (
                self.value(f"PRAGMA {name}") for name in ("page_size", "page_count", "freelist_count")
            )
        disk = shutil.disk_usage(self.path.parent)
        return page_size * (page_count - free_pages), page_size * free_pages + disk.free, disk.total

    def connection(self) -> Connection:
        """This thread's."""
        if self._thread.connection is None or self._thread.connection.closed:
            if self._thread.transaction:
                raise StoreLost(f"the database {self.name} was closed during a transaction")
            connection = self._engine.connect()
            for setting in _SQLITE_SETTINGS if self.path else _POSTGRES_SETTINGS:
                connection.exec_driver_sql(setting)
            self._thread.connection = connection
            self._connections.add(connection)
        return self._thread.connection

    @contextmanager
    def _transaction(self, purpose: str, begin: list[str]) -> Iterator[None]:
        try:
            for statement in begin:
                self.execute(statement)
            self._thread.transaction = purpose
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(StoreLost):
                self.execute("ROLLBACK")
            raise
        finally:
            self._thread.transaction = None

    def _run(self, statement: Executable | str, values: Values | Sequence[Values]) -> Outcome:
        connection = self.connection()
        if self.path:
            driver: Any = connection.connection.dbapi_connection
            if isinstance(statement, str):
                return Outcome(driver.execute(statement).fetchall(), 0)
            if quick := prepared(statement, values):
                return quick.run(driver, values)
        if isinstance(statement, str):
            result = connection.exec_driver_sql(statement)
        else:
            result = connection.execute(statement, values or None)
        return Outcome(result.all() if result.returns_rows else (), result.rowcount)

    def _lost(self, error: Exception) -> StoreLost:
        """The connection is given up, so that the next call starts afresh."""
        if self._thread.connection:
            self._thread.connection.invalidate()
            self._thread.connection.close()
        code, cause = _code_of(error), str(error).partition("\n")[0]
        words = next(
            (words for start, words in _FAULTS.items() if code.startswith(start)), f"failed: {cause}"
        )
        return StoreLost(f"the database {self.name} {words}")


def _code_of(error: Exception) -> str:
    field = "sqlite_errorname" if isinstance(error, sqlite3.Error) else "sqlstate"
    return getattr(error, field, None) or ""


def _parse(url: str) -> URL:
    with suppress(ArgumentError, ValueError):
        parsed = make_url(url)
        if parsed.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
            if "@" in f"{parsed.host}{parsed.database}":  # The rest of the password would pass for a name.
                raise StoreError("--database has more than one @: write one in a password as %40")
            return parsed.set(drivername="postgresql+psycopg")
        if parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return parsed
    raise StoreError("--database is not a database URL: give sqlite:///PATH or postgresql://USER@HOST/NAME")


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """The column is one of the list that is bound to `name`."""
    return column.in_(bindparam(name, expanding=True))


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
