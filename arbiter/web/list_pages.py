"""Lists, a page at a time. A cursor is the last entry given, so pages hold still as a list grows.

Spam can swell a verdict, so a page of verdicts is bounded in bytes as well as by count. We ask the store
for their sizes before we load any. Given verdicts of 0.4, 0.4 and 0.4 MiB, the page loads the first two,
and its cursor points at the second. A verdict that is over the bound by itself gets a page of its own.
"""

import base64
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from arbiter.nostr import nip19
from arbiter.web.context import HttpError
from engine.events import MAX_DATE
from workers.store import Store, verdicts
from workers.store.limits import LISTED_AN_OWNER

MAX_LIMIT = 200
ON_HOME_PAGE = 5
AMONG_OWNERS = ON_HOME_PAGE * LISTED_AN_OWNER
ON_PLAYER_PAGE = 8
MAX_PAGE_BYTES = 1024 * 1024
ONLY_STATUS = Meta(description="Only games with this status.")

Item = TypeVar("Item")
Moment = Annotated[int, Meta(ge=0, le=MAX_DATE)]


class ListPage(Struct, Generic[Item]):
    """Part of a list. Give `next` as `cursor` for the rest; it is null at the end."""

    items: list[Item]
    next: str | None


class ListQuery(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="The most items to give.")] = 50
    cursor: Annotated[str, Meta(max_length=400, description="The `next` of the page before.")] = ""

    @property
    def after(self) -> str | None:
        padded = self.cursor + "=" * (-len(self.cursor) % 4)
        try:
            entry = base64.b64decode(padded, altchars=b"-_", validate=True).decode("ascii")
        except ValueError:
            entry = ""
        if self.cursor and not entry[:12].isdigit():
            raise HttpError(400, "bad cursor: give the `next` of the page before, unchanged")
        return entry or None


class DatedQuery(ListQuery, kw_only=True):
    since: Annotated[Moment, Meta(description="Only games opened at or after this Unix time.")] = 0
    until: Annotated[Moment, Meta(description="Only games opened at or before this Unix time.")] = MAX_DATE


class PlayerQuery(DatedQuery, kw_only=True):
    player: Annotated[str, Meta(description="Only this key's games: hex or npub.")] = ""

    @property
    def pubkey(self) -> str:
        return nip19.to_hex(self.player)


def cursor_at(entry: str | None) -> str | None:
    return entry and base64.urlsafe_b64encode(entry.encode()).decode().rstrip("=")


def verdict_page(
    store: Store, name: str, asked: DatedQuery, keep: Callable[[verdicts.Stored], bool] = lambda _: True
) -> ListPage[verdicts.Stored]:
    """The stored verdicts in one of the workers' lists, newest first.

    Those that `keep` rejects count towards the bytes, so a page may be empty and still have a `next`.
    """
    kept: list[verdicts.Stored] = []
    after, count, loaded_bytes = asked.after, asked.limit, 0
    while count:
        listing = verdicts.listing(store, name, count, after, asked.since, asked.until)
        sizes = verdicts.sizes(store, listing.games)
        fitting = sum(loaded_bytes + total <= MAX_PAGE_BYTES for total in accumulate(sizes))
        if not loaded_bytes:
            fitting = max(fitting, 1)
        if fitting < len(sizes):
            count = fitting  # List again, for the cursor of the last one that fits.
            continue
        kept += [stored for stored in verdicts.get_many(store, listing.games) if stored and keep(stored)]
        after, loaded_bytes = listing.next, loaded_bytes + sum(sizes)
        count = asked.limit - len(kept) if after else 0
    return ListPage(kept, cursor_at(after))


def one_from_each(items: Iterable[Item], owner_of: Callable[[Item], str]) -> list[Item]:
    """For the home page, which one key's many openings must not fill. Give it `AMONG_OWNERS` items."""
    by_owner: dict[str, Item] = {}
    for item in items:
        by_owner.setdefault(owner_of(item), item)
    return list(by_owner.values())[:ON_HOME_PAGE]
