"""Keys as people: a name if the key has given one, and always its npub, since anyone can take any name."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from arbiter.nostr.nip19 import npub, short_npub
from arbiter.text import printable
from arbiter.web.lookup import decode
from arbiter.web.visit import Visit
from engine.profiles import name_in, profile_topic
from engine.werewolf.verdict import Verdict
from workers.store import Store, archive, verdicts


class Person(Struct, kw_only=True):
    """A key. `name` is its owner's own text: escape it, and show it beside the npub."""

    pubkey: str
    npub: str
    name: str | None
    url: str

    @property
    def short_npub(self) -> str:
        return short_npub(self.pubkey)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.short_npub})" if self.name else self.short_npub


class People(dict[str, Person]):
    """By key. Those named at the start are looked up in one go, and others when first asked for."""

    def __init__(self, visit: Visit, pubkeys: Iterable[str] = ()) -> None:
        self._visit = visit
        self._look_up(list(set(pubkeys)))

    def __missing__(self, pubkey: str) -> Person:
        self._look_up([pubkey])
        return self[pubkey]

    def _look_up(self, pubkeys: list[str]) -> None:
        store = self._visit.store
        profile_counts = archive.topic_versions(store, [profile_topic(pubkey) for pubkey in pubkeys])
        game_counts = verdicts.list_sizes(store, [_games_of(pubkey) for pubkey in pubkeys])
        for pubkey, profile_count, game_count in zip(pubkeys, profile_counts, game_counts, strict=True):
            name, url = (
                _name(store, pubkey, profile_count, game_count),
                self._visit.url(f"/players/{npub(pubkey)}"),
            )
            self[pubkey] = Person(pubkey=pubkey, npub=npub(pubkey), name=name, url=url)


@lru_cache(maxsize=4096)
def _name(store: Store, pubkey: str, profile_count: int, game_count: int) -> str | None:
    """From the newest profile, else the latest Werewolf sign-up. The counts tell when to look again."""
    name = name_in(archive.in_topics(store, [profile_topic(pubkey)])) if profile_count else None
    if name is None and game_count:
        for stored in filter(
            None, verdicts.get_many(store, verdicts.listing(store, _games_of(pubkey), 1).games)
        ):
            name = decode(stored.json, Verdict).names.get(pubkey)
    return name and printable(name)


def _games_of(pubkey: str) -> str:
    return f"werewolf/player/{pubkey}"
