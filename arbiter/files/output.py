"""Writing an export or a backup where the user sent it."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from arbiter.errors import ArbiterError


@contextmanager
def writing(name: str) -> Iterator[IO[bytes]]:
    """A file, a link to one, a pipe, a device, or standard output for `-`.

    A file is replaced only once the new one is whole and on the disk, and keeps its mode and its owner.
    """
    path = Path(name)
    try:
        if name == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif name.startswith("/dev/fd/") or name == "/dev/stdout" or (path.exists() and not path.is_file()):
            with path.open("ab") as stream:
                yield stream
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        raise ArbiterError(f"cannot write {name}: {error.strerror}") from None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as private_folder:
        partial = Path(private_folder, target.name)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
            with suppress(PermissionError):  # Only root may give a file away.
                os.chown(partial, target.stat().st_uid, target.stat().st_gid)
        partial.replace(target)
