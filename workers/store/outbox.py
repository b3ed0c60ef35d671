"""What we have signed: rulings, and the last profile and leaderboards.

A ruling is on the disk before it is sent, under its match, statement and due time. Whatever crashes, the
same bytes go to every relay. A decision is signed again only for a relay that demands more work.

Each ruling also has a *place*: how many rulings on the match its signer knew of when it read the evidence.
Places are unique. So of two publishers that each think themselves first, the database refuses one, whatever
it would say. A ruling that corrects another can come only from evidence that was read after that one.
"""

from collections.abc import Iterator
from typing import Literal

import msgspec
from sqlalchemy import bindparam, func, select, tuple_
from sqlalchemy import update as update_rows

from engine import jsontext
from engine.events import Event
from workers.store.schema import rulings
from workers.store.store import Store

_NOTICES = "notice"
_OF_GAME = select(rulings.c.json).where(rulings.c.game == bindparam("game")).order_by(rulings.c.place)
_UPDATE = update_rows(rulings).where(
    rulings.c.game == bindparam("of"), rulings.c.decision == bindparam("says")
)

DeliveryState = Literal["pending", "accepted", "refused", "dropped"]


class Delivery(msgspec.Struct):
    """Where one ruling stands with one relay."""

    state: DeliveryState = "pending"
    attempts: int = 0
    retry_at: float = 0
    message: str = ""
    event_id: str | None = None
    """Which of the ruling's events it was last sent. None stands for the first."""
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
    def was_sent(self) -> bool:
        """Also true while it may be on its way."""
        return any(delivery.attempts or delivery.state != "dropped" for delivery in self.relays.values())

    @property
    def is_pending(self) -> bool:
        return any(delivery.state == "pending" for delivery in self.relays.values())


class Notice(msgspec.Struct):
    """A profile or a leaderboard."""

    event: Event
    attempts_left: dict[str, int] = {}
    """By relay. One that is not listed has them all."""
    copies: list[Event] = []
    """The same words with more work, for relays that demand it."""


def signed(store: Store, game: str) -> list[Signed]:
    """Oldest first."""
    return [jsontext.loads_as(text, Signed) for text in store.column(_OF_GAME, game=game)]


def event_ids(store: Store, game: str) -> set[str]:
    return {event.id for ruling in signed(store, game) for event in ruling.events}


def all_signed(store: Store) -> Iterator[Signed]:
    order = rulings.c.game, rulings.c.place
    query = select(*order, rulings.c.json).order_by(*order).limit(200)
    page = store.rows(query)
    while page:
        yield from (jsontext.loads_as(row.json, Signed) for row in page)
        page = store.rows(query.where(tuple_(*order) > tuple_(page[-1].game, page[-1].place)))


def unsent(store: Store) -> list[Signed]:
    """Those that some relay has still to answer."""
    texts = store.column(select(rulings.c.json).where(rulings.c.is_pending))
    return [jsontext.loads_as(text, Signed) for text in texts]


def unsent_count(store: Store) -> int:
    return int(store.value(select(func.count()).where(rulings.c.is_pending)))


def add(store: Store, ruling: Signed, place: int | None = None) -> bool:
    """Store a new ruling, unless its decision or its place is taken. Without a place, it comes last."""
    with store.writing(durable=True):
        place = len(signed(store, ruling.game)) if place is None else place
        row = {"game": ruling.game, "decision": ruling.decision, "place": place, **_contents(ruling)}
        inserting = store.insert(rulings).on_conflict_do_nothing().returning(rulings.c.place)
        return bool(store.rows(inserting, **row))


def update(store: Store, ruling: Signed, *, has_new_copy: bool = False) -> None:
    with store.writing(durable=has_new_copy):
        store.write(_UPDATE, {"of": ruling.game, "says": ruling.decision, **_contents(ruling)})


def _contents(ruling: Signed) -> dict[str, object]:
    return {"is_pending": ruling.is_pending, "json": jsontext.dumps(ruling)}


def notices(store: Store) -> dict[str, Notice]:
    """The last of each name."""
    return store.notes(_NOTICES, Notice)


def save_notice(store: Store, name: str, notice: Notice) -> None:
    store.set_note(_NOTICES, name, jsontext.dumps(notice))
