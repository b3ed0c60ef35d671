"""What one key has signed and seen, on disk, so that it holds across commands, crashes and processes.

Each match has a file, read and written under its own lock. Every event but a challenge is written
down before it is sent. Whatever happens next, the same bytes are sent again and no rival to them is signed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.state_file import StateFile
from engine.events import Event

VERSION = 1


class JournalEntry(msgspec.Struct, kw_only=True):
    """One match, as one player knows it."""

    version: int = VERSION
    signed: list[Event] = []
    counted: list[Event] = []
    """Others' events that count. A relay may drop them, but the record does not (E5)."""
    seen: dict[str, float | None] = {}
    """Null for an event that was there at our first read."""
    read_at: float | None = None
    read_from: list[str] = []
    """At `read_at`, these relays held no event that is not in `seen`."""


_FILE = StateFile(
    "gomoku",
    JournalEntry,
    version_field="version",
    version=VERSION,
    advice_if_damaged="remove it once the relays hold all your moves",
)


class Journal:
    def __init__(self, home: str | Path | None, pubkey: str, spacing_s: float) -> None:
        self.folder = KeyFolder(Path(home or state_home()), pubkey, spacing_s)

    @asynccontextmanager
    async def open(self, match_id: str) -> AsyncIterator[JournalEntry]:
        """The match's entry, which nobody else can open meanwhile."""
        async with self.folder.locked(match_id):
            yield _FILE.load(self.folder, match_id) or JournalEntry()

    def save(self, match_id: str, entry: JournalEntry) -> None:
        _FILE.save(self.folder, match_id, entry)
