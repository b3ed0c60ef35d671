"""Taking over a store of format 1.

The format number rises first, so that the old release refuses the store from then on, and a mark says
that the upgrade is unfinished. Each step changes a batch in one transaction and can be taken twice. So
after a kill, the next process to open the store simply starts again.

Nothing is dropped. What format 1 held is not listed for shedding, even if the store is over its budget.
"""

import logging
import time
from collections.abc import Callable

import msgspec
from redis.client import Pipeline

from engine import games, jsontext
from engine.admission import LOST_IN_FORMAT_1, UNKNOWN_LOSS, Held
from engine.events import Event
from workers.store import archive, judging, limits, locks, records, recount, redis_keys, search_index
from workers.store.connection import FORMAT_VERSION, Store, in_batches
from workers.store.ratings import changed_games

log = logging.getLogger(__name__)

_UNFINISHED = "upgrading"
_LOCK_S = 15
_BATCH = 200
_KINDS_OF_FORMAT_1 = [4410, 4411, 4412, 4413, 4420, 4421, 4422, 4424, 4425, 4426]
_WITHHELD_PREFIX = "nothing: "
_USUAL_EVENT_BYTES = 500

OnBatch = Callable[[], object]


def open_store(url: str) -> Store:
    store = Store(url)
    store.check_usable()
    if store.meta("format") is None:  # So that a Redis that refuses writes can still be exported.
        store._redis.hsetnx(redis_keys.META, "format", FORMAT_VERSION)
    if needs_upgrade(store):
        lock = locks.for_role(store, "upgrade", _LOCK_S)
        with lock:
            if needs_upgrade(store):  # Another process may have done it while we waited.
                _upgrade(store, lock.reacquire)
    return store


def needs_upgrade(store: Store) -> bool:
    found, unfinished = store._redis.hmget(redis_keys.META, ["format", _UNFINISHED])
    return found == "1" or unfinished is not None


def _upgrade(store: Store, on_batch: OnBatch) -> None:
    log.info("upgrading the store", extra={"format": FORMAT_VERSION})
    store._redis.hset(redis_keys.META, mapping={"format": FORMAT_VERSION, _UNFINISHED: 1})
    _upgrade_events(store, on_batch)
    _upgrade_topics(store, on_batch)
    _upgrade_games(store, on_batch)
    _upgrade_relays(store)
    for batch in archive.scan(store):
        search_index.index_names(store, (each.event for each in batch))
        on_batch()
    changed_games.replay_all(
        store
    )  # Its ladders count no opponents, and its rulings have no lists by player.
    for old in in_batches(store._redis.scan_iter("arbiter:overflow:*", count=5000), _BATCH):
        store._redis.unlink(*old)
    store._redis.unlink("arbiter:orphans", "arbiter:looks", "arbiter:wants", "arbiter:bell")
    judging.judge_all_again(store, time.time())  # Some rules have been corrected, and some lists are new.
    store._redis.hset(redis_keys.META, "upgraded_bytes", recount.recount(store, on_batch))
    store._redis.hdel(redis_keys.META, _UNFINISHED, "orphan_bytes")


def _upgrade_events(store: Store, on_batch: OnBatch) -> None:
    """Format 1 wrote the inside of a JSON array, with `seen` first, and abridged nothing."""
    for batch in in_batches(store._redis.hscan_iter(redis_keys.EVENTS, count=_BATCH), _BATCH):
        transaction = store._redis.pipeline()
        for event_id, text in batch:
            if text.startswith("["):
                continue
            seen, *fields = jsontext.loads(f"[{text}]")
            event = Event(event_id, *fields)
            record, body = records.encode(Held(event, seen), games.filings(event))
            transaction.hset(redis_keys.EVENTS, event_id, record)
            if body:
                transaction.hset(redis_keys.BODIES, event_id, body)
        transaction.execute()
        on_batch()


def _upgrade_topics(store: Store, on_batch: OnBatch) -> None:
    for batch in in_batches(store._redis.scan_iter(f"{redis_keys.TOPIC_INFO}*", count=5000), _BATCH):
        topics = [redis_key.removeprefix(redis_keys.TOPIC_INFO) for redis_key in batch]
        reads = store._redis.pipeline(transaction=False)
        for topic in topics:
            reads.hgetall(redis_keys.TOPIC_INFO + topic)
            reads.scard(redis_keys.TOPIC + topic)
        found = reads.execute()
        transaction = store._redis.pipeline()
        for topic, fields, size in zip(topics, found[::2], found[1::2], strict=True):
            if "received" not in fields:
                _upgrade_topic(transaction, topic, fields, size)
        transaction.execute()
        on_batch()


def _upgrade_topic(transaction: Pipeline, topic: str, fields: dict[str, str], size: int) -> None:
    info, received = redis_keys.TOPIC_INFO + topic, size * _USUAL_EVENT_BYTES
    transaction.hset(info, mapping={"received": received, "sort_at": received + limits.SORT_EVERY_BYTES})
    if "known" in fields and not games.is_game_ref(topic):
        transaction.hset(info, "users", "1")  # We do not know which games use it, so it stays for good.
    outdated = ("slot ", "trimmed ", "bytes", "opened")
    # Its own reads stand, or a stranger's late acceptance that was evicted would come back with no `seen`.
    if "crowded" in fields:
        transaction.hincrby(info, "epoch", 1)
    if any(name.startswith("trimmed ") for name in fields):  # They were a player's, and their `seen` is gone.
        transaction.hset(redis_keys.LOSSES, topic, msgspec.json.encode({LOST_IN_FORMAT_1: UNKNOWN_LOSS}))
    for name in fields:
        if name.startswith(outdated):
            transaction.hdel(info, name)


def _upgrade_games(store: Store, on_batch: OnBatch) -> None:
    for game_refs in store.games():
        reads = store._redis.pipeline(transaction=False)
        for game_ref in game_refs:
            reads.hstrlen(redis_keys.GAME + game_ref, "verdict")
            reads.hmget(redis_keys.GAME + game_ref, ["lists", "waiting_for"])
        found = reads.execute()
        transaction = store._redis.pipeline()
        for game_ref, length, (lists, waiting_for) in zip(game_refs, found[::2], found[1::2], strict=True):
            listings = limits.LISTING_BYTES * len((lists or "").split())
            size = recount.text_bytes(length) + listings + limits.RATING_BYTES
            transaction.hset(redis_keys.GAME + game_ref, "bytes", str(size))
            if waiting_for and waiting_for.startswith(_WITHHELD_PREFIX):
                reason = waiting_for.removeprefix(_WITHHELD_PREFIX)
                transaction.hset(
                    redis_keys.GAME + game_ref, mapping={"waiting_for": reason, "is_withheld": 1}
                )
        transaction.execute()
        on_batch()


def _upgrade_relays(store: Store) -> None:
    for url, text in store._redis.hgetall(redis_keys.RELAYS).items():
        state = {"kinds": _KINDS_OF_FORMAT_1, **jsontext.loads(text)}
        store._redis.hset(redis_keys.RELAYS, url, jsontext.dumps(state))
