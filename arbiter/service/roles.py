"""What each of the service's processes does. They share nothing but Redis.

A role that loses Redis or its lock starts again from nothing. Redis may have lost its last second of
writes, so whatever the role remembered is no longer proof.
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
from urllib.parse import urlsplit

from arbiter.errors import ArbiterError, first_of
from arbiter.keys import Key
from arbiter.retry import Restarts
from arbiter.service import startup
from arbiter.service.lease import Lease
from arbiter.settings import Settings
from workers.queue import Queues
from workers.store import Store, StoreError, StoreLost, open_store
from workers.store.messages import READ_REQUESTS, WAKE_UPS

log = logging.getLogger(__name__)

RESTARTS = Restarts(first_wait_s=0.1, longest_wait_s=5, steady_after_s=5)
_RETRY_S = 0.5


def run_watcher(settings: Settings) -> None:
    from arbiter.watcher.watcher import Watcher

    sys.setswitchinterval(0.0005)  # The thread that checks signatures needs the GIL back after each one.
    gc.set_threshold(20_000)  # A page of events is thousands of lists, none of them in a cycle.

    signer = Key.load(settings.watcher_sk_file) if settings.watcher_sk_file else None
    if signer:
        startup.check_watcher_key(settings, signer.pubkey)

    async def watch(store: Store, _: Lease) -> None:
        startup.note_sources(store, settings)  # Redis may have come back empty.
        startup.share_settings(store, settings)
        watcher = Watcher(store, settings, Queues(store).judge_at_once, time.time, signer=signer)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watcher.run())
            await READ_REQUESTS.listen(store, watcher.request_read)

    async def sweep(store: Store, _: Lease) -> None:
        await Queues(store).keep_sweeping(time.time)

    _run_until_stopped(partial(_alone, "watcher", settings, watch), partial(_alone, "sweep", settings, sweep))


def run_publisher(settings: Settings) -> None:
    from arbiter.publisher.publisher import Publisher

    async def publish(key: Key, store: Store, lease: Lease) -> None:
        def confirm() -> None:
            lease.confirm()
            store.claim_for(key.pubkey)  # `arbiter rotate-key` may have run meanwhile.

        confirm()
        publisher = Publisher(store, settings, key, time.time, confirm_lock=confirm)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(publisher.run())
            await WAKE_UPS.listen(store, publisher.wake)

    async def publish_while_the_key_is_right() -> None:
        key = Key.load(settings.sk_file)
        while True:
            try:
                await _alone("publisher", settings, partial(publish, key))
            except* StoreError as errors:
                log.error("signing nothing more", extra={"reason": str(first_of(errors))})
            key = await _await_the_stores_key(settings, key.pubkey)

    _run_until_stopped(publish_while_the_key_is_right)


async def _await_the_stores_key(settings: Settings, refused_pubkey: str) -> Key:
    """Without the lock, so that a publisher with the right key can take over."""
    while True:
        await asyncio.sleep(_RETRY_S)
        with suppress(ArbiterError, StoreError, StoreLost), open_store(settings.redis) as store:
            key = Key.load(settings.sk_file)
            owner = store.meta("pubkey")  # None if Redis was emptied meanwhile.
            if key.pubkey == owner or (owner is None and key.pubkey != refused_pubkey):
                log.info("the key file now holds the store's key", extra={"pubkey": key.pubkey})
                return key


def load_detector() -> None:
    """numba compiles a function, or reads it from its cache, at the first call."""
    from engine.gomoku.board import CompiledStones

    CompiledStones().place(0, 0)


def run_worker(settings: Settings, *, disputes_only: bool = False) -> None:
    from workers import worker

    while True:
        with suppress(StoreLost):
            worker.work(open_store(settings.redis), disputes_only=disputes_only)
        time.sleep(_RETRY_S)


def run_api(settings: Settings, listener: socket.socket) -> None:
    from aiohttp import web

    from arbiter.web.app import create_app

    async def serve() -> None:
        runner = web.AppRunner(
            create_app(Store(settings.redis), settings), access_log=None, shutdown_timeout=0.5
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    _run_until_stopped(serve)


def run_relay(settings: Settings) -> None:
    from arbiter.relay.local import local_relay

    async def serve() -> None:
        async with local_relay(urlsplit(settings.relays[0]).port or 0, Path(settings.data) / "relay"):
            await asyncio.Event().wait()

    _run_until_stopped(serve)


def _run_until_stopped(*jobs: Callable[[], Awaitable[None]]) -> None:
    async def main() -> None:
        running = asyncio.gather(*(job() for job in jobs))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running
        os._exit(0)  # A thread that is mining cannot be cancelled, and would keep the process alive.

    asyncio.run(main())


async def _alone(role: str, settings: Settings, work: Callable[[Store, Lease], Awaitable[None]]) -> NoReturn:
    last_reason = None
    while True:
        try:
            store = open_store(settings.redis)
            lease, last_reason = Lease(store, role), None
            await lease.hold_for(partial(work, store, lease))
        except* StoreLost as errors:
            if last_reason is None:
                last_reason = str(first_of(errors)).rpartition("caused error: ")[2]  # Not the command.
                log.warning(
                    "lost Redis or the lock; starting again", extra={"lock": role, "reason": last_reason}
                )
        await asyncio.sleep(_RETRY_S)
