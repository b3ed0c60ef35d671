"""Backups. One is a SQLite file with every table, whichever database it came from or goes to."""

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Table, delete, func, insert, select, text, tuple_

from workers.store import schema
from workers.store.database import StoreError, StoreLost, sqlite_url
from workers.store.store import Store, format_of, open_store

_ROWS_A_STEP = 1000


def back_up(store: Store, new_file: Path, on_progress: Callable[[int], None]) -> None:
    """All from one instant, and holding up no writer. Progress is in events."""
    if store.path:
        _vacuum_into(store, new_file)
    with open_store(sqlite_url(new_file)) as copy:
        if not store.path:
            _copy_tables(store, copy, on_progress)
        copy.set_note("pulse", "", None)
        copy.rows("PRAGMA journal_mode = DELETE")  # One file, which can be read where nothing can be written.


def _vacuum_into(store: Store, new_file: Path) -> None:
    """SQLite does not say which of the two files failed. It raises `OSError` for the new one."""
    try:
        store.execute(text("VACUUM INTO :path"), {"path": str(new_file)})
    except StoreLost:
        if is_intact(store):
            raise OSError(errno.EIO, "check its disk for space and for faults") from None
        raise


def restore(backup: Store, store: Store, on_progress: Callable[[int], None]) -> None:
    """All or nothing, into a database that has never been used."""
    with store.writing(durable=True):
        if store.meta("pubkey") or store.value(select(schema.events.c.number).limit(1)):
            raise StoreError(f"the database {store.name} is in use: restore into a new one")
        _copy_tables(backup, store, on_progress)
        store.set_meta("restored_at", str(time.time()))


def is_backup(file: Path) -> bool:
    with suppress(StoreLost), Store(sqlite_url(file)) as backup:
        return format_of(backup) is not None and is_intact(backup)
    return False


def is_intact(store: Store) -> bool:
    """SQLite reads its whole file for this. PostgreSQL checks each page as it reads it."""
    return not store.path or store.value("PRAGMA quick_check(1)") == "ok"


def _copy_tables(source: Store, target: Store, on_progress: Callable[[int], None]) -> None:
    with source.reading(), target.writing(durable=True):
        for table in schema.metadata.sorted_tables:
            target.write(delete(table))
            _copy_rows(source, target, table, on_progress if table is schema.events else lambda _: None)
            numbered = table.autoincrement_column
            if numbered is not None and not target.path:
                sequence = func.pg_get_serial_sequence(table.name, numbered.name)
                target.rows(select(func.setval(sequence, func.max(numbered))))


def _copy_rows(source: Store, target: Store, table: Table, on_progress: Callable[[int], None]) -> None:
    key = list(table.primary_key)
    first_page = select(table).order_by(*key).limit(_ROWS_A_STEP)
    page = first_page
    while rows := [row._asdict() for row in source.rows(page)]:
        target.write(insert(table), rows)
        on_progress(len(rows))
        page = first_page.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))
