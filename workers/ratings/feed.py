"""The feed: rated games, rulings, and notices that a ladder was revised.

It is not a log but a view. Rated games are read from the ladders and rulings from their list, each in
the order of its own time and under an id made from its game. So a rebuild gives the same feed, and a
correction changes the numbers in place and adds one notice.

Only the *news* is a log: the latest items in the order in which we learnt of them, for live readers.
"""

import heapq
from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal, NamedTuple, get_args

import msgspec
from msgspec import Struct

from engine import jsontext
from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe
from engine.ratings.ladder import Entry
from engine.ratings.results import VERDICTS, key_of
from workers.ratings import ladders
from workers.ratings.state import Copy, Work, fields, name_at
from workers.store import Store
from workers.store.ratings import rating_keys

MAX_NEWS = 10_000

Type = Literal["rating", "ruling", "ladder-revised"]
TYPES: tuple[Type, ...] = get_args(Type)


class Ruling(Struct, frozen=True, array_like=True):
    """The ruling that settled a match."""

    id: str
    time: int
    author: str
    players: list[str]
    result: Literal["first", "second", "draw"]
    finding: str

    def position(self, match_id: str) -> str:
        return f"{self.time:012d} {match_id} {self.id}"


class Item(NamedTuple):
    type: Type
    game: str
    position: str
    detail: Entry | Ruling | None = None

    @property
    def time(self) -> int:
        return int(self.position[:12])

    @property
    def id(self) -> str:
        return ":".join([self.type, self.game, *name_at(self.position).split()])

    @property
    def game_key(self) -> str:
        name = name_at(self.position)
        return key_of(self.game, name.partition(" ")[0] if self.type == "ruling" else name)


class Mark(NamedTuple):
    """A place in the news, and the id that stands there."""

    id: str
    place: int


_BEGINNING = Mark("beginning", 0)


class Items(NamedTuple):
    items: list[Item]
    next: str | None


def page(
    store: Store,
    limit: int,
    after: str | None = None,
    types: Collection[Type] = TYPES,
    games: Collection[str] = VERDICTS,
) -> Items:
    """Newest first."""

    def latest(key: str) -> list[str]:
        return list(store.redis.zrevrangebylex(key, f"({after or '~'}", "-", 0, limit + 1))

    def rated(game: str, copy: Copy) -> list[Item]:
        return _ratings(store, game, [name_at(position) for position in latest(copy.rated)], copy)

    found: list[Item] = []
    for game in games:
        if "rating" in types:
            found += ladders.reading(store, game, partial(rated, game))
        if "ladder-revised" in types:
            found += (
                Item("ladder-revised", game, position) for position in latest(rating_keys.REVISIONS + game)
            )
    if "ruling" in types and "gomoku" in games:
        found += _rulings(store, [position.split()[1] for position in latest(rating_keys.RULING_ORDER)])
    items = heapq.nlargest(limit, found, key=lambda item: item.position)
    return Items(items, items[-1].position if len(found) > limit else None)


def latest_news(store: Store) -> Mark:
    latest = store.redis.zrange(rating_keys.NEWS, -1, -1, withscores=True)
    return Mark(latest[0][0], int(latest[0][1])) if latest else _BEGINNING


def mark_of(store: Store, item_id: str) -> Mark | None:
    """None if the news after this item is no longer whole."""
    if item_id == _BEGINNING.id:
        return _BEGINNING if latest_news(store).place <= MAX_NEWS else None
    place = store.redis.zscore(rating_keys.NEWS, item_id)
    return None if place is None else Mark(item_id, int(place))


def news(store: Store, after: int, limit: int) -> tuple[list[Item], int]:
    """The items after a place, oldest first, and the place reached. Withdrawn items are passed over."""
    told = store.redis.zrangebyscore(rating_keys.NEWS, f"({after}", "+inf", 0, limit, withscores=True)
    items = [item for item_id, _ in told for item in _with_id(store, item_id) if item.id == item_id]
    return items, int(told[-1][1]) if told else after


def note_rulings(work: Work, matches: Sequence[Verdict]) -> None:
    stored = fields(work.store, rating_keys.RULINGS, [match.id for match in matches])
    fresh = []
    for match, text in zip(matches, stored, strict=True):
        old, new = _decode_ruling(text) if text else None, _ruling_on(match)
        if old and old != new:
            work.writes.hdel(rating_keys.RULINGS, match.id).zrem(
                rating_keys.RULING_ORDER, old.position(match.id)
            )
        if new:
            work.writes.hset(rating_keys.RULINGS, match.id, jsontext.dumps(new))
            work.writes.zadd(rating_keys.RULING_ORDER, {new.position(match.id): 0})
        if new and old != new:
            fresh.append(Item("ruling", "gomoku", new.position(match.id)).id)
    _tell(work, fresh)


def hold_news(work: Work, game: str, positions: list[str]) -> None:
    """Newly rated games become news once readers can see them."""
    if ids := [Item("rating", game, position).id for position in positions]:
        work.writes.rpush(rating_keys.HELD_NEWS + game, *ids).ltrim(
            rating_keys.HELD_NEWS + game, -MAX_NEWS, -1
        )


def release_news(work: Work, game: str, *, revised: bool) -> None:
    ids = work.store.redis.lrange(rating_keys.HELD_NEWS + game, 0, -1)
    work.writes.delete(rating_keys.HELD_NEWS + game)
    if revised:
        time = int(work.now)
        notice = Item("ladder-revised", game, f"{time:012d} {time}-{work.state.steps}")
        work.writes.zadd(rating_keys.REVISIONS + game, {notice.position: 0})
        ids.append(notice.id)
    _tell(work, ids)


def _tell(work: Work, ids: list[str]) -> None:
    if ids:
        numbered = {item_id: number for number, item_id in enumerate(ids, latest_news(work.store).place + 1)}
        work.writes.zadd(rating_keys.NEWS, numbered).zremrangebyrank(rating_keys.NEWS, 0, -MAX_NEWS - 1)


def _ruling_on(match: Verdict) -> Ruling | None:
    ruling = next((ruling for ruling in match.rulings if ruling.id == match.ruling), None)
    if ruling is None or match.outcome is None:
        return None
    return Ruling(
        ruling.id, ruling.time, ruling.author, match.players, match.outcome.result, describe(match.outcome)
    )


def _with_id(store: Store, item_id: str) -> list[Item]:
    type_, game, *name = item_id.split(":")
    if type_ == "rating":
        return ladders.reading(store, game, partial(_ratings, store, game, [" ".join(name)]))
    if type_ == "ruling":
        return _rulings(store, name[:1])
    return [Item("ladder-revised", game, f"{name[0].partition('-')[0]:0>12} {name[0]}")]


def _ratings(store: Store, game: str, names: list[str], copy: Copy) -> list[Item]:
    return [
        Item("rating", game, each.position, each)
        for each in ladders.entries(store, copy, names)
        if each.steps
    ]


def _rulings(store: Store, match_ids: list[str]) -> list[Item]:
    found = zip(match_ids, fields(store, rating_keys.RULINGS, match_ids), strict=True)
    rulings = {match_id: _decode_ruling(text) for match_id, text in found if text}
    return [Item("ruling", "gomoku", each.position(match_id), each) for match_id, each in rulings.items()]


def _decode_ruling(text: str) -> Ruling:
    return msgspec.json.decode(text, type=Ruling)
