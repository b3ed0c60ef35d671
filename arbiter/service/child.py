"""The supervisor's children: `python -m arbiter.service.child relay LISTENER_FD`, and `… roles LISTENER_FD`.

The second is the *warm parent*. It loads the code once, and forks the watcher, the publisher, the API, the
workers and the resident bots, which so share most of their memory, and start again at once if they die. It
loads the numba detector just before the first worker, so that nothing else waits for that. It has no thread,
connection or secret key that a fork could inherit.

The settings come as one line on standard input, where other users cannot see a password. The supervisor
then holds that pipe open. When it closes, even by kill -9, every process stops.
"""

import gc
import importlib
import logging
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import msgspec

from arbiter.retry import backoff_s
from arbiter.service import logs, roles
from arbiter.service.roles import RESTARTS
from arbiter.settings import Settings
from workers import jobs

log = logging.getLogger("arbiter.service.child")

_PATIENCE_S = 3
_SHARED_MODULES = (
    "arbiter.watcher.watcher",
    "arbiter.publisher.publisher",
    "arbiter.web.app",
    "workers.worker",
)


class _Fork:
    """One role's process, and when to start the next."""

    def __init__(self, role: str, run: Callable[[str], None]) -> None:
        self._role, self._run = role, run
        self._failures = 0
        self.start_at = 0.0
        self.process: BaseProcess | None = None

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.process and not self.process.is_alive():
            status, self.process = self.process.exitcode, None
            log.warning("a process ended; starting it again", extra={"child": self._role, "status": status})
            self._failures = 1 if now - self.start_at > RESTARTS.steady_after_s else self._failures + 1
            self.start_at = now + backoff_s(self._failures, RESTARTS.first_wait_s, RESTARTS.longest_wait_s)
        if self.process is None and now >= self.start_at:
            gc.freeze()  # A collection writes to every object that it visits, which would unshare its page.
            self.start_at = now
            self.process = multiprocessing.get_context("fork").Process(target=self._run, args=[self._role])
            self.process.start()


def _fork_roles(settings: Settings, listener: socket.socket, lifeline: int) -> None:
    def run(role: str) -> None:
        _become(role, settings, lifeline)
        if role != "api":
            listener.close()
        match role:
            case "watcher":
                roles.run_watcher(settings)
            case "publisher":
                roles.run_publisher(settings)
            case "api":
                roles.run_api(settings, listener)
            case "house":
                roles.run_house(settings)
            case _:
                roles.run_worker(settings, disputes_only=role == "disputes")

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each core.
    for module in _SHARED_MODULES:
        importlib.import_module(module)
    forks = [_Fork(role, run) for role in ("watcher", "publisher", "api")]
    for fork in forks:
        fork.keep_alive()
    sys.modules["scipy"] = None  # type: ignore[assignment]  # numba would load its BLAS, for nothing.
    jobs.warm_up()
    forks += [_Fork(role, run) for role in ("disputes", *["worker"] * max(settings.workers - 1, 1))]
    if settings.house:
        forks.append(_Fork("house", run))

    ready: list[object] = []
    while lifeline not in ready:
        for fork in forks:
            fork.keep_alive()
        running = [fork.process.sentinel for fork in forks if fork.process]
        timeout_s = None if len(running) == len(forks) else RESTARTS.first_wait_s
        ready = list(multiprocessing.connection.wait([lifeline, *running], timeout_s))
    for process in multiprocessing.active_children():
        process.join()


def _become(role: str, settings: Settings, lifeline: int) -> None:
    def stop_with_supervisor() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_PATIENCE_S)
        os._exit(1)

    with suppress(OSError):  # The name that `top` shows, on Linux.
        Path("/proc/self/comm").write_text(role)
    logs.configure(role, settings.log_format)
    threading.Thread(target=stop_with_supervisor, daemon=True).start()


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line:
        return
    settings = msgspec.json.decode(line, type=Settings)
    lifeline = os.dup(sys.stdin.fileno())  # multiprocessing closes a fork's standard input.
    listener = socket.socket(fileno=int(sys.argv[2]))
    if sys.argv[1] == "relay":
        _become("relay", settings, lifeline)
        roles.run_relay(settings, listener)
    else:
        logs.configure("supervisor", settings.log_format)
        _fork_roles(settings, listener, lifeline)
        os._exit(0)  # Unloading numba is slow, and nothing is left to save.


if __name__ == "__main__":
    main()
