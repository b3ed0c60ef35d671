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
    """A file, a link to one, a pipe, a device, or standard output for `-`."""
    with _named_errors(name):
        if name == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif _is_stream(name):
            with Path(name).open("ab") as stream:
                yield stream
        else:
            with _replacing(name) as path, path.open("wb") as file:
                yield file


@contextmanager
def building(name: str) -> Iterator[Path]:
    """The same for a writer that needs a new file of its own."""
    with _named_errors(name):
        if _is_stream(name):
            with TemporaryDirectory() as folder:
                yield Path(folder, "output")
                with Path(folder, "output").open("rb") as built, writing(name) as stream:
                    shutil.copyfileobj(built, stream)
        else:
            with _replacing(name) as path:
                yield path


def _is_stream(name: str) -> bool:
    is_ours = name in ("-", "/dev/stdout") or name.startswith("/dev/fd/")
    return is_ours or (Path(name).exists() and not Path(name).is_file())


@contextmanager
def _replacing(name: str) -> Iterator[Path]:
    """A file is replaced only once the new one is whole and on the disk, and keeps its mode and its owner."""
    target = Path(os.path.realpath(name))
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as private_folder:
        partial = Path(private_folder, target.name)
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
            with suppress(PermissionError):  # Only root may give a file away.
                os.chown(partial, target.stat().st_uid, target.stat().st_gid)
        partial.replace(target)


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArbiterError(f"cannot write {name}: {error.strerror}") from None
