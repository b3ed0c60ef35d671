"""One key's private folder, which carries its games and its spacing across commands and crashes.

    werewolf-<game id>.json   a hosted game's state
    joined-<game id>.txt      the host of a Werewolf game that the key signed up for
    heard-<game id>.txt       the speeches that `wait` has given it
    gomoku-<match id>.json    a match's entry in the journal
    unsent-challenges.json    its Gomoku challenges that no relay has taken yet
    _published                when the key last published, in either game; empty while it is publishing

A game's file is read and written under a lock of its own.
"""

import asyncio
import os
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from filelock import AsyncFileLock, Timeout

from arbiter.errors import ArbiterError
from arbiter.relay.pacing import Slot
from arbiter.relay.silences import Silences

_LOCK_TIMEOUT_S = 600
_STAMP = "_published"


def state_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "commons-arbiter"


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old or the new. Only its owner can read it."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(handle, "w", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


class KeyFolder:
    def __init__(self, home: Path, pubkey: str, spacing_s: float) -> None:
        self.path = home / pubkey
        self.spacing_s = spacing_s
        self.silences = Silences(home)
        """Shared by all the keys in `home`."""
        self._publishing = asyncio.Lock()  # A file lock is polled, so it does not serve in order.

    def read(self, name: str) -> bytes | None:
        with self._explained():
            return (self.path / name).read_bytes() if (self.path / name).exists() else None

    def write(self, name: str, text: str) -> None:
        with self._explained():
            write_whole(self.path / name, text)

    def remove(self, *names: str) -> None:
        with self._explained():
            for name in names:
                (self.path / name).unlink(missing_ok=True)

    @asynccontextmanager
    async def locked(self, name: str) -> AsyncIterator[None]:
        lock = AsyncFileLock(self.path / f"{name}.lock", timeout=_LOCK_TIMEOUT_S, run_in_executor=False)
        with self._explained():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            await lock.acquire()
        try:
            yield
        finally:
            await lock.release()

    async def until_slot_is_free(self) -> None:
        """Wait until the spacing has passed since any process last published with this key.

        The stamp is a time of day, as no monotonic clock outlasts a reboot. So it is trusted only to
        shorten the wait, which is never longer than one spacing.
        """
        stamp = self.read(_STAMP)
        if stamp is None:
            return
        # An empty stamp means a process that was killed, and may have published up to this moment.
        since_s = time.time() - int(stamp) / 1e9 if stamp.isdigit() else 0
        slot = Slot()
        slot.block_for(self.spacing_s - max(since_s, 0))
        await slot.until_free()

    @asynccontextmanager
    async def turn_to_publish(self) -> AsyncIterator[None]:
        """Every agent publishes inside this, so that all processes with this key share one slot."""
        async with self._publishing, self.locked(_STAMP):
            await self.until_slot_is_free()
            self._stamp("")
            try:
                yield
            finally:
                self._stamp(str(time.time_ns()))

    def _stamp(self, text: str) -> None:
        with self._explained():
            (self.path / _STAMP).write_text(text, encoding="ascii")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise ArbiterError(f"another command has held {error.lock_file} for too long: end it") from None
        except OSError as error:
            message = f"cannot use {self.path} ({error.strerror}): set XDG_STATE_HOME to another folder"
            raise ArbiterError(message) from None
