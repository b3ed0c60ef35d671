"""How far each relay has been read, and whether that proves a game's record complete.

A game is *covered* on a relay if it was read there, by itself or with the relay's whole history,
and a subscription has been unbroken since before that read. All times are of when a read began.
"""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from engine import games
from workers.store import limits, redis_keys
from workers.store.archive import floor_ms
from workers.store.connection import Store

PROBE_EVERY_S = 10
TRUST_S = 25
"""A subscription counts as unbroken for this long after the relay last answered behind it."""
LEFT_OUT_AFTER_S = 300
GRACE_S = 30
"""How long the others must have been readable before a relay is left out: the fault may have been ours."""


class Backfill(msgspec.Struct):
    """A first read of a relay's history that is not finished."""

    began_at: float
    stage: int = 0
    until: int | None = None
    oldest_gap: int | None = None


class RelayState(msgspec.Struct):
    live_since: float | None = None
    heard_at: float = 0
    """Everything that the relay pushed before this is stored."""
    read_at: float | None = None
    readable_since: float = 0
    """The start of the present run of completed reads."""
    backfill: Backfill | None = None
    history_at: float | None = None
    """When its whole history was read, if that left no gap."""
    caught_up_at: float | None = None
    gapless_at: float | None = None
    """The last catch-up that left no gap."""
    error: str | None = None
    withheld: dict[str, str] = {}
    """By type of topic, such as `dm`, how the relay refused to serve it."""

    def is_live(self, now: float) -> bool:
        return self.live_since is not None and now - self.heard_at <= TRUST_S

    def is_caught_up(self, now: float) -> bool:
        return self.is_live(now) and (self.caught_up_at or 0) >= (self.live_since or 0)

    def note_read(self, now: float) -> None:
        if self.read_at is None or now - self.read_at > 2 * GRACE_S:
            self.readable_since = now
        self.read_at = now


class TopicInfo(msgspec.Struct):
    known: bool
    epoch: int
    """Rises when events that were turned away come to matter. Then only a later read of the topic counts."""
    crowded: bool
    members: list[str]
    trimmed: list[str]
    """Members with so many decisive events that some were turned away."""
    read_at: dict[str, float]


class Want(msgspec.Struct):
    """Asks the watcher for a read of a topic that begins after a given time."""

    topic: str
    after: float
    urgent: bool


def watch(store: Store, urls: Sequence[str]) -> dict[str, RelayState]:
    """Name the relays that rulings need, and give their states. What an earlier watcher had live is gone."""
    store.redis.hset(redis_keys.META, "relays", " ".join(urls))
    found = states(store)
    for url, state in found.items():
        state.live_since, state.error = None, None
        save(store, url, state)
    return found


def states(store: Store) -> dict[str, RelayState]:
    pipeline = store.redis.pipeline(transaction=False)
    urls, stored = pipeline.hget(redis_keys.META, "relays").hgetall(redis_keys.RELAYS).execute()
    return {url: msgspec.json.decode(stored.get(url, "{}"), type=RelayState) for url in (urls or "").split()}


def save(store: Store, url: str, state: RelayState) -> None:
    store.redis.hset(redis_keys.RELAYS, url, msgspec.json.encode(state))


def left_out(relays: Mapping[str, RelayState], now: float) -> set[str]:
    """Relays that rulings no longer wait for."""
    lost = {
        url
        for url, state in relays.items()
        if state.read_at is None or now - state.read_at > LEFT_OUT_AFTER_S
    }
    steady = [
        url
        for url, state in relays.items()
        if url not in lost and state.is_live(now) and now - state.readable_since >= GRACE_S
    ]
    return lost if 2 * len(steady) >= len(relays) else set()


def needed(relays: Mapping[str, RelayState], now: float) -> dict[str, RelayState]:
    skipped = left_out(relays, now)
    return {url: state for url, state in relays.items() if url not in skipped}


def is_covered(topic: TopicInfo, url: str, state: RelayState, now: float, read_after: float = 0) -> bool:
    if state.live_since is None or not state.is_live(now):
        return False
    read_at = max(topic.read_at.get(url, 0), 0 if topic.epoch else state.history_at or 0)
    return read_at >= floor_ms(max(state.live_since, read_after))


def topic_infos(store: Store, topics: Iterable[str]) -> list[TopicInfo]:
    pipeline = store.redis.pipeline(transaction=False)
    for topic in topics:
        pipeline.hgetall(redis_keys.TOPIC_INFO + topic)
    return [_topic_info(fields) for fields in pipeline.execute()]


def _topic_info(fields: dict[str, str]) -> TopicInfo:
    def named(prefix: str) -> dict[str, str]:
        return {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}

    return TopicInfo(
        known="known" in fields,
        epoch=int(fields.get("epoch", 0)),
        crowded="crowded" in fields,
        members=fields.get("members", "").split(),
        trimmed=list(named("trimmed ")),
        read_at={url: float(value) for url, value in named("read ").items()},
    )


def mark_read(store: Store, url: str, began_at: float, topics: Mapping[str, TopicInfo]) -> None:
    """Call it only once the read's events are stored. `topics` are as they were when it began."""
    epochs = (value for topic, info in topics.items() for value in (topic, str(info.epoch)))
    store.run("mark_read", url, f"{floor_ms(began_at):.3f}", *epochs)


def mark_crowded(store: Store, topic: str) -> None:
    store.redis.hset(redis_keys.TOPIC_INFO + topic, "crowded", 1)


def active_topics(store: Store, since: float) -> list[str]:
    return list(store.redis.zrangebyscore(redis_keys.ACTIVE, since, "+inf"))


def requested_topics(store: Store) -> list[str]:
    """Topics that no read by kind brings."""
    prefixes = (prefix for prefix, topic_type in games.TOPIC_TYPES.items() if not topic_type.broadcast)
    scans = (store.redis.zscan_iter(redis_keys.ACTIVE, f"{prefix}/*", count=5000) for prefix in prefixes)
    return [topic for scan in scans for topic, _ in scan]


def want(store: Store, request: Want) -> None:
    pipeline = store.redis.pipeline(transaction=False)
    pipeline.lpush(redis_keys.WANTS, msgspec.json.encode(request)).ltrim(
        redis_keys.WANTS, 0, limits.MAX_MESSAGES - 1
    ).execute()
