"""What one key has signed and seen, on disk, so that it holds across commands, crashes and processes.

Each match has a file, read and written under its own lock. Every event is written down before it is
sent. Whatever happens next, the same bytes are sent again and no rival to them is signed. A challenge has
no match until a relay takes it, so meanwhile it waits in a file for all of them.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from arbiter.agents.folder import KeyFolder
from arbiter.agents.state_file import StateFile
from engine.events import Event
from engine.gomoku.protocol import ACCEPT
from engine.relay_urls import public_name

VERSION = 1


class JournalEntry(msgspec.Struct, kw_only=True):
    """One match, as one player knows it."""

    version: int = VERSION
    signed: list[Event] = []
    counted: list[Event] = []
    """Others' events that count. A relay may drop them, but the record does not (E5)."""
    seen: dict[str, float | None] = {}
    """Null for an event that was there at our first read."""
    arrived: dict[str, float] = {}
    """For the events that came from a read."""
    relays_read_at: dict[str, float] = {}
    """By relay, a moment at which it held no event that is not in `seen`."""
    has_unreported_result: bool = False
    """The client signed our win along with the move, and the program has not asked for the result yet."""
    read_at: float | None = None
    read_from: list[str] = []
    """Releases 1.0 and 1.1 wrote these two in place of `relays_read_at`."""

    def __post_init__(self) -> None:
        if self.read_at is not None:
            self.relays_read_at = dict.fromkeys(map(public_name, self.read_from), self.read_at)
        self.read_at, self.read_from = None, []


class UnsentChallenges(msgspec.Struct, kw_only=True):
    """Those that no relay is known to have taken."""

    version: int = VERSION
    challenges: list[Event] = []


_UNSENT = StateFile(
    "unsent",
    UnsentChallenges,
    version_field="version",
    version=VERSION,
    advice_if_damaged="remove it, and list your matches before you challenge again",
)
_FILE = StateFile(
    "gomoku",
    JournalEntry,
    version_field="version",
    version=VERSION,
    advice_if_damaged="remove it once the relays hold all your moves",
)


class Journal:
    def __init__(self, folder: KeyFolder) -> None:
        self.folder = folder

    @asynccontextmanager
    async def open(self, match_id: str) -> AsyncIterator[JournalEntry]:
        """The match's entry, which nobody else can open meanwhile."""
        async with self.folder.locked(match_id):
            yield self.peek(match_id)

    def peek(self, match_id: str) -> JournalEntry:
        return _FILE.load(self.folder, match_id) or JournalEntry()

    def save(self, match_id: str, entry: JournalEntry) -> None:
        _FILE.save(self.folder, match_id, entry)

    async def forget_if_unplayed(self, match_id: str) -> None:
        """An acceptance alone needs no entry, since a second one would do no harm."""
        async with self.open(match_id) as entry:
            if all(event.kind == ACCEPT for event in entry.signed):
                _FILE.remove(self.folder, match_id)

    @asynccontextmanager
    async def unsent_challenges(self) -> AsyncIterator[list[Event]]:
        """Nobody else can have them meanwhile."""
        async with self.folder.locked("challenges"):
            yield (_UNSENT.load(self.folder, "challenges") or UnsentChallenges()).challenges

    def save_unsent_challenges(self, challenges: list[Event]) -> None:
        _UNSENT.save(self.folder, "challenges", UnsentChallenges(challenges=challenges))
