"""Finding players by part of a name, and games and keys by the first digits that pages show.

Both indexes are sorted text, so a search costs the same however much the store holds. A name has an entry
for each of its letters: `heron` has `heron`, `eron`, `ron`, `on` and `n`. So the names that contain `ero`
are those with an entry that starts with it.

The scripts keep the entries (`lua/searching.lua`), and count them in the store's budget. A name's entries go
when its player's profile topic is shed, and the others go with their game.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from engine import games
from engine.events import Event
from engine.game import Outline
from workers.store import redis_keys
from workers.store.connection import Store
from workers.store.limits import NAME_PART_LENGTH, SHOWN_ID_DIGITS

_LAST_LETTER = "\U0010ffff"


class GivenName(Struct):
    name: str
    date: int
    id: str


class NameEntry(NamedTuple):
    part: str
    topic: str

    @property
    def text(self) -> str:
        return f"{self.part}\t{self.topic}"

    @property
    def pubkey(self) -> str:
        return games.topic_name(self.topic)

    def is_first_match(self, name: str, wanted: str) -> bool:
        """A name that holds the text twice has two entries for it. This is true of only one."""
        start = name.find(wanted)
        return start >= 0 and name[start : start + NAME_PART_LENGTH] == self.part


def names_given(event: Event, topic: str) -> list[GivenName]:
    """The name that this event gives, if the topic stands for a player."""
    name_in = games.topic_type(topic).name_in
    return [GivenName(name_in(event), event.created_at, event.id)] if name_in else []


def index_names(store: Store, events: Iterable[Event]) -> None:
    """For events that were filed before there was an index."""
    for event in events:
        for filing in games.filings(event):
            for given in names_given(event, filing.topic):
                store._run("set_names", {"names": {filing.topic: given}})


def terms_of(outline: Outline) -> list[str]:
    ids = {f"id:{event_id[:SHOWN_ID_DIGITS]}" for event_id in outline.shown_ids}
    return sorted(ids | {f"pubkey:{pubkey}" for pubkey in outline.shown_pubkeys})


def names_with(store: Store, wanted: str, limit: int, after: str | None = None) -> list[NameEntry]:
    """Entries of the names that may hold this `searchable` text. Only its first letters are compared."""
    start = wanted[:NAME_PART_LENGTH]
    lower = f"({after}" if after and after >= start else f"[{start}"
    found = store._redis.zrangebylex(redis_keys.NAMES, lower, f"[{start}{_LAST_LETTER}", 0, limit)
    return [NameEntry(*text.split("\t")) for text in found]


def games_showing(store: Store, digits: str, limit: int) -> list[str]:
    """The games whose page shows an event whose id starts with these hex digits."""
    start = f"id:{digits[:SHOWN_ID_DIGITS]}"
    found = store._redis.zrangebylex(redis_keys.SHOWN, f"[{start}", f"({start}~", 0, limit)
    return list(dict.fromkeys(text.partition(" ")[2] for text in found))


def pubkeys_starting(store: Store, digits: str, limit: int) -> list[str]:
    """Of the keys that some game's page shows."""
    pubkeys: list[str] = []
    while len(pubkeys) < limit:
        lower = f"(pubkey:{pubkeys[-1]}~" if pubkeys else f"[pubkey:{digits}"  # Past the last one's games.
        found = store._redis.zrangebylex(redis_keys.SHOWN, lower, f"(pubkey:{digits}~", 0, 1)
        if not found:
            break
        pubkeys.append(found[0].partition(" ")[0].removeprefix("pubkey:"))
    return pubkeys


def forget(store: Store) -> None:
    """Filing every event and judging every game fills the index again."""
    store._redis.unlink(redis_keys.NAMES, redis_keys.SHOWN)
    for game_refs in store.games():
        pipeline = store._redis.pipeline(transaction=False)
        for game_ref in game_refs:
            pipeline.hdel(redis_keys.GAME + game_ref, "shown")
        pipeline.execute()
