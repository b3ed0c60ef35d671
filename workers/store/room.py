"""The record's budget on disk, and taking things out of it.

Over 90% of the budget, what nobody needs is *shed*, until the store is under that again:
1. the originals of padded events, the largest first, whose abridged forms give the same verdicts;
2. the events of games that we do not know, and a *wide* event's filings under such games;
3. games that nobody played, the oldest first.

Nothing is ever taken from a game that is kept, but padding. If the budget is reached all the same, the store
is *full*, and the watcher stops reading: the rules already allow for a time in which we were not listening.
A game that was shed is read again if anybody acts in it.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Select, bindparam, delete, func, select, tuple_

from engine.nip04 import DM
from workers.store import inboxes, judging, lists, outbox, topics
from workers.store.database import among
from workers.store.schema import (
    due_rulings,
    events,
    filings,
    games,
    key_of,
    originals,
    readers,
    results,
    rulings,
    verdicts,
)
from workers.store.schema import topics as topic_rows
from workers.store.store import META, Store

SHED_OVER, WARN_OVER = 0.9, 0.8
EVENTS, DMS = "events", "dms"
WIDE_TOPICS = 16
"""An event that names more is wide. One known game among them keeps it, but must not keep them all."""
_SHARE_OF_DISK = 0.25
_SPARE_DISK_BYTES = 128 * 2**20  # For SQLite's log, and for the verdicts of what has been read.
_EVENT_BYTES, _FILING_BYTES = 900, 200  # On PostgreSQL, with indexes and an event's share of what is derived.
_BATCH = 25
_WINDOW = 2000
_FLUSH_EVERY_S = 0.25  # Shedding writes fast, and may go on for as long as a flood does.
_GIVE_WAY_S = 0.002  # Between transactions, so that other writers get their turn.

_of_event = filings.alias()
_IS_ORPHAN = ~(
    select(_of_event.c.event)
    .join(topic_rows, topic_rows.c.key == _of_event.c.topic)
    .where(_of_event.c.event == events.c.number)
    .exists()
)
_IS_WIDE = (
    select(_of_event.c.event)
    .where(_of_event.c.event == events.c.number)
    .offset(WIDE_TOPICS)
    .limit(1)
    .exists()
)
_ORPHANS_AND_WIDE = (
    select(events.c.number, _IS_ORPHAN.label("is_orphan"), _IS_WIDE.label("is_wide"))
    .where(events.c.number > bindparam("after"), events.c.number <= bindparam("end"), _IS_ORPHAN | _IS_WIDE)
    .order_by(events.c.number)
    .limit(_BATCH)
)
_UNFILE = delete(filings).where(
    filings.c.event == bindparam("of"),
    ~select(topic_rows.c.key).where(topic_rows.c.key == filings.c.topic).exists(),
)
_IS_JUDGED = games.c.judged_version == games.c.version
_HAS_NO_RULING_OF_OURS = ~select(rulings.c.game).where(rulings.c.game == topic_rows.c.name).exists()
_UNPLAYED = (
    select(topic_rows.c.name)
    .join(games)
    .where(games.c.unplayed_since.is_not(None), _IS_JUDGED, _HAS_NO_RULING_OF_OURS)
    .order_by(games.c.unplayed_since)
    .limit(_BATCH)
)
_PLACE = filings.c["kind", "signer", "event"]
_FILED_AFTER = (
    select(*_PLACE)
    .where(filings.c.topic == bindparam("topic"))
    .where(tuple_(*_PLACE) > tuple_(*(bindparam(column.name, type_=column.type) for column in _PLACE)))
    .order_by(*_PLACE)
    .limit(_BATCH)
)
_ORPHANS_AMONG = select(events.c.number).where(among(events.c.number, "numbers"), _IS_ORPHAN)


class Usage(NamedTuple):
    used_bytes: int
    max_bytes: int | None

    def is_over(self, share: float) -> bool:
        return self.max_bytes is not None and self.used_bytes >= share * self.max_bytes

    @property
    def is_filling_up(self) -> bool:
        return self.is_over(WARN_OVER)

    @property
    def is_short_of_room(self) -> bool:
        return self.is_over(SHED_OVER)

    @property
    def is_full(self) -> bool:
        return self.is_over(1)


class Old(NamedTuple):
    """What makes a game old enough to prune."""

    before: float
    """No event of it has reached us since."""
    last_verdict: int
    """The ratings have taken in the verdicts up to this number. A game with a later one may yet be rated."""


def usage(store: Store) -> Usage:
    """PostgreSQL does not say how much of its files is free, so there it is an estimate."""
    chosen = chosen_max_bytes(store)
    sizes = store.file_sizes()
    if sizes is None:
        return Usage(store.counter("estimated bytes"), chosen)
    used, free, disk = sizes
    return Usage(used, min(chosen or int(disk * _SHARE_OF_DISK), max(used + free - _SPARE_DISK_BYTES, 1)))


def chosen_max_bytes(store: Store) -> int | None:
    return int(store.meta("max_bytes") or 0) or None


def set_max_bytes(store: Store, max_bytes: int | None) -> None:
    store.set_meta("max_bytes", str(max_bytes) if max_bytes else None)


def account(store: Store, kinds: Sequence[int], filing_count: int, text_bytes: int, sign: int = 1) -> None:
    """For events of these kinds that are added to the log, or with a `sign` of -1 taken out."""
    store.count(EVENTS, sign * len(kinds))
    if DM in kinds:
        store.count(DMS, sign * kinds.count(DM))
    if store.path is None:
        store.count(
            "estimated bytes", sign * (len(kinds) * _EVENT_BYTES + filing_count * _FILING_BYTES + text_bytes)
        )


def shed(store: Store, clock: Callable[[], float]) -> None:
    """Until there is room again, or nothing is left that may go."""
    spared, flushed_at = set[int](), time.monotonic()
    # Each round starts from the first step, as a flood may be bringing more of what is worth least.
    while usage(store).is_short_of_room and (
        _shed_padding(store, spared) or _shed_orphans(store, clock) or _shed_unplayed(store, clock)
    ):
        if time.monotonic() - flushed_at > _FLUSH_EVERY_S:
            store.flush()
            flushed_at = time.monotonic()
        time.sleep(_GIVE_WAY_S)


def _shed_padding(store: Store, spared: set[int]) -> bool:
    """Our rulings stay whole. Those that a former key signed are added to `spared` as they are met."""
    is_not_ours = events.c.pubkey != bytes.fromhex(store.meta("pubkey") or "")
    largest = select(originals.c.event, originals.c.size, events.c.pubkey).join(events).where(is_not_ours)
    with store.writing():
        found = store.rows(largest.order_by(originals.c.size.desc()).limit(_BATCH + len(spared)))
        found, former = [row for row in found if row.event not in spared], store.former_pubkeys()
        spared |= {row.event for row in found if row.pubkey.hex() in former and _is_ours(store, row.event)}
        rows = [row for row in found if row.event not in spared]
        store.write(delete(originals).where(originals.c.event.in_([row.event for row in rows])))
        account(store, [], 0, sum(row.size for row in rows), sign=-1)
    return bool(found)


def _is_ours(store: Store, number: int) -> bool:
    """A former key may have leaked, so only the outbox can say."""
    event_id = store.value(select(events.c.id).where(events.c.number == number)).hex()
    filed = select(topic_rows.c.name).join(filings, filings.c.topic == topic_rows.c.key)
    game_refs = store.column(filed.where(filings.c.event == number))
    return any(event_id in outbox.event_ids(store, game_ref) for game_ref in game_refs)


def look_for_orphans_again(store: Store) -> None:
    """A process that was killed may have forgotten a game, and left its events."""
    store.set_note(META, "orphans_after", None)


def _shed_orphans(store: Store, clock: Callable[[], float]) -> bool:
    """A cursor goes once through the log. Whoever removes a game also removes its events behind that."""
    with store.writing():
        after = int(store.meta("orphans_after") or 0)
        end = min(after + _WINDOW, store.counter("event numbers"))
        found = store.rows(_ORPHANS_AND_WIDE, after=after, end=end)
        # A wide event is as much work as hundreds of others, so it ends the batch.
        taken = next((found[:place] for place, row in enumerate(found, 1) if row.is_wide), found)
        _remove_events(store, [row.number for row in taken if row.is_orphan], clock())
        if taken and not taken[-1].is_orphan and (count := store.write(_UNFILE, {"of": taken[-1].number})):
            account(store, [], count, 0, sign=-1)
            topics.note_unknown_shed(store, clock())
        is_cut_short = taken and (taken[-1].is_wide or len(taken) == _BATCH)
        store.set_note(META, "orphans_after", str(taken[-1].number if is_cut_short else end))
    return end > after


def _shed_unplayed(store: Store, clock: Callable[[], float]) -> bool:
    with store.writing():
        game_refs = store.column(_UNPLAYED)
        names = _forget_games(store, game_refs)
    _remove_events_of(store, names, clock)
    return bool(game_refs)


def prunable(store: Store, old: Old) -> Iterator[list[str]]:
    """In batches, the games that are unrated, hold no ruling of ours, and are old."""
    after = 0
    while rows := store.rows(
        _prunable(old).where(games.c.number > after).order_by(games.c.number).limit(_BATCH)
    ):
        yield [row.name for row in rows]
        after = rows[-1].number


def prune(store: Store, game_refs: Collection[str], old: Old, clock: Callable[[], float]) -> int:
    """Remove those of these games that are still prunable, and return how many."""
    with store.writing():
        rows = store.rows(_prunable(old).where(topic_rows.c.key.in_([key_of(name) for name in game_refs])))
        names = _forget_games(store, [row.name for row in rows])
    _remove_events_of(store, names, clock)
    return len(rows)


def _prunable(old: Old) -> Select[str, int]:
    """An event's date is anybody's to choose, so a game must also be old by when its events reached us."""
    is_recent = func.coalesce(events.c.arrived, events.c.seen, events.c.created_at) >= old.before
    has_recent = (
        select(events.c.number).join(filings).where(filings.c.topic == topic_rows.c.key, is_recent).exists()
    )
    is_due = (
        select(due_rulings.c.game)
        .where(due_rulings.c.game == games.c.number, ~due_rulings.c.is_withheld)
        .exists()
    )
    is_later = verdicts.c.number > old.last_verdict
    may_be_rated = select(verdicts.c.game).where(verdicts.c.game == games.c.number, is_later).exists()
    is_rated = select(results.c.number).where(results.c.number == games.c.number, results.c.is_rated).exists()
    return (
        select(topic_rows.c.name, games.c.number)
        .join(games)
        .where(_IS_JUDGED, _HAS_NO_RULING_OF_OURS, ~is_rated, ~may_be_rated, ~is_due, ~has_recent)
    )


def _forget_games(store: Store, game_refs: Collection[str]) -> list[str]:
    """Returns the topics whose events may now belong to no known game."""
    numbers = [topic.number for topic in topics.known(store, game_refs).values()]
    further = select(topic_rows.c.number, topic_rows.c.name).join(
        readers, readers.c.topic == topic_rows.c.number
    )
    read = {row.number: row.name for row in store.rows(further.where(readers.c.game.in_(numbers)))}
    for number in numbers:
        quota = store.value(select(verdicts.c.quota).where(verdicts.c.game == number))
        inboxes.replace_entries(store, number, [])
        store.write(delete(topic_rows).where(topic_rows.c.number == number))
        lists.apply_quotas(store, [quota])
    store.count(judging.GAMES, -len(numbers))
    topics.forget_unread(store, read)
    return [*game_refs, *set(read.values()).difference(topics.known(store, read.values()))]


def _remove_events_of(store: Store, names: list[str], clock: Callable[[], float]) -> None:
    """A few at a time, as one game may have a million. Those that another game keeps are passed only once."""
    for name in names:
        after = {"kind": -1, "signer": b"", "event": 0}
        while page := store.rows(_FILED_AFTER, topic=key_of(name), **after):
            with store.writing():
                orphans = store.column(_ORPHANS_AMONG, numbers=[row.event for row in page])
                _remove_events(store, orphans, clock())
            after = page[-1]._asdict()
            if len(page) == _BATCH:
                time.sleep(_GIVE_WAY_S)


def _remove_events(store: Store, numbers: Sequence[int], now: float) -> None:
    if not numbers:
        return
    filing_count = store.value(select(func.count()).where(filings.c.event.in_(numbers)))
    text_bytes = func.length(events.c.body) + func.coalesce(originals.c.size, 0)
    rows = store.rows(
        select(events.c.kind, text_bytes).outerjoin(originals).where(events.c.number.in_(numbers))
    )
    account(store, [row[0] for row in rows], filing_count, sum(row[1] for row in rows), sign=-1)
    store.write(delete(events).where(events.c.number.in_(numbers)))
    topics.note_unknown_shed(store, now)
