"""A relay on loopback, for trying things out.

nostr-sdk has one, but it cuts a connection after 1,200 requests in a minute. Bots at a short pace soon make
that many, and the limit cannot be set. This one speaks NIP-01, and limits no rate.
"""

import asyncio
import os
import re
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from socket import socket as Listener
from typing import Annotated, Any

import msgspec
from aiohttp import WSMsgType, web

from arbiter.errors import ArbiterError
from arbiter.relay.local_events import LocalEvents
from arbiter.relay.subscription import matches
from engine import jsontext
from engine.events import BadEvent, Filter, parse, verify

_MAX_FRAME_BYTES = 128 * 1024
_MAX_SUBSCRIPTIONS, _MAX_FILTERS, _MAX_FIELDS = 500, 20, 20
_MAX_NAME_LENGTH = 64  # NIP-01.
_MAX_UNSENT_BYTES = 128 * 2**20  # Two pages of the largest events.
_Number = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_FIELD_TYPES = {"since": _Number, "until": _Number, "limit": _Number, "kinds": list[_Number]}


class _Client:
    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.subscriptions: dict[str, list[Filter]] = {}
        self._unsent: asyncio.Queue[str] = asyncio.Queue()
        self._unsent_bytes = 0

    def say(self, *frame: object) -> None:
        self._queue(jsontext.dumps(frame))

    def give(self, name: str, event_json: str) -> None:
        self._queue(f'["EVENT",{jsontext.dumps(name)},{event_json}]')

    def _queue(self, text: str) -> None:
        self._unsent_bytes += len(text)
        if self._unsent_bytes > _MAX_UNSENT_BYTES:  # It does not read, and must not fill our memory.
            self.transport.abort()
        else:
            self._unsent.put_nowait(text)

    async def keep_sending(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while True:
                text = await self._unsent.get()
                self._unsent_bytes -= len(text)
                await socket.send_str(text)


class _Relay:
    def __init__(self, events: LocalEvents) -> None:
        self._events = events
        self._clients: set[_Client] = set()

    async def serve(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(max_msg_size=_MAX_FRAME_BYTES, compress=False)
        await socket.prepare(request)
        assert request.transport
        client = _Client(request.transport)
        self._clients.add(client)
        sending = asyncio.create_task(client.keep_sending(socket))
        try:
            async for message in socket:
                if client.transport.is_closing():  # We have hung up, and its waiting frames need no answer.
                    break
                if message.type is WSMsgType.TEXT:
                    self._answer(client, message.data)
                    await asyncio.sleep(0)  # Its answer goes out, and the other clients get a turn.
        finally:
            self._clients.remove(client)
            sending.cancel()
        return socket

    async def hang_up(self, _app: web.Application) -> None:
        for client in self._clients:
            client.transport.abort()

    def _answer(self, client: _Client, text: str) -> None:
        frame = None
        with suppress(jsontext.BadJson):
            frame = jsontext.loads(text)
        match frame:
            case ["EVENT", {"id": str(event_id)} as value]:
                client.say("OK", event_id, *self._take(value))
            case ["REQ", str(name), *filters] if filters and len(name) <= _MAX_NAME_LENGTH:
                self._subscribe(client, name, filters)
            case ["CLOSE", str(name)]:
                client.subscriptions.pop(name, None)
            case _:
                client.say("NOTICE", "invalid: this relay takes EVENT, REQ and CLOSE, as in NIP-01")

    def _take(self, value: object) -> tuple[bool, str]:
        try:
            verify(event := parse(value))
        except BadEvent as error:
            return False, f"invalid: {error}"
        try:
            why_not = self._events.add(event)
        except sqlite3.Error as error:
            return False, f"error: the relay cannot store events ({error})"
        if why_not:
            return why_not.startswith("duplicate"), why_not
        text = jsontext.dumps(event)
        for client in self._clients:
            for name, filters in client.subscriptions.items():
                if any(matches(wanted, event) for wanted in filters):
                    client.give(name, text)
        return True, ""

    def _subscribe(self, client: _Client, name: str, values: list[object]) -> None:
        client.subscriptions.pop(name, None)
        if len(client.subscriptions) >= _MAX_SUBSCRIPTIONS or len(values) > _MAX_FILTERS:
            client.say("CLOSED", name, "blocked: too many subscriptions or filters")
            return
        try:
            filters = [_checked(value) for value in values]
        except (ValueError, msgspec.ValidationError) as error:
            client.say("CLOSED", name, f"invalid: {error}")
            return
        for text in dict.fromkeys(text for wanted in filters for text in self._events.page(wanted)):
            client.give(name, text)
        client.say("EOSE", name)
        client.subscriptions[name] = filters


def _checked(value: object) -> Filter:
    fields = msgspec.convert(value, Annotated[dict[str, Any], msgspec.Meta(max_length=_MAX_FIELDS)])
    for name, field in fields.items():
        if not (name in (*_FIELD_TYPES, "ids", "authors") or re.fullmatch("#[a-zA-Z]", name)):
            raise ValueError(f"a filter cannot have the field {name!a}")
        msgspec.convert(field, _FIELD_TYPES.get(name, list[str]))
    return dict(fields)


@asynccontextmanager
async def local_relay(port: int | Listener, database: Path | None = None) -> AsyncIterator[str]:
    """Run the relay and give its URL. Port 0 is any free one, and a socket is one that listens already.

    With no database, events stay in memory.
    """
    async with AsyncExitStack() as stack:
        try:
            events = stack.enter_context(closing(LocalEvents(database)))
            await events.take_over_from_lmdb()
        except (OSError, sqlite3.Error) as error:
            raise ArbiterError(f"cannot open the relay's database in {database} ({error})") from None
        relay = _Relay(events)
        app = web.Application()
        app.router.add_get("/{path:.*}", relay.serve)
        app.on_shutdown.append(relay.hang_up)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await (
                web.TCPSite(runner, "127.0.0.1", port)
                if isinstance(port, int)
                else web.SockSite(runner, port)
            ).start()
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            message = f"the relay cannot listen on port {port} ({cause}): choose another --port"
            raise ArbiterError(message) from None
        yield f"ws://127.0.0.1:{runner.addresses[0][1]}"
