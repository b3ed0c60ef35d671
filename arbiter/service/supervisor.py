"""`arbiter serve`: start the service's processes, start each again if it dies, and stop them all.

The supervisor loads the code once and forks the roles, which so share most of their memory, and start again
at once. It loads the numba detector just before the first worker, so that nothing else waits for that. It
holds no thread, connection or secret key that a fork could inherit.
"""

import importlib
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from arbiter.errors import ArbiterError
from arbiter.service import child, key_process, logs, private_redis, record, roles, startup
from arbiter.service.child import Child
from arbiter.settings import Settings
from workers import jobs
from workers.bus import Bus
from workers.store import Store, StoreLost, open_store
from workers.store.ratings import anchors

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.1
_SHARED_MODULES = (
    "arbiter.watcher.watcher",
    "arbiter.publisher.publisher",
    "arbiter.web.app",
    "workers.worker",
)

Demo = Callable[[Settings], Awaitable[None]]


class _Stopped(Exception):
    """By a signal."""


def serve(settings: Settings, demo: Demo | None = None) -> None:
    """Run the service until a signal stops it. The `demo` gets the settings with everything filled in."""
    child.reserve_standard_descriptors()
    logs.configure("supervisor", settings.log_format)
    # These come before a conversion, which loads numba too.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each core.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # numba would load its BLAS for nothing.
    record.join_service(settings, record.database_url(settings))  # Here, Ctrl-C can still end a conversion.
    with suppress(_Stopped), ExitStack() as stack:
        _Supervisor(settings, stack).run(demo)


class _Supervisor:
    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        """Closing `stack` stops what was started, the latest first."""
        self._settings, self._stack, self._data = settings, stack, Path(settings.data)
        self._children: list[Child] = []
        self._stopped_by: signal.Signals | None = None

    def run(self, demo: Demo | None) -> None:
        self._catch_signals()
        listener, relay_listener = self._take_ports_and_folder()
        try:
            npub = _claim_store(self._settings)
        finally:
            self._tend(0)  # Ctrl-C also ends the process that reads the keys, which is then no failure.
        self._stack.callback(_leave_one_file, self._settings.database)
        if not self._settings.redis:
            self._start_redis()
        for module in _SHARED_MODULES:
            importlib.import_module(module)
        if relay_listener:
            self._start_relay(relay_listener)
        _announce(self._settings, npub)
        self._start_roles(listener)
        if demo:
            run = partial(roles.run_until_stopped, partial(demo, self._settings))
            self._await(self._launch("demo", run), lambda: False, "the demo failed: see the log above")
        while True:
            self._tend(_LOOK_EVERY_S)

    def _catch_signals(self) -> None:
        """A signal is only noted, so that a second Ctrl-C cannot cut the clean-up short."""

        def note(number: int, _: object) -> None:
            self._stopped_by = signal.Signals(number)

        signal.signal(signal.SIGINT, note)
        signal.signal(signal.SIGTERM, note)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            signal.signal(signal.SIGHUP, note)

    def _take_ports_and_folder(self) -> tuple[socket.socket, socket.socket | None]:
        """Gives the sockets of the API and of our own relay, and fills in the open settings."""
        settings, relay_listener = self._settings, None
        listener = self._stack.enter_context(startup.listen(settings.host, settings.port))
        if not settings.relays or settings.house or not settings.redis:
            self._stack.enter_context(startup.data_folder(self._data))
        elif not settings.sk_file:
            startup.make_data_folder(self._data)
        if not settings.relays:
            relay_listener = self._stack.enter_context(startup.listen_for_own_relay())
            settings = replace(settings, relays=[f"ws://127.0.0.1:{relay_listener.getsockname()[1]}"])
        self._settings = replace(
            settings,
            database=record.database_url(settings),
            sk_file=settings.sk_file or str(self._data / "key.json"),
            port=listener.getsockname()[1],
        )
        return listener, relay_listener

    def _start_redis(self) -> None:
        url, command = private_redis.url(self._data), private_redis.command(self._data)
        while not private_redis.make_way(self._data):  # One that is left over would pass for ours.
            self._tend(child.POLL_S)
        redis = self._launch("redis", partial(private_redis.become, self._data, command))
        self._await(redis, partial(private_redis.is_up, self._data), private_redis.start_failure(self._data))
        with startup.store_errors(), Bus(url) as bus:
            bus.check_usable()
        self._settings = replace(self._settings, redis=url)

    def _start_relay(self, listener: socket.socket) -> None:
        relay = self._launch("relay", partial(roles.run_relay, self._settings, listener), [listener.fileno()])
        failure = "the arbiter's own relay did not start: see the log above"
        self._await(relay, partial(_answers, listener.getsockname()), failure)

    def _start_roles(self, listener: socket.socket) -> None:
        settings, started = self._settings, list[Child]()
        self._stack.callback(child.stop, started)

        def start(role: str, run: Callable[[Settings], None], descriptors: Collection[int] = ()) -> None:
            started.append(Child(role, partial(run, settings), settings.log_format, descriptors))
            self._children.append(started[-1])
            self._tend(0)

        start("watcher", roles.run_watcher)
        start("publisher", roles.run_publisher)
        start("api", partial(roles.run_api, listener=listener), [listener.fileno()])
        jobs.warm_up()
        start("disputes", partial(roles.run_worker, disputes_only=True))
        for _ in range(max(settings.workers - 1, 1)):
            start("worker", roles.run_worker)
        if settings.house:
            start("house", roles.run_house)

    def _launch(self, role: str, run: Callable[[], None], descriptors: Collection[int] = ()) -> Child:
        started = Child(role, run, self._settings.log_format, descriptors)
        self._stack.callback(child.stop, [started])
        started.start()
        return started

    def _await(self, started: Child, is_up: Callable[[], bool], failure: str) -> None:
        """Its death is a failure until it is up. From then on, it is started again."""
        while not is_up():
            if started.reap() is not None:
                raise ArbiterError(failure)
            self._tend(child.POLL_S)
        self._children.append(started)

    def _tend(self, then_rest_s: float) -> None:
        if self._stopped_by:
            log.info("stopping", extra={"signal": self._stopped_by.name})
            raise _Stopped
        for each in self._children:
            each.keep_alive()
        time.sleep(then_rest_s)


def _claim_store(settings: Settings) -> str:
    """Check that it suits the keys and the settings, and record them. Gives the arbiter's npub."""
    with startup.store_errors(), open_store(settings.database) as store:
        startup.check_key_is_not_missing(store, settings)
        (public_key,) = key_process.load_or_make([Path(settings.sk_file)])
        store.claim_for(public_key.pubkey)
        anchors.set_house(store, _house_bots(Path(settings.data)) if settings.house else [])
        startup.share_settings(store, settings)
        if settings.watcher_sk_file:
            watcher_sk_file = Path(settings.watcher_sk_file)
            if not watcher_sk_file.exists():
                raise ArbiterError(f"there is no {watcher_sk_file}: make it with `arbiter keygen`")
            startup.check_watcher_key(store, key_process.load_or_make([watcher_sk_file])[0].pubkey)
    return public_key.npub


def _leave_one_file(database: str) -> None:
    """The last connection to close folds SQLite's log into the file, so that a plain copy of it is whole."""
    with suppress(StoreLost), Store(database) as store:
        store.flush()


def _house_bots(data: Path) -> list[anchors.HouseBot]:
    from arbiter.agents.gomoku.residents import residents_of

    bots = residents_of(data)
    keys = key_process.load_or_make([bot.key_file for bot in bots])
    return [
        anchors.HouseBot(key.pubkey, bot.name, bot.number, bot.level.rating)
        for bot, key in zip(bots, keys, strict=True)
    ]


def _answers(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=0.1) as probe:
        probe.sendall(b"OPTIONS / HTTP/1.0\r\n\r\n")
        return bool(probe.recv(1))
    return False


def _announce(settings: Settings, npub: str) -> None:
    """An output that is full, or that nobody reads any more, is no reason not to rule."""
    lines = (
        f"Arbiter  {npub}{'  (dry run: nothing is published)' if settings.dry_run else ''}\n"
        f"Relays   {' '.join(settings.relays)}\n"
        f"URL      {settings.local_url}\n"
    )
    with suppress(OSError):
        os.write(1, lines.encode())  # `print` would keep them in a buffer, for every child to inherit.
