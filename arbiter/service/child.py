"""The entry point of a supervised process: `python -m arbiter.service.child ROLE [LISTENER_FD]`.

The settings come as one line on standard input, where other users cannot see a Redis password. The
supervisor then holds that pipe open. When it closes, even by kill -9, the child stops.
"""

import os
import signal
import socket
import sys
import threading
import time

import msgspec

from arbiter.service import logs, roles
from arbiter.settings import Settings

_PATIENCE_S = 3


def _stop_with_supervisor() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_PATIENCE_S)
    os._exit(1)


def main() -> None:
    role = sys.argv[1]
    line = sys.stdin.buffer.readline()
    if not line:
        return
    settings = msgspec.json.decode(line, type=Settings)
    logs.configure(role, settings.log_format)
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    match role:
        case "relay":
            roles.run_relay(settings)
        case "watcher":
            roles.run_watcher(settings)
        case "publisher":
            roles.run_publisher(settings)
        case "api":
            roles.run_api(settings, socket.socket(fileno=int(sys.argv[2])))
        case _:
            roles.run_worker(settings, disputes_only=role == "disputes")


if __name__ == "__main__":
    main()
