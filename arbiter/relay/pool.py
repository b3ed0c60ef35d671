"""Several relays as one, for players, hosts and one-off commands. It needs no store.

Each call asks all the relays at once, and gives each one's failure by name. Once a relay has done what was
asked, a silent one is waited for only briefly, and later calls do without it until it answers again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

from arbiter.keys import Key
from arbiter.relay.connection import Receipt, connect
from arbiter.relay.pacing import SPACING_S, check_pace
from arbiter.relay.paging import Pager
from arbiter.relay.pooled import PooledRelay
from arbiter.relay.silences import Silences
from arbiter.relay.socket import Dial, RelayError, dial_websocket
from arbiter.retry import Restarts, keep_restarting
from engine.bounds import json_size
from engine.events import Event, Filter, is_genuine

MAX_READ_BYTES = 64 * 1024 * 1024
RESUBSCRIBES = Restarts(first_wait_s=1, longest_wait_s=15, steady_after_s=10)
_PATIENCE_S = 2
_CHECK_EVERY_S = 0.25

OnRead = Callable[[str, list[Event]], Awaitable[None]]
"""Gets a relay's name, and the genuine events that it is the first to bring in a read."""


class ReadResult(NamedTuple):
    events: list[Event]
    """Verified, and each once."""
    failures: dict[str, str]
    """By URL, why a relay was not read completely."""


def failures_in(receipts: dict[str, Receipt]) -> dict[str, str]:
    """By URL, why a relay did not take an event."""
    return {url: receipt.message for url, receipt in receipts.items() if not receipt.accepted}


def describe_failures(failures: dict[str, str]) -> str:
    return "; ".join(f"{url}: {why}" for url, why in failures.items())


class RelayPool:
    """Use as `async with RelayPool(urls, key) as relays`. The key answers NIP-42 challenges."""

    def __init__(
        self,
        urls: Sequence[str],
        signer: Key | None = None,
        spacing_s: float = SPACING_S,
        *,
        patience_s: float = _PATIENCE_S,
        silences: Silences | None = None,
        dial: Dial = dial_websocket,
        clock: Callable[[], float] = time.time,
    ) -> None:
        check_pace(spacing_s, urls)
        connect_to = partial(connect, key=signer, dial=dial, clock=clock)
        self.members = [PooledRelay(url, connect_to, spacing_s, patience_s, silences) for url in urls]
        self._on_read: OnRead | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(relay.close() for relay in self.members))

    @property
    def urls(self) -> list[str]:
        """Their public names, which also key every result."""
        return [relay.url for relay in self.members]

    def only(self, urls: Collection[str]) -> Self:
        """Some of the relays, on this pool's connections."""
        part = copy(self)
        part.members = [relay for relay in self.members if relay.url in urls]
        return part

    def telling(self, on_read: OnRead) -> Self:
        """The same relays and connections, with reads that report events as they come."""
        same = copy(self)
        same._on_read = on_read  # noqa: SLF001
        return same

    async def read(
        self, filters: Sequence[Filter], max_pages: int | None = None, max_bytes: int = MAX_READ_BYTES
    ) -> ReadResult:
        """Everything that matches, from every relay. Raises RelayError if none could be read.

        The limits are for each relay and filter apart, so that junk in one takes nothing from another.
        """
        found: dict[str, Event] = {}
        incomplete: dict[str, str] = {}

        async def keep(url: str, events: list[Event]) -> None:
            new = [event for event in events if event.id not in found and is_genuine(event)]
            if self._on_read and new:
                await self._on_read(url, new)
            found.update((event.id, event) for event in new)

        async def read_from(relay: PooledRelay) -> None:
            async with relay.use() as (_, pager):
                for wanted in filters:
                    why = await _read_filter(pager, wanted, partial(keep, relay.url), max_pages, max_bytes)
                    if why:
                        incomplete[relay.url] = why

        unread = await self.ask_each(read_from)
        if len(unread) == len(self.members):
            raise RelayError(f"no relay could be read; check --relay ({describe_failures(unread)})")
        return ReadResult(list(found.values()), incomplete | unread)

    async def publish(self, event: Event) -> dict[str, Receipt]:
        """Send to every relay, keeping the spacing and retrying passing refusals. Returns receipts by URL."""
        receipts: dict[str, Receipt] = {}

        async def publish_to(relay: PooledRelay) -> None:
            receipt = receipts[relay.url] = await relay.publish(event)
            if not receipt.accepted:
                raise RelayError(receipt.message)

        failures = await self.ask_each(publish_to, even_presumed_silent=True)
        return {url: Receipt(False, failures[url]) if url in failures else receipts[url] for url in self.urls}

    async def publish_or_raise(self, event: Event) -> dict[str, Receipt]:
        """As `publish`, but raises RelayError if no relay took the event.

        The error gives the id, since a relay that did not answer may have stored the event all the same.
        """
        receipts = await self.publish(event)
        if not any(receipt.accepted for receipt in receipts.values()):
            failures = describe_failures(failures_in(receipts))
            raise RelayError(f"no relay took the event {event.id} ({failures})")
        return receipts

    async def follow(
        self,
        filters: Sequence[Filter],
        on_event: Callable[[Event], None],
        on_subscribed: Callable[[], None] = lambda: None,
    ) -> None:
        """Pass on verified live events until cancelled, reconnecting as needed. An event may come twice.

        `on_subscribed` is called whenever a relay's subscription starts, or starts again: only a read made
        after that finds what was missed. A relay may also stop pushing without a word, so the caller still
        reads now and then.
        """

        def pass_on(event: Event) -> None:
            if is_genuine(event):
                on_event(event)

        async def follow_until_broken(relay: PooledRelay) -> None:
            with suppress(RelayError):
                async with relay.use() as (connection, _), connection.subscribed(filters, pass_on) as live:
                    on_subscribed()
                    await live.until_broken()

        runs = (partial(follow_until_broken, relay) for relay in self.members)
        await asyncio.gather(*(keep_restarting(run, RESUBSCRIBES) for run in runs))

    async def ask_each(
        self, ask: Callable[[PooledRelay], Coroutine[Any, Any, None]], *, even_presumed_silent: bool = False
    ) -> dict[str, str]:
        """By URL, why `ask` failed. The relays that are left out are asked only if all the others fail."""
        left_out = {
            relay: relay.left_out_for
            for relay in self.members
            if relay.left_out_for and not (even_presumed_silent and relay.is_presumed_silent)
        }
        failures = await _ask_together([relay for relay in self.members if relay not in left_out], ask)
        if len(failures) + len(left_out) == len(self.members):
            return failures | await _ask_together(list(left_out), ask)
        return failures | {relay.url: reason for relay, reason in left_out.items()}


async def _ask_together(
    relays: Sequence[PooledRelay], ask: Callable[[PooledRelay], Coroutine[Any, Any, None]]
) -> dict[str, str]:
    """A silence is counted in checks and not by the clock, so that a stall of our own is nobody's fault."""
    running = {asyncio.create_task(ask(relay)): relay for relay in relays}
    tasks = list(running)
    failures: dict[str, str] = {}
    silences: dict[PooledRelay, tuple[int | None, float]] = {}
    has_answer = False
    try:
        while running:
            done, _ = await asyncio.wait(running, timeout=_CHECK_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                relay = running.pop(task)
                try:
                    task.result()
                    has_answer = True
                except RelayError as error:
                    failures[relay.url] = str(error)
            for task, relay in list(running.items()) if has_answer and not done else []:
                owed_before, silent_s = silences.get(relay, (None, 0.0))
                is_silent = relay.owed_after is not None and relay.owed_after == owed_before
                silent_s = _CHECK_EVERY_S + (silent_s if is_silent else 0)
                silences[relay] = relay.owed_after, silent_s
                if relay.owed_after is not None:
                    relay.note_silence(silent_s)
                if relay.left_out_for:
                    failures[relay.url] = relay.left_out_for
                    task.cancel()
                    del running[task]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return failures


class _TooManyBytes(Exception):
    """Ends the paging of one filter."""


async def _read_filter(
    pager: Pager,
    wanted: Filter,
    keep: Callable[[list[Event]], Awaitable[None]],
    max_pages: int | None,
    max_bytes: int,
) -> str | None:
    """Give one relay's events to `keep`, and say why they are not all, if they may not be."""
    sizes: dict[str, int] = {}
    room = max_bytes

    async def keep_within_room(events: list[Event]) -> None:
        nonlocal room
        for count, event in enumerate(events):
            size = json_size(event)
            room -= max(size - sizes.get(event.id, 0), 0)  # Pages overlap, and a repeat is free.
            sizes[event.id] = max(size, sizes.get(event.id, 0))
            if room < 0:
                await keep(events[:count])
                raise _TooManyBytes
        await keep(events)

    try:
        gaps = await pager.read(wanted, keep_within_room, max_pages)
    except _TooManyBytes:
        return f"it holds over {max_bytes:,} bytes of such events"
    return "it holds more events than could be paged through" if gaps else None
