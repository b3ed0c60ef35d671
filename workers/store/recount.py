"""Working out the store's size afresh, by the same rules as the scripts keep their account."""

from collections.abc import Callable

from workers.store import limits, redis_keys
from workers.store.connection import Store, in_batches


def text_bytes(length: int) -> int:
    return int(length * limits.TEXT_FACTOR) + limits.EVENT_BYTES


def recount(store: Store, on_batch: Callable[[], object] = lambda: None) -> int:
    """What changes meanwhile may be miscounted, so a stopped service gives the best count."""
    before = int(store.meta("bytes") or 0)
    total = 0
    for redis_key in (redis_keys.EVENTS, redis_keys.BODIES):
        for batch in in_batches(store._redis.hscan_iter(redis_key, count=200), 200):
            total += sum(text_bytes(len(text)) for _, text in batch)
            on_batch()
    total += limits.TOPIC_BYTES * sum(
        1 for _ in store._redis.scan_iter(f"{redis_keys.TOPIC_INFO}*", count=5000)
    )
    for sets in in_batches(store._redis.scan_iter(f"{redis_keys.TOPIC}*", count=5000), 500):
        pipeline = store._redis.pipeline(transaction=False)
        for redis_key in sets:
            pipeline.scard(redis_key)
        total += limits.FILING_BYTES * sum(pipeline.execute())
        on_batch()
    total += limits.NAME_PART_BYTES * store._redis.zcard(redis_keys.NAMES)
    for game_refs in store.games():
        pipeline = store._redis.pipeline(transaction=False)
        for game_ref in game_refs:
            pipeline.hget(redis_keys.GAME + game_ref, "bytes")
        total += sum(limits.GAME_BYTES + int(size or 0) for size in pipeline.execute())
        on_batch()
    return store._redis.hincrby(redis_keys.META, "bytes", total - before)
