"""The Redis server itself, apart from what it holds."""

from contextlib import suppress

import redis

from workers.store import redis_keys
from workers.store.connection import Store, StoreLost


def is_up(url: str) -> bool:
    """False also while it loads its data."""
    try:
        with Store(url).connection_for_rq() as client:
            return bool(client.ping())
    except redis.ConnectionError:
        return False


def shut_down(url: str) -> None:
    with suppress(StoreLost), Store(url).connection_for_rq() as client:
        client.shutdown()


def clock(store: Store) -> float:
    return store._redis.time()[0]


def keeps_data_on_restart(store: Store) -> bool:
    info = store._redis.info()
    return bool(info.get("aof_enabled") or info.get("kvrocks_version"))


def used_memory(store: Store) -> int:
    """In bytes, by the server's own measure."""
    info = store._redis.info("memory")
    return int(info.get("used_memory") or info["used_memory_rss"])


def is_rewriting_its_log(store: Store) -> bool:
    return bool(store._redis.info("persistence").get("aof_rewrite_in_progress"))


def write_refusal(store: Store) -> str | None:
    """The server's words if it would refuse a write. `XX` on a key that is never made writes nothing."""
    try:
        store._redis.set(redis_keys.LOCK + "never-made", "", xx=True)
    except redis.ResponseError as error:
        return str(error).rstrip(".")
    return None
