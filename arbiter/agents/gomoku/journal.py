"""What one key has signed and seen, on disk, so that it holds across commands, crashes and processes.

Each match has a file, read and written under its own lock. An event is written down before it is sent.
Whatever happens next, the same bytes are sent again and no rival to them is signed.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.errors import ArbiterError
from engine import jsontext
from engine.events import Event

VERSION = 1


class JournalEntry(msgspec.Struct, kw_only=True):
    """One match, as one player knows it."""

    version: int = VERSION
    signed: list[Event] = []
    counted: list[Event] = []
    """Others' events that count. A relay may drop them, but the record does not (E5)."""
    seen: dict[str, float | None] = {}
    """Null for an event that was there at our first look."""
    read_at: float | None = None
    read_from: list[str] = []
    """At `read_at`, these relays held no event that is not in `seen`."""


class Journal:
    def __init__(self, home: str | Path | None, pubkey: str, spacing_s: float) -> None:
        self._folder = KeyFolder(Path(home or state_home()), pubkey, spacing_s)
        self._queue = asyncio.Lock()  # A file lock is polled, so it does not serve in order.

    @asynccontextmanager
    async def open(self, match_id: str) -> AsyncIterator[JournalEntry]:
        """The match's entry, which nobody else can open meanwhile."""
        async with self._folder.locked(match_id):
            yield self._load(f"gomoku-{match_id}.json")

    def save(self, match_id: str, entry: JournalEntry) -> None:
        self._folder.write(f"gomoku-{match_id}.json", jsontext.dumps(entry))

    @asynccontextmanager
    async def turn_to_publish(self) -> AsyncIterator[None]:
        async with self._queue, self._folder.turn_to_publish():
            yield

    def _load(self, name: str) -> JournalEntry:
        data, path = self._folder.read(name), self._folder.path / name
        try:
            entry = (
                JournalEntry()
                if data is None
                else msgspec.convert(jsontext.loads(data.decode("utf-8-sig")), JournalEntry)
            )
        except ValueError:
            raise ArbiterError(
                f"the journal {path} is damaged: remove it once the relays hold all your moves"
            ) from None
        if entry.version != VERSION:
            raise ArbiterError(f"the journal {path} has format {entry.version}: upgrade commons-arbiter")
        return entry
