"""Finding the database that a command means, and bringing an earlier release's store into it."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from arbiter.errors import ArbiterError
from arbiter.service import private_redis, startup
from arbiter.service.lease import LEASE_S
from arbiter.settings import Settings, default_data
from arbiter.text import progress
from workers import backup, claims, old_formats, ratings
from workers.bus import Bus, BusLost
from workers.store import Store, judging, open_store, sqlite_url
from workers.store.store import format_of

log = logging.getLogger(__name__)

_CONVERSION_LOCK_S = 30


def database_url(settings: Settings) -> str:
    return settings.database or sqlite_url(Path(settings.data).resolve() / "arbiter.db")


def find_database(settings: Settings) -> str:
    """For all but `serve`. Given only `--redis`, it is the file of this machine's service on that Redis."""
    if settings.redis and not settings.database and settings.data == default_data():
        with suppress(BusLost), Bus(settings.redis) as bus:
            claim = claims.claim_on(bus)
            if claim and claim.path and Path(claim.path).exists():
                return sqlite_url(Path(claim.path))
    return database_url(settings)


def exists(url: str) -> bool:
    """Whether it has our tables. Asking makes neither them nor a file."""
    with Store(url) as store:
        return not (store.path and _is_missing(store.path)) and format_of(store) is not None


def _is_missing(path: Path) -> bool:
    try:
        return not path.exists()
    except OSError as error:
        raise ArbiterError(f"cannot read {path}: {error.strerror}") from None


def has_old_store(settings: Settings) -> bool:
    if not settings.redis:
        return bool(private_redis.old_files(Path(settings.data)))
    with Bus(settings.redis) as bus:
        return old_formats.holds_a_store(bus)


def no_store(url: str) -> ArbiterError:
    return ArbiterError(f"there is no store in {Store(url).name}: check --data, or give --database")


@contextmanager
def opened(settings: Settings, *, create: bool = False) -> Iterator[Store]:
    """For a command. It works whether the service is running or not, and needs Redis only to convert."""
    with startup.store_errors():
        url = find_database(settings)
        prepare(settings, url, create=create)
        with open_store(url) as store:
            yield store


def prepare(settings: Settings, url: str, *, create: bool) -> None:
    """Make the database, convert what an earlier release left, and refuse a Redis that serves another."""
    claim, conversion, is_new = None, None, True
    if settings.redis:
        with suppress(BusLost), Bus(settings.redis) as bus:
            claim = claims.claim_on(bus)
    if exists(url):
        with open_store(url) as store:
            claims.check_claim(store, claim)
            conversion, is_new = store.meta("conversion"), False
    elif claim:
        raise claims.serves_another(claim)

    has_old = False
    with suppress(*([] if is_new or conversion == "begun" else [BusLost])):
        has_old = conversion != "done" and has_old_store(settings)
    if conversion == "begun" and not has_old:
        raise ArbiterError("a conversion was cut short: give the same --data and --redis again to finish it")
    if is_new and not (create or has_old):
        raise no_store(url)
    if is_new and not settings.database:
        startup.make_data_folder(Path(settings.data))
    with ExitStack() as stack:
        old_redis = stack.enter_context(_old_redis(settings)) if has_old else None
        store = stack.enter_context(open_store(url))
        if old_redis:
            _convert(old_redis, store)


def join_service(settings: Settings, url: str) -> None:
    """For `serve` and each part that runs alone. Only `serve` may be without `--redis`."""
    startup.check_dispute_wait(settings)
    with startup.store_errors():
        if settings.redis:
            with Bus(settings.redis) as bus:
                bus.check_usable()
                _await_old_release(bus)
        prepare(settings, url, create=True)
        with open_store(url) as store, Bus(settings.redis or private_redis.url(Path(settings.data))) as bus:
            store.check_writable()
            claims.check_no_other_service_runs(store, bus)
            if settings.redis:
                claims.claim_redis(store, bus)


def _await_old_release(bus: Bus) -> None:
    """The locks of one that was killed take a moment to expire."""
    give_up_at = time.monotonic() + LEASE_S + 1
    while old_formats.is_running(bus):
        if time.monotonic() > give_up_at:
            raise ArbiterError(old_formats.STILL_RUNNING)
        time.sleep(0.1)


@contextmanager
def _old_redis(settings: Settings) -> Iterator[Bus]:
    if settings.redis:
        with Bus(settings.redis) as bus:
            _await_old_release(bus)
            yield bus
        return
    data = Path(settings.data)
    with startup.data_folder(data), private_redis.on_a_copy_of_old_files(data) as url, Bus(url) as bus:
        yield bus


def _convert(bus: Bus, store: Store) -> None:
    with bus.lock("conversion", _CONVERSION_LOCK_S) as lock:
        if store.meta("conversion") == "done":  # Another process did it while we waited.
            return
        old = old_formats.OldStore(bus)
        log.info("converting the store of an earlier release", extra={"database": store.name})
        with progress("Converting", old.size()) as advance:

            def on_progress(amount: int) -> None:
                lock.reacquire()
                advance(amount)

            old.convert(store, time.time(), on_progress)
    log.info("converted; the old data is unchanged, and is no longer used")
    judge_and_rate(store)


def judge_and_rate(store: Store) -> None:
    with progress("Judging", judging.due_count(store, time.time())) as advance:
        backup.judge_waiting(store, time.time, advance)
    with progress("Rating", None):
        ratings.finish(store, time.time())
