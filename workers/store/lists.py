"""The lists that games stand in, such as `matches/status/open`. Each verdict's `Outline` names its own."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import bindparam, delete, func, select, tuple_

from engine.game import Quota
from workers.store.database import among
from workers.store.schema import key_of, listings, topics
from workers.store.store import RowsOfGame, Store

LISTED_AN_OWNER = 20
"""Of one key's games that nobody has joined, so many stand in the lists that everybody shares."""
_LAST = 2**62
_ENTRY = re.compile(r"([0-9]{12,15}) ([0-9]{1,15})")

_IN_LIST = listings.c.list == bindparam("list")
_PAGE = (
    select(listings.c.listed_at, listings.c.game, topics.c.name)
    .join(topics, topics.c.number == listings.c.game)
    .where(_IN_LIST, listings.c.listed_at >= bindparam("since"))
    .where(
        tuple_(listings.c.listed_at, listings.c.game)
        < tuple_(
            bindparam("at", type_=listings.c.listed_at.type), bindparam("game", type_=listings.c.game.type)
        )
    )
    .order_by(listings.c.listed_at.desc(), listings.c.game.desc())
    .limit(bindparam("count"))
)
_SIZES = (
    select(listings.c.list, func.count()).where(among(listings.c.list, "lists")).group_by(listings.c.list)
)
_OF_GAME = (
    select(listings.c.list)
    .join(topics, topics.c.number == listings.c.game)
    .where(topics.c.key == bindparam("key"))
)
_UNLIST = delete(listings).where(*(column == bindparam(column.name) for column in listings.c))
_listings = RowsOfGame(listings)


class Listing(NamedTuple):
    games: list[str]
    next: str | None
    """Give it as `after` for the next page."""


def listing(
    store: Store, name: str, limit: int, after: str | None = None, since: int = 0, until: int | None = None
) -> Listing:
    """A page of a list, newest first. The times are inclusive."""
    entry = _ENTRY.fullmatch(after or "")
    at, game = min(
        (_LAST if until is None else until, _LAST), (int(entry[1]), int(entry[2])) if entry else (_LAST, 0)
    )
    rows = store.rows(_PAGE, list=key_of(name), since=since, at=at, game=game, count=limit + 1)
    page = rows[:limit]
    following = f"{page[-1].listed_at:012d} {page[-1].game}" if len(rows) > limit else None
    return Listing([row.name for row in page], following)


def size(store: Store, name: str) -> int:
    return sizes(store, [name])[0]


def sizes(store: Store, names: list[str]) -> list[int]:
    keys = [key_of(name) for name in names]
    counts = {row[0]: row[1] for row in store.rows_among(_SIZES, "lists", keys)}
    return [counts.get(key, 0) for key in keys]


def has(store: Store, name: str, game_ref: str) -> bool:
    return key_of(name) in store.column(_OF_GAME, key=key_of(game_ref))


def encode_quota(quota: Quota | None) -> str | None:
    return msgspec.json.encode(quota).decode() if quota else None


def relist(store: Store, game: int, listed_at: Mapping[str, int], quotas: Iterable[str | None]) -> None:
    """Put a game in these lists, each at its time, and in no other. `quotas` are its old one and its new."""
    _listings.replace(store, game, [(key_of(name), moment) for name, moment in listed_at.items()])
    apply_quotas(store, quotas)


def apply_quotas(store: Store, quotas: Iterable[str | None]) -> None:
    """One game has joined or left each owner's list, so at most one enters or leaves the shared lists."""
    for text in filter(None, quotas):
        quota = msgspec.json.decode(text, type=Quota)
        asked = {"since": 0, "at": _LAST, "game": _LAST, "count": LISTED_AN_OWNER + 1}
        newest = store.rows(_PAGE, list=key_of(quota.owner_list), **asked)
        rows = [
            {"list": key_of(name), "listed_at": row.listed_at, "game": row.game}
            for row in newest
            for name in quota.shared_lists
        ]
        listed = LISTED_AN_OWNER * len(quota.shared_lists)
        store.write(store.insert(listings).on_conflict_do_nothing(), rows[:listed])
        store.write(_UNLIST, rows[listed:])
