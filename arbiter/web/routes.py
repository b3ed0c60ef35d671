"""Routes as plain typed functions.

A handler takes the request context and, if it has parameters, a struct that the path and the query fill. It
returns a struct, JSON text or a response. The same types describe the route in /openapi.json, so the
two cannot drift apart. A handler that is not async runs in a thread, as the Redis client blocks.
"""

import asyncio
import hashlib
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from inspect import iscoroutinefunction
from typing import Any, TypeVar, get_type_hints

import msgspec
from aiohttp import web

from arbiter.web.context import HttpError, RequestContext
from engine import jsontext

JSON = "application/json"
MAX_BODY_BYTES = 4 * 1024 * 1024
BODY_TIMEOUT_S = 60
MAX_WAITING_POSTS = 8
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag, Retry-After"}

_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")  # The group is a lone surrogate.
_HEADERS = {**CORS, "Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}

Answer = TypeVar("Answer")
Handler = TypeVar("Handler", bound=Callable[..., Any])


class Lanes:
    """Threads for reading, and one apart for what is posted, so that heavy work holds up no reader."""

    def __init__(self) -> None:
        self._reading, self._posting = ThreadPoolExecutor(4), ThreadPoolExecutor(1)
        self._places_to_post = asyncio.Semaphore(MAX_WAITING_POSTS)

    async def read(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._reading, function, *arguments)

    async def post(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._places_to_post.locked():
            raise HttpError(503, "too many files are being checked: try again shortly", {"Retry-After": "5"})
        async with self._places_to_post:
            return await asyncio.get_running_loop().run_in_executor(self._posting, function, *arguments)

    async def close(self, _app: web.Application) -> None:
        for lane in (self._reading, self._posting):
            lane.shutdown(wait=False, cancel_futures=True)


LANES = web.AppKey("lanes", Lanes)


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
        arguments = [self._asked(request)] if self.parameters else []
        context = RequestContext(request, await _read_body(request) if self.body else b"")
        if self._is_async:
            return self._response(context, await self.handler(context, *arguments))
        lane = request.app[LANES].post if self.body else request.app[LANES].read
        return await lane(lambda: self._response(context, self.handler(context, *arguments)))

    def _asked(self, request: web.Request) -> Any:
        values = dict(request.match_info)
        if request.query_string:
            values = {**request.query, **values}
            if any(len(request.query.getall(name, ())) > 1 for name in self.parameters.__struct_fields__):
                raise HttpError(400, "a parameter is given twice: give each once")
        try:
            return msgspec.convert(values, self.parameters, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            in_path = any(f"`$.{name}`" in str(error) for name in request.match_info)
            raise HttpError(404 if in_path else 400, f"bad parameter: {error}") from None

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


def install(app: web.Application, routes: Iterable[Route]) -> None:
    app[LANES] = lanes = Lanes()
    app.on_cleanup.append(lanes.close)
    app.add_routes(web.route(route.method, route.path, route.serve) for route in routes)


def respond(
    context: RequestContext, text: str, media_type: str, headers: dict[str, str] | None = None
) -> web.Response:
    """A 200 with an ETag, or a 304 if the client has this very answer."""
    body = text.encode()
    tag = f'"{hashlib.sha256(body).hexdigest()[:24]}"'
    headers = {**_HEADERS, "ETag": tag, **(headers or {})}
    known = context.request.headers.get("If-None-Match")
    if known and (tag in known or known == "*") and context.request.method != "POST":
        return web.Response(status=304, headers=headers)
    headers["Content-Type"] = media_type if media_type == JSON else f"{media_type}; charset=utf-8"
    return web.Response(body=body, headers=headers)


async def _read_body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise HttpError(413, f"the body is over {MAX_BODY_BYTES // 2**20} MiB: send it in parts") from None
    except TimeoutError:
        raise HttpError(408, f"the body took over {BODY_TIMEOUT_S} s to arrive") from None
    except (web.RequestPayloadError, ConnectionError):
        raise HttpError(400, "the body is cut short, or is not in the encoding that it names") from None
