"""The feed's rulings and notices, and the news."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, delete, insert, select

from engine import jsontext
from engine.ratings.ladder import Entry
from engine.ratings.results import Position, SettlingRuling, game_ref_of
from workers.store.schema import feed_items, news
from workers.store.store import Store

ItemType = Literal["rating", "ruling", "ladder-revised"]


class Cause(msgspec.Struct, frozen=True):
    """A result that changed a ladder's past."""

    name: str
    players: list[str]
    change: Literal["late", "corrected", "withdrawn"]
    since: str
    """The position from which numbers may have changed."""


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    type: ItemType
    game_type: str
    position: Position
    entry: Entry | None = None
    ruling: SettlingRuling | None = None
    cause: Cause | None = None
    """A notice has none if only a rebuild revised the ladder."""
    revised_at: int = 0
    """When a rated game's numbers last changed, if they have, or the true time of a notice that was moved."""

    @property
    def id(self) -> str:
        return ":".join([self.type, self.game_type, *self.position.name.split(" ")])

    @property
    def time(self) -> int:
        return self.position.time

    @property
    def game_ref(self) -> str:
        if self.type == "ladder-revised":
            return game_ref_of(self.game_type, self.cause.name) if self.cause else ""
        name = self.position.name
        return game_ref_of(self.game_type, name.rpartition(" ")[0] if self.ruling else name)

    @property
    def players(self) -> list[str]:
        if self.entry:
            return [step.player for step in self.entry.steps]
        detail = self.ruling or self.cause
        return detail.players if detail else []


class Mark(NamedTuple):
    """A place in the news, and the id of the item that stands there."""

    id: str
    place: int


def replace_items(store: Store, old: Collection[Item], new: Iterable[Item]) -> None:
    if old:
        store.write(delete(feed_items).where(feed_items.c.id.in_([item.id for item in old])))
    store.write(insert(feed_items), [_row(item) for item in new])


def items_with_ids(store: Store, item_ids: Collection[str]) -> list[Item]:
    return _items(store, len(item_ids), feed_items.c.id.in_(item_ids))


def latest_items(
    store: Store, ladder: str, type_: ItemType, limit: int, before: str | None, player: str | None = None
) -> list[Item]:
    """For a player, up to `limit` with each colour."""
    where = feed_items.c.ladder == ladder, feed_items.c.type == type_, feed_items.c.position < (before or "~")
    if not player:
        return _items(store, limit, *where)
    seats = feed_items.c.first, feed_items.c.second
    return [item for seat in seats for item in _items(store, limit, seat == player, *where)]


def add_news(store: Store, happened_at: Mapping[str, int], keep: int) -> None:
    """By item id. One that is in the news already moves to the end."""
    if happened_at:
        last = store.count("news", len(happened_at))
        places = enumerate(happened_at.items(), last - len(happened_at) + 1)
        store.write(delete(news).where(news.c.item.in_(happened_at)))
        store.write(insert(news), [{"place": n, "item": item, "happened_at": at} for n, (item, at) in places])
        store.write(delete(news).where(news.c.place <= last - keep))


_MARKS = select(news.c.item, news.c.place)


def last_mark(store: Store) -> Mark | None:
    found = store.row(_MARKS.order_by(news.c.place.desc()).limit(1))
    return Mark(*found) if found else None


def find_mark(store: Store, item_id: str) -> Mark | None:
    found = store.row(_MARKS.where(news.c.item == item_id))
    return Mark(*found) if found else None


def marks_after(store: Store, place: int, limit: int) -> list[Mark]:
    query = _MARKS.where(news.c.place > place).order_by(news.c.place)
    return [Mark(*row) for row in store.rows(query.limit(limit))]


def freshest_news(store: Store, limit: int) -> dict[str, int]:
    """By item id, when it happened."""
    query = select(news.c.item, news.c.happened_at).order_by(news.c.happened_at.desc(), news.c.place.desc())
    return dict(store.rows(query.limit(limit)))


def _items(store: Store, limit: int, *where: ColumnElement[bool]) -> list[Item]:
    query = select(feed_items.c.json).where(*where).order_by(feed_items.c.position.desc())
    return [jsontext.loads_as(text, Item) for text in store.column(query.limit(limit))]


def _row(item: Item) -> dict[str, Any]:
    first, second, *_ = [*(item.ruling.players if item.ruling else []), None, None]
    named = {"id": item.id, "ladder": item.game_type, "type": item.type, "position": item.position.text}
    return named | {"first": first, "second": second, "json": jsontext.dumps(item)}
