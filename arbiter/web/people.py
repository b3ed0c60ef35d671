"""Keys as people: a name if the key has given one, and always its npub, since anyone can take any name."""

from collections.abc import Container, Iterable
from functools import cached_property, lru_cache
from typing import Annotated

from msgspec import Struct

from arbiter.nostr.nip19 import npub, short_npub
from arbiter.text import printable
from arbiter.web.context import RequestContext
from arbiter.web.game_views import GameViews
from arbiter.web.list_pages import ListPage, ListQuery, cursor_at
from engine.games import topic_name
from engine.jsontext import means
from engine.profiles import name_in, profile_topic, searchable
from workers.store import Store, hidden, lists, search_index, selecting, topics, verdicts
from workers.store.ratings import anchors


class Person(Struct, kw_only=True):
    """A key. `name` is its owner's own text: escape it, and show it beside the npub."""

    pubkey: Annotated[str, means("The key, in hex.")]
    npub: Annotated[str, means("The same key, as NIP-19 writes it.")]
    name: Annotated[
        str | None,
        means("The name that it gave itself. Null if it gave none, or the operator has hidden it."),
    ]
    url: Annotated[str, means("The player's page.")]

    @property
    def short_npub(self) -> str:
        return short_npub(self.pubkey)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.short_npub})" if self.name else self.short_npub


class People(dict[str, Person]):
    """By pubkey. Those named at the start are looked up in one go, and others when first asked for."""

    def __init__(self, context: RequestContext, pubkeys: Iterable[str] = ()) -> None:
        self._context = context
        self._look_up(list(set(pubkeys)))

    def __missing__(self, pubkey: str) -> Person:
        self._look_up([pubkey])
        return self[pubkey]

    @cached_property
    def _hidden(self) -> Container[str]:
        return hidden.pubkeys(self._context.store)

    @cached_property
    def _residents(self) -> dict[str, str]:
        """Their profiles are read only once they have played."""
        return {bot.pubkey: bot.name for bot in anchors.house(self._context.store)}

    def _look_up(self, pubkeys: list[str]) -> None:
        store = self._context.store
        named = [pubkey for pubkey in pubkeys if pubkey not in self._hidden]  # Before any cache is asked.
        names = _profile_names(store, named)
        for views in self._context.game_views.values():
            names |= _names_in_games(store, views, [pubkey for pubkey in named if names.get(pubkey) is None])
        names |= {pubkey: self._residents.get(pubkey) for pubkey in named if names.get(pubkey) is None}
        for pubkey in pubkeys:
            name = names.get(pubkey)
            url = self._context.url(f"/players/{npub(pubkey)}")
            self[pubkey] = Person(pubkey=pubkey, npub=npub(pubkey), name=name and printable(name), url=url)


def _profile_names(store: Store, pubkeys: list[str]) -> dict[str, str | None]:
    known = topics.known(store, map(profile_topic, pubkeys)).values()
    return {
        topic_name(topic.name): _profile_name(store, topic.name, (topic.number, topic.events))
        for topic in known
        if topic.events
    }


def _names_in_games(store: Store, views: GameViews, pubkeys: list[str]) -> dict[str, str | None]:
    """Each from the latest game in which the key gave one."""
    names = {}
    for pubkey in pubkeys:
        list_name = views.naming_list(pubkey)
        for game_ref in lists.listing(store, list_name, 1).games if list_name else ():
            names[pubkey] = _name_in_game(store, views, game_ref, pubkey)
    return names


@lru_cache(maxsize=4096)
def _profile_name(store: Store, topic: str, _version: object) -> str | None:
    """When `_version` changes, the name is looked up again."""
    return name_in(selecting.topic_evidence(store, topic, 0).events)


@lru_cache(maxsize=4096)
def _name_in_game(store: Store, views: GameViews, game_ref: str, pubkey: str) -> str | None:
    stored = verdicts.get(store, game_ref)
    return views.player_name(stored, pubkey) if stored else None


def people_named(context: RequestContext, text: str, asked: ListQuery) -> ListPage[Person]:
    """Players by part of any name that they have given."""
    wanted = searchable(text)
    if text and not wanted:
        return ListPage([], None)
    list_name = f"players/{wanted}"
    after = asked.after_in(list_name)
    entries = search_index.names_with(context.store, wanted, asked.limit + 1, after)
    page = entries[: asked.limit]
    people = People(context, (entry.pubkey for entry in page))
    found = [people[entry.pubkey] for entry in page]
    return ListPage(found, cursor_at(list_name, page[-1].cursor) if len(entries) > len(page) else None)
