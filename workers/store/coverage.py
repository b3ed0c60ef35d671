"""How far each relay has been read, and whether that proves a game's record complete.

A ruling says that no other move exists, so it needs proof that we have missed none. A read shows what a
relay held when the read began, and a live subscription brings what came later. A game is therefore
*covered* on a relay if it was read there, by itself or with the relay's whole history, and the
subscription has been unbroken since before that read began.

Say that we subscribe at 100, and read a match at 105: it is covered. The connection breaks at 200, and
we subscribe again at 210. A move may have come in between, so the read at 105 proves nothing now, and
the match is covered again only by a read that begins at 210 or later.

Two invariants hold. A read is recorded only after its events are stored, so a crash can only understate
what is covered. And when the store drops events that may matter, it raises the topic's *epoch*, which
voids every read of the topic that began before.

So that one relay cannot stop the rulings, it is *left out* when it has been unreadable for longer than
our patience with it, and for a while after it has *stalled*: it answered, but did not finish a read.
"""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from engine import games
from engine.relay_urls import without_last_slash
from workers.store import limits, redis_keys
from workers.store.connection import Store, StoreLost
from workers.store.filing_plan import Surveyed
from workers.store.records import floor_ms

PROBE_EVERY_S = 10
TRUST_S = 25
"""A subscription counts as unbroken for this long after the relay last answered behind it."""
LEFT_OUT_AFTER_S = 300
STALLED_AFTER_S = 30
"""How long a relay that is up may keep a ruling waiting, and our least patience with one that is down."""
LEFT_OUT_FOR_S = 600
"""After a stall."""
_PATIENCE_REGAINED = 0.25  # Seconds, for each second in which the relay is readable.
GRACE_S = 30
"""How long the others must have been readable before a relay is left out: the fault may have been ours."""


class Backfill(msgspec.Struct):
    """A first read of a relay's history that is not finished."""

    began_at: float
    stage: int = 0
    until: int | None = None
    oldest_gap: int | None = None


class Stall(msgspec.Struct):
    at: float
    reason: str


class RelayState(msgspec.Struct):
    live_since: float | None = None
    heard_at: float = 0
    """Everything that the relay took before this, and pushes at all, is stored."""
    read_at: float | None = None
    readable_since: float = 0
    """The start of the present run of completed reads."""
    backfill: Backfill | None = None
    history_at: float | None = None
    """When its whole history was read, if that left no gap."""
    caught_up_at: float | None = None
    gapless_at: float | None = None
    """The last catch-up that left no gap."""
    deep_read_at: float | None = None
    """The last of those that also went days back, for openings and disputes that are dated early."""
    error: str | None = None
    withheld: dict[str, str] = {}
    """By type of topic, such as `dm`, how the relay refused to serve it."""
    kinds: list[int] = []
    """The kinds that the reads above asked for."""
    missed_s: float = 0
    """How long it has lately been unreadable while another relay was connected."""
    stall: Stall | None = None
    """Its latest. The publisher notes stalls too, so they are stored apart."""
    watch_id: str | None = None
    """Of the watcher that may save this state."""

    def is_live(self, now: float) -> bool:
        return self.live_since is not None and now - self.heard_at <= TRUST_S

    def is_caught_up(self, now: float) -> bool:
        return self.is_live(now) and (self.caught_up_at or 0) >= (self.live_since or 0)

    def note_read(self, now: float, others_live_since: float | None) -> None:
        if self.read_at is not None and now - self.read_at <= TRUST_S:
            self.missed_s = max(self.missed_s - _PATIENCE_REGAINED * (now - self.read_at), 0)
        elif self.read_at is not None and others_live_since is not None:
            self.missed_s = min(self.missed_s + now - max(self.read_at, others_live_since), LEFT_OUT_AFTER_S)
        if self.read_at is None or now - self.read_at > 2 * GRACE_S:
            self.readable_since = now
        self.read_at = now

    @property
    def waited_for_until(self) -> float:
        """Unless it is read again. Past outages count, or a relay could fail just often enough to stay in."""
        if self.read_at is None:
            return 0
        return self.read_at + max(LEFT_OUT_AFTER_S - self.missed_s, STALLED_AFTER_S)

    def is_stalled(self, now: float) -> bool:
        return self.stall is not None and now < self.stall.at + LEFT_OUT_FOR_S

    def known_absent_at(self, kind: int, created_at: int) -> float | None:
        """The last read of the whole relay that would have brought such an event."""
        deep_read_at = self.deep_read_at
        if deep_read_at and kind in games.STAGES[0] and created_at >= deep_read_at - limits.ACTIVE_S:
            return deep_read_at
        return self.history_at if kind in games.BROADCAST_KINDS else None


class TopicInfo(msgspec.Struct):
    known: bool
    epoch: int
    """Rises when dropped events come to matter. Then only a later read of the topic counts."""
    crowded: bool
    """Some of its events were dropped, or it has too many to read whole."""
    is_large: bool
    members: list[str]
    read_at: dict[str, float]
    """By relay, when the last complete read began."""
    pushed_at: dict[str, float]
    """By relay, when it pushed us the event that opens the game."""
    dense_at: dict[str, float]
    """By relay, when a read began that met a second which may hide an event that counts."""

    @property
    def is_slow_to_read(self) -> bool:
        return self.crowded or self.is_large

    def own_read_at(self, url: str) -> float:
        return self.read_at.get(without_last_slash(url), 0)

    def last_read_at(self, url: str, state: RelayState) -> float:
        """By itself or with the relay's whole history, or else 0."""
        history_at = None if self.epoch else state.history_at
        return max(self.own_read_at(url), history_at or 0)

    def is_dense(self, url: str) -> bool:
        """Then the relay is not to blame for the unfinished read."""
        return self.dense_at.get(without_last_slash(url), 0) > self.own_read_at(url)


def watch(store: Store, urls: Sequence[str]) -> dict[str, RelayState]:
    """Name the relays that rulings need, and give their states. What an earlier watcher had live is gone."""
    watch_id = uuid.uuid4().hex
    store._redis.hset(redis_keys.META, mapping={"relays": " ".join(urls), "watch_id": watch_id})
    found = states(store)
    for url, state in found.items():
        if not set(games.BROADCAST_KINDS) <= set(state.kinds):  # A new game type has a history of its own.
            state.backfill = state.history_at = state.caught_up_at = state.gapless_at = state.deep_read_at = (
                None
            )
        state.kinds, state.live_since, state.error = list(games.BROADCAST_KINDS), None, None
        state.watch_id = watch_id
        save(store, url, state)
    return found


def states(store: Store) -> dict[str, RelayState]:
    pipeline = store._redis.pipeline(transaction=False)
    pipeline.hget(redis_keys.META, "relays")
    pipeline.hgetall(redis_keys.RELAYS)
    pipeline.hgetall(redis_keys.STALLS)
    urls, stored, stalls = pipeline.execute()
    found = {}
    for url in (urls or "").split():
        found[url] = msgspec.json.decode(stored.get(without_last_slash(url), "{}"), type=RelayState)
        found[url].stall = msgspec.json.decode(stalls[url], type=Stall) if url in stalls else None
    return found


def save(store: Store, url: str, state: RelayState) -> None:
    """A state that outlived its events would say for ever that they have been read, so that is refused."""
    saved = {"relay": without_last_slash(url), "state": msgspec.json.encode(state).decode()}
    if not store._run("save_relay", saved | {"watch_id": state.watch_id or False}):
        raise StoreLost("the store has been emptied, or another watcher has taken over")


def note_stall(store: Store, url: str, stall: Stall) -> None:
    store._redis.hset(redis_keys.STALLS, url, msgspec.json.encode(stall))


def left_out(relays: Mapping[str, RelayState], now: float, covering: Collection[str] = ()) -> set[str]:
    """Relays that rulings no longer wait for. Those `covering` a game are good enough for that game."""
    lost = {
        url
        for url, state in relays.items()
        if url not in covering and (now > state.waited_for_until or state.is_stalled(now))
    }
    steady = [
        url
        for url, state in relays.items()
        if url not in lost and state.is_live(now) and now - state.readable_since >= GRACE_S
    ]
    return lost if 2 * len(steady) >= len(relays) else set()


def is_covered(topic: TopicInfo, url: str, state: RelayState, now: float, read_after: float = 0) -> bool:
    if state.live_since is None or not state.is_live(now):
        return False
    return topic.last_read_at(url, state) >= floor_ms(max(state.live_since, read_after))


def was_heard_whole(topic: TopicInfo, url: str, state: RelayState) -> bool:
    """The present subscription has brought all that a read may miss, unless the relay failed to push it."""
    since = max(topic.last_read_at(url, state), topic.pushed_at.get(without_last_slash(url), 0))
    return state.live_since is not None and since >= floor_ms(state.live_since)


def next_seen(topic: TopicInfo, url: str, state: RelayState, pubkey: str, kind: int) -> float | None:
    """The lowest `seen` that such an event of this topic could get, if this relay brought it first."""
    surveyed = Surveyed(
        has_lost_events=topic.epoch > 0,
        is_crowded=topic.crowded,
        members=" ".join(topic.members),
        read_at=topic.own_read_at(url),
    )
    by_read = surveyed.seen_by_read(pubkey, kind, state.known_absent_at(kind, created_at=0))
    return by_read and floor_ms(min(by_read, state.heard_at))  # A push that was held up gets `heard_at`.


def topic_infos(store: Store, topics: Iterable[str]) -> list[TopicInfo]:
    pipeline = store._redis.pipeline(transaction=False)
    for topic in topics:
        pipeline.hgetall(redis_keys.TOPIC_INFO + topic)
    return [_topic_info(fields) for fields in pipeline.execute()]


def _topic_info(fields: dict[str, str]) -> TopicInfo:
    def by_relay(prefix: str) -> dict[str, float]:
        return {
            name.removeprefix(prefix): float(at) for name, at in fields.items() if name.startswith(prefix)
        }

    return TopicInfo(
        known="known" in fields,
        epoch=int(fields.get("epoch", 0)),
        crowded="crowded" in fields,
        is_large=int(fields.get("received", 0)) > limits.SORT_EVERY_BYTES,
        members=fields.get("members", "").split(),
        read_at=by_relay("read "),
        pushed_at=by_relay("pushed "),
        dense_at=by_relay("dense "),
    )


def mark_read(store: Store, url: str, began_at: float, topics: Mapping[str, TopicInfo]) -> None:
    """Call it only once the read's events are stored. `topics` are as they were when it began."""
    _mark(store, "read", url, began_at, {topic: info.epoch for topic, info in topics.items()})


def mark_pushed(store: Store, url: str, at: float, game_refs: Iterable[str]) -> None:
    """The relay pushed us these games' openings. That proves nothing of one that lost events before."""
    _mark(store, "pushed", url, at, dict.fromkeys(game_refs, 0))


def mark_dense(store: Store, url: str, began_at: float, topic: str, info: TopicInfo) -> None:
    _mark(store, "dense", url, began_at, {topic: info.epoch})


def _mark(store: Store, proof: str, url: str, at: float, epochs: dict[str, int]) -> None:
    relay = without_last_slash(url)
    store._run("mark_topics", {"proof": proof, "relay": relay, "at": f"{floor_ms(at):.3f}", "epochs": epochs})


def mark_crowded(store: Store, topic: str) -> None:
    store._run("mark_crowded", {"topic": topic})


def active_topics(store: Store, since: float) -> list[str]:
    return list(store._redis.zrangebyscore(redis_keys.ACTIVE, since, "+inf"))


def requested_topics(store: Store) -> list[str]:
    """Topics that no read by kind brings."""
    prefixes = (prefix for prefix, topic_type in games.TOPIC_TYPES.items() if not topic_type.broadcast)
    scans = (store._redis.zscan_iter(redis_keys.ACTIVE, f"{prefix}/*", count=5000) for prefix in prefixes)
    return [topic for scan in scans for topic, _ in scan]
