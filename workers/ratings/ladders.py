"""Reading the ladders. Each answer comes whole from one finished state of a ladder."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import msgspec

from engine.ratings.ladder import Entry, Rating, Standing, row, table_place
from engine.ratings.results import name_of
from workers.ratings.state import Copy, fields, name_at, read_state
from workers.store import Store

Answer = TypeVar("Answer")


class Table(NamedTuple):
    rows: list[Rating]
    next: str | None


class History(NamedTuple):
    entries: list[Entry]
    next: str | None


def reading(store: Store, game: str, read: Callable[[Copy], Answer]) -> Answer:
    """Read the shown copy, and again if it was hidden meanwhile."""
    swaps = read_state(store).ladders[game].swaps
    while True:
        answer = read(Copy.of(game, swaps))
        if swaps == (swaps := read_state(store).ladders[game].swaps):
            return answer


def leaderboard(store: Store, game: str, limit: int) -> list[Rating]:
    """The top of a ladder. Provisional players follow the ranked ones."""
    return table(store, game, limit).rows


def table(store: Store, game: str, limit: int, after: str | None = None) -> Table:
    def read(copy: Copy) -> Table:
        skipped = store.redis.zlexcount(copy.table, "-", f"[{after}") if after else 0
        places = store.redis.zrange(copy.table, skipped, skipped + limit)
        pubkeys = [place.rpartition(" ")[2] for place in places[:limit]]
        found = enumerate(zip(pubkeys, fields(store, copy.standings, pubkeys), strict=True), skipped)
        rows = [row(pubkey, _standing(text), place) for place, (pubkey, text) in found if text]
        return Table(rows, places[limit - 1] if len(places) > limit else None)

    return reading(store, game, read)


def ratings(store: Store, game: str, pubkeys: list[str]) -> list[Rating]:
    """The rows of those who are on the ladder."""

    def read(copy: Copy) -> list[Rating]:
        texts = zip(pubkeys, fields(store, copy.standings, pubkeys), strict=True)
        found = [(pubkey, _standing(text)) for pubkey, text in texts if text]
        places = store.redis.pipeline(transaction=False)
        for pair in found:
            places.zlexcount(copy.table, "-", f"({table_place(*pair)}")
        return [row(*pair, place) for pair, place in zip(found, places.execute(), strict=True)]

    return reading(store, game, read)


def history(store: Store, game: str, pubkey: str, limit: int, after: str | None = None) -> History:
    """A player's rated games, the latest first."""

    def read(copy: Copy) -> History:
        lines = store.redis.zrevrangebylex(
            copy.history, f"({pubkey} {after or '~'}", f"({pubkey} ", 0, limit + 1
        )
        positions = [line.partition(" ")[2] for line in lines]
        found = entries(store, copy, [name_at(position) for position in positions[:limit]])
        return History(found, positions[limit - 1] if len(positions) > limit else None)

    return reading(store, game, read)


def entry(store: Store, key: str) -> Entry | None:
    """What a game did to its ladder."""
    found = reading(store, key.partition("/")[0], lambda copy: entries(store, copy, [name_of(key)]))
    return found[0] if found else None


def entries(store: Store, copy: Copy, names: list[str]) -> list[Entry]:
    return [msgspec.json.decode(text, type=Entry) for text in fields(store, copy.entries, names) if text]


def _standing(text: str) -> Standing:
    return msgspec.json.decode(text, type=Standing)
