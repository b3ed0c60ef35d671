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

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict

from engine.game import GameType, InboxPlace
from engine.inbox import MAX_INVITATIONS, Inbox, InboxItem
from workers.store import hidden, redis_keys
from workers.store.connection import Store

MAX_GAMES = 500
"""Of those that a player has joined and that have something due, or will have. The latest joined are read."""
MAX_GAMES_A_SOURCE = 3

Index = Literal["joined", "invited"]
_LIMITS: dict[Index, tuple[int, int]] = {
    "joined": (MAX_GAMES, MAX_GAMES_A_SOURCE),
    "invited": (MAX_INVITATIONS, MAX_INVITATIONS),
}


class InboxEntry(Struct):
    """One game in one player's inbox, as it is written."""

    place: InboxPlace
    index: Index
    schedule: str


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
            index: Index = "invited" if types == {"invitation"} else "joined"
            yield InboxEntry(place, index, msgspec.json.encode(steps).decode())


def stamps(store: Store, pubkeys: Sequence[str]) -> list[str | None]:
    return store._redis.hmget(redis_keys.INBOX_STAMPS, pubkeys)


def read(store: Store, pubkey: str, now: int, indexes: Sequence[Index]) -> StoredInbox:
    # The stamp is read first, so a change that the rest misses will show as a newer stamp.
    [stamp] = stamps(store, [pubkey])
    if stamp is None:
        return StoredInbox(None, [])
    pipeline = store._redis.pipeline(transaction=False)
    for index in indexes:
        for game_ref in _games_in(store, pubkey, index):
            pipeline.hget(redis_keys.GAME + game_ref, f"inbox {pubkey}")
    return StoredInbox(stamp, [_as_of(schedule, now) for schedule in pipeline.execute() if schedule])


def _games_in(store: Store, pubkey: str, index: Index) -> list[str]:
    """Each source's first game, then each one's second, and so on."""
    max_games, max_games_a_source = _LIMITS[index]
    redis_key = f"{redis_keys.INBOX}{pubkey}/{index}"
    pipeline = store._redis.pipeline(transaction=False)
    hidden_senders = hidden.pubkeys(store) if index == "invited" else {}  # An invitation is an open game.
    for source in store._redis.zrange(redis_key, 0, max_games - 1, desc=True):
        if source not in hidden_senders:
            pipeline.zrange(f"{redis_key}/{source}", 0, max_games_a_source - 1)
    by_source = pipeline.execute()
    if index == "joined":  # Any of a source's few may be the real one.
        return list(chain.from_iterable(by_source))
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_source))), max_games))


def _as_of(schedule: str, now: int) -> Inbox:
    steps = msgspec.json.decode(schedule, type=list[_Step])
    current = [step for step in steps if step.starts_at <= now][-1]
    items = tuple(
        EncodedItem(**asdict(msgspec.json.decode(item, type=InboxItem)), json=bytes(item))
        for item in current.items
    )
    return Inbox(items, next((step.starts_at for step in steps if step.starts_at > now), None))
