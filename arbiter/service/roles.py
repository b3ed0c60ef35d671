"""What each of the service's processes does. They share nothing but the database and Redis.

A role that loses either of those, or its lock, starts again from nothing, as what it remembered is no longer
proof. So recovery and start-up are the same code.
"""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from arbiter.errors import ArbiterError, first_of
from arbiter.keys import Key
from arbiter.relay.urls import is_loopback
from arbiter.service import startup
from arbiter.service.lease import Lease
from arbiter.settings import Settings
from workers import claims
from workers.bus import READ_REQUESTS, WAKE_UPS, Bus, BusLost
from workers.queue import Queues
from workers.store import Store, StoreError, StoreLost, open_store

log = logging.getLogger(__name__)

_RETRY_S = 0.5
_QUIET_S = 30
_FAULTS = BusLost, StoreLost, StoreError


class _HandedOver(Exception):
    """The store no longer belongs to the publisher's key."""


def run_watcher(settings: Settings) -> None:
    from arbiter.watcher.watcher import Watcher

    sys.setswitchinterval(0.0005)  # The thread that checks signatures needs the GIL back after each one.
    gc.set_threshold(20_000)  # A page of events is thousands of lists, none of them in a cycle.

    signer = Key.load(settings.watcher_sk_file) if settings.watcher_sk_file else None
    if signer:
        with startup.store_errors(), open_store(settings.database) as store:
            startup.check_watcher_key(store, signer.pubkey)

    async def watch(lease: Lease) -> None:
        store, bus = lease.store, lease.bus
        startup.share_settings(store, settings)  # The watcher from which we take over may have had others.
        judge_at_once, wake_publisher = Queues(store, bus).judge_at_once, partial(bus.send, WAKE_UPS)
        watcher = Watcher(store, settings, judge_at_once, wake_publisher, time.time, signer=signer)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watcher.run())
            await bus.listen(READ_REQUESTS, watcher.request_read)

    async def sweep(lease: Lease) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(claims.keep_pulsing(lease.store, lease.bus))
            await Queues(lease.store, lease.bus).keep_sweeping(time.time)

    run_until_stopped(partial(_alone, "watcher", settings, watch), partial(_alone, "sweep", settings, sweep))


def run_publisher(settings: Settings) -> None:
    from arbiter.publisher.publisher import Publisher

    async def publish(key: Key, lease: Lease) -> None:
        store, bus = lease.store, lease.bus

        def confirm() -> None:
            lease.confirm()
            if store.meta("pubkey") != key.pubkey:  # `arbiter rotate-key` has run meanwhile.
                raise _HandedOver

        confirm()
        request_read = partial(bus.send, READ_REQUESTS)
        publisher = Publisher(store, settings, key, request_read, time.time, confirm_lock=confirm)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(publisher.run())
            await bus.listen(WAKE_UPS, publisher.wake)

    async def publish_while_the_key_is_right() -> None:
        key = Key.load(settings.sk_file)
        while True:
            try:
                await _alone("publisher", settings, partial(publish, key))
            except* _HandedOver:
                log.error("signing nothing more", extra={"reason": "the store now belongs to another key"})
            key = await _await_the_stores_key(settings)

    run_until_stopped(publish_while_the_key_is_right)


async def _await_the_stores_key(settings: Settings) -> Key:
    """Without the lock, so that a publisher with the right key can take over."""
    while True:
        await asyncio.sleep(_RETRY_S)
        with suppress(ArbiterError, StoreLost), Store(settings.database) as store:
            key = Key.load(settings.sk_file)
            if key.pubkey == store.meta("pubkey"):
                log.info("the key file now holds the store's key", extra={"pubkey": key.pubkey})
                return key


def run_worker(settings: Settings, *, disputes_only: bool = False) -> None:
    from workers import worker

    while True:  # The roles with a lock say what is wrong.
        with suppress(*_FAULTS), open_store(settings.database) as store, Bus(settings.redis) as bus:
            claims.claim_redis(store, bus)
            worker.work(store, bus, disputes_only=disputes_only)
        time.sleep(_RETRY_S)


def run_api(settings: Settings, listener: socket.socket) -> None:
    from aiohttp import web

    from arbiter.web.app import create_app

    async def serve() -> None:
        runner = web.AppRunner(
            create_app(Store(settings.database), settings), access_log=None, shutdown_timeout=0.5
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    run_until_stopped(serve)


def run_house(settings: Settings) -> None:
    """The resident bots. They have their own keys and connections, and get the CPU that rulings leave."""
    from arbiter.agents.gomoku.residents import run_residents

    os.nice(settings.house_niceness)
    logging.getLogger("arbiter.agents").setLevel(logging.WARNING)  # Their moves would drown the rulings.
    data, wait_s = Path(settings.data), settings.policy.dispute_wait_s
    url = settings.local_url if all(map(is_loopback, settings.relays)) else settings.public_url
    run_until_stopped(partial(run_residents, data, settings.dialled_urls, settings.spacing_s, wait_s, url))


def run_relay(settings: Settings, listener: socket.socket) -> None:
    from arbiter.relay.local import local_relay

    async def serve() -> None:
        async with local_relay(listener, Path(settings.data) / "relay"):
            await asyncio.Event().wait()

    run_until_stopped(serve)


def run_until_stopped(*jobs: Callable[[], Awaitable[None]]) -> None:
    async def main() -> None:
        running = asyncio.gather(*(job() for job in jobs))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running
        os._exit(0)  # A thread that is mining cannot be cancelled, and would keep the process alive.

    asyncio.run(main())


async def _alone(role: str, settings: Settings, work: Callable[[Lease], Awaitable[None]]) -> NoReturn:
    """One line is logged for a fault that lasts."""
    logged, failed_at = "", 0.0
    while True:
        with Bus(settings.redis) as bus:
            try:
                with open_store(settings.database) as store:
                    await Lease(store, bus, role).hold_for(work)
            except* _FAULTS as errors:
                # A long wait for the database also costs the lock, which would hide the cause.
                error = first_of(errors.subgroup(StoreLost) or errors)
                reason = str(error).rpartition("caused error: ")[2]  # Not the command that Redis refused.
                if isinstance(error, StoreLost) and reason.startswith("the database"):
                    bus.note_store_fault(reason)
                if reason != logged or time.monotonic() - failed_at > _QUIET_S:
                    log.warning("cannot go on; starting again", extra={"lock": role, "reason": reason})
                logged, failed_at = reason, time.monotonic()
        await asyncio.sleep(_RETRY_S)
