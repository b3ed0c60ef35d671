"""What a process checks and claims before it starts, each with a one-line error that says what to do."""

import errno
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.service import private_redis
from arbiter.service.lease import LEASE_S
from arbiter.settings import Settings
from engine.evidence import DAY_S
from workers.health import ROLES
from workers.store import FORMAT_VERSION, Store, StoreError, StoreLost, budget, locks, migration

_PORT_TRIES = 10  # The children of a supervisor that was just killed need a moment to let go.


def make_data_folder(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ArbiterError(
            f"cannot make the folder {data} ({error.strerror}): choose another --data"
        ) from None


class FolderInUse(ArbiterError):
    """Another process has this data folder's private Redis."""


@contextmanager
def data_folder(data: Path) -> Iterator[None]:
    make_data_folder(data)
    try:
        lock = FileLock(data / "service.lock").acquire(blocking=False)
    except Timeout:
        raise FolderInUse(f"another arbiter is using {data}: stop it, or choose another --data") from None
    except OSError as error:
        raise ArbiterError(f"cannot write in {data} ({error.strerror}): choose another --data") from None
    with lock:
        yield


@contextmanager
def private_redis_url(data: Path) -> Iterator[str]:
    """That of the running service's Redis, or of one that is started for the occasion."""
    with ExitStack() as stack:
        with suppress(FolderInUse):
            stack.enter_context(data_folder(data))
            stack.enter_context(private_redis.running(data))
        yield private_redis.url(data)


def python_command(module: str, *arguments: str) -> list[str]:
    # -P: a folder named `engine` or `workers` in the working directory must not shadow ours.
    return [sys.executable, "-P", "-m", module, *arguments]


def check_key_is_not_missing(settings: Settings) -> None:
    """A new key would be refused by a store that has one, and its file would be in the right key's way."""
    with store_errors(settings.redis), open_store(settings.redis) as store:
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


def local_relay_url() -> str:
    """The usual one, which the other commands use by default, unless its port is taken."""
    try:
        probe = socket.create_server(("127.0.0.1", urls.LOCAL_PORT))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return f"ws://127.0.0.1:{probe.getsockname()[1]}"


def check_dispute_wait(settings: Settings) -> None:
    if settings.policy.dispute_wait_s != DAY_S and not all(map(urls.is_loopback, settings.relays)):
        raise ArbiterError(
            "--dispute-wait is only for relays on loopback: elsewhere an early ruling is wrong"
        )


@contextmanager
def store_errors(url: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise ArbiterError(str(error)) from None
    except StoreLost as error:
        reason = str(error).rstrip(".")
        raise ArbiterError(
            f"cannot use Redis at {without_password(url)} ({reason}): start it, or check --redis"
        ) from None


def open_store(url: str) -> Store:
    with store_errors(url):
        return migration.open_store(url)


def check_no_old_release_runs(url: str) -> None:
    """Opening its store would convert it, and the old processes would go on writing the old format."""
    with Store(url) as store:
        is_old = int(store.meta("format") or FORMAT_VERSION) < FORMAT_VERSION
        if is_old and any(locks.is_held(store, role) for role in ROLES):
            raise ArbiterError(
                "an older release is running on this store, which this one would convert: "
                f"use that release's command, or stop it and try again in {LEASE_S} seconds"
            )


def prepare_store(settings: Settings, *, pubkey: str | None = None, reads_relays: bool = False) -> None:
    """Check that the store suits these settings, and record those that every process must share."""
    store = open_store(settings.redis)
    with store_errors(settings.redis), store:
        if pubkey:
            store.claim_for(pubkey)
        note_sources(store, settings)
        if reads_relays:
            share_settings(store, settings)


def check_watcher_key(settings: Settings, pubkey: str) -> None:
    """The watcher reads what strangers send, so it must not hold the key that signs rulings."""
    with store_errors(settings.redis), open_store(settings.redis) as store:
        if pubkey == store.meta("pubkey"):
            raise ArbiterError(
                "--watcher-sk-file holds the arbiter's key: make another with `arbiter keygen`"
            )


def note_sources(store: Store, settings: Settings) -> None:
    for url in sorted(settings.relays, key=urls.is_loopback):
        store.note_source(loopback=urls.is_loopback(url))


def share_settings(store: Store, settings: Settings) -> None:
    store.set_policy(settings.policy, time.time())
    budget.set_max_bytes(store, settings.max_store_bytes)


def without_password(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
