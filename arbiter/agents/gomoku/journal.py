"""What one key has signed and seen, on disk, so that it holds across commands, crashes and processes.

    <pubkey>/<match id>.json   a `Page`, read and written under that match's lock
    <pubkey>/published         an empty file, touched at each publish

An event is written down before it is sent. Whatever happens next, the same bytes are sent again and
no rival to them is signed.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import msgspec
from filelock import AsyncFileLock, Timeout

from arbiter.errors import ArbiterError
from engine import jsontext
from engine.events import Event

VERSION = 1
_LOCK_TIMEOUT_S = 300


class Page(msgspec.Struct, kw_only=True):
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


def default_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "commons-arbiter/gomoku"


class Journal:
    def __init__(self, folder: Path, pubkey: str) -> None:
        self._folder = folder / pubkey
        self._queue = asyncio.Lock()  # A file lock is polled, so it does not serve in order.

    @asynccontextmanager
    async def open(self, match_id: str) -> AsyncIterator[Page]:
        """The match's page, which nobody else can open meanwhile."""
        async with self._locked(match_id):
            yield self._load(self._folder / f"{match_id}.json")

    def save(self, match_id: str, page: Page) -> None:
        draft = self._folder / f"{match_id}.draft"
        with self._explained(), draft.open("w", encoding="ascii") as file:
            file.write(jsontext.dumps(page))
            file.flush()
            os.fsync(file.fileno())
            draft.replace(draft.with_suffix(".json"))

    @asynccontextmanager
    async def turn_to_publish(self, spacing_s: float) -> AsyncIterator[None]:
        """Wait until `spacing_s` has passed since any process last published with this key."""
        stamp = self._folder / "published"
        async with self._queue, self._locked(stamp.name):
            if stamp.exists():
                await asyncio.sleep(min(stamp.stat().st_mtime + spacing_s - time.time(), spacing_s))
            self._touch(stamp)  # Also beforehand, in case we are killed.
            try:
                yield
            finally:
                self._touch(stamp)

    def _touch(self, path: Path) -> None:
        with self._explained():
            path.touch()
            os.utime(path, (time.time(), time.time()))  # The file system's own clock lags.

    def _load(self, path: Path) -> Page:
        try:
            with self._explained():
                page = (
                    msgspec.convert(jsontext.loads(path.read_text("utf-8-sig")), Page)
                    if path.exists()
                    else Page()
                )
        except ValueError:
            raise ArbiterError(
                f"the journal {path} is damaged: remove it once the relays hold all your moves"
            ) from None
        if page.version != VERSION:
            raise ArbiterError(f"the journal {path} has format {page.version}: upgrade commons-arbiter")
        return page

    @asynccontextmanager
    async def _locked(self, name: str) -> AsyncIterator[None]:
        lock = AsyncFileLock(self._folder / f"{name}.lock", timeout=_LOCK_TIMEOUT_S, run_in_executor=False)
        with self._explained():
            self._folder.mkdir(parents=True, exist_ok=True)
            await lock.acquire()
        try:
            yield
        finally:
            await lock.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise ArbiterError(f"another command still holds {error.lock_file}: let it finish") from None
        except OSError as error:
            raise ArbiterError(
                f"cannot keep the journal in {self._folder} ({error.strerror}): set XDG_STATE_HOME"
            ) from None
