"""The web application. It keeps nothing but its clients' allowances, so any number can share one Redis."""

import time
from collections.abc import Callable

from aiohttp import web

from arbiter.service.settings import Settings
from arbiter.web import routes
from arbiter.web.api import games, operations, posted
from arbiter.web.gate import gate
from arbiter.web.visit import SITE, Site
from workers.queue import Queues
from workers.store import Store

API = [*games.routes, *posted.routes, *operations.routes]


def create_app(store: Store, settings: Settings, clock: Callable[[], float] = time.time) -> web.Application:
    site = Site(store, settings, clock, Queues(store))
    app = web.Application(middlewares=[gate(site, lambda *_: None)], client_max_size=routes.MAX_BODY_BYTES)
    app[SITE] = site
    routes.install(app, API)
    return app
