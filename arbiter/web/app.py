"""The web application. It keeps nothing but its clients' allowances, so any number can share one Redis."""

import logging
import time
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from arbiter.settings import Settings
from arbiter.web import catalogue, routes
from arbiter.web.api.stream import LISTENERS, Listeners
from arbiter.web.batcher import BATCHER, Batcher
from arbiter.web.gate import gate
from arbiter.web.pages import browsing, records, rendering
from arbiter.web.visit import SITE, Site
from workers.queue import Queues
from workers.store import Store


def create_app(store: Store, settings: Settings, clock: Callable[[], float] = time.time) -> web.Application:
    site = Site(store, settings, clock, Queues(store))
    app = web.Application(
        middlewares=[gate(site, rendering.error_page)], client_max_size=routes.MAX_BODY_BYTES
    )
    app[SITE], app[BATCHER] = site, Batcher(store)
    app[LISTENERS] = listeners = Listeners()
    app.on_shutdown.append(listeners.dismiss)
    routes.install(app, [*catalogue.routes, *browsing.routes, *records.routes])
    rendering.install(app)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400. A traceback for each would let any client fill the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
