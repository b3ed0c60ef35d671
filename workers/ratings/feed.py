"""The feed: rated games, rulings, and notices that a ladder was revised.

It is not a log but a view. Each item stands at its own time, under an id made from its game. So a rebuild
gives the same feed, a backdated game sinks, and a correction changes the numbers in place. A notice tells
readers of that.

A notice never leads, or a backdated game would lead through it. Until something newer comes, it stands just
behind the newest game or ruling, where a reader of the first page finds it. After that it has its own time,
above all that had been read before, so a reader who stops at the first item that it knows finds it too.

Only the *news* is a log: the latest items in the order in which we learnt of them, for live readers.
"""

import heapq
from collections.abc import Collection, Iterable
from typing import NamedTuple, get_args

from msgspec.structs import replace

from engine.evidence import DAY_S
from engine.games import GAMES
from engine.ratings.results import Position, game_ref_of
from workers.store import Store, hidden
from workers.store.ratings import feed as stored
from workers.store.ratings import results
from workers.store.ratings.feed import Cause, Item, ItemType, Mark
from workers.store.ratings.results import Game

MAX_NEWS = 10_000
NEWS_FOR_S = 7 * DAY_S
"""An item is no news if it is older than the freshest news by more than this, which outlasts an outage."""
MAX_NOTICES = 100
"""Kept for each ladder."""
TYPES: tuple[ItemType, ...] = get_args(ItemType)

_BEGINNING = Mark("beginning", 0)
_MOST_SEARCHED = 200
"""Of the news, for the latest items that a filter lets through."""


class Items(NamedTuple):
    items: list[Item]
    next: str | None


def page(
    store: Store,
    limit: int,
    after: str | None = None,
    types: Collection[ItemType] = TYPES,
    game_types: Collection[str] = GAMES,
    player: str | None = None,
) -> Items:
    """Newest first."""
    with store.reading():
        found = _games_and_rulings(store, limit + 1, after, types, game_types, player)
        if "ladder-revised" in types and (notices := _notices(store, game_types, player)):
            newest = _games_and_rulings(store, 1, None, types, game_types, player) if after else found
            lead_at = max((item.time for item in newest), default=None)
            placed = (_behind(lead_at, notice) for notice in notices)
            found += [notice for notice in placed if not after or notice.position.text < after]
    items = heapq.nlargest(limit, found, key=lambda item: item.position.text)
    return Items(_shown(store, items), items[-1].position.text if len(found) > limit else None)


def _games_and_rulings(
    store: Store,
    limit: int,
    after: str | None,
    types: Collection[ItemType],
    game_types: Collection[str],
    player: str | None,
) -> list[Item]:
    """The newest `limit` of each kind."""
    found: list[Item] = []
    for ladder in game_types:
        if "rating" in types:
            found += filter(
                None, map(_rating, results.latest(store, ladder, limit, after, player, shown_only=True))
            )
        if "ruling" in types:
            found += stored.latest_items(store, ladder, "ruling", limit, after, player)
    return found


def _notices(store: Store, game_types: Collection[str], player: str | None) -> list[Item]:
    notices = [
        notice
        for ladder in game_types
        for notice in stored.latest_items(store, ladder, "ladder-revised", MAX_NOTICES, None)
    ]
    return concerning(store, player, notices) if player else notices


def _behind(lead_at: int | None, notice: Item) -> Item:
    if lead_at is None or notice.time < lead_at:
        return notice
    return replace(
        notice, position=notice.position._replace(time=max(lead_at - 1, 0)), revised_at=notice.time
    )


def latest(
    store: Store, limit: int, types: Collection[ItemType], game_types: Collection[str], player: str | None
) -> list[Item]:
    """The first page, but with each win on time at its claim, and not at the deadline that was missed."""
    is_filtered = player or len(types) < len(TYPES) or len(game_types) < len(GAMES)
    happened_at = stored.freshest_news(store, _MOST_SEARCHED if is_filtered else limit + len(GAMES))
    fresh = [
        item for item in _with_ids(store, happened_at) if item.type in types and item.game_type in game_types
    ]
    items = concerning(store, player, fresh) if player else fresh
    by_id = {item.id: item for item in items + page(store, limit, None, types, game_types, player).items}
    items = sorted(by_id.values(), key=lambda item: happened_at.get(item.id, item.time), reverse=True)
    lead = [item for item in items if item.type != "ladder-revised"][:1]
    return [*lead, *(item for item in items if item not in lead)][:limit]


def concerning(store: Store, player: str, items: list[Item]) -> list[Item]:
    """The player's own games and rulings, and the notices of revisions that may have changed its numbers."""
    last_played = {
        ladder: game.entry.position
        for ladder in {item.game_type for item in items if item.type == "ladder-revised"}
        for game in results.latest(store, ladder, 1, None, player)
        if game.entry
    }

    def may_be_revised(notice: Item) -> bool:
        return last_played.get(notice.game_type, "") >= (notice.cause.since if notice.cause else " ")

    return [
        item
        for item in items
        if player in item.players or (item.type == "ladder-revised" and may_be_revised(item))
    ]


def latest_news(store: Store) -> Mark:
    return stored.last_mark(store) or _BEGINNING


def mark_of(store: Store, item_id: str) -> Mark | None:
    """None if the news after this item is no longer whole."""
    if item_id == _BEGINNING.id:
        return _BEGINNING if latest_news(store).place <= MAX_NEWS else None
    return stored.find_mark(store, item_id)


def news(store: Store, after: int, limit: int) -> tuple[list[Item], int]:
    """The items after a place, oldest first, and the place reached. Withdrawn items are passed over."""
    marks = stored.marks_after(store, after, limit)
    return (_with_ids(store, [mark.id for mark in marks]), marks[-1].place) if marks else ([], after)


def tell(store: Store, updates: Iterable[tuple[Game, Game]], now: float) -> None:
    """Follow these games from what they were to what they are."""
    happened_at: dict[str, int] = {}
    rulings = []
    for old, new in updates:
        if not old.entry and new.result and (item := _rating(new)):
            happened_at[item.id] = max(item.time, new.result.claimed_at)
        if old.ruling != new.ruling:
            rulings.append((_ruling(old), item := _ruling(new)))
            happened_at |= {item.id: item.time} if item else {}
    stored.replace_items(store, [old for old, _ in rulings if old], [new for _, new in rulings if new])
    if happened_at:
        known = store.counter("freshest news")
        freshest = store.count("freshest news", max(min(max(happened_at.values()), int(now)) - known, 0))
        fresh = {item_id: at for item_id, at in happened_at.items() if at >= freshest - NEWS_FOR_S}
        stored.add_news(store, fresh, MAX_NEWS)


def give_notice(store: Store, ladder: str, cause: Cause | None, now: float) -> None:
    """It replaces any notice that no game has followed, so that backdated games cannot fill the feed."""
    notices = stored.latest_items(store, ladder, "ladder-revised", MAX_NOTICES, None)
    last_games = filter(None, map(_rating, results.latest(store, ladder, 1, None, None)))
    last_played = max((item.time for item in last_games), default=0)
    replaced = [notice for notice in notices if notice.time > last_played]
    cause = earliest([cause, *(notice.cause for notice in replaced)])
    stamp = f"{int(now)}-{store.count('notices')}"
    notice = Item("ladder-revised", ladder, Position(int(now), stamp), cause=cause)
    stored.replace_items(store, replaced or notices[MAX_NOTICES - 1 :], [notice])
    stored.add_news(store, {notice.id: notice.time}, MAX_NEWS)


def earliest(causes: Iterable[Cause | None]) -> Cause | None:
    return min(filter(None, causes), key=lambda cause: cause.since, default=None)


def _with_ids(store: Store, item_ids: Collection[str]) -> list[Item]:
    """Those that still exist, in this order."""
    words = [item_id.split(":") for item_id in item_ids]
    game_refs = [game_ref_of(ladder, " ".join(name)) for type_, ladder, *name in words if type_ == "rating"]
    items = [
        *filter(None, map(_rating, results.named(store, game_refs))),
        *stored.items_with_ids(store, item_ids),
    ]
    by_id = {item.id: item for item in _shown(store, items)}
    return [by_id[item_id] for item_id in item_ids if item_id in by_id]


def _shown(store: Store, items: list[Item]) -> list[Item]:
    """A hidden host's games are left out, since an item's id, title and URL hold the id that it chose."""
    hidden_pubkeys = hidden.pubkeys(store)
    shown = []
    for item in items:
        if not hidden.has_hidden_host(hidden_pubkeys, item.game_ref):
            shown.append(item)
        elif item.cause:
            shown.append(replace(item, cause=None))
    return shown


def _rating(game: Game) -> Item | None:
    if not (entry := game.entry):
        return None
    return Item("rating", game.ladder, Position.parse(entry.position), entry, revised_at=game.revised_at)


def _ruling(game: Game) -> Item | None:
    if not (ruling := game.ruling):
        return None
    return Item("ruling", game.ladder, Position(ruling.time, f"{game.name} {ruling.id}"), ruling=ruling)
