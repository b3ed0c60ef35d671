"""`arbiter serve`: start each of the service's processes, start it again if it dies, and stop them all."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.retry import Restarts, keep_restarting
from arbiter.service import logs, private_redis, startup
from arbiter.settings import Settings

log = logging.getLogger(__name__)

_STOP_TIMEOUT_S = 4
_RESTARTS = Restarts(first_wait_s=0.1, longest_wait_s=5, steady_after_s=5)


class _Child:
    def __init__(self, role: str, settings: Settings, listener: socket.socket | None = None) -> None:
        self.role, self._settings = role, settings
        self._descriptors = [listener.fileno()] if listener else []
        self.deaths = 0

    async def keep_alive(self) -> None:
        """Until cancelled, and then the process is gone."""
        await keep_restarting(self._live_and_die, _RESTARTS)

    async def _live_and_die(self) -> None:
        status = await self._run_once()
        self.deaths += 1
        log.warning("a process ended; starting it again", extra={"child": self.role, "status": status})

    async def _run_once(self) -> int:
        # -P: a folder named `engine` or `workers` in the working directory must not shadow ours.
        command = [
            sys.executable,
            "-P",
            "-m",
            "arbiter.service.child",
            self.role,
            *map(str, self._descriptors),
        ]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=asyncio.subprocess.PIPE, pass_fds=self._descriptors, start_new_session=True
        )
        assert process.stdin
        try:
            process.stdin.write(msgspec.json.encode(self._settings) + b"\n")
            return await process.wait()
        finally:
            process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _STOP_TIMEOUT_S)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # Also the Redis of a keeper that was killed.
            await process.wait()


@asynccontextmanager
async def _alive(*children: _Child) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(child.keep_alive()) for child in children]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Settings]:
    """Run the service. Gives the settings with everything that was left open filled in."""
    data = Path(settings.data)
    startup.check_dispute_wait(settings)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(startup.listen(settings.host, settings.port))
        if not (settings.redis and settings.relays):
            stack.enter_context(startup.data_folder(data))
        elif not settings.sk_file:
            startup.make_data_folder(data)
        settings = replace(
            settings, sk_file=settings.sk_file or str(data / "key.json"), port=listener.getsockname()[1]
        )
        pubkey = startup.load_or_make_key(Path(settings.sk_file)).pubkey

        if not settings.redis:
            private_redis.find_server()
            settings = replace(settings, redis=private_redis.url(data))
            await stack.enter_async_context(_alive(keeper := _Child("redis", settings)))
            await _await_start(keeper, lambda: private_redis.is_up(data), f"see {data / 'redis.log'}")
        roles = ["watcher", "publisher", "disputes", *["worker"] * max(settings.workers - 1, 1)]
        has_own_relay = not settings.relays
        if has_own_relay:
            settings = replace(settings, relays=[startup.local_relay_url()])
        startup.prepare_store(settings, pubkey=pubkey, reads_relays=True)

        if has_own_relay:
            await stack.enter_async_context(_alive(relay := _Child("relay", settings)))
            await _await_start(relay, lambda: _is_listening(settings.relays[0]), "see the log above")
        children = [*(_Child(role, settings) for role in roles), _Child("api", settings, listener)]
        await stack.enter_async_context(_alive(*children))
        _announce(settings, pubkey)
        yield settings


async def _await_start(child: _Child, is_up: Callable[[], bool], advice: str) -> None:
    while not is_up():
        if child.deaths:
            raise ArbiterError(f"the arbiter's own {child.role} did not start: {advice}")
        await asyncio.sleep(0.02)


def _is_listening(url: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def _announce(settings: Settings, pubkey: str) -> None:
    print(f"Arbiter  {nip19.npub(pubkey)}{'  (dry run: nothing is published)' if settings.dry_run else ''}")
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
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # A second Ctrl-C must not cut the clean-up short.
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task

    logs.configure("supervisor", settings.log_format)
    asyncio.run(main())
