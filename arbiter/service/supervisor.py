"""`arbiter serve`: start the service's processes, start each again if it dies, and stop them all.

Its children are the private Redis, the local relay, and the parent of the roles, which `child` explains.
The supervisor holds a pipe to each one's standard input, and a process stops when its pipe closes. So none
outlives the supervisor, even if that is killed. The supervisor never reads the secret key.
"""

import asyncio
import logging
import os
import signal
import socket
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arbiter.errors import ArbiterError
from arbiter.retry import keep_restarting
from arbiter.service import key_process, logs, private_redis, record, roles, startup
from arbiter.settings import Settings
from workers.bus import Bus
from workers.store import open_store
from workers.store.ratings import anchors

log = logging.getLogger(__name__)

_STOP_TIMEOUT_S = 4


class _Child:
    def __init__(self, role: str, start: Callable[[], Awaitable[Process]]) -> None:
        self.role, self._start = role, start
        self.deaths = 0

    async def keep_alive(self) -> None:
        """Until cancelled, and then the process is gone."""
        await keep_restarting(self._live_and_die, roles.RESTARTS)

    async def _live_and_die(self) -> None:
        status = await self._run_once()
        self.deaths += 1
        log.warning("a process ended; starting it again", extra={"child": self.role, "status": status})

    async def _run_once(self) -> int:
        process = await self._start()
        assert process.stdin
        try:
            return await process.wait()
        finally:
            process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _STOP_TIMEOUT_S)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # Also whatever it started.
            await process.wait()


def _role(role: str, settings: Settings, listener: socket.socket) -> _Child:
    descriptors = [listener.fileno()]

    async def start() -> Process:
        command = startup.python_command("arbiter.service.child", role, *map(str, descriptors))
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, pass_fds=descriptors, start_new_session=True
        )
        assert process.stdin
        process.stdin.write(msgspec.json.encode(settings) + b"\n")
        return process

    return _Child(role, start)


def _redis(data: Path) -> _Child:
    command = private_redis.command(data)

    async def start() -> Process:
        lock = private_redis.try_lock(data)
        while lock is None:
            await asyncio.sleep(private_redis.POLL_S)
            lock = private_redis.try_lock(data)
        with lock:
            return await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=lock, start_new_session=True
            )

    return _Child("redis", start)


@asynccontextmanager
async def _alive(child: _Child) -> AsyncIterator[None]:
    task = asyncio.create_task(child.keep_alive())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Settings]:
    """Run the service. Gives the settings with everything that was left open filled in."""
    data, has_own_relay = Path(settings.data), not settings.relays
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(startup.listen(settings.host, settings.port))
        if has_own_relay or settings.house or not settings.redis:
            stack.enter_context(startup.data_folder(data))
        elif not settings.sk_file:
            startup.make_data_folder(data)
        if has_own_relay:
            relay_listener = stack.enter_context(startup.listen_for_own_relay())
            settings = replace(settings, relays=[f"ws://127.0.0.1:{relay_listener.getsockname()[1]}"])
        settings = replace(
            settings,
            database=record.database_url(settings),
            sk_file=settings.sk_file or str(data / "key.json"),
            port=listener.getsockname()[1],
        )
        npub = _claim_store(settings)
        if not settings.redis:
            redis = _redis(data)
            settings = replace(settings, redis=private_redis.url(data))
            await stack.enter_async_context(_alive(redis))
            await _await_start(redis, lambda: private_redis.is_up(data), private_redis.start_failure(data))
            with startup.store_errors(), Bus(settings.redis) as bus:
                bus.check_usable()
        if has_own_relay:
            relay = _role("relay", settings, relay_listener)
            await stack.enter_async_context(_alive(relay))
            failure = ArbiterError("the arbiter's own relay did not start: see the log above")
            await _await_start(relay, lambda: _answers(relay_listener.getsockname()), failure)
        await stack.enter_async_context(_alive(_role("roles", settings, listener)))
        _announce(settings, npub)
        yield settings


def _claim_store(settings: Settings) -> str:
    """Check that it suits the keys and the settings, and record them. Gives the arbiter's npub."""
    with startup.store_errors(), open_store(settings.database) as store:
        startup.check_key_is_not_missing(store, settings)
        public_key = key_process.load_or_make(Path(settings.sk_file))
        store.claim_for(public_key.pubkey)
        anchors.set_house(store, _house_bots(Path(settings.data)) if settings.house else [])
        startup.share_settings(store, settings)
        if settings.watcher_sk_file:
            watcher_sk_file = Path(settings.watcher_sk_file)
            if not watcher_sk_file.exists():
                raise ArbiterError(f"there is no {watcher_sk_file}: make it with `arbiter keygen`")
            startup.check_watcher_key(store, key_process.load_or_make(watcher_sk_file).pubkey)
    return public_key.npub


def _house_bots(data: Path) -> list[anchors.HouseBot]:
    from arbiter.agents.gomoku.residents import residents_of

    return [
        anchors.HouseBot(
            key_process.load_or_make(bot.key_file).pubkey, bot.name, bot.number, bot.level.rating
        )
        for bot in residents_of(data)
    ]


async def _await_start(child: _Child, is_up: Callable[[], bool], failure: ArbiterError) -> None:
    while not is_up():
        if child.deaths:
            raise failure
        await asyncio.sleep(0.02)


def _answers(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=0.1) as probe:
        probe.sendall(b"OPTIONS / HTTP/1.0\r\n\r\n")
        return bool(probe.recv(1))
    return False


def _announce(settings: Settings, npub: str) -> None:
    print(f"Arbiter  {npub}{'  (dry run: nothing is published)' if settings.dry_run else ''}")
    print(f"Relays   {' '.join(settings.relays)}")
    print(f"URL      {settings.local_url}", flush=True)


async def _wait_for_ever(_: Settings) -> None:
    await asyncio.Event().wait()


def serve(settings: Settings, meanwhile: Callable[[Settings], Awaitable[None]] = _wait_for_ever) -> None:
    """Run the service until a signal stops it, or `meanwhile` ends."""

    async def run() -> None:
        async with running(settings) as filled_in:
            await meanwhile(filled_in)

    async def main() -> None:
        task = asyncio.create_task(run())

        def stop(cause: signal.Signals) -> None:
            if not task.cancelling():  # A second Ctrl-C must not cut the clean-up short.
                log.info("stopping", extra={"signal": cause.name})
                task.cancel()

        causes = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            causes.append(signal.SIGHUP)
        for cause in causes:
            asyncio.get_running_loop().add_signal_handler(cause, stop, cause)
        with suppress(asyncio.CancelledError):
            await task

    logs.configure("supervisor", settings.log_format)
    record.join_service(settings, record.database_url(settings))  # Here, Ctrl-C can still end a conversion.
    asyncio.run(main())
