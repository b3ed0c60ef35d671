"""The events that we hold: putting verified ones in, and getting them out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from engine import games
from engine.admission import TURNED_AWAY, UNKNOWN_LOSS, Crowd, Held, Losses
from engine.events import Event
from engine.evidence import Evidence
from engine.relay_urls import without_last_slash
from workers.store import records, redis_keys
from workers.store.connection import Policy, Store, decode_policy
from workers.store.filing_plan import Arrival, Plan, Planner, ReadFrom, Sighting, Survey
from workers.store.limits import MAX_ORPHAN_TOPICS

_BODY_BYTES_A_CALL = 1024 * 1024
_STALLED_AFTER_S = 10

Sighted = tuple[Event, float | None]
"""An event and its `seen`."""

_decode_survey = msgspec.json.Decoder(Survey, strict=False).decode


class Filed(msgspec.Struct):
    new_events: int = 0
    games: list[str] = []
    """Those that gained an event."""
    orphans: list[str] = []
    """Topics that gained an event and belong to no known game."""
    overgrown: list[str] = []
    """Topics that are due for sorting."""
    needs_shedding: bool = False
    is_out_of_room: bool = False
    was_full: bool = False
    """Then some of the events may have been refused for now."""

    def add(self, other: "Filed") -> None:
        self.new_events += other.new_events
        self.games += other.games
        self.orphans += other.orphans
        self.overgrown += other.overgrown
        self.needs_shedding |= other.needs_shedding
        self.is_out_of_room |= other.is_out_of_room
        self.was_full |= other.was_full


class StoredTopic(NamedTuple):
    topic: str
    held: list[Held]
    losses: Losses
    is_known: bool
    members: str
    sorts: int
    received_bytes: int
    is_crowded: bool


class Snapshot(NamedTuple):
    """Some topics and the settings, all from one instant."""

    version: int | None
    policy: Policy
    topics: list[StoredTopic]


class Loaded(NamedTuple):
    version: int
    evidence: Evidence
    further_topics: list[str]
    losses: Losses
    held: list[Held]
    crowded_members: list[set[str]]
    """For each further topic that has dropped strangers' events, the keys that were not strangers."""


def file(
    store: Store,
    events: Iterable[Sighted],
    now: float,
    *,
    judge_at: float | None = None,
    read_from: ReadFrom | None = None,
    pushed: bool = False,
    wake: bool = True,
    trusted: bool = False,
) -> Filed:
    """Store verified events, and have their games judged at `judge_at` (by default, now).

    With `read_from`, each `seen` is only what reads of that whole relay prove: it is raised to the topic's
    last read, or dropped. `wake` has the games read once more, however old. `trusted` events were once
    admitted, or are ours: they skip the limits, and are never shed. Pass the result to `housekeeping.tidy`.
    """
    held = []
    for event, seen in events:
        # A push that waited out a stall has only a lower bound for its `seen`, as a read's events do.
        is_bound = seen is None or read_from is not None or (pushed and now - seen > _STALLED_AFTER_S)
        held.append(Held(event, seen and records.floor_ms(seen), round(now, 3) if is_bound else None))
    plan = Plan(now, now if judge_at is None else judge_at, may_shed=not trusted, is_trusted=trusted)
    plan.is_backlog = read_from is not None and read_from.is_catching_up
    return _file(store, held, plan, read_from, now if wake else 0)


def restore(store: Store, held: Iterable[Held], now: float, *, may_shed: bool = False) -> Filed:
    """Store events just as this or an earlier store held them, past all limits."""
    return _file(store, held, Plan(now, now, may_shed, is_trusted=True), None, 0)


def _file(
    store: Store, held: Iterable[Held], plan: Plan, read_from: ReadFrom | None, active_until: float
) -> Filed:
    arrivals = [Arrival(each, games.filings(each.event)) for each in held]
    topics = list(dict.fromkeys(filing.topic for arrival in arrivals for filing in arrival.filings))
    if not topics:
        return Filed()
    named_early = {filing.topic for arrival in arrivals for filing in arrival.kept_if_unknown}
    asked = {"relay": without_last_slash(read_from.url) if read_from else "", "topics": topics}
    survey = _decode_survey(
        store._run("survey", asked | {"kept_if_unknown": named_early if read_from else []})
    )
    if survey.remembered_count:
        survey.remembered |= _remembered(store, redis_keys.TURNED_AWAY, arrivals)
    if survey.has_late_openings and (openings := [arrival for arrival in arrivals if arrival.opens]):
        survey.remembered |= _remembered(store, redis_keys.LATE_OPENINGS, openings)
    Planner(plan, survey, read_from, active_until).make(arrivals)
    new_events, game_refs, orphans, overgrown, orphan_count, used_bytes = store._run("file", plan)
    was_full = survey.is_full
    survey.used_bytes = used_bytes
    needs_shedding = plan.may_shed and (survey.is_short_of_room or orphan_count > MAX_ORPHAN_TOPICS)
    return Filed(new_events, game_refs, orphans, overgrown, needs_shedding, survey.is_out_of_room, was_full)


def _remembered(store: Store, redis_key: str, arrivals: Sequence[Arrival]) -> dict[str, Sighting]:
    ids = [arrival.held.event.id for arrival in arrivals]
    found = zip(ids, store._redis.hmget(redis_key, ids), strict=True)
    return {event_id: msgspec.json.decode(text, type=Sighting) for event_id, text in found if text}


def held_ids(store: Store, ids: Sequence[str]) -> set[str]:
    """Those of these ids that we have."""
    found = store._redis.hmget(redis_keys.EVENTS, ids) if ids else []
    return {event_id for event_id, record in zip(ids, found, strict=True) if record}


def held_by_id(store: Store, ids: Sequence[str]) -> dict[str, Held]:
    """Those of these events that we have, with their `seen`. Large ones are abridged."""
    found = store._redis.hmget(redis_keys.EVENTS, ids) if ids else []
    stored = {event_id: record for event_id, record in zip(ids, found, strict=True) if record}
    return {held.event.id: held for held in records.decode(list(stored), list(stored.values()))}


def get(store: Store, event_id: str) -> Event | None:
    """The event as it was signed, or else abridged."""
    record = store._redis.hget(redis_keys.EVENTS, event_id)
    return next(with_bodies(store, records.decode([event_id], [record]))).event if record else None


def count(store: Store) -> int:
    return store._redis.hlen(redis_keys.EVENTS)


def scan(store: Store) -> Iterator[list[Held]]:
    """Every event in batches, as it was signed if we still have that. One may come twice."""
    cursor = None
    while cursor != 0:
        cursor, found = store._redis.hscan(redis_keys.EVENTS, cursor or 0, count=200)
        yield list(with_bodies(store, records.decode(list(found), list(found.values()))))


def with_bodies(store: Store, held: Sequence[Held]) -> Iterator[Held]:
    """The same events, with each abridged one as it was signed, unless its body has been dropped."""
    start, body_bytes = 0, 0
    for end, last in enumerate(held, 1):
        body_bytes += last.body_size
        if body_bytes < _BODY_BYTES_A_CALL and end < len(held):
            continue
        ids = [each.event.id for each in held[start:end] if each.is_abridged]
        bodies = dict(zip(ids, store._redis.hmget(redis_keys.BODIES, ids), strict=True)) if ids else {}
        for each in held[start:end]:
            body = bodies.get(each.event.id)
            yield records.decode([each.event.id], [body])[0] if body else each
        start, body_bytes = end, 0


def in_topics(store: Store, topics: Sequence[str]) -> list[Event]:
    """As a judge reads them: the large ones are abridged."""
    return [each.event for stored in snapshot(store, topics).topics for each in stored.held]


def topic_versions(store: Store, topics: Sequence[str]) -> list[int]:
    """For each topic, a number that changes with its events, and is 0 while it has had none."""
    pipeline = store._redis.pipeline(transaction=False)
    for topic in topics:
        pipeline.hget(redis_keys.TOPIC_INFO + topic, "received")
    return [int(received or 0) for received in pipeline.execute()]


def event_count(store: Store, topic: str) -> int:
    return store._redis.scard(redis_keys.TOPIC + topic)


def version(store: Store, game_ref: str) -> int:
    """It rises with every change to a game's evidence."""
    return int(store._redis.hget(redis_keys.GAME + game_ref, "version") or 0)


def snapshot(store: Store, topics: Sequence[str], game_ref: str = "") -> Snapshot:
    game_version, policy, rows = store._run("load", {"game": game_ref, "topics": topics})
    stored = []
    for topic, row in zip(topics, rows, strict=True):
        ids, lines, losses, lost_for_good, known, members, sorts, received, crowded = row
        held = records.decode(ids.splitlines(), lines.splitlines())
        _restore_g_tags(topic, held)
        lost = msgspec.json.decode(losses, type=Losses) if losses else {}
        if lost_for_good:
            lost[TURNED_AWAY] = UNKNOWN_LOSS
        stored.append(
            StoredTopic(
                topic,
                held,
                lost,
                bool(known),
                members or "",
                int(sorts or 0),
                int(received or 0),
                bool(crowded),
            )
        )
    return Snapshot(int(game_version) if game_version else None, decode_policy(policy), stored)


def _restore_g_tags(topic: str, held: list[Held]) -> None:
    """An abridged event may have named hundreds of games, and keeps only the first few."""
    for each in held:
        if each.is_abridged and games.topic_type(topic).broadcast:
            each.event.tags.append(["g", records.g_value(topic)])


def load(store: Store, game_ref: str, now: float, *, follow: bool = False) -> Loaded | None:
    """All that a game's verdict depends on, or None if there is no such game. Large events are abridged.

    With `follow`, the game is from now on woken by its further topics too.
    """
    game_type, game_id = games.split_ref(game_ref)
    found = snapshot(store, [game_ref], game_ref)
    if found.version is None or not found.topics[0].is_known:
        return None
    further = game_type.further_topics(game_id, [each.event for each in found.topics[0].held])
    if further and follow:
        store._run("follow", {"game": game_ref, "topics": further, "now": now})
    held: dict[str, Held] = {}
    losses: Losses = {}
    shared = snapshot(store, further).topics if further else []
    for stored in [*found.topics, *shared]:
        kept, lost = _within_allowances(stored, found.policy, now)
        losses |= lost
        for each in kept:
            held.setdefault(each.event.id, each)
    events = list(held.values())
    members = [set(stored.members.split()) for stored in shared if stored.is_crowded]
    evidence = evidence_of(events, found.policy, now)
    public_part = games.topic_type(game_ref).public_part
    if public_part:
        evidence = public_part(game_id, evidence)
        events = [held[event.id] for event in evidence.events]
    return Loaded(found.version, evidence, further, losses, events, members)


def _within_allowances(stored: StoredTopic, policy: Policy, now: float) -> tuple[list[Held], Losses]:
    """What came since the last sort may be what that sort dropped, back again with an earlier `seen`."""
    if not stored.losses:
        return stored.held, {}
    sorting = games.topic_type(stored.topic).sort(crowd_of(stored, policy, now, is_short_of_room=False))
    dropped = set(sorting.dropped)
    return [each for each in stored.held if each.event.id not in dropped], sorting.losses


def crowd_of(stored: StoredTopic, policy: Policy, now: float, *, is_short_of_room: bool) -> Crowd:
    held = sorted(stored.held, key=lambda each: each.arrival_order)
    name, members = games.topic_name(stored.topic), stored.members.split()
    return Crowd(name, held, evidence_of(held, policy, now), members, stored.losses, is_short_of_room)


def evidence_of(held: Sequence[Held], policy: Policy, now: float) -> Evidence:
    witnessed = [each for each in held if each.seen is not None] if policy.witness else []
    return Evidence(
        events=[each.event for each in held],
        now=int(now),
        seen={each.event.id: each.seen for each in witnessed if each.seen is not None},
        arrived={each.event.id: each.arrived for each in witnessed if each.arrived is not None},
        dispute_wait_s=policy.dispute_wait_s,
        listed_hosts=policy.listed_hosts,
    )


def all_losses(store: Store) -> dict[str, Losses]:
    stored = store._redis.hgetall(redis_keys.LOSSES)
    losses = {topic: msgspec.json.decode(text, type=Losses) for topic, text in stored.items()}
    for topic in store._redis.smembers(redis_keys.LOST_FOR_GOOD):
        losses.setdefault(topic, {})[TURNED_AWAY] = UNKNOWN_LOSS
    return losses


def restore_losses(store: Store, topic: str, losses: Losses) -> None:
    """What this store remembers of the topic stands."""
    store._redis.hsetnx(redis_keys.LOSSES, topic, msgspec.json.encode(losses))
