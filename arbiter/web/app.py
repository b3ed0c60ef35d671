"""The web application. It keeps nothing but its clients' allowances, so any number can share one Redis."""

import logging
import time
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from arbiter.settings import Settings
from arbiter.web import agent_guides, catalogue, routes
from arbiter.web.api.stream import LISTENERS, Listeners
from arbiter.web.batcher import BATCHER, Batcher
from arbiter.web.bodies import BODIES, Bodies
from arbiter.web.context import SITE, Site
from arbiter.web.downloads import DOWNLOADS, Downloads
from arbiter.web.game_types import GAME_VIEWS
from arbiter.web.inbox_waiters import WAITERS, Waiters
from arbiter.web.lanes import LANES, Lanes
from arbiter.web.middleware import middleware
from arbiter.web.pages import browsing, players, rendering, rule_pages, search
from workers.queue import Queues
from workers.store import Store


def create_app(store: Store, settings: Settings, clock: Callable[[], float] = time.time) -> web.Application:
    site = Site(store, settings, clock, Queues(store), GAME_VIEWS)
    app = web.Application(middlewares=[middleware(site, rendering.error_page)])
    app[SITE] = site
    app[BATCHER] = Batcher(store)
    app[BODIES] = Bodies()
    app[DOWNLOADS] = Downloads()
    app[LANES] = Lanes()
    app[LISTENERS] = Listeners()
    app[WAITERS] = Waiters(store, app[LANES])
    app.on_shutdown.extend([app[LISTENERS].dismiss, app[WAITERS].dismiss])
    app.on_cleanup.extend([app[DOWNLOADS].close, app[LANES].close])
    game_pages = [route for views in GAME_VIEWS.values() for route in views.page_routes]
    shared_pages = [
        *browsing.routes,
        *players.routes,
        *rule_pages.routes,
        *search.routes,
        *agent_guides.routes,
    ]
    routes.install(app, [*catalogue.routes, *shared_pages, *game_pages])
    rendering.install(app, GAME_VIEWS.values())
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400. A traceback for each would let any client fill the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
