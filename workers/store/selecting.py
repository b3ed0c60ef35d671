"""The events that a judge is given.

An ordinary topic is loaded whole. Of a larger one, the game type selects what could count, by the queries of
`engine.selection.Crowd`. So strangers' junk takes disk, and no memory.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, func, select, tuple_

from engine import games
from engine.evidence import Evidence
from engine.selection import Held, Selection
from workers.store import coverage, records
from workers.store.database import among
from workers.store.records import COLUMNS
from workers.store.schema import events, filings, key_of, topics
from workers.store.schema import games as game_rows
from workers.store.store import Policy, Store

_PAGE = 500

_IN_TOPIC = filings.c.topic == bindparam("topic")
_FILED = select(*COLUMNS, filings.c.signer, filings.c.event).join_from(filings, events).where(_IN_TOPIC)
_SOME = _FILED.limit(bindparam("count"))
_OF_KIND = (
    _FILED.where(filings.c.kind == bindparam("kind")).order_by(filings.c.signer, filings.c.event).limit(_PAGE)
)
_AFTER = _OF_KIND.where(
    tuple_(filings.c.signer, filings.c.event)
    > tuple_(bindparam("signer", type_=filings.c.signer.type), bindparam("after", type_=filings.c.event.type))
)
_OF_SIGNER = _OF_KIND.where(filings.c.signer == bindparam("signer"), filings.c.event > bindparam("after"))
_FIRST = select(*COLUMNS).where(
    events.c.number.in_(
        select(filings.c.event)
        .where(_IN_TOPIC, among(filings.c.kind, "kinds"))
        .order_by(filings.c.event + 0)  # Or the database may walk the whole log in this order.
        .limit(bindparam("count"))
    )
)
_NEXT_KIND = select(func.min(filings.c.kind)).where(_IN_TOPIC, filings.c.kind > bindparam("after"))
_GAME = (
    select(game_rows.c.number, game_rows.c.version, *topics.c["events", "is_crowded", "lost_from"])
    .join(topics)
    .where(topics.c.key == bindparam("key"))
)


class Loaded(NamedTuple):
    """All that a game's verdict depends on, from one instant. Padded events are abridged."""

    number: int
    version: int
    evidence: Evidence
    held: list[Held]
    further_topics: list[str]
    is_cut: bool
    """See `Selection`."""
    unread: set[str]
    """See `coverage.TopicInfo`."""
    disclosure: bytes | None
    """See `PublicPart`."""


class Bounds(NamedTuple):
    whole_up_to: int = 600
    """A match that fills the board has about 230 events."""
    samples: int = 200


_USUAL = Bounds()


class GameSize(NamedTuple):
    version: int
    """It rises with every change to the game's evidence."""
    events: int
    """In its home topic."""


class _Crowd:
    """An `engine.selection.Crowd`."""

    def __init__(
        self, store: Store, topic: str, game_id: str, policy: Policy, now: float, bounds: Bounds
    ) -> None:
        self._store, self._policy, self._now = store, policy, now
        self._topic, self._key = topic, key_of(topic)
        self.name, self.game_id, self.home = games.topic_name(topic), game_id, list[Held]()
        self._whole_up_to, self.samples = bounds

    def select(self, home: Iterable[Held] = ()) -> Selection:
        topic_type = games.topic_type(self._topic)
        if not topic_type.is_any_disclosed:
            rows = self._store.rows(_SOME, topic=self._key, count=self._whole_up_to + 1)
            if len(rows) <= self._whole_up_to:
                return Selection(self._named(records.decode(rows)))
        self.home += home
        return topic_type.select(self)

    def evidence(self, held: Iterable[Held]) -> Evidence:
        return evidence_of(list(held), self._policy, self._now)

    def kinds(self) -> list[int]:
        found = [-1]
        while (kind := self._store.value(_NEXT_KIND, topic=self._key, after=found[-1])) is not None:
            found.append(kind)
        return found[1:]

    def first(self, kinds: Collection[int], count: int) -> list[Held]:
        return self._named(
            records.decode(self._store.rows(_FIRST, topic=self._key, kinds=list(kinds), count=count))
        )

    def signed_by(self, pubkey: str, kinds: Collection[int]) -> Iterator[Held]:
        for kind in kinds:
            asked, after = {"topic": self._key, "kind": kind, "signer": records.signer_of(pubkey)}, 0
            while rows := self._store.rows(_OF_SIGNER, after=after, **asked):
                yield from (held for held in self._named(records.decode(rows)) if held.event.pubkey == pubkey)
                after = rows[-1].event

    def by_signer(self, kinds: Collection[int]) -> Iterator[Held]:
        return heapq.merge(*map(self._of_kind, kinds), key=lambda held: records.signer_of(held.event.pubkey))

    def _of_kind(self, kind: int) -> Iterator[Held]:
        signer, after = b"", 0
        while rows := self._store.rows(_AFTER, topic=self._key, kind=kind, signer=signer, after=after):
            yield from self._named(records.decode(rows))
            signer, after = rows[-1].signer, rows[-1].event

    def _named(self, held: list[Held]) -> list[Held]:
        for each in held:
            if each.is_abridged:
                records.name_topic(each, self._topic)
        return held


def load(store: Store, game_ref: str, now: float, bounds: Bounds = _USUAL) -> Loaded | None:
    """None if there is no such game."""
    game_type, game_id = games.split_ref(game_ref)
    with store.reading():
        game = store.row(_GAME, key=key_of(game_ref))
        if game is None:
            return None
        policy, unread = store.policy(), set[str]()
        if game.is_crowded or game.lost_from:
            unread = coverage.topic_infos(store, [game_ref])[game_ref].unread
        home = _Crowd(store, game_ref, game_id, policy, now, bounds).select()
        further = game_type.further_topics(game_id, [each.event for each in home.held])
        selections = [
            home,
            *(_Crowd(store, topic, game_id, policy, now, bounds).select(home.held) for topic in further),
        ]
    held = {each.event.id: each for selection in reversed(selections) for each in selection.held}
    evidence = evidence_of(list(held.values()), policy, now)
    public_part = games.topic_type(game_ref).public_part
    evidence, disclosure = public_part(game_id, evidence) if public_part else (evidence, None)
    is_cut = any(selection.is_cut for selection in selections)
    judged = [held[event.id] for event in evidence.events]
    return Loaded(game.number, game.version, evidence, judged, further, is_cut, unread, disclosure)


def topic_evidence(store: Store, topic: str, now: float) -> Evidence:
    """Of a game's home, or of a topic that is the same for every game, such as a profile."""
    with store.reading():
        crowd = _Crowd(store, topic, games.topic_name(topic), store.policy(), now, _USUAL)
        return crowd.evidence(crowd.select().held)


def size(store: Store, game_ref: str) -> GameSize:
    game = store.row(_GAME, key=key_of(game_ref))
    return GameSize(game.version, game.events) if game else GameSize(0, 0)


def evidence_of(held: Sequence[Held], policy: Policy, now: float) -> Evidence:
    witnessed = held if policy.witness else []
    return Evidence(
        events=[each.event for each in held],
        now=int(now),
        seen={each.event.id: each.seen for each in witnessed if each.seen is not None},
        arrived={each.event.id: each.arrived for each in witnessed if each.arrived is not None},
        dispute_wait_s=policy.dispute_wait_s,
        listed_hosts=policy.listed_hosts,
    )
