"""Whose ruling settled each dispute."""

from collections.abc import Iterable

from sqlalchemy import func, select

from engine.events import Event
from engine.game import Outline
from workers.store import lists, outbox
from workers.store.schema import events, topics, verdicts
from workers.store.store import Store

WON, LOST = "races/won", "races/lost"


def lists_for(store: Store, game_ref: str, outline: Outline) -> list[str]:
    """A former key may have leaked, so it counts only in a match that we did rule on.

    A ruling with no `seen` was there before we watched, so unless we signed one too, we lost no race to it.
    """
    if outline.ruling is None:
        return []
    if outline.ruled_by == store.meta("pubkey"):
        return [WON]
    have_signed = bool(outbox.signed(store, game_ref))
    if outline.ruled_by in store.former_pubkeys() and (have_signed or is_won(store, game_ref)):
        return [WON]
    seen = store.value(select(events.c.seen).where(events.c.id == bytes.fromhex(outline.ruling)))
    return [LOST] if have_signed or seen is not None else []


def won_and_lost(store: Store) -> tuple[int, int]:
    """Matches settled by our ruling, and by another arbiter's."""
    won, lost = lists.sizes(store, [WON, LOST])
    return won, lost


def is_won(store: Store, game_ref: str) -> bool:
    return lists.has(store, WON, game_ref)


def is_lost(store: Store, game_ref: str) -> bool:
    return lists.has(store, LOST, game_ref)


def our_event_ids(store: Store, game_ref: str, rulings: Iterable[Event]) -> set[str]:
    """The ids of those by the store's key. A former key's are ours only if the outbox has them."""
    pubkey, signed_ids = store.meta("pubkey"), outbox.event_ids(store, game_ref)
    return {event.id for event in rulings if event.pubkey == pubkey or event.id in signed_ids}


def latest_change(store: Store) -> int:
    query = select(func.max(verdicts.c.race_number)).where(verdicts.c.race_number.is_not(None))
    return store.value(query) or 0


def changed_after(store: Store, change: int, limit: int) -> dict[int, str]:
    """The games whose race has since gained a ruling or changed its winner, by the number of that change."""
    query = select(verdicts.c.race_number, topics.c.name).join(topics, topics.c.number == verdicts.c.game)
    query = query.where(verdicts.c.race_number > change).order_by(verdicts.c.race_number).limit(limit)
    return {row.race_number: row.name for row in store.rows(query)}
