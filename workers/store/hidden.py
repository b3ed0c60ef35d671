"""The keys that the operator has hidden.

Nothing stored is changed, so hiding and unhiding take effect at once, and no verdict or rating depends on
them. Instead, each of the three ways to what a key wrote or ranks asks this list whenever it is read:
- `verdicts`, the only reader of stored verdicts, takes the key's words out of each;
- `arbiter.web.people`, the only reader of profiles, gives it no name;
- the ladders give it no row and no rank.

The list has a *stamp* that changes with it. A process keeps its copy for as long as the stamp is the same.
"""

import uuid
from collections.abc import Mapping
from functools import lru_cache

from sqlalchemy import delete, select

from workers.store.schema import hidden_keys, notes
from workers.store.store import META, Store

MAX_HIDDEN = 10_000
"""Each process keeps all of them in memory."""
_STAMP_NOTE = "hidden_stamp"
STAMP = select(notes.c.text).where(notes.c.subject == META, notes.c.name == _STAMP_NOTE)


def stamp(store: Store) -> str | None:
    return store.meta(_STAMP_NOTE)


def pubkeys(store: Store) -> Mapping[str, int]:
    """Each with the time at which it was hidden."""
    return pubkeys_at(store, stamp(store))


@lru_cache(maxsize=1)
def pubkeys_at(store: Store, stamp: str | None) -> Mapping[str, int]:
    return {row.pubkey: row.since for row in store.rows(select(hidden_keys))} if stamp else {}


def has_hidden_host(hidden_pubkeys: Mapping[str, int], game_ref: str) -> bool:
    """A host chooses its game's id, so that is among its words."""
    return any(host in hidden_pubkeys for host in game_ref.split("/")[1:-1])


def hide(store: Store, since: Mapping[str, int]) -> None:
    """By pubkey. One that is hidden already keeps its time."""
    with store.writing(durable=True):
        rows = [{"pubkey": pubkey, "since": moment} for pubkey, moment in since.items()]
        store.write(store.insert(hidden_keys).on_conflict_do_nothing(), rows)
        store.set_meta(_STAMP_NOTE, uuid.uuid4().hex)


def unhide(store: Store, pubkey: str) -> None:
    with store.writing(durable=True):
        store.write(delete(hidden_keys).where(hidden_keys.c.pubkey == pubkey))
        store.set_meta(_STAMP_NOTE, uuid.uuid4().hex)
