"""The Redis that the service starts for itself: no port, a private socket, and AOF on."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

from arbiter.errors import ArbiterError

_MAX_SOCKET_PATH_BYTES = 100  # The kernel's limit is 104 or 108.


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


def command(data: Path) -> list[str]:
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
