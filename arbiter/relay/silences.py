"""Which relays were lately silent, kept in files so that the next command need not find that out again.

A note is only a hint: such a relay is still asked, but is not waited for once another has answered. So a
folder that cannot be used costs some waiting, and is no error.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

REMEMBERED_S = 120
"""Short, because a relay that is back but slow looks just the same, and a command may miss its events."""


class Silences:
    def __init__(self, home: Path, clock: Callable[[], float] = time.time) -> None:
        self._folder, self._clock = home / "silent-relays", clock

    def is_recent(self, name: str) -> bool:
        with suppress(OSError, ValueError):
            return 0 <= self._clock() - float(self._file(name).read_bytes()) < REMEMBERED_S
        return False

    def note(self, name: str) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file(name).write_text(str(self._clock()), encoding="ascii")

    def forget(self, name: str) -> None:
        with suppress(OSError):
            self._file(name).unlink()

    def _file(self, name: str) -> Path:
        return self._folder / hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:32]
