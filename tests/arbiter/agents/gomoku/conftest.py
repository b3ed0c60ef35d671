import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

import pytest

from arbiter.agents.gomoku import Client, HousePlayer
from tests.support.matches import Match, key
from tests.support.relay import FaultyRelay

BOT = key("bot")


class Clock:
    """Starts a month ago, so that a test can skip days and the relay still takes its events."""

    def __init__(self):
        self._behind_s = 30 * 86_400

    def __call__(self):
        return time.time() - self._behind_s

    def skip(self, seconds):
        self._behind_s -= seconds


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def other_relay():
    async with FaultyRelay() as running:
        yield running


@pytest.fixture
async def client_of(relay, clock):
    """Makes a new client for a key, as each command does."""
    async with AsyncExitStack() as stack:

        def make(key, *more_relays, **settings):
            urls = [relay.url, *(other.url for other in more_relays)]
            client = Client(urls, key, **{"clock": clock, "spacing_s": 0} | settings)
            stack.push_async_exit(client)
            return client

        yield make


@pytest.fixture
def staged(relay, clock):
    """Makes a match whose events are on the relay, the last of them dated a moment ago."""

    def stage(moves=(), **settings):
        match = Match(moves, start=clock() - 10 * len(moves) - 20, **settings)
        relay.add(*match.events)
        return match

    return stage


@pytest.fixture
def house(client_of):
    @asynccontextmanager
    async def running(player=BOT, client=None, more_relays=(), places=None, **settings):
        playing = HousePlayer(client_of(player, *more_relays, **client or {}), **{"poll_s": 0.02} | settings)
        playing._places = replace(playing._places, **places or {})
        task = asyncio.create_task(playing.run())
        try:
            yield playing
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return running


@pytest.fixture
def invite(staged):
    return lambda **settings: staged(accepted=False, invite=BOT.pubkey, **settings)


@pytest.fixture
def by_bot(relay):
    def events(kind, match=None):
        own = (event for event in relay.of_kind(kind) if event.pubkey == BOT.pubkey)
        return [event for event in own if match is None or event.tag("g") == match.id]

    return events
