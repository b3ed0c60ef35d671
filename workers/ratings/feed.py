"""The feed: rated games, rulings, and notices that a ladder was revised.

It is not a log but a view. Rated games are read from the ladders and rulings from their list, each in
the order of its own time and under an id made from its game. So a rebuild gives the same feed, and a
correction changes the numbers in place. A notice tells readers of that.

Only the *news* is a log: the latest items in the order in which we learnt of them, for live readers.
"""

import heapq
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, get_args

from engine.games import GAMES
from engine.ratings.ladder import Entry
from engine.ratings.results import Position, SettlingRuling, game_ref_of
from workers.store import Store
from workers.store.ratings import stored_feed
from workers.store.ratings.ladder_copy import LadderCopy, read_shown
from workers.store.ratings.stored_feed import Mark as Mark
from workers.store.ratings.stored_feed import StoredRulings
from workers.store.ratings.transaction import Cause as Cause
from workers.store.ratings.transaction import Transaction

MAX_NEWS = 10_000
NOTICE_EVERY_S = 600
"""For each ladder. All its revisions in that time share the next notice."""
MAX_NOTICES = 100
"""Kept for each ladder."""

Type = Literal["rating", "ruling", "ladder-revised"]
TYPES: tuple[Type, ...] = get_args(Type)

_BEGINNING = Mark("beginning", 0)


class Item(NamedTuple):
    type: Type
    game_type: str
    position: Position
    game_ref: str = ""
    detail: Entry | SettlingRuling | Cause | None = None
    """A notice has these two only if its cause is known."""
    revised_at: int = 0
    """When a rated game's numbers last changed, if they ever have."""

    @property
    def players(self) -> list[str]:
        if isinstance(self.detail, Entry):
            return [step.player for step in self.detail.steps]
        return self.detail.players if self.detail else []

    @property
    def time(self) -> int:
        return self.position.time

    @property
    def id(self) -> str:
        return ":".join([self.type, self.game_type, *self.position.name.split(" ")])


class Items(NamedTuple):
    items: list[Item]
    next: str | None


def page(
    store: Store,
    limit: int,
    after: str | None = None,
    types: Collection[Type] = TYPES,
    game_types: Collection[str] = GAMES,
    player: str | None = None,
) -> Items:
    """Newest first."""
    found: list[Item] = []
    for game_type in game_types:
        for type_ in types:
            found += _latest(store, type_, game_type, limit + 1, after, player)
    items = heapq.nlargest(limit, found, key=lambda item: item.position.text)
    return Items(items, items[-1].position.text if len(found) > limit else None)


def concerning(store: Store, player: str, items: list[Item]) -> list[Item]:
    """The player's own games and rulings, and the notices of revisions that may have changed its numbers."""
    last_played = {
        game_type: read_shown(store, game_type, lambda copy: copy.last_positions([player])).get(player)
        for game_type in {item.game_type for item in items if item.type == "ladder-revised"}
    }

    def may_be_revised(notice: Item) -> bool:
        position = last_played[notice.game_type]
        since = notice.detail.since if isinstance(notice.detail, Cause) else ""
        return position is not None and position >= since

    return [
        item
        for item in items
        if player in item.players or (item.type == "ladder-revised" and may_be_revised(item))
    ]


def latest_news(store: Store) -> Mark:
    return stored_feed.last_mark(store) or _BEGINNING


def mark_of(store: Store, item_id: str) -> Mark | None:
    """None if the news after this item is no longer whole."""
    if item_id == _BEGINNING.id:
        return _BEGINNING if latest_news(store).place <= MAX_NEWS else None
    return stored_feed.find_mark(store, item_id)


def news(store: Store, after: int, limit: int) -> tuple[list[Item], int]:
    """The items after a place, oldest first, and the place reached. Withdrawn items are passed over."""
    marks = stored_feed.marks_after(store, after, limit)
    found = [_with_id(store, mark.id) for mark in marks]
    return [item for item in found if item], marks[-1].place if marks else after


def update_rulings(
    transaction: Transaction, game_type: str, rulings: Mapping[str, SettlingRuling | None]
) -> None:
    """Record which ruling settles each of these games now, by the game's name."""
    stored = StoredRulings(transaction.store, game_type)
    known = stored.named(list(rulings))
    old = {name: ruling for name, ruling in known.items() if ruling != rulings[name]}
    current = {name: ruling for name, ruling in rulings.items() if ruling}
    stored.replace(transaction, old, current)  # Also the unchanged ones, so that a rebuild mends their order.
    fresh = [
        _ruling(game_type, name, ruling) for name, ruling in current.items() if ruling != known.get(name)
    ]
    stored_feed.add_news(transaction, [item.id for item in fresh], MAX_NEWS)


def hold_news(transaction: Transaction, game_type: str, entries: list[Entry]) -> None:
    """Newly rated games become news only once readers can see them."""
    item_ids = [_rating(game_type, entry).id for entry in entries if entry.steps]
    stored_feed.hold_news(transaction, game_type, item_ids, MAX_NEWS)


def release_news(transaction: Transaction, game_type: str) -> None:
    stored_feed.add_news(transaction, stored_feed.take_held_news(transaction, game_type), MAX_NEWS)


def give_notice(transaction: Transaction, game_type: str, now: float) -> None:
    """Tell readers that a ladder's past has changed."""
    state = transaction.state.ladder(game_type)
    assert state.owes_notice and now >= state.next_notice_at
    state.owes_notice = False
    state.next_notice_at = now + NOTICE_EVERY_S
    notice = Item("ladder-revised", game_type, _notice_position(f"{int(now)}-{transaction.state.steps}"))
    stored_feed.add_notice(transaction, game_type, notice.position, state.cause, MAX_NOTICES)
    state.cause = None
    stored_feed.add_news(transaction, [notice.id], MAX_NEWS)


def _latest(
    store: Store, type_: Type, game_type: str, limit: int, before: str | None, player: str | None
) -> list[Item]:
    def read_rated(copy: LadderCopy) -> list[Item]:
        entries = copy.history(player, limit, before).entries if player else copy.last_rated(limit, before)
        return _ratings(copy, game_type, entries)

    if type_ == "rating":
        return read_shown(store, game_type, read_rated)
    if type_ == "ladder-revised":
        positions = stored_feed.latest_notices(store, game_type, MAX_NOTICES if player else limit, before)
        notices = _notices(store, game_type, positions)
        return concerning(store, player, notices) if player else notices
    if GAMES[game_type].RATING.RULES.ruling_of is None:
        return []
    rulings = StoredRulings(store, game_type).latest(limit, before, player)
    return [_ruling(game_type, name, ruling) for name, ruling in rulings.items()]


def _with_id(store: Store, item_id: str) -> Item | None:
    """The reverse of `Item.id`."""
    type_, game_type, *words = item_id.split(":")
    if game_type not in GAMES:
        return None
    if type_ == "rating":
        names = [" ".join(words)]
        found = read_shown(store, game_type, lambda copy: _ratings(copy, game_type, copy.entries(names)))
        return found[0] if found else None
    if type_ == "ruling":
        *name_words, ruling_id = words
        name = " ".join(name_words)
        ruling = StoredRulings(store, game_type).named([name]).get(name)
        return _ruling(game_type, name, ruling) if ruling and ruling.id == ruling_id else None
    return _notices(store, game_type, [_notice_position(words[0])])[0]


def _ratings(copy: LadderCopy, game_type: str, entries: list[Entry]) -> list[Item]:
    times = copy.revision_times([entry.name for entry in entries])
    return [
        _rating(game_type, each)._replace(revised_at=times.get(each.name, 0))
        for each in entries
        if each.steps
    ]


def _rating(game_type: str, entry: Entry) -> Item:
    position = Position.parse(entry.position)
    return Item("rating", game_type, position, game_ref_of(game_type, position.name), entry)


def _ruling(game_type: str, name: str, ruling: SettlingRuling) -> Item:
    position = stored_feed.ruling_position(name, ruling)
    return Item("ruling", game_type, position, game_ref_of(game_type, name), ruling)


def _notices(store: Store, game_type: str, positions: list[Position]) -> list[Item]:
    causes = stored_feed.causes(store, game_type, positions)
    notices = []
    for position in positions:
        cause = causes.get(position)
        game_ref = game_ref_of(game_type, cause.name) if cause else ""
        notices.append(Item("ladder-revised", game_type, position, game_ref, cause))
    return notices


def _notice_position(stamp: str) -> Position:
    """A stamp is `<time>-<step number>`."""
    time, _step = stamp.split("-")
    return Position(int(time), stamp)
