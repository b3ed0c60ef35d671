"""How far each relay has been read, and whether that proves a game's record complete.

A ruling says that no other move exists, so it needs proof that we have missed none. A read shows what a
relay held when the read began, and a live subscription brings what came later. A game is therefore
*covered* on a relay if it was read there, by itself or with the relay's whole history, and the
subscription has been unbroken since before that read began.

Say that we subscribe at 100, and read a match at 105: it is covered. The connection breaks at 200, and
we subscribe again at 210. A move may have come in between, so the read at 105 proves nothing now, and
the match is covered again only by a read that begins at 210 or later.

A topic with too many events to read whole is *crowded*, and is read signer by signer. So each proof has a
*scope*: everything, or one key's events.

Two invariants hold. A read is recorded only after its events are stored, so a crash can only understate
what is covered. And a read proves nothing of a topic whose events may have been shed since it began.

So that one relay cannot stop the rulings, it is *left out* when it has been unreadable for longer than
our patience with it, and for a while after it has *stalled*: it answered, but did not finish a read.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import select

from engine import games, jsontext
from engine.events import Event
from engine.relay_urls import without_last_slash
from workers.store import judging, topics
from workers.store.database import StoreLost, among
from workers.store.schema import reads
from workers.store.schema import topics as topic_rows
from workers.store.store import Store
from workers.store.topics import ACTIVE_S

TRUST_S = 25
"""A subscription counts as unbroken for this long after the relay last answered behind it."""
LEFT_OUT_AFTER_S = 300
STALLED_AFTER_S = 30
"""The most that a relay which is up may cost a ruling, and our least patience with one that is down."""
LEFT_OUT_FOR_S = 600
"""After a stall."""
_PATIENCE_REGAINED = 0.25  # Seconds, for each second in which the relay is readable.
GRACE_S = 30
"""How long the others must have been readable before a relay is left out: the fault may have been ours."""
_LARGE_EVENTS = 600

# The scopes of a proof, beside a pubkey.
EVERYTHING = "all"
JOINING = "joining"
"""The strangers' events that could change who plays."""
PUSHED = "pushed"
"""Not a read: the relay pushed us the event that opens the game."""

_DENSE = "dense "
_STATES, _STALLS = "relay", "stall"
_PROOFS = select(reads).where(among(reads.c.topic, "topics"))


def all_but_a_dense_second(pubkey: str) -> str:
    """The scope of a read of this key's events, which met a second with more than the relay will return."""
    return _DENSE + pubkey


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
    saved_at: float = 0
    ahead_s: float = 0
    """How far the watcher's clock then was ahead of the system's, after that had been set back.

    Proof of reading goes by the watcher's clock, which never goes back. Patience goes by the system's.
    """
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
        return self.live_since is not None and abs(now + self.ahead_s - self.heard_at) <= TRUST_S

    def is_caught_up(self, now: float) -> bool:
        return self.is_live(now) and (self.caught_up_at or 0) >= (self.live_since or 0)

    def note_read(self, now: float, others_live_since: float | None) -> None:
        self.read_at, self.readable_since = (
            self.read_at and min(self.read_at, now),
            min(self.readable_since, now),
        )
        others_live_since = others_live_since and min(others_live_since, now)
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
        if deep_read_at and kind in games.STAGES[0] and created_at >= deep_read_at - ACTIVE_S:
            return deep_read_at
        return self.history_at if kind in games.BROADCAST_KINDS else None


class TopicInfo(msgspec.Struct):
    """What has been read of one topic."""

    shed_at: float
    is_known: bool = False
    is_broadcast: bool = True
    is_crowded: bool = False
    is_large: bool = False
    lost_from: list[str] = []
    """See `topics.note_lost`."""
    proofs: dict[tuple[str, str], float] = {}
    """By relay and scope, when the last complete read began."""

    @property
    def is_slow_to_read(self) -> bool:
        return self.is_crowded or self.is_large

    def proof(self, url: str, scope: str) -> float:
        return self.proofs.get((without_last_slash(url), scope), 0)

    def own_read_at(self, url: str, signers: Collection[str] = (), excused: Collection[str] = ()) -> float:
        """For all that these keys signed, or else 0. Those `excused` may have a dense second."""

        def read_at(signer: str) -> float:
            dense_at = self.proof(url, all_but_a_dense_second(signer)) if signer in excused else 0
            return max(self.proof(url, signer), dense_at)

        return max(self.proof(url, EVERYTHING), min(map(read_at, signers), default=0))

    def history_at(self, state: RelayState) -> float:
        """When it was read with the relay's whole history, or else 0."""
        history_at = state.history_at or 0
        return history_at if self.is_broadcast and history_at > self.shed_at else 0

    def dense_signers(self, url: str, signers: Iterable[str]) -> list[str]:
        """Those with a dense second at the last read. The relay is not to blame for what that hides."""
        return [
            signer
            for signer in signers
            if self.proof(url, all_but_a_dense_second(signer)) > self.own_read_at(url, [signer])
        ]

    @property
    def unread(self) -> set[str]:
        """The keys whose events we may lack through their own flood: see `lost_from` and `dense_signers`."""
        dense = [(url, scope.removeprefix(_DENSE)) for url, scope in self.proofs if scope.startswith(_DENSE)]
        return {*self.lost_from, *(signer for url, signer in dense if self.dense_signers(url, [signer]))}

    def absent_at(self, url: str, state: RelayState, pubkey: str, kind: int, created_at: int) -> float:
        """When the last read began that would have brought such an event, or else 0."""
        by_kind = state.known_absent_at(kind, created_at) or 0
        by_kind = by_kind if by_kind > self.shed_at else 0
        if not self.proofs:  # As for every event of a backfill.
            return by_kind
        joining = self.proof(url, JOINING) if kind in games.STAGES[1] else 0
        return max(by_kind, joining, self.own_read_at(url, [pubkey]))


class ReadFrom(NamedTuple):
    """The relay that some events were read from."""

    url: str
    state: RelayState


def floor_ms(moment: float) -> float:
    """Rounded down, as `seen` must never overstate. A value that is already in milliseconds stays."""
    return int(moment * 1000 + 0.001) / 1000


def watch(store: Store, urls: Sequence[str]) -> dict[str, RelayState]:
    """Name the relays that rulings need, and give their states. What an earlier watcher had live is gone."""
    watch_id = uuid.uuid4().hex
    with store.writing():
        store.set_meta("relays", " ".join(urls))
        store.set_meta("watch_id", watch_id)
        found = states(store)
        for url, state in found.items():
            if not set(games.BROADCAST_KINDS) <= set(state.kinds):  # A new game type has its own history.
                state.backfill = state.history_at = state.caught_up_at = None
                state.gapless_at = state.deep_read_at = None
            state.kinds, state.live_since, state.error = list(games.BROADCAST_KINDS), None, None
            state.watch_id = watch_id
            save(store, url, state)
    return found


def states(store: Store) -> dict[str, RelayState]:
    """Of the relays that are watched."""
    stored, stalls = all_states(store), store.notes(_STALLS, Stall)
    return {
        url: replace(stored.get(without_last_slash(url)) or RelayState(), stall=stalls.get(url))
        for url in (store.meta("relays") or "").split()
    }


def all_read_until(store: Store, now: float) -> float:
    """We hold all that the watched relays took before this moment."""
    behind = (state for state in states(store).values() if not state.is_caught_up(now))
    return min((state.caught_up_at or 0 for state in behind), default=math.inf)


def all_states(store: Store) -> dict[str, RelayState]:
    """Of every relay that was ever watched."""
    return store.notes(_STATES, RelayState)


def save(store: Store, url: str, state: RelayState) -> None:
    with store.writing():
        if state.watch_id not in (None, store.meta("watch_id")):
            raise StoreLost("another watcher has taken over")
        store.set_note(_STATES, without_last_slash(url), jsontext.dumps(state))


def note_stall(store: Store, url: str, stall: Stall) -> None:
    store.set_note(_STALLS, url, jsontext.dumps(stall))


def left_out(relays: Mapping[str, RelayState], now: float, covering: Collection[str] = ()) -> set[str]:
    """Relays that rulings no longer wait for. Those `covering` a game are good enough for that game."""
    lost = {
        url
        for url, state in relays.items()
        if url not in covering and (now > state.waited_for_until or state.is_stalled(now))
    }
    live = [state for url, state in relays.items() if url not in lost and state.is_live(now)]
    steady = [state for state in live if now - state.readable_since >= GRACE_S]
    if 2 * len(steady) >= len(relays):
        return lost
    # A relay that stalls does answer, so the fault is not in our network.
    return {url for url in lost if relays[url].is_stalled(now)} if 2 * len(live) >= len(relays) else set()


def is_covered(read_at: float, state: RelayState, now: float, read_after: float = 0) -> bool:
    """Whether a read that began then proves a record complete now."""
    if state.live_since is None or not state.is_live(now):
        return False
    return read_at >= floor_ms(max(state.live_since, read_after))


def was_heard_whole(topic: TopicInfo, url: str, state: RelayState, signers: Collection[str]) -> bool:
    """The present subscription has brought all that a read may miss, unless the relay failed to push it."""
    since = max(topic.own_read_at(url, signers), topic.history_at(state), topic.proof(url, PUSHED))
    return topic.is_broadcast and state.live_since is not None and since >= floor_ms(state.live_since)


def topic_infos(store: Store, names: Collection[str]) -> dict[str, TopicInfo]:
    with store.reading():
        known = topics.known(store, names)
        proofs: defaultdict[int, dict[tuple[str, str], float]] = defaultdict(dict)
        for row in store.rows_among(_PROOFS, "topics", [topic.number for topic in known.values()]):
            proofs[row.topic][row.relay, row.scope] = row.began_at
        infos = dict.fromkeys(names, TopicInfo(topics.last_shed_at(store) if len(known) < len(names) else 0))
    for name, topic in known.items():
        infos[name] = TopicInfo(
            shed_at=topic.shed_at,
            is_known=True,
            is_broadcast=topic.is_broadcast,
            is_crowded=topic.is_crowded,
            is_large=topic.events > _LARGE_EVENTS,
            lost_from=(topic.lost_from or "").split(),
            proofs=proofs[topic.number],
        )
    return infos


def all_unread(store: Store) -> dict[str, list[str]]:
    """`TopicInfo.unread`, for each topic that has any."""
    names = select(topic_rows.c.name).where(topic_rows.c.lost_from.is_not(None) | topic_rows.c.is_crowded)
    infos = topic_infos(store, store.column(names))
    return {name: sorted(info.unread) for name, info in infos.items() if info.unread}


def seen_by_read(
    store: Store, relay: ReadFrom, filed: Sequence[tuple[Event, list[str]]]
) -> list[float | None]:
    """The `seen` of each new event, given its topics: the last read of one that would have kept it."""
    infos = topic_infos(store, {name for _, names in filed for name in names})

    def seen(event: Event, names: list[str]) -> float | None:
        whole = (infos[name] for name in names if not games.topic_type(name).max_pages)
        moments = (info.absent_at(*relay, event.pubkey, event.kind, event.created_at) for info in whole)
        return floor_ms(max(moments, default=0)) or None

    return [seen(event, names) for event, names in filed]


def mark(
    store: Store, url: str, began_at: float, names: Collection[str], scopes: Collection[str] = (EVERYTHING,)
) -> None:
    """Record a read of these topics. Call it only once its events are stored."""
    proof = {"relay": without_last_slash(url), "began_at": floor_ms(began_at)}
    with store.writing():
        whole = [topic for topic in topics.known(store, names).values() if topic.shed_at < began_at]
        crowded = [topic.name for topic in whole if topic.is_crowded]
        before = topic_infos(store, crowded)
        rows = [{"topic": topic.number, "scope": scope, **proof} for topic in whole for scope in scopes]
        store.put(reads, rows, newest_by="began_at")
        for name, info in topic_infos(store, crowded).items():
            if info.unread != before[name].unread:
                judging.judge_again(store, name, began_at)
