"""The rulings that we have signed.

A ruling is stored before it is sent, under its match, statement and due time. Whatever crashes, the
same bytes go to every relay. A decision is signed again only for a relay that demands more work.
"""

from collections.abc import Iterator
from typing import Literal

import msgspec

from engine.events import Event
from workers.store import redis_keys
from workers.store.connection import Store

DeliveryState = Literal["pending", "accepted", "refused", "dropped"]


class Delivery(msgspec.Struct):
    """Where one ruling stands with one relay."""

    state: DeliveryState = "pending"
    attempts: int = 0
    retry_at: float = 0
    message: str = ""
    event_id: str | None = None
    """Which of the ruling's events it was last sent. Release 1.0.0 had only one, and did not say."""
    swallowed: int = 0
    """How often it answered `OK true` and then did not have the event."""


class Signed(msgspec.Struct):
    game: str
    decision: str
    due: int
    event: Event
    relays: dict[str, Delivery]
    copies: list[Event] = []
    """The same words with more work, for relays that demand it."""

    @property
    def events(self) -> list[Event]:
        return [self.event, *self.copies]

    def sent_to(self, url: str) -> Event:
        event_id = self.relays[url].event_id
        return next((copy for copy in self.copies if copy.id == event_id), self.event)

    @property
    def name(self) -> str:
        return f"{self.game} {self.decision}"

    @property
    def was_sent(self) -> bool:
        """Also true while it may be on its way."""
        return any(delivery.attempts or delivery.state != "dropped" for delivery in self.relays.values())

    @property
    def is_pending(self) -> bool:
        return any(delivery.state == "pending" for delivery in self.relays.values())


def signed(store: Store, game: str) -> list[Signed]:
    """Oldest first."""
    rulings = (
        msgspec.json.decode(text, type=Signed) for text in store._redis.hvals(redis_keys.SIGNED + game)
    )
    return sorted(rulings, key=lambda ruling: ruling.event.created_at)


def event_ids(store: Store, game: str) -> set[str]:
    return {event.id for ruling in signed(store, game) for event in ruling.events}


def all_signed(store: Store) -> Iterator[Signed]:
    for name in store._redis.scan_iter(f"{redis_keys.SIGNED}*", count=5000):
        yield from signed(store, name.removeprefix(redis_keys.SIGNED))


def unsent(store: Store) -> list[Signed]:
    decisions = (entry.partition(" ") for entry in store._redis.smembers(redis_keys.UNSENT))
    texts = (store._redis.hget(redis_keys.SIGNED + game, decision) for game, _, decision in decisions)
    return [msgspec.json.decode(text, type=Signed) for text in texts if text]


def unsent_count(store: Store) -> int:
    return int(store._redis.scard(redis_keys.UNSENT))


def add(store: Store, ruling: Signed) -> bool:
    """Store a new ruling, unless this decision has one."""
    pipeline = store._redis.pipeline()
    pipeline.hsetnx(redis_keys.SIGNED + ruling.game, ruling.decision, msgspec.json.encode(ruling))
    if ruling.is_pending:
        pipeline.sadd(redis_keys.UNSENT, ruling.name)
    return bool(pipeline.execute()[0])


def update(store: Store, ruling: Signed) -> None:
    pipeline = store._redis.pipeline()
    pipeline.hset(redis_keys.SIGNED + ruling.game, ruling.decision, msgspec.json.encode(ruling))
    (pipeline.sadd if ruling.is_pending else pipeline.srem)(redis_keys.UNSENT, ruling.name)
    pipeline.execute()


def note_unsent(store: Store, ruling: Signed) -> None:
    store._redis.sadd(redis_keys.UNSENT, ruling.name)
