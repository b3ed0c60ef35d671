"""How much the store may hold, and how much it does.

The scripts keep an account of the bytes that they add and drop, with an allowance for Redis's own
overhead. It is the same on every server, and it leaves out whatever else the server holds.

| Share of the budget in use | What happens                                                       |
| -------------------------- | ------------------------------------------------------------------ |
| over 90%                   | What is worthless is shed, until the store is under that again     |
| over 96%                   | The watcher reads no more until the shedding is done               |
| 100%, with nothing to shed | New games are refused. Those that we know draw on the reserve      |
| 125%                       | Every event is refused, and a game that misses one is not ruled on |
"""

import msgspec
from msgspec import Struct

from workers.store import redis_keys
from workers.store.connection import Store

SHED_OVER, PAUSE_OVER = 0.9, 0.96
RESERVE = 0.25
WARN_OVER = 0.7
_SHARE_OF_MEMORY, _SHARE_OF_MAXMEMORY = 0.25, 0.6

_NO_TOPICS = {"relay": "", "topics": (), "kept_if_unknown": ()}


class Usage(Struct):
    used_bytes: int = 0
    max_bytes: int | None = None
    upgraded_bytes: int = 0
    """The size at which a store of format 1 was taken over. It has a reserve even if that is over budget."""
    played_bytes: int = 0
    """Of played games, which are never shed."""
    refused_games: int = 0
    sheddable_games: int = 0
    """While there are any, a store that is over its budget is about to have room again."""

    @property
    def is_short_of_room(self) -> bool:
        return self.max_bytes is not None and self.used_bytes > SHED_OVER * self.max_bytes

    @property
    def is_out_of_room(self) -> bool:
        return self.max_bytes is not None and self.used_bytes > PAUSE_OVER * self.max_bytes

    @property
    def is_full(self) -> bool:
        return self.max_bytes is not None and self.used_bytes >= self.max_bytes and not self.sheddable_games

    @property
    def is_reserve_spent(self) -> bool:
        if self.max_bytes is None or not self.is_full:
            return False
        return self.used_bytes >= (1 + RESERVE) * max(self.max_bytes, self.upgraded_bytes)

    @property
    def is_filling_up(self) -> bool:
        return self.max_bytes is not None and self.played_bytes > WARN_OVER * self.max_bytes


def usage(store: Store) -> Usage:
    return msgspec.json.decode(store._run("survey", _NO_TOPICS, only_reads=True), type=Usage, strict=False)


def set_max_bytes(store: Store, max_bytes: int | None) -> None:
    """Without a size, the budget suits the server's machine."""
    chosen = max_bytes or _suitable_bytes(store)
    if chosen:
        store._redis.hset(redis_keys.META, "max_bytes", chosen)
    else:
        store._redis.hdel(redis_keys.META, "max_bytes")


def _suitable_bytes(store: Store) -> int | None:
    """Redis needs room beside its data, to fork when it rewrites its AOF. Kvrocks keeps its data on disk."""
    info = store._redis.info()
    sizes = [
        info.get("total_system_memory", 0) * _SHARE_OF_MEMORY,
        info.get("maxmemory", 0) * _SHARE_OF_MAXMEMORY,
        info.get("disk_capacity", 0) * _SHARE_OF_MEMORY,
    ]
    return min((int(size) for size in sizes if size), default=None)
