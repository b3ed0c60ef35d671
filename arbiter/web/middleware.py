"""The one middleware: it limits each client, answers CORS preflights, and turns errors into problems."""

import logging
import math
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Middleware
from msgspec import Struct

from arbiter.errors import ArbiterError
from arbiter.text import printable
from arbiter.web.ratelimit import RateLimit, client_of
from arbiter.web.routes import CORS
from arbiter.web.site import HttpError, Site
from engine import jsontext
from engine.jsontext import means
from workers.store import StoreLost

PROBLEM_JSON = "application/problem+json"
UNLIMITED_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})

_PREFLIGHT = {
    **CORS,
    "Access-Control-Allow-Methods": "GET, HEAD, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-None-Match, Last-Event-ID",
    "Access-Control-Max-Age": "86400",
}

log = logging.getLogger(__name__)


class HttpProblem(Struct):
    """Why a request was not answered, as RFC 9457 has it."""

    type: Annotated[str, means("Always `about:blank`: the status says what kind of problem it is.")]
    title: Annotated[str, means("The name of the HTTP status.")]
    status: Annotated[int, means("The HTTP status.")]
    detail: Annotated[str, means("What went wrong, for people to read.")]


def middleware(
    site: Site, for_browser: Callable[[web.Request, HttpProblem], web.Response | None]
) -> Middleware:
    settings, clock = site.settings, site.clock
    limit = RateLimit(settings.rate_limit) if settings.rate_limit else None

    def count_request(request: web.Request) -> None:
        if limit is None or request.path in UNLIMITED_PATHS:
            return
        wait_s = limit.wait_s(client_of(request, settings.proxy_hops), clock())
        if wait_s:
            detail = f"over {settings.rate_limit} requests a minute: slow down"
            raise HttpError(429, detail, {"Retry-After": str(math.ceil(wait_s))})

    @web.middleware
    async def handle(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            count_request(request)
            if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
                return web.Response(status=204, headers=_PREFLIGHT)
            return await handler(request)
        except Exception as error:
            failure = _as_http_error(error)
        status = HTTPStatus(failure.status)
        problem = HttpProblem("about:blank", status.phrase, status.value, printable(str(failure)))
        response = for_browser(request, problem)
        if response is None:
            body = jsontext.dumps(problem).encode()
            response = web.Response(status=status, body=body, content_type=PROBLEM_JSON)
        response.headers.update({**CORS, "Cache-Control": "no-store", **failure.headers})
        return response

    return handle


def _as_http_error(error: Exception) -> HttpError:
    match error:
        case HttpError():
            return error
        case ArbiterError():
            return HttpError(400, str(error))
        case web.HTTPMethodNotAllowed():
            allowed = ", ".join(sorted(error.allowed_methods))
            return HttpError(405, f"this address takes {allowed}", {"Allow": allowed})
        case web.HTTPNotFound():
            return HttpError(404, "there is nothing at this address")
        case web.HTTPException():
            return HttpError(error.status, error.reason)
        case StoreLost():
            log.warning("a request failed for want of the store", extra={"error": type(error).__name__})
            return HttpError(503, "the store cannot be reached: try again shortly", {"Retry-After": "5"})
    log.error("a request failed", exc_info=error)
    return HttpError(500, "the arbiter failed to answer, and its log says why")
