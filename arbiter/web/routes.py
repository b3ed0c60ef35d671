"""Routes as plain typed functions.

A handler takes the request context and, if it has parameters, a struct that the path and the query fill.
It returns a struct, JSON text or a response. The same types describe the route in /openapi.json, so the
two cannot drift apart. A handler that is not async runs in a thread, as the store's client blocks.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from inspect import iscoroutinefunction
from typing import Any, TypeVar, get_type_hints

from aiohttp import web

from arbiter.web import parameters
from arbiter.web.context import RequestContext
from arbiter.web.lanes import BODIES, LANES
from engine import jsontext

JSON = "application/json"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag, Retry-After"}

_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")  # The group is a lone surrogate.
_HEADERS = {**CORS, "Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    tag: str
    """Its group in /openapi.json. Generated clients name modules after it, so it must not change."""
    answer: Any = None
    """The type of the JSON, where the handler returns it as text."""
    body: Any = None
    media_type: str = JSON
    exact: bool = False
    """Its answer keeps lone surrogates. Elsewhere one would cost a strict parser a whole list."""
    signed: bool = False
    """It needs NIP-98 authorisation."""

    @cached_property
    def parameters(self) -> Any:
        return get_type_hints(self.handler).get("asked")

    @cached_property
    def _is_async(self) -> bool:
        return iscoroutinefunction(self.handler)

    async def serve(self, request: web.Request) -> web.StreamResponse:
        arguments = [parameters.read(request, self.parameters)] if self.parameters else []
        if self.body:
            async with request.app[BODIES].receive(request) as body:
                return await request.app[LANES].post(self._answer, RequestContext(request, body), arguments)
        context = RequestContext(request)
        if self._is_async:
            return self._response(context, await self.handler(context, *arguments))
        return await request.app[LANES].read(self._answer, context, arguments)

    def _answer(self, context: RequestContext, arguments: list[Any]) -> web.StreamResponse:
        return self._response(context, self.handler(context, *arguments))

    def _response(self, context: RequestContext, answer: object) -> web.StreamResponse:
        if isinstance(answer, web.StreamResponse):
            return answer
        text = answer if isinstance(answer, str) else jsontext.dumps(answer)
        if self.media_type == JSON and not self.exact:
            text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)
        return respond(context, text, self.media_type)


class Routes(list[Route]):
    def __init__(self, tag: str = "") -> None:
        self._tag = tag

    def get(self, path: str, **details: Any) -> Callable[[Handler], Handler]:
        return self._declare("GET", path, details)

    def post(self, path: str, **details: Any) -> Callable[[Handler], Handler]:
        return self._declare("POST", path, details)

    def _declare(self, method: str, path: str, details: dict[str, Any]) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **{"tag": self._tag, **details}))
            return handler

        return declare


def respond(
    context: RequestContext, text: str, media_type: str, headers: dict[str, str] | None = None
) -> web.Response:
    """A 200 with an ETag, or a 304 if the client has this very answer."""
    body = text.encode()
    headers = {**headers_for([body]), **(headers or {})}
    if client_has(context.request, headers["ETag"]):
        return web.Response(status=304, headers=headers)
    headers["Content-Type"] = media_type if media_type == JSON else f"{media_type}; charset=utf-8"
    return web.Response(body=body, headers=headers)


def headers_for(body_parts: Iterable[bytes]) -> dict[str, str]:
    """The headers that every answer has, among them its ETag."""
    digest = hashlib.sha256()
    for part in body_parts:
        digest.update(part)
    return {**_HEADERS, "ETag": f'"{digest.hexdigest()[:24]}"'}


def client_has(request: web.Request, etag: str) -> bool:
    """A proxy that compresses may have turned `"X"` into `W/"X"` or `"X-gzip"`."""
    known = request.headers.get("If-None-Match", "")
    return request.method != "POST" and (etag.strip('"') in known or known == "*")
