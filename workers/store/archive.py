"""The events that we hold: putting verified ones in, and getting a game's evidence out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from engine import games, jsontext
from engine.events import Event
from engine.evidence import Evidence
from engine.game import Filing
from workers.store import redis_keys
from workers.store.connection import Store, decode_policy

Sighted = tuple[Event, float | None]
"""An event and its `seen`."""


class Filed(NamedTuple):
    new_events: int
    games: list[str]
    """Those that gained an event."""
    orphans: list[str]
    """Topics that gained an event and belong to no known game."""


class Loaded(NamedTuple):
    version: int
    evidence: Evidence
    further_topics: list[str]


def file(
    store: Store,
    events: Iterable[Sighted],
    now: float,
    *,
    look_at: float | None = None,
    read_from: str | None = None,
    wake: bool = True,
    trusted: bool = False,
) -> Filed:
    """Store verified events, and schedule their games for judging at `look_at` (by default, now).

    With `read_from`, the events come from a read of that relay, and their `seen` is only what the
    relay's whole history proves: the store raises it to the topic's last read, or drops it.
    `wake` has the games read once more, however old. `trusted` events were once admitted, or are
    ours, and skip the limits.
    """
    rows = []
    for event, seen in events:
        record = jsontext.dumps(
            [event.pubkey, event.created_at, event.kind, event.tags, event.content, event.sig]
        )
        sighting = "null" if seen is None else f"{floor_ms(seen):.3f}"
        for filing in games.filings(event):
            place = (filing.topic, filing.slot, _flag(filing))
            rows.append(
                (*place, event.id, record[1:-1], sighting, event.created_at, event.kind, event.pubkey)
            )
    if not rows:
        return Filed(0, [], [])
    head = (now, now if look_at is None else look_at, read_from or "", now if wake else 0, int(trusted))
    return Filed(*store.run("file", *head, msgspec.json.encode(rows)))


def floor_ms(moment: float) -> float:
    """Rounded down, as `seen` must never overstate. A value that is already in milliseconds stays."""
    return int(moment * 1000 + 0.001) / 1000


def _flag(filing: Filing) -> str:
    if filing.opens:
        return "opens"
    if filing.decisive:
        return "decisive"
    return "" if games.topic_type(filing.topic).broadcast else "on-request"


def held(store: Store, ids: Sequence[str]) -> set[str]:
    """Those of these ids that we have."""
    records = store.redis.hmget(redis_keys.EVENTS, ids) if ids else []
    return {event_id for event_id, record in zip(ids, records, strict=True) if record}


def get(store: Store, event_id: str) -> Event | None:
    record = store.redis.hget(redis_keys.EVENTS, event_id)
    return _decode([event_id], record)[0][0] if record else None


def count(store: Store) -> int:
    return int(store.redis.hlen(redis_keys.EVENTS))


def scan(store: Store) -> Iterator[list[Sighted]]:
    """Every event, in batches. One may come twice."""
    cursor = None
    while cursor != 0:
        cursor, records = store.redis.hscan(redis_keys.EVENTS, cursor or 0, count=500)
        yield _decode(list(records), "],[".join(records.values()))


def in_topics(store: Store, topics: Sequence[str]) -> list[Event]:
    _, _, ids, records = store.run("load", "", *topics)
    return [event for event, _ in _decode(ids.split(), records)]


def topic_versions(store: Store, topics: Sequence[str]) -> list[int]:
    """For each topic, a number that changes with its events, and is 0 while it has had none."""
    pipeline = store.redis.pipeline(transaction=False)
    for topic in topics:
        pipeline.scard(redis_keys.TOPIC + topic)
    return list(pipeline.execute())


def version(store: Store, key: str) -> int:
    """It rises with every change to a game's evidence."""
    return int(store.redis.hget(redis_keys.GAME + key, "version") or 0)


def load(store: Store, key: str, now: float, *, follow: bool = False) -> Loaded | None:
    """All that a game's verdict depends on, or None if there is no such game.

    With `follow`, the game is from now on woken by its further topics too.
    """
    game, game_id = games.split_key(key)
    version, policy_text, ids, records = store.run("load", key, key)
    if version is None:
        return None
    sighted = _decode(ids.split(), records)
    if further := game.further_topics(game_id, [event for event, _ in sighted]):
        if follow:
            store.run("follow", key, now, *further)
        _, _, ids, records = store.run("load", key, *further)
        sighted += _decode(ids.split(), records)
    policy = decode_policy(policy_text)
    evidence = Evidence(
        events=list({event.id: event for event, _ in sighted}.values()),
        now=int(now),
        seen={event.id: seen for event, seen in sighted if seen is not None} if policy.witness else {},
        dispute_wait_s=policy.dispute_wait_s,
        listed_hosts=policy.listed_hosts,
    )
    return Loaded(int(version), evidence, further)


def _decode(ids: list[str], records: str) -> list[Sighted]:
    """A record is the inside of a JSON array, so that many are read in one go."""
    rows = jsontext.loads(f"[[{records}]]") if ids else []
    return [(Event(event_id, *row[1:]), row[0]) for event_id, row in zip(ids, rows, strict=True)]
