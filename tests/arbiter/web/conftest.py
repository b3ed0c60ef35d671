from contextlib import AsyncExitStack

import pytest
from aiohttp.test_utils import TestClient, TestServer

from arbiter.settings import Settings
from arbiter.web.app import create_app
from tests.arbiter.web.commons import NOW, populate


@pytest.fixture
async def serve(store):
    """Starts the site on loopback, and gives a client for it."""
    async with AsyncExitStack() as stack:

        async def start(clock=lambda: NOW, store=store, **settings):
            app = create_app(store, Settings(**{"rate_limit": 0, **settings}), clock)
            return await stack.enter_async_context(TestClient(TestServer(app)))

        yield start


@pytest.fixture
async def client(serve):
    return await serve()


@pytest.fixture
def get(client):
    """The JSON at a path, which must answer with this status."""

    async def fetch(path, status=200, /, **query):
        response = await client.get(path, params=query)
        assert response.status == status, await response.text()
        assert response.content_type == ("application/json" if status == 200 else "application/problem+json")
        return await response.json(content_type=None)

    return fetch


@pytest.fixture
def world(store):
    return populate(store)
