"""Several relays as one, for players, hosts and one-off commands. It needs no Redis."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import NamedTuple, Self

from arbiter.keys import Key
from arbiter.relay.connection import Connection, Receipt, Refused, Subscription, connect
from arbiter.relay.pacing import SPACING_S, Slot, check_pace
from arbiter.relay.paging import Pager
from arbiter.relay.socket import RelayError
from arbiter.retry import Restarts, keep_restarting
from engine.bounds import json_size
from engine.events import Event, Filter, is_genuine
from engine.relay_urls import public_name

MAX_READ_BYTES = 64 * 1024 * 1024
_PUBLISH_ATTEMPTS = 3
_RESUBSCRIBES = Restarts(first_wait_s=1, longest_wait_s=15, steady_after_s=10)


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


class _TooManyBytes(Exception):
    """Ends the paging of one filter."""


async def _read_filter(
    pager: Pager, wanted: Filter, found: dict[str, Event], max_pages: int | None, max_bytes: int
) -> str | None:
    """Add one relay's genuine events to `found`, and say why they are not all, if they may not be."""
    sizes: dict[str, int] = {}
    room = max_bytes

    async def keep(events: list[Event]) -> None:
        nonlocal room
        for event in events:
            size = json_size(event)
            room -= max(size - sizes.get(event.id, 0), 0)  # Pages overlap, and a repeat is free.
            sizes[event.id] = max(size, sizes.get(event.id, 0))
            if room < 0:
                raise _TooManyBytes
            if event.id not in found and is_genuine(event):
                found[event.id] = event

    try:
        gaps = await pager.read(wanted, keep, max_pages)
    except _TooManyBytes:
        return f"it holds over {max_bytes:,} bytes of such events"
    return "it holds more events than could be paged through" if gaps else None


class _Relay:
    """One relay of a pool, which connects when it is needed and again when the connection is lost."""

    def __init__(self, url: str, signer: Key | None, spacing_s: float) -> None:
        self.url, self.dialled_url = public_name(url), url
        self._signer, self._spacing_s = signer, spacing_s
        self._stack = AsyncExitStack()
        self._open: tuple[Connection, Pager] | None = None
        self._connecting, self._publishing = asyncio.Lock(), asyncio.Lock()
        self._slot = Slot()
        self._subscriptions: set[Subscription] = set()

    @asynccontextmanager
    async def use(self) -> AsyncIterator[tuple[Connection, Pager]]:
        async with self._connecting:
            if self._open is None or self._open[0].lost:
                await self._stack.aclose()
                connection = await self._stack.enter_async_context(connect(self.dialled_url, self._signer))
                self._open = connection, Pager(connection)
            opened = self._open
        try:
            yield opened
        except RelayError as error:
            if not isinstance(error, Refused):
                self._give_up(opened[0], error)
            raise

    def _give_up(self, connection: Connection, error: RelayError) -> None:
        """A connection that has gone silent never breaks its subscriptions, so we do."""
        connection.lost = error
        if self._open and self._open[0] is connection:
            for subscription in self._subscriptions:
                subscription.fail(error)

    async def follow_until_broken(
        self, filters: Sequence[Filter], on_event: Callable[[Event], None], on_subscribed: Callable[[], None]
    ) -> None:
        with suppress(RelayError):
            async with self.use() as (connection, _):
                subscription = await connection.subscribe(filters, on_event)
                self._subscriptions.add(subscription)
                try:
                    on_subscribed()
                    await subscription.until_broken()
                finally:
                    self._subscriptions.remove(subscription)
                    await connection.unsubscribe(subscription)

    async def publish(self, event: Event) -> Receipt:
        async with self._publishing:
            for attempt in range(1, _PUBLISH_ATTEMPTS + 1):
                await self._slot.until_free()
                connection = None
                try:
                    async with self.use() as (connection, _):
                        receipt = await connection.publish(event)
                except RelayError as error:
                    receipt = Receipt(False, str(error))
                if connection is None:  # Nothing was sent, and a dead relay must not hold up the others.
                    break
                spacings = 1 if receipt.was_taken else attempt
                self._slot.block_for(spacings * self._spacing_s)
                if receipt.was_taken or receipt.is_permanent:
                    break
        return Receipt(receipt.was_taken, receipt.message)

    async def close(self) -> None:
        await self._stack.aclose()


class RelayPool:
    """Use as `async with RelayPool(urls, key) as relays`. The key answers NIP-42 challenges."""

    def __init__(self, urls: Sequence[str], signer: Key | None = None, spacing_s: float = SPACING_S) -> None:
        check_pace(spacing_s, urls)
        self._relays = [_Relay(url, signer, spacing_s) for url in urls]
        self.urls = [relay.url for relay in self._relays]
        """Their public names, which also key every result."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(relay.close() for relay in self._relays))

    def only(self, urls: Collection[str]) -> Self:
        """Some of the relays, on this pool's connections."""
        part = copy(self)
        relays = [relay for relay in self._relays if relay.url in urls]
        part.urls, part._relays = [relay.url for relay in relays], relays  # noqa: SLF001
        return part

    async def read(
        self, filters: Sequence[Filter], max_pages: int | None = None, max_bytes: int = MAX_READ_BYTES
    ) -> ReadResult:
        """Everything that matches, from every relay. Raises RelayError if none could be read.

        The limits are for each relay and filter apart, so that junk in one takes nothing from another.
        """
        found: dict[str, Event] = {}
        failures: dict[str, str] = {}
        unread = []

        async def read_from(relay: _Relay) -> None:
            try:
                async with relay.use() as (_, pager):
                    for wanted in filters:
                        why = await _read_filter(pager, wanted, found, max_pages, max_bytes)
                        if why:
                            failures[relay.url] = why
            except RelayError as error:
                failures[relay.url] = str(error)
                unread.append(f"{relay.url}: {error}")

        await asyncio.gather(*map(read_from, self._relays))
        if len(unread) == len(self._relays):
            raise RelayError(f"no relay could be read; check --relay ({'; '.join(unread)})")
        return ReadResult(list(found.values()), failures)

    async def publish(self, event: Event) -> dict[str, Receipt]:
        """Send to every relay, keeping the spacing and retrying passing refusals. Returns receipts by URL."""
        receipts = await asyncio.gather(*(relay.publish(event) for relay in self._relays))
        return dict(zip(self.urls, receipts, strict=True))

    async def publish_or_raise(self, event: Event) -> dict[str, Receipt]:
        """As `publish`, but raises RelayError if no relay took the event."""
        receipts = await self.publish(event)
        if not any(receipt.accepted for receipt in receipts.values()):
            raise RelayError(f"no relay took the event ({describe_failures(failures_in(receipts))})")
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

        live_only = [{**wanted, "limit": 0} for wanted in filters]
        runs = [
            partial(relay.follow_until_broken, live_only, pass_on, on_subscribed) for relay in self._relays
        ]
        await asyncio.gather(*(keep_restarting(run, _RESUBSCRIBES) for run in runs))
