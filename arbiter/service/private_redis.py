"""The Redis that the service starts for itself: no port, a private socket, and AOF on."""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from arbiter.errors import ArbiterError
from workers.store import server as redis_server

_MAX_SOCKET_PATH_BYTES = 100  # The kernel's limit is 104 or 108.
_POLL_S = 0.02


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


def _command(data: Path) -> list[str]:
    options = {
        "port": "0",
        "unixsocket": str(socket_path(data)),
        "unixsocketperm": "600",
        "dir": str(data.resolve()),
        "appendonly": "yes",
        "save": "",
        "maxmemory-policy": "noeviction",
        "logfile": "redis.log",
        "loglevel": "warning",
    }
    return [find_server(), *(word for name, value in options.items() for word in (f"--{name}", value))]


def exists(data: Path) -> bool:
    return any(data.glob("appendonly*"))


def is_up(data: Path) -> bool:
    return redis_server.is_up(url(data))


@contextmanager
def running(data: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start it, and stop it on the way out. The caller must have the data folder's lock."""
    with (data / "redis.lock").open("w") as lock:
        # The server inherits the lock, so one that outlived its keeper is found, and never shares the files.
        while not _try_lock(lock.fileno()):
            redis_server.shut_down(url(data))
            time.sleep(_POLL_S)
        with subprocess.Popen(_command(data), stdin=subprocess.DEVNULL, pass_fds=[lock.fileno()]) as server:
            try:
                while not is_up(data):
                    if server.poll() is not None:
                        raise ArbiterError(f"the arbiter's own redis did not start: see {data / 'redis.log'}")
                    time.sleep(_POLL_S)
                yield server
            finally:
                server.terminate()


def keep_running(data: Path) -> None:
    """Be the server's parent until either stops. Redis alone would not notice a dead supervisor."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with running(data) as server:
            server.wait()
    except ArbiterError:
        sys.exit(1)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
