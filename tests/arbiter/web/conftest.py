import re
from contextlib import AsyncExitStack

import aiohttp_jinja2
import jinja2
import pytest
from aiohttp.test_utils import TestClient, TestServer
from markupsafe import Markup
from playwright.async_api import async_playwright, expect

from arbiter.settings import Settings
from arbiter.web.app import create_app
from arbiter.web.catalogue import VIEWS
from arbiter.web.site import Limits
from tests.arbiter.web.commons import NOW, populate
from tests.support.browser import running_chromium

expect.set_options(timeout=30_000)


@pytest.fixture
def limits():
    """A test that needs others gives them to `serve`, or overrides this with `parametrize`."""
    return Limits(inbox_poll_s=0.01, live_page_shared_s=0)


@pytest.fixture(scope="session")
def _compiled_templates(tmp_path_factory):
    return jinja2.FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
async def serve(store, redis_url, limits, _compiled_templates):
    """Starts the site on loopback, and gives a client for it."""
    async with AsyncExitStack() as stack:

        async def start(clock=lambda: NOW, store=store, limits=limits, views=VIEWS, **settings):
            app = create_app(
                store, Settings(**{"rate_limit": 0, "redis": redis_url, **settings}), clock, limits, views
            )
            aiohttp_jinja2.get_env(app).bytecode_cache = _compiled_templates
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
def read(client):
    """The words of a page, as a reader without JavaScript gets them. A name stands without its npub."""

    async def fetch(path, element="main"):
        response = await client.get(path)
        assert response.status == 200
        html = re.sub(r'</bdi> <span class="npub">.*?</span>', "", await response.text())
        html = re.search(rf"<{element}.*?</{element.split()[0]}>", html, re.S)[0]
        return Markup(html).striptags()

    return fetch


@pytest.fixture
def world(store):
    return populate(store)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with running_chromium(tmp_path_factory.mktemp("chromium")) as address:
        yield address


@pytest.fixture
async def page(chromium, client):
    """A tab at the site. A script error, a blocked resource or a call to another host fails the test."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        window = await browser.new_context(base_url=str(client.make_url("/")))
        window.on("weberror", lambda failure: faults.append(failure.error))
        window.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        window.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield await window.new_page()
        await window.close()
    assert faults == []
