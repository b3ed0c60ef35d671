"""The web application. It keeps nothing but its clients' allowances, so any number can share one store."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence

from aiohttp import web
from aiohttp.http import HttpProcessingError

from arbiter.settings import Settings
from arbiter.web import catalogue
from arbiter.web.api.inbox import WAITERS, Waiters
from arbiter.web.api.operations import SHOWN_SIZE, STARTED, ShownSize
from arbiter.web.api.stream import LISTENERS, Listeners
from arbiter.web.batcher import BATCHER, Batcher
from arbiter.web.bundles import DOWNLOADS, Downloads
from arbiter.web.context import GAME_VIEWS, SITE
from arbiter.web.game_views import GameViews
from arbiter.web.gomoku.play import NOTICES, Notices
from arbiter.web.gomoku.reviews import WAITING_FOR_REVIEWS
from arbiter.web.lanes import BODIES, LANES, Bodies, Lanes
from arbiter.web.middleware import middleware
from arbiter.web.pages import rendering
from arbiter.web.site import Limits, Site
from workers.bus import Bus
from workers.queue import Queues
from workers.store import Store


def create_app(
    store: Store,
    settings: Settings,
    clock: Callable[[], float] = time.time,
    limits: Limits = Limits(),  # noqa: B008 (it is immutable)
    game_views: Sequence[GameViews] = catalogue.VIEWS,
) -> web.Application:
    site = Site(store, settings, clock, Queues(store, Bus(settings.redis)), limits)
    app = web.Application(middlewares=[middleware(site, rendering.instead_of_problem)])
    app[SITE] = site
    app[GAME_VIEWS] = {views.game_type: views for views in game_views}
    app[BATCHER] = Batcher(store)
    app[BODIES] = Bodies(limits)
    app[DOWNLOADS] = Downloads(limits)
    app[LANES] = Lanes(limits)
    app[LISTENERS] = Listeners()
    app[NOTICES] = Notices(settings.dialled_urls)
    app[SHOWN_SIZE] = ShownSize()
    app[STARTED] = threading.Event()
    app[WAITERS] = Waiters(site, app[LANES])
    app[WAITING_FOR_REVIEWS] = asyncio.Semaphore(limits.waiting_for_reviews)
    app.on_shutdown.extend([app[LISTENERS].dismiss, app[WAITERS].dismiss])
    app.on_cleanup.extend([app[DOWNLOADS].close, app[LANES].close])
    for route in catalogue.api_routes + catalogue.page_routes:
        app.router.add_routes([web.route(route.method, route.path, route.serve)])
    rendering.install(app, game_views)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400. A traceback for each would let any client fill the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
