"""Lists, a page at a time. A cursor is the last entry given, so pages hold still as a list grows.
It also carries a tag of its list, in any other of which it would point at some arbitrary place.

Spam can swell a verdict, so a page of verdicts is bounded in bytes as well as by count. We ask the store
for their sizes before we load any. Given verdicts of 0.4, 0.4 and 0.4 MiB, the page loads the first two,
and its cursor points at the second. A verdict that is over the bound by itself gets a page of its own.
"""

import base64
import hashlib
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from arbiter.nostr import nip19
from arbiter.web.site import HttpError, Site
from engine.events import MAX_DATE
from engine.jsontext import means
from workers.store import hidden, lists, verdicts
from workers.store.lists import LISTED_AN_OWNER

MAX_LIMIT = 200
ON_HOME_PAGE = 5
AMONG_OWNERS = ON_HOME_PAGE * LISTED_AN_OWNER
ON_PLAYER_PAGE = 8
ONLY_STATUS = means("Only games with this status.")

Item = TypeVar("Item")
Moment = Annotated[int, Meta(ge=0, le=MAX_DATE)]


class ListPage(Struct, Generic[Item]):
    """Part of a list. Give `next` as `cursor` for the rest; it is null at the end."""

    items: Annotated[
        list[Item], means("This page's items. A page may be short, or even empty, and still have a `next`.")
    ]
    next: Annotated[str | None, means("The `cursor` for the next page. Null on the last one.")]


class ListQuery(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="The most items to give.")] = 50
    cursor: Annotated[str, Meta(max_length=400, description="The `next` of the page before.")] = ""

    def after_in(self, list_name: str) -> str | None:
        """The entry that the cursor points at, which must be one of this list's."""
        if not self.cursor:
            return None
        padded = self.cursor + "=" * (-len(self.cursor) % 4)
        try:
            text = base64.b64decode(padded, altchars=b"-_", validate=True).decode()
        except ValueError:
            text = ""
        entry, _, tag = text.partition("\n")
        if not tag or "\0" in entry:  # PostgreSQL takes no such text.
            raise HttpError(400, "bad cursor: give the `next` of the page before, unchanged")
        if tag != _tag_of(list_name):
            raise HttpError(
                400, "this cursor is from another list: keep the address and its filters the same"
            )
        return entry or None


class DatedQuery(ListQuery, kw_only=True):
    since: Annotated[Moment, means("Only games opened, or disputes raised, at or after this Unix time.")] = 0
    until: Annotated[Moment, means("Only games opened, or disputes raised, at or before this Unix time.")] = (
        MAX_DATE
    )


class PlayerQuery(DatedQuery, kw_only=True):
    player: Annotated[str, means("Only this key's games: hex or npub.")] = ""

    @property
    def pubkey(self) -> str:
        return nip19.to_hex(self.player)


def cursor_at(list_name: str, entry: str | None) -> str | None:
    return entry and base64.urlsafe_b64encode(f"{entry}\n{_tag_of(list_name)}".encode()).decode().rstrip("=")


def _tag_of(list_name: str) -> str:
    return hashlib.sha256(list_name.encode()).hexdigest()[:6]


def verdict_page(
    site: Site, name: str, asked: DatedQuery, keep: Callable[[verdicts.Stored], bool] = lambda _: True
) -> ListPage[verdicts.Stored]:
    """The stored verdicts in one of the workers' lists, newest first.

    A hidden key's open games are in no list, nor are the games that it hosted. They, and those that `keep`
    rejects, count towards the bytes, so a page may be empty and still have a `next`.
    """
    kept: list[verdicts.Stored] = []
    after, count, loaded_bytes = asked.after_in(name), asked.limit, 0
    hidden_pubkeys = hidden.pubkeys(site.store)
    while count:
        listing = lists.listing(site.store, name, count, after, asked.since, asked.until)
        sizes = verdicts.sizes(site.store, listing.games)
        fitting = sum(loaded_bytes + total <= site.limits.page_bytes for total in accumulate(sizes))
        if not loaded_bytes:
            fitting = max(fitting, 1)
        if fitting < len(sizes):
            count = fitting  # List again, for the cursor of the last one that fits.
            continue
        shown = [each for each in listing.games if not hidden.has_hidden_host(hidden_pubkeys, each)]
        for stored in filter(None, verdicts.get_many(site.store, shown)):
            if keep(stored) and not (stored.is_opener_hidden and stored.status == "open"):
                kept.append(stored)
        after, loaded_bytes = listing.next, loaded_bytes + sum(sizes)
        count = asked.limit - len(kept) if after else 0
    return ListPage(kept, cursor_at(name, after))


def one_from_each(items: Iterable[Item], owner_of: Callable[[Item], str]) -> list[Item]:
    """For the home page, which one key's many openings must not fill. Give it `AMONG_OWNERS` items."""
    by_owner: dict[str, Item] = {}
    for item in items:
        by_owner.setdefault(owner_of(item), item)
    return list(by_owner.values())[:ON_HOME_PAGE]
