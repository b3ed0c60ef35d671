"""The websocket under a relay connection. A simulation dials its own in place of this one."""

import string
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol
from urllib.parse import quote

import aiohttp
from yarl import URL

from arbiter.errors import ArbiterError
from arbiter.relay.urls import is_loopback
from arbiter.text import printable
from engine.relay_urls import without_secrets

MAX_FRAME_BYTES = 256 * 1024  # Twice strfry's limit.
# aiohttp ends a connection at its own limit. Below it, an oversized frame costs only itself.
_MAX_MESSAGE_BYTES = 4 * 1024 * 1024
_CONNECT_TIMEOUT_S = 10
_CLOSE_TIMEOUT_S = 1
_MAX_REASON_LENGTH = 200


class RelayError(ArbiterError):
    """A relay could not be reached, went away, or did not answer."""


class Socket(Protocol):
    """Both methods raise RelayError once the connection is gone."""

    async def send(self, text: str) -> None: ...

    async def receive(self) -> str: ...


Dial = Callable[[str], AbstractAsyncContextManager[Socket]]


class _WebSocket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket

    async def send(self, text: str) -> None:
        try:
            await self._socket.send_str(text)
        except (aiohttp.ClientError, OSError) as error:
            raise RelayError("the connection was lost") from error

    async def receive(self) -> str:
        while True:
            message = await self._socket.receive()
            if message.type is aiohttp.WSMsgType.TEXT:
                return str(message.data)
            if message.type is not aiohttp.WSMsgType.BINARY:
                raise RelayError("the connection was closed")


def quotable(text: str, url: str) -> str:
    """A relay's words, or an error about it, made safe to log and to show."""
    return printable(without_secrets(text, url)[:_MAX_REASON_LENGTH])


def _as_http(url: str) -> URL:
    """For wss://, aiohttp would not look at HTTPS_PROXY. And it would respell a token's escapes."""
    address, mark, query = ("http" + url.removeprefix("ws")).partition("#")[0].partition("?")
    return URL(str(URL(address)) + mark + quote(query, safe=string.punctuation), encoded=True)


@asynccontextmanager
async def dial_websocket(url: str) -> AsyncIterator[Socket]:
    timeout = aiohttp.ClientTimeout(total=_CONNECT_TIMEOUT_S)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=not is_loopback(url)) as session:
        try:
            socket = await session.ws_connect(
                _as_http(url),
                max_msg_size=_MAX_MESSAGE_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=_CLOSE_TIMEOUT_S),
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:  # A redirect's URL may be a bad value.
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
            reason = quotable(str(cause), url) or "timed out"
            raise RelayError(f"cannot connect ({reason})") from None  # The cause quotes the URL.
        async with socket:
            yield _WebSocket(socket)
