"""Fetching a game from relays, given its id or the id of any of its events.

Each read says what to read next. A Werewolf vote names a game's id, the announcements with that id name
its host, and the host names the key that the game's DMs were sent to.
"""

import asyncio
from collections.abc import Iterable, Sequence

import click

from arbiter.relay.connection import ANSWER_TIMEOUT_S
from arbiter.relay.pool import RelayPool
from arbiter.text import printable
from engine import games
from engine.events import Event, Filter, is_hex32
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, TABLE_KINDS

MAX_GAMES = 20
"""An event may name thousands of games, and anyone can host a Werewolf game under another's id."""


def fetch_game(urls: list[str], wanted: str) -> list[Event]:
    """The verified events of the games that this id leads to. Warnings go to standard error."""
    return asyncio.run(_fetch(urls, wanted))


async def _fetch(urls: list[str], wanted: str) -> list[Event]:
    async with RelayPool(urls, patience_s=ANSWER_TIMEOUT_S) as relays:  # A slow relay may hold a move.
        reader = _Reader(relays)
        game_refs = await _find_games(reader, wanted)
        if len(game_refs) > MAX_GAMES:
            _warn(
                f"{wanted} leads to {len(game_refs):,} games, and only {MAX_GAMES} were fetched. To choose"
                " one, give the id of its challenge or of an announcement by its host."
            )
        for game_ref in game_refs[:MAX_GAMES]:
            game_type, game_id = games.split_ref(game_ref)
            home = await reader.read_topic(game_ref)
            for topic in game_type.further_topics(game_id, home):
                await reader.read_topic(topic)
    for url, reason in reader.failures.items():
        _warn(f"{url} was not read completely ({reason}), so events may be missing.")
    return [event for events in reader.topics.values() for event in events] + reader.named


class _Reader:
    def __init__(self, relays: RelayPool) -> None:
        self._relays = relays
        self.named: list[Event] = []
        """The event that was asked for, if it exists."""
        self.topics: dict[str, list[Event]] = {}
        self.failures: dict[str, str] = {}

    async def read(self, filters: Sequence[Filter], max_pages: int | None = None) -> list[Event]:
        events, failures = await self._relays.read(filters, max_pages)
        if max_pages is None:  # A search is not meant to be complete.
            self.failures |= failures
        return events

    async def read_topic(self, topic: str) -> list[Event]:
        if topic not in self.topics:
            topic_type = games.topic_type(topic)
            events = await self.read(topic_type.filters([topic.partition("/")[2]]), topic_type.max_pages)
            self.topics[topic] = [event for event in events if topic in _topics([event])]
        return self.topics[topic]


async def _find_games(reader: _Reader, wanted: str) -> list[str]:
    if is_hex32(wanted):
        reader.named = [event for event in await reader.read([{"ids": [wanted]}]) if event.id == wanted]
    if not reader.named:
        return await _hosted_games(reader, [wanted])
    event = reader.named[0]
    game_refs = [topic for topic in _topics([event]) if games.is_game_ref(topic)]
    if game_refs or event.kind not in (*TABLE_KINDS, DM):
        return game_refs
    return await _hosted_games(reader, event.tag_values("g")[:MAX_GAMES])


async def _hosted_games(reader: _Reader, game_ids: list[str]) -> list[str]:
    """The Werewolf games with these ids, the oldest first."""
    if not game_ids:
        return []
    announcements = await reader.read([{"kinds": [ANNOUNCEMENT], "#g": game_ids}])
    announcements.sort(key=lambda event: (event.created_at, event.id))
    game_refs = filter(games.is_game_ref, _topics(announcements))
    return [game_ref for game_ref in game_refs if game_ref.rpartition("/")[2] in game_ids]


def _topics(events: Iterable[Event]) -> list[str]:
    return list(dict.fromkeys(filing.topic for event in events for filing in games.filings(event)))


def _warn(text: str) -> None:
    click.echo(printable(f"Warning: {text}"), err=True)
