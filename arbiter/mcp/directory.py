"""Matches by the start of their ids, and players by their names.

A relay can look up neither, so we search what this server has shown, and then what is recent on the relays.
Anyone can take any name: what fits several is refused, and a shared name is shown with the start of its key.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from arbiter.agents.werewolf.player import SAFE_PREFIX_LENGTH
from arbiter.agents.werewolf.view import comparable
from arbiter.errors import Refusal
from arbiter.mcp.untrusted import MAX_NAME_LENGTH, as_shown, marked, unmarked
from arbiter.nostr.nip19 import to_hex
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from engine.events import Event, Filter, is_hex32
from engine.gomoku.protocol import ACCEPT, CHALLENGE
from engine.profiles import PROFILE, name_in, searchable

_PREFIX = re.compile("[0-9a-f]{4,63}")
_WHOLE = re.compile(r"[0-9a-f]{64}|(nostr:)?n(pub|sec|profile|ote|event)1.*")
_KEY_AND_NAME = re.compile(rf"\s*([0-9a-f]{{{SAFE_PREFIX_LENGTH}}}) <untrusted>")
_RECENT_PAGES = 4
_KEYS_A_FILTER = 500
_NAMES_TIMEOUT_S = 3
_MAX_REMEMBERED = 5000
_MAX_LISTED = 5


def short(id_or_key: str) -> str:
    return id_or_key[:SAFE_PREFIX_LENGTH]


def look_alike(name: str, other: str) -> bool:
    return searchable(as_shown(name, MAX_NAME_LENGTH)) == searchable(as_shown(other, MAX_NAME_LENGTH))


class Directory:
    def __init__(self, relays: RelayPool, me: str | None) -> None:
        self._relays, self.me = relays, me
        self._matches: dict[str, str | None] = {}
        self._names: dict[str, str | None] = {}
        """By key, for each player that has been shown."""

    def handle(self, match_id: str) -> str:
        """How to show a match, so that `match` knows it again."""
        _remember(self._matches, {match_id: None})
        return short(match_id)

    async def match(self, text: str) -> str:
        text = text.strip().lower()
        if _WHOLE.fullmatch(text):
            return to_hex(text)
        if not _PREFIX.fullmatch(text):
            raise Refusal("no-such-match", "give a match's id, or its first 4 or more hex digits")
        found = {each for each in self._matches if each.startswith(text)}
        # Our own come before the others, so that a stranger who grinds an id cannot get in their way.
        for whose in ([{"authors": [self.me]}] if self.me else []) + [{}]:
            if not found:
                events = await self._recent({"kinds": [CHALLENGE, ACCEPT], **whose})
                ids = (event.id if event.kind == CHALLENGE else event.tag("g") for event in events)
                found = {each for each in filter(is_hex32, ids) if each.startswith(text)}
        return _the_one(found, "match", "gomoku_list")

    async def player(self, text: str) -> str:
        """By `me`, a key, the start of one, or the name in its profile, or whatever `label` gave."""
        if comparable(text) in ("me", "you") and self.me:  # With its tags, it is a stranger's name.
            return self.me
        labelled = _KEY_AND_NAME.match(text)
        text = labelled[1] if labelled else comparable(unmarked(text))
        if _WHOLE.fullmatch(text):
            return to_hex(text)
        events = await self._recent({"kinds": [CHALLENGE, ACCEPT]})
        invited = filter(is_hex32, (event.tag("p") for event in events))
        players = {*self._names, *(event.pubkey for event in events), *invited}
        names = {pubkey: self._names.get(pubkey) for pubkey in players} | await self._names_of(players)
        found = _called(text, names)
        if not found:  # One who has not played yet.
            names = _names_in(await self._recent({"kinds": [PROFILE]}))
            found = _called(text, names)
        _remember(self._names, {pubkey: names[pubkey] for pubkey in sorted(found)[:_MAX_LISTED]})
        return _the_one(found, "player", "gomoku_list or arbiter_ratings")

    async def learn(self, pubkeys: Iterable[str | None]) -> None:
        """Look these players' names up, for `label`. A result does without them rather than wait."""
        unnamed = {
            each for each in filter(is_hex32, pubkeys) if each != self.me and not self._names.get(each)
        }
        _remember(self._names, dict.fromkeys(unnamed))
        with suppress(RelayError, TimeoutError):
            async with asyncio.timeout(_NAMES_TIMEOUT_S):
                _remember(self._names, await self._names_of(unnamed))

    def note_names(self, names: dict[str, str | None]) -> None:
        _remember(self._names, names)

    def label(self, pubkey: str) -> str:
        if pubkey == self.me:
            return "you"
        name = self._names.get(pubkey)
        if not name:
            return short(pubkey)
        is_shared = any(
            other and key != pubkey and look_alike(name, other) for key, other in self._names.items()
        )
        return f"{short(pubkey)} " * is_shared + marked(name, MAX_NAME_LENGTH)

    async def _recent(self, wanted: Filter) -> list[Event]:
        return (await self._relays.read([wanted], _RECENT_PAGES)).events

    async def _names_of(self, pubkeys: Collection[str]) -> dict[str, str | None]:
        keys = sorted(pubkeys)
        batches = (keys[start : start + _KEYS_A_FILTER] for start in range(0, len(keys), _KEYS_A_FILTER))
        filters = [{"kinds": [PROFILE], "authors": batch} for batch in batches]
        events = (await self._relays.read(filters, _RECENT_PAGES)).events if filters else []
        return _names_in(event for event in events if event.pubkey in pubkeys)


def _names_in(events: Iterable[Event]) -> dict[str, str | None]:
    profiles = defaultdict(list)
    for event in events:
        if event.kind == PROFILE:
            profiles[event.pubkey].append(event)
    return {pubkey: name_in(own) for pubkey, own in profiles.items()}


def _called(text: str, names: dict[str, str | None]) -> set[str]:
    by_key = {pubkey for pubkey in names if _PREFIX.fullmatch(text) and pubkey.startswith(text)}
    if by_key and len(text) >= SAFE_PREFIX_LENGTH:
        return by_key
    return by_key | {
        pubkey
        for pubkey, name in names.items()
        if name and text in (comparable(name), comparable(as_shown(name, MAX_NAME_LENGTH)))
    }


def _the_one(found: set[str], what: str, tools: str) -> str:
    if not found:
        raise Refusal(f"no-such-{what}", f"no recent {what} fits that: give it whole, or see {tools}")
    if len(found) > 1:
        raise Refusal(
            "ambiguous",
            f"more than one {what} fits that: give one of {', '.join(sorted(found)[:_MAX_LISTED])}",
        )
    return found.pop()


def _remember(known: dict[str, str | None], more: dict[str, str | None]) -> None:
    known |= more
    while len(known) > _MAX_REMEMBERED:
        del known[next(iter(known))]
