"""What every handler is given."""

import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import urlsplit

from aiohttp import web

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.web.game_views import GameViews
from arbiter.web.site import HttpError, Site

_HOST = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(:[0-9]{1,5})?")


SITE = web.AppKey("site", Site)
GAME_VIEWS = web.AppKey("game_views", Mapping[str, GameViews])
"""By game type, for those that have a folder here."""


class RequestContext(Site):
    """One request, with the site that answers it."""

    def __init__(self, request: web.Request, body: bytes | bytearray = b"") -> None:
        super().__init__(**vars(request.app[SITE]))
        self.request, self.body = request, body
        self.game_views = request.app[GAME_VIEWS]

    @cached_property
    def origin(self) -> str:
        """The address at which the client reached us."""
        headers = self.request.headers
        host = headers.get("Host", "")
        if not _HOST.fullmatch(host):
            return self.settings.local_url
        secure = self.settings.proxy_hops and headers.get("X-Forwarded-Proto", "").startswith("https")
        return f"{'https' if secure else 'http'}://{host}"

    @property
    def body_text(self) -> str:
        try:
            return self.body.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise HttpError(400, "the body is not UTF-8 text") from None

    @property
    def prefix(self) -> str:
        """The path under which a proxy shows the site, such as `/arbiter`. It strips that from requests."""
        return urlsplit(self.settings.public_url or "").path.rstrip("/")

    def url(self, path: str) -> str:
        return (self.settings.public_url or self.origin).rstrip("/") + path

    def views(self, game_type: str) -> GameViews:
        return self.game_views.get(game_type) or GameViews(game_type)

    def game_path(self, game_ref: str) -> str:
        game_type, _, game_id = game_ref.partition("/")
        return self.views(game_type).path(game_id)

    def game_url(self, game_ref: str) -> str:
        return self.url(self.game_path(game_ref))


def hex_in_path(text: str) -> str:
    """An id or key in any of its forms. Nothing is found at an address that holds neither."""
    try:
        return nip19.to_hex(text)
    except ArbiterError as error:
        raise HttpError(404, str(error)) from None
