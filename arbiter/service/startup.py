"""What a process checks and claims before it starts, each with a one-line error that says what to do."""

import errno
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.settings import Settings
from engine.evidence import DAY_S
from workers.bus import BusLost
from workers.store import Store, StoreError, StoreLost, judging, room
from workers.store.ratings import anchors

_PORT_TRIES = 10  # The children of a supervisor that was just killed need a moment to let go.


def make_data_folder(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ArbiterError(
            f"cannot make the folder {data} ({error.strerror}): choose another --data"
        ) from None


@contextmanager
def data_folder(data: Path) -> Iterator[None]:
    make_data_folder(data)
    try:
        lock = FileLock(data / "service.lock").acquire(blocking=False)
    except Timeout:
        raise ArbiterError(f"another arbiter is using {data}: stop it, or choose another --data") from None
    except OSError as error:
        raise ArbiterError(f"cannot write in {data} ({error.strerror}): choose another --data") from None
    with lock:
        yield


def check_key_is_not_missing(store: Store, settings: Settings) -> None:
    """A new key would be refused by a store that has one, and its file would be in the right key's way."""
    pubkey = store.meta("pubkey")
    if pubkey and not os.path.lexists(settings.sk_file):
        raise ArbiterError(missing_key_advice(pubkey, Path(settings.sk_file)))


def missing_key_advice(pubkey: str, sk_file: Path) -> str:
    return (
        f"this store belongs to the key {pubkey}, but there is no {sk_file}: "
        "put that key's file there, or if it is lost, run `arbiter rotate-key`"
    )


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for tries_left in reversed(range(_PORT_TRIES)):
        try:
            return socket.create_server((host, port), family=family, backlog=512)
        except OSError as error:
            if error.errno == errno.EADDRINUSE and tries_left:
                time.sleep(0.1)
            elif error.errno == errno.EADDRINUSE:
                break
            else:
                raise ArbiterError(
                    f"cannot listen on {host} port {port} ({error.strerror}): check --host and --port"
                ) from None
    raise ArbiterError(f"port {port} is taken: stop what is using it, or choose another with --port")


def listen_for_own_relay() -> socket.socket:
    """On the port that the other commands use by default, unless it is taken.

    The supervisor holds the socket, or a service that starts at the same moment could take the port.
    """
    try:
        return socket.create_server(("127.0.0.1", urls.LOCAL_PORT), backlog=512)
    except OSError:
        return socket.create_server(("127.0.0.1", 0), backlog=512)


def check_dispute_wait(settings: Settings) -> None:
    if settings.policy.dispute_wait_s != DAY_S and not all(map(urls.is_loopback, settings.relays)):
        raise ArbiterError(
            "--dispute-wait is only for relays on loopback: elsewhere an early ruling is wrong"
        )


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except (StoreError, StoreLost) as error:
        raise ArbiterError(str(error)) from None
    except BusLost as error:
        raise ArbiterError(
            f"cannot use Redis ({str(error).rstrip('.')}): start it, or check --redis"
        ) from None


def check_watcher_key(store: Store, pubkey: str) -> None:
    """The watcher reads what strangers send, so it must not hold the key that signs rulings."""
    if pubkey == store.meta("pubkey"):
        raise ArbiterError("--watcher-sk-file holds the arbiter's key: make another with `arbiter keygen`")


def note_sources(store: Store, settings: Settings) -> None:
    for url in sorted(settings.relays, key=urls.is_loopback):
        store.note_source(loopback=urls.is_loopback(url))


def share_settings(store: Store, settings: Settings) -> None:
    """Record those that every process must agree on. They are the watcher's."""
    note_sources(store, settings)
    judging.set_policy(store, settings.policy, time.time())
    room.set_max_bytes(store, settings.max_store_bytes)
    if settings.anchors is not None:
        anchors.set_named(store, settings.anchors)
