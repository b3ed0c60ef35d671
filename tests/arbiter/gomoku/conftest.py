import time
from contextlib import AsyncExitStack

import pytest

from arbiter.agents.gomoku import Client
from tests.support.matches import Match
from tests.support.relay import FaultyRelay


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
