"""The server's side of pages that update themselves. `static/live.js` is the other.

A template opts in with `{% set live_s = 5 %}`, which gives its <main> the attribute `data-live="5"`. While
such a page is in view, the script fetches it again every 5 seconds, with the header `Live-Update`. Those
requests share a rendering for a second, so a crowd that watches one game costs about what one reader does.
A reader's own request, without the header, is always rendered afresh.
"""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from arbiter.web.context import RequestContext
from arbiter.web.routes import client_has
from workers.store import hidden

HEADER = "Live-Update"


def shared_updates() -> Middleware:
    recent: dict[str, web.Response] = {}  # By URL. It holds no more than we can render in a second.

    @web.middleware
    async def handle(request: web.Request, handler: Handler) -> web.StreamResponse:
        if HEADER not in request.headers or request.method != "GET":
            return await handler(request)
        context = RequestContext(request)
        # No rendering from before a key was hidden is shared after it.
        url = f"{context.origin}{request.raw_path} {hidden.stamp(context.store)}"
        if url not in recent:
            response = await handler(_unconditional(request))
            if not isinstance(response, web.Response) or not _is_page(response):
                return response
            recent[url] = response
            asyncio.get_running_loop().call_later(context.limits.live_page_shared_s, recent.pop, url, None)
        shared = recent[url]
        if client_has(request, shared.headers["ETag"]):
            return web.Response(status=304, headers=shared.headers)
        return web.Response(body=shared.body, headers=shared.headers)

    return handle


def _unconditional(request: web.Request) -> web.Request:
    """One that gets the page, and never a 304. aiohttp cannot copy a header that is not text."""
    headers = {
        name: value
        for name, value in request.headers.items()
        if name.lower() != "if-none-match" and value.isascii()
    }
    return request.clone(headers=headers)


def _is_page(response: web.Response) -> bool:
    return response.status == 200 and response.content_type == "text/html"
