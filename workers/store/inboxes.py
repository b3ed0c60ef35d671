"""Each player's inbox, as the workers leave it for the API.

With each verdict, a worker works out what the game needs from each of its players, now and as the clock
goes on. For Black, after a move that White must answer by 1000, that is a *schedule* of two steps: nothing
from 0, and a `claim-timeout` from 1001. So reading an inbox parses no verdict, and needs no job to run at a
deadline.

A player's games are grouped by their `InboxPlace.source`, and only a few of each source are read. That is
what keeps a flood from hiding anything. Invitations have an index of their own for the same reason.

A player's *stamp* changes whenever one of that player's schedules does, and at no other time. Whoever waits
for an inbox has only to watch its stamp.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict
from sqlalchemy import bindparam, delete, func, insert, select

from engine.game import GameType, InboxPlace
from engine.inbox import MAX_INVITATIONS, Inbox, InboxItem
from workers.store import hidden
from workers.store.database import among
from workers.store.schema import inbox_entries, inbox_stamps, key_of
from workers.store.store import RowsOfGame, Store

MAX_GAMES = 500
"""Of those that a player has joined and that have something due, or will have. The latest joined are read."""
MAX_GAMES_A_SOURCE = 3

Index = Literal["joined", "invited"]
_LIMITS: dict[Index, tuple[int, int]] = {
    "joined": (MAX_GAMES, MAX_GAMES_A_SOURCE),
    "invited": (MAX_INVITATIONS, MAX_INVITATIONS),
}

_entry = inbox_entries.c
_IN_INDEX = _entry.pubkey == bindparam("pubkey"), _entry.is_invitation == bindparam("is_invitation")
_SOURCES = (
    select(_entry.source)
    .where(*_IN_INDEX)
    .group_by(_entry.source)
    .order_by(func.max(_entry.joined_at).desc(), _entry.source)
).limit(bindparam("count"))
_ranked = (
    select(
        _entry.game,
        _entry.joined_at,
        func.row_number()
        .over(partition_by=_entry.source, order_by=(_entry.rank, _entry.game))
        .label("place"),
    )
    .where(*_IN_INDEX, among(_entry.source, "sources"))
    .subquery()
)
_SCHEDULES = (
    select(_entry.schedule)
    .join(_ranked, (_ranked.c.game == _entry.game) & (_entry.pubkey == bindparam("pubkey")))
    .where(_ranked.c.place <= bindparam("places"))
    .order_by(_ranked.c.place, _ranked.c.joined_at.desc())
    .limit(bindparam("count"))
)
_STAMPS = select(inbox_stamps).where(among(inbox_stamps.c.pubkey, "pubkeys"))
_UNSTAMP = delete(inbox_stamps).where(inbox_stamps.c.pubkey == bindparam("player"))
_STAMP = insert(inbox_stamps).from_select(
    ["pubkey", "stamp"],
    select(_entry.pubkey, bindparam("change", type_=inbox_stamps.c.stamp.type))
    .where(_entry.pubkey == bindparam("player"))
    .limit(1),
)
_entries = RowsOfGame(inbox_entries)


class InboxEntry(NamedTuple):
    """One game in one player's inbox, as it is written."""

    place: InboxPlace
    is_invitation: bool
    schedule: bytes
    """Compressed, as every finished match that is not signed has two."""


class EncodedItem(InboxItem, frozen=True, kw_only=True):
    """The fields that all game types share, and the whole item as JSON."""

    json: bytes


class StoredInbox(NamedTuple):
    stamp: str | None
    games: list[Inbox]
    """Their items are `EncodedItem`s."""


class _Step(Struct):
    starts_at: int
    items: list[Raw]


def entries(
    game_type: GameType, verdict: Any, places: Sequence[InboxPlace], now: int, dispute_wait_s: int
) -> Iterator[InboxEntry]:
    """None for a player from whom nothing falls due unless another event comes."""
    for place in places:
        inboxes = {0: game_type.inbox(verdict, place.pubkey, now, dispute_wait_s)}
        moment = inboxes[0].changes_at
        while moment is not None:
            assert moment > max(now, *inboxes), "an inbox changes only in the future"
            inboxes[moment] = game_type.inbox(verdict, place.pubkey, moment, dispute_wait_s)
            moment = inboxes[moment].changes_at
        types = {item.type for inbox in inboxes.values() for item in inbox.items}
        if types:
            steps = [{"starts_at": start, "items": inbox.items} for start, inbox in inboxes.items()]
            yield InboxEntry(place, types == {"invitation"}, zlib.compress(msgspec.json.encode(steps)))


def replace_entries(store: Store, game: int, new: Iterable[InboxEntry]) -> None:
    rows = [
        (bytes.fromhex(at.pubkey), is_invitation, key_of(at.source), at.joined_at, at.rank, schedule)
        for at, is_invitation, schedule in new
    ]
    players = [{"player": pubkey} for pubkey in {row[0] for row in _entries.replace(store, game, rows)}]
    if players:
        change = store.count("inbox changes")
        store.write(_UNSTAMP, players)
        store.write(_STAMP, [player | {"change": change} for player in players])


def stamps(store: Store, pubkeys: Sequence[str]) -> list[str | None]:
    """None for a player whose inbox holds no game."""
    rows = store.rows_among(_STAMPS, "pubkeys", map(bytes.fromhex, pubkeys))
    found = {row.pubkey.hex(): str(row.stamp) for row in rows}
    return [found.get(pubkey) for pubkey in pubkeys]


def read(store: Store, pubkey: str, now: int, indexes: Sequence[Index]) -> StoredInbox:
    # The stamp is read first, so a change that the rest misses will show as a newer stamp.
    [stamp] = stamps(store, [pubkey])
    schedules = (
        [schedule for index in indexes for schedule in _schedules_in(store, pubkey, index)] if stamp else []
    )
    return StoredInbox(stamp, [_as_of(schedule, now) for schedule in schedules])


def _schedules_in(store: Store, pubkey: str, index: Index) -> list[bytes]:
    """Each source's first game, then each one's second, and so on."""
    max_games, max_games_a_source = _LIMITS[index]
    asked = {"pubkey": bytes.fromhex(pubkey), "is_invitation": index == "invited"}
    sources = set(store.column(_SOURCES, count=max_games, **asked))
    if index == "invited":  # An invitation is an open game, whose source is its sender.
        sources.difference_update(map(key_of, hidden.pubkeys(store) if sources else ()))
    else:  # Any of a source's few may be the real one.
        max_games *= max_games_a_source
    if not sources:
        return []
    return store.column(
        _SCHEDULES, sources=list(sources), places=max_games_a_source, count=max_games, **asked
    )


def _as_of(schedule: bytes, now: int) -> Inbox:
    steps = msgspec.json.decode(zlib.decompress(schedule), type=list[_Step])
    current = [step for step in steps if step.starts_at <= now][-1]
    items = tuple(
        EncodedItem(**asdict(msgspec.json.decode(item, type=InboxItem)), json=bytes(item))
        for item in current.items
    )
    return Inbox(items, next((step.starts_at for step in steps if step.starts_at > now), None))
