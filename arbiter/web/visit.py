"""What every handler is given, and how it refuses a request."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from aiohttp import web

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.settings import Settings
from workers.queue import Queues
from workers.store import Store

_HOST = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(:[0-9]{1,5})?")


class Refusal(ArbiterError):
    """A request that we do not answer, with its HTTP status. A plain ArbiterError is a 400."""

    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.headers = status, headers or {}


class Site(NamedTuple):
    store: Store
    settings: Settings
    clock: Callable[[], float]
    queues: Queues


SITE = web.AppKey("site", Site)


class Visit:
    """One request to the site."""

    def __init__(self, request: web.Request, body: bytes = b"") -> None:
        self.request, self.body = request, body
        self.store, self.settings, self.clock, self.queues = request.app[SITE]

    @cached_property
    def origin(self) -> str:
        """The address at which the client reached us."""
        headers = self.request.headers
        if not _HOST.fullmatch(host := headers.get("Host", "")):
            return self.settings.local_url
        secure = self.settings.proxy_hops and headers.get("X-Forwarded-Proto", "").startswith("https")
        return f"{'https' if secure else 'http'}://{host}"

    def url(self, path: str) -> str:
        return (self.settings.public_url or self.origin).rstrip("/") + path


def hex_in_path(text: str) -> str:
    """An id or key in any of its forms. Nothing is found at an address that holds neither."""
    try:
        return nip19.to_hex(text)
    except ArbiterError as error:
        raise Refusal(404, str(error)) from None


def game_path(key: str) -> str:
    """Where a game's page is. Its verdict is at the same path under /api/v1."""
    return "/matches/" + key.removeprefix("gomoku/") if key.startswith("gomoku/") else "/" + key
