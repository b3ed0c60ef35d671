"""One request to a relay, and what has come in answer.

A page can be 500 events of 64 KiB, so it is never held whole. Its events go to the caller's sink a
megabyte at a time, while the socket waits, and only their ids, authors and dates are remembered.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from engine.events import MAX_DATE, BadEvent, Event, Filter, parse

_PIECE_BYTES = 1024 * 1024

Sink = Callable[[list[Event]], Awaitable[None]]


class PageEntry(Struct, frozen=True, gc=False):
    """A malformed event has one too, with only its date, so that it cannot hide the events behind it."""

    created_at: int
    id: str | None = None
    pubkey: str | None = None


class Page(NamedTuple):
    entries: list[PageEntry]
    size: int
    """As the relay counts it: events without a date too."""


def matches(wanted: Filter, event: Event) -> bool:
    """By NIP-01."""
    for field, value in (("kinds", event.kind), ("ids", event.id), ("authors", event.pubkey)):
        if field in wanted and value not in wanted[field]:
            return False
    if not wanted.get("since", 0) <= event.created_at <= wanted.get("until", event.created_at):
        return False
    tags = (field for field in wanted if field.startswith("#"))
    return all(any(value in wanted[field] for value in event.tag_values(field[1:])) for field in tags)


class Subscription:
    """`sink` takes what comes before EOSE, and `on_push` what comes after it."""

    def __init__(self, name: str, on_push: Callable[[Event], None] | None, sink: Sink | None) -> None:
        self.name = name
        self._on_push, self._sink = on_push, sink
        self._piece: list[Event] = []
        self._piece_bytes = 0
        self._entries: list[PageEntry] = []
        self.stored_count = 0
        """A pushed event must not count, or it would make a full page look short."""
        self.received_bytes = 0
        self.had_eose = False
        self.error: Exception | None = None
        self.answered = asyncio.Event()
        self.ended = asyncio.Event()

    @property
    def page(self) -> Page:
        return Page(self._entries, self.stored_count)

    @property
    def has_full_piece(self) -> bool:
        return self._piece_bytes >= _PIECE_BYTES

    def receive(self, value: object, size: int) -> None:
        event = None
        with suppress(BadEvent):
            event = parse(value)
        if self.had_eose:
            if event and self._on_push:
                self._on_push(event)
            return

        self.stored_count += 1
        self.received_bytes += size
        if event is None:
            date = value.get("created_at") if isinstance(value, dict) else None
            if type(date) is int and 0 <= date <= MAX_DATE:
                self._entries.append(PageEntry(date))
            return
        self._entries.append(PageEntry(event.created_at, event.id, event.pubkey))
        if self._sink:
            self._piece.append(event)
            self._piece_bytes += size

    async def hand_over(self) -> None:
        piece, self._piece, self._piece_bytes = self._piece, [], 0
        if piece and self._sink:
            await self._sink(piece)

    def fail(self, error: Exception) -> None:
        self.error = error
        self.answered.set()
        self.ended.set()

    async def ends_within(self, duration_s: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(duration_s):
                await self.ended.wait()
        return self.ended.is_set()

    async def until_broken(self) -> None:
        """Raise RelayError when the relay or the connection ends it. Return if we do."""
        await self.ended.wait()
        if self.error:
            raise self.error
