"""The feed's own records: rulings, revision notices and the news. Rated games are read from the ladders."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from engine import jsontext
from engine.games import GAMES
from engine.ratings.results import Position, SettlingRuling
from workers.store.connection import Store
from workers.store.ratings import rating_keys
from workers.store.ratings.transaction import (
    Cause,
    Transaction,
    read_fields,
    read_latest,
    read_players_latest,
)


class Mark(NamedTuple):
    """A place in the news, and the id of the item that stands there."""

    id: str
    place: int


class StoredRulings:
    """The ruling that settled each game of one game type, by the game's name."""

    def __init__(self, store: Store, game_type: str) -> None:
        self._store = store
        suffix = "" if GAMES[game_type].RATING.RULES.in_format_1 else f":{game_type}"
        self._by_name, self._order = rating_keys.RULINGS + suffix, rating_keys.RULING_ORDER + suffix
        self._by_player = rating_keys.PLAYERS_RULINGS + game_type

    def named(self, names: list[str]) -> dict[str, SettlingRuling]:
        texts = read_fields(self._store, self._by_name, names)
        return {name: msgspec.json.decode(text, type=SettlingRuling) for name, text in texts.items()}

    def latest(self, limit: int, before: str | None, player: str | None) -> dict[str, SettlingRuling]:
        if player:
            positions = read_players_latest(self._store, self._by_player, player, limit, before)
        else:
            positions = read_latest(self._store, self._order, limit, before)
        return self.named([Position.parse(text).name.rpartition(" ")[0] for text in positions])

    def replace(
        self, transaction: Transaction, old: Mapping[str, SettlingRuling], new: Mapping[str, SettlingRuling]
    ) -> None:
        texts: dict[str, bytes | None] = dict.fromkeys(old)
        texts.update({name: jsontext.dumps(ruling).encode() for name, ruling in new.items()})
        transaction.update_hash(self._by_name, texts)
        transaction.update_order(
            self._order,
            remove=(ruling_position(name, ruling).text for name, ruling in old.items()),
            add=(ruling_position(name, ruling).text for name, ruling in new.items()),
        )
        transaction.update_order(self._by_player, remove=_players_lines(old), add=_players_lines(new))


def _players_lines(rulings: Mapping[str, SettlingRuling]) -> list[str]:
    return [
        f"{player} {ruling_position(name, ruling).text}"
        for name, ruling in rulings.items()
        for player in ruling.players
    ]


def ruling_position(name: str, ruling: SettlingRuling) -> Position:
    return Position(ruling.time, f"{name} {ruling.id}")


def latest_notices(store: Store, game_type: str, limit: int, before: str | None) -> list[Position]:
    return [
        Position.parse(text) for text in read_latest(store, rating_keys.REVISIONS + game_type, limit, before)
    ]


def add_notice(
    transaction: Transaction, game_type: str, position: Position, cause: Cause | None, keep: int
) -> None:
    oldest = transaction.store._redis.zrange(rating_keys.REVISIONS + game_type, 0, -keep)
    transaction.update_order(rating_keys.REVISIONS + game_type, remove=oldest, add=[position.text])
    texts: dict[str, bytes | None] = dict.fromkeys(oldest)
    texts[position.text] = msgspec.json.encode(cause) if cause else None
    transaction.update_hash(rating_keys.CAUSES + game_type, texts)


def causes(store: Store, game_type: str, positions: list[Position]) -> dict[Position, Cause]:
    """Of those notices that have one. A rebuild can revise a ladder although no result has changed."""
    texts = read_fields(store, rating_keys.CAUSES + game_type, [position.text for position in positions])
    return {
        Position.parse(position): msgspec.json.decode(text, type=Cause) for position, text in texts.items()
    }


def last_mark(store: Store) -> Mark | None:
    found = store._redis.zrange(rating_keys.NEWS, -1, -1, withscores=True)
    return next((Mark(item_id, int(place)) for item_id, place in found), None)


def find_mark(store: Store, item_id: str) -> Mark | None:
    place = store._redis.zscore(rating_keys.NEWS, item_id)
    return None if place is None else Mark(item_id, int(place))


def marks_after(store: Store, place: int, limit: int) -> list[Mark]:
    found = store._redis.zrangebyscore(rating_keys.NEWS, f"({place}", "+inf", 0, limit, withscores=True)
    return [Mark(item_id, int(place)) for item_id, place in found]


def add_news(transaction: Transaction, item_ids: list[str], keep: int) -> None:
    """At most once in a step, since the places follow on from the last one committed."""
    if not item_ids:
        return
    last = last_mark(transaction.store)
    first_place = last.place + 1 if last else 1
    places = {item_id: place for place, item_id in enumerate(item_ids, first_place)}
    transaction.pipeline.zadd(rating_keys.NEWS, places)
    transaction.pipeline.zremrangebyrank(rating_keys.NEWS, 0, -keep - 1)


def hold_news(transaction: Transaction, game_type: str, item_ids: list[str], keep: int) -> None:
    if item_ids:
        transaction.pipeline.rpush(rating_keys.HELD_NEWS + game_type, *item_ids)
        transaction.pipeline.ltrim(rating_keys.HELD_NEWS + game_type, -keep, -1)


def take_held_news(transaction: Transaction, game_type: str) -> list[str]:
    transaction.pipeline.delete(rating_keys.HELD_NEWS + game_type)
    return list(transaction.store._redis.lrange(rating_keys.HELD_NEWS + game_type, 0, -1))
