"""The events of the relay on loopback, in SQLite, with replacement (NIP-01), deletion and expiry."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from engine import jsontext
from engine.events import BadEvent, Event, Filter, parse

PAGE = 500
_DELETION = 5
_NEVER = 2**62
_COLUMNS = {"ids": "id", "authors": "pubkey", "kinds": "kind"}
_AMONG = "IN (SELECT value FROM json_each(?))"
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS events (id PRIMARY KEY, pubkey, kind, date, expires, address UNIQUE, json);
CREATE TABLE IF NOT EXISTS tags (name, value, id, PRIMARY KEY (name, value, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_kind ON events (kind, date);
CREATE INDEX IF NOT EXISTS by_author ON events (pubkey, kind, date);
"""
_IS_OUTDATED = """
SELECT 1 FROM tags CROSS JOIN events USING (id)
WHERE name = 'e' AND value = quote(:id) AND kind = 5 AND pubkey = :pubkey
UNION ALL SELECT 1 FROM events WHERE address = :address AND (date > :date OR date = :date AND id < :id)
"""


class LocalEvents:
    def __init__(self, folder: Path | None) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._database = sqlite3.connect(folder / "events.db" if folder else ":memory:")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    async def take_over_from_lmdb(self) -> None:
        """Releases before 2.0 kept the events in nostr-sdk's database, in the same folder."""
        (is_done,) = self._database.execute("PRAGMA user_version").fetchone()
        if self._folder and (self._folder / "data.mdb").exists() and not is_done:
            import nostr_sdk

            nostr_sdk.uniffi_set_event_loop(asyncio.get_running_loop())  # Without it, the database hangs.
            try:
                old = await nostr_sdk.NostrLmdb.open(str(self._folder))
                events = await old.query(nostr_sdk.Filter())
            except nostr_sdk.NostrSdkError as error:
                raise OSError(str(error)) from None
            for event in events:
                with suppress(BadEvent):
                    self.add(parse(jsontext.loads(event.as_json())))
            self._database.execute("PRAGMA user_version = 1")

    def add(self, event: Event) -> str | None:
        """Why the event is not news, with NIP-01's prefix, or None if it is."""
        expiration = event.tag("expiration") or ""
        row = {
            "id": event.id,
            "pubkey": event.pubkey,
            "kind": event.kind,
            "date": event.created_at,
            "expires": int(expiration) if expiration.isdecimal() and len(expiration) < 18 else _NEVER,
            "address": _address(event),
            "json": jsontext.dumps(event),
        }
        execute = self._database.execute
        if execute("SELECT 1 FROM events WHERE id = :id", row).fetchone():
            return "duplicate: already have this event"
        if execute(_IS_OUTDATED, row).fetchone():
            return "blocked: the event has been deleted or replaced"
        if 20_000 <= event.kind < 30_000:  # Ephemeral.
            return None
        # Values are kept in quotes and ASCII, as SQLite cannot take a lone surrogate.
        names = {tag[0] for tag in event.tags if tag and isinstance(tag[0], str) and _is_letter(tag[0])}
        tags = [(name, ascii(value), event.id) for name in names for value in event.tag_values(name)]
        with self._database:
            execute("REPLACE INTO events VALUES (:id, :pubkey, :kind, :date, :expires, :address, :json)", row)
            self._database.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", tags)
            if event.kind == _DELETION:
                deletion = f"DELETE FROM events WHERE id {_AMONG} AND pubkey = ? AND kind != 5"
                execute(deletion, (jsontext.dumps(event.tag_values("e")), event.pubkey))
        return None

    def page(self, wanted: Filter) -> list[str]:
        """The newest that match, as JSON."""
        tests = ["date BETWEEN ? AND ?", "expires > ?"]
        values = [wanted.get("since", 0), wanted.get("until", _NEVER), time.time()]
        for field in (field for field in wanted if field.startswith("#")):
            tests.append(f"id IN (SELECT id FROM tags WHERE name = ? AND value {_AMONG})")
            values += [field[1:], jsontext.dumps([ascii(value) for value in wanted[field]])]
        for field in _COLUMNS.keys() & wanted.keys():
            tests.append(f"{_COLUMNS[field]} {_AMONG}")
            values.append(jsontext.dumps(wanted[field]))
        query = f"SELECT json FROM events WHERE {' AND '.join(tests)} ORDER BY date DESC, id LIMIT ?"
        limit = min(wanted.get("limit", PAGE), PAGE)
        return [text for (text,) in self._database.execute(query, [*values, limit])]


def _is_letter(name: str) -> bool:
    return len(name) == 1 and name.isascii()


def _address(event: Event) -> str | None:
    """Of the events that share one, only the latest is kept."""
    if event.kind in (0, 3) or 10_000 <= event.kind < 20_000:
        return f"{event.kind}:{event.pubkey}"
    return f"{event.kind}:{event.pubkey}:{event.tag('d') or ''!a}" if 30_000 <= event.kind < 40_000 else None
