"""The Redis that the service starts for itself: no port, a private socket, and no files."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NoReturn
from urllib.parse import quote

from arbiter.errors import ArbiterError
from workers.bus import Bus

_MAX_SOCKET_PATH_BYTES = 100  # The kernel's limit is 104 or 108.
_POLL_S = 0.02
_LOCK = "redis.lock"

# Redis would not notice that whoever started it was killed. So a shell forks a watchdog, and then becomes
# Redis. The watchdog stops it when standard input closes, which the kernel does even after a kill -9.
_WITH_WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill $$ 2>/dev/null) & exec "$@"'


def find_server() -> str:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise ArbiterError(
            "no redis-server or valkey-server is on PATH: install one (ops/run does), or give --redis"
        )
    return server


def socket_path(data: Path) -> Path:
    path = data.resolve() / "redis.sock"
    if len(bytes(path)) <= _MAX_SOCKET_PATH_BYTES:
        return path
    folder = Path(tempfile.gettempdir()) / f"arbiter-{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise ArbiterError(f"the path of {data} is too long for a socket: give a shorter --data")
    return folder / path.name


def url(data: Path) -> str:
    return f"unix://{quote(str(socket_path(data)))}"


def command(data: Path, **more_options: str) -> list[str]:
    """Run it in its own group, with a pipe as standard input and `_take_lock`'s file as standard output."""
    options = {
        "port": "0",
        "unixsocket": str(socket_path(data)),
        "unixsocketperm": "600",
        "dir": str(data.resolve()),
        "save": "",
        "logfile": str(data.resolve() / "redis.log"),
        "loglevel": "warning",
    } | more_options
    arguments = (word for name, value in options.items() for word in (f"--{name}", value))
    return ["/bin/sh", "-c", _WITH_WATCHDOG, "redis-watchdog", find_server(), *arguments]


def is_up(data: Path) -> bool:
    with Bus(url(data)) as bus:
        return bus.is_up()


def become(data: Path, arguments: list[str]) -> NoReturn:
    """Turn this process, whose standard input is a pipe, into the server."""
    with _take_lock(data) as lock:
        os.dup2(lock.fileno(), 1)
        os.execv(arguments[0], arguments)


def make_way(data: Path) -> bool:
    """Whether no server runs in this folder. One that is left over is told to stop."""
    with (data / _LOCK).open("wb") as lock:
        return _try_to_take(lock, data)


def _take_lock(data: Path) -> IO[bytes]:
    """The server inherits this lock, so two never share the socket."""
    lock = (data / _LOCK).open("wb")
    while not _try_to_take(lock, data):
        time.sleep(_POLL_S)
    return lock


def _try_to_take(lock: IO[bytes], data: Path) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    with Bus(url(data)) as bus:
        bus.shut_down()
    return False


def start_failure(data: Path) -> str:
    return f"the arbiter's own redis did not start: see {data / 'redis.log'}, and docs/recovery.md"


def old_files(data: Path) -> list[Path]:
    """Where releases before 2.0 had this Redis keep their store: a folder, or before Redis 7, one file."""
    return [path for path in (data / "appendonlydir", data / "appendonly.aof") if path.exists()]


@contextmanager
def on_a_copy_of_old_files(data: Path) -> Iterator[str]:
    """Gives its URL. Redis would change the files that it loads. Take the data folder's lock first."""
    lock = _take_lock(data)
    copy = data.resolve() / "converting"
    options = {"dir": str(copy), "appendonly": "yes", "auto-aof-rewrite-percentage": "0"}
    arguments = command(data, **options)
    try:
        _copy_old_files(data, copy)
        with subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=lock, start_new_session=True
        ) as server:
            while not is_up(data):
                if server.poll() is not None:
                    raise ArbiterError(start_failure(data))
                time.sleep(_POLL_S)
            yield url(data)
    finally:
        shutil.rmtree(copy, ignore_errors=True)
        lock.close()


def _copy_old_files(data: Path, copy: Path) -> None:
    shutil.rmtree(copy, ignore_errors=True)  # Of a conversion that was killed.
    try:
        copy.mkdir()
        for path in old_files(data):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy / path.name)
    except OSError:
        raise ArbiterError(
            f"cannot copy the old store to {copy}: converting it needs that much space"
        ) from None
