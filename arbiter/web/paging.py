"""Lists, a page at a time. A cursor is the last entry given, so pages hold still as a list grows."""

import base64
from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from arbiter.web.visit import Refusal
from engine.events import MAX_DATE
from workers.store import Store, verdicts

MAX_LIMIT = 200
MAX_PAGE_BYTES = 2 * 1024 * 1024
"""Spam can swell a verdict, so a page of them ends early once it has read this much."""
_CHUNK = 25

Item = TypeVar("Item")
Moment = Annotated[int, Meta(ge=0, le=MAX_DATE)]


class Page(Struct, Generic[Item]):
    """Part of a list. Give `next` as `cursor` for the rest; it is null at the end."""

    items: list[Item]
    next: str | None


class Paged(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="The most items to give.")] = 50
    cursor: Annotated[str, Meta(max_length=400, description="The `next` of the page before.")] = ""

    @property
    def after(self) -> str | None:
        try:
            entry = base64.b64decode(self.cursor + "=" * (-len(self.cursor) % 4), b"-_", True).decode("ascii")
        except ValueError:
            entry = ""
        if self.cursor and not entry[:12].isdigit():
            raise Refusal(400, "bad cursor: give the `next` of the page before, unchanged")
        return entry or None


class Dated(Paged, kw_only=True):
    since: Annotated[Moment, Meta(description="Only games opened at or after this Unix time.")] = 0
    until: Annotated[Moment, Meta(description="Only games opened at or before this Unix time.")] = MAX_DATE


def cursor_at(entry: str | None) -> str | None:
    return entry and base64.urlsafe_b64encode(entry.encode()).decode().rstrip("=")


def verdict_page(
    store: Store, name: str, asked: Dated, keep: Callable[[str], bool] = lambda _: True
) -> Page[str]:
    """The stored verdicts in one of the workers' lists, newest first."""
    texts: list[str] = []
    after, read_bytes = asked.after, 0
    while len(texts) < asked.limit and read_bytes < MAX_PAGE_BYTES:
        count = min(_CHUNK, asked.limit - len(texts))
        games, after = verdicts.listing(store, name, count, after, asked.since, asked.until)
        for stored in filter(None, verdicts.get_many(store, games)):
            text = stored.json
            read_bytes += len(text)
            if keep(text):
                texts.append(text)
        if after is None:
            break
    return Page(texts, cursor_at(after))
