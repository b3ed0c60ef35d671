"""A relay with strfry's rules, and switches for the faults that real relays have.

`FaultyRelay` is the relay's logic, and knows no transport. `listen` puts it on a loopback websocket;
the simulation attaches to it directly.
"""

import asyncio
import json
import re
import time
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from itertools import count, islice

import msgspec
from aiohttp import WSMsgType, web

from engine.events import BadEvent, committed_work, parse, serialise, verify
from tests.support.waiting import free_port

DM, DELETION, APP_DATA = 4, 5, 30078
MAX_FRAME_BYTES = 131_072
STRFRY_PUSH_DELAY_S = 0.1
THREE_YEARS_S = 3 * 365 * 86_400

DIFFERENCES = {
    "exclusive bounds": {"exclusive_until": True, "exclusive_since": True, "page_size": 100},
    "limit 0 is no limit": {"ignores_limit_zero": True, "page_size": 10**6},
    "no EOSE for limit 0": {"no_eose_for_limit_zero": True},
    "no OK": {"sends_ok": False},
    "DMs hidden": {"hides_dms": True},
    "DMs hinted at": {"hints_at_auth": True},
    "app data hidden": {"hides_app_data": True},
}
"""How honest relays differ from strfry: `FaultyRelay(**DIFFERENCES[name])`. Each can carry a game alone."""


class Client:
    """One connection. `send(text)` writes to it, and `hang_up()` ends it."""

    def __init__(self, send, hang_up):
        self.send, self.hang_up = send, hang_up
        self.subscriptions = {}
        self.pubkey = None
        self.silent = False


class Request:
    """A read of stored events, as `tests.support.lies` sees it."""

    def __init__(self, relay, client, name, wanted):
        self.relay, self.wanted, self._client, self._name = relay, wanted, client, name

    def say(self, verb, *rest):
        if self.is_open():
            self.relay._say(self._client, verb, self._name, *rest)

    def is_open(self):
        return self._client in self.relay.clients


class FaultyRelay:
    def __init__(
        self,
        clock=time.time,
        page_size=500,
        withhold_dms=False,
        require_auth=False,
        fail_auth=False,
        push_delay_s=0,
        path="/",
        **modes,
    ):
        """`modes` sets any other of the attributes below."""
        self.clock = clock
        self.page_size = page_size
        self.withhold_dms = withhold_dms
        """Serve kind 4 only to its author and recipient, after NIP-42."""
        self.require_auth = require_auth
        self.fail_auth = fail_auth
        """Refuse every AUTH, as strfry does until its `serviceUrl` is set."""
        self.members = None
        """The only keys that may read, after NIP-42, or None for anyone."""
        self.pushing = True
        self.push_delay_s = push_delay_s
        """From storing an event to pushing it. Requests are answered meanwhile, so an EOSE can overtake."""
        self.swallow = lambda event: False
        """Shadow rejection: whether to answer `OK true` to a published event, and store nothing."""
        self.work_bits = 0
        """The NIP-13 work that it demands of a published event. Its NIP-11 document does not say so."""
        self.max_subscriptions = 20
        self.ping_every_s = None
        """An unanswered ping ends the connection."""
        self.path = path
        self.notice_only = False
        """Answer each REQ with a NOTICE alone."""
        self.lie = None
        """One of `tests.support.lies`."""
        self.refuse = lambda event: None
        """Gives the message with which to refuse a published event, or None to take it."""
        self.exclusive_until = self.exclusive_since = False
        self.ignores_limit_zero = False
        """Take `limit: 0` as no limit, and send a full page."""
        self.no_eose_for_limit_zero = False
        """It still pushes, as nostr-rs-relay does."""
        self.sends_ok = True
        self.hides_dms = False
        """Offer NIP-42 on connecting, and leave out a DM silently until one of its two keys signs in."""
        self.hints_at_auth = False
        """The same, but the offer comes only before an EOSE that hints at it (NIP-67)."""
        self.hides_app_data = False
        """Serve kind 30078 only to its author, after NIP-42 (NIP-78)."""
        self.checks_geohash = False
        """Refuse an event or a request whose `g` is no geohash, as nostream does."""
        self.is_mute = False
        """Accept the socket, and say nothing."""
        for name, value in modes.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        self.handshakes = []
        """The path with its query, and the Authorization header, of each connection."""
        self.sign_ins = []
        self.events = {}
        self.stored_at = {}
        self.requests = []
        self.published = []
        """(time, event) for each EVENT frame, taken or not."""
        self.served = 0
        self.clients = set()
        self.url = None
        self._indexes = defaultdict(list)
        self._arrivals = count()
        self._unpushed = deque()
        self._runner, self._port = None, 0

    def add(self, *events, push=True):
        """Store events as if others had published them."""
        for event in events:
            if event.id in self.events:
                continue
            self.events[event.id], self.stored_at[event.id] = event, self.clock()
            row = (event.created_at, -next(self._arrivals), event, json.dumps(msgspec.to_builtins(event)))
            for index in _indexes_of(event):
                insort(self._indexes[index], row, key=lambda row: row[:2])
            if event.kind == DELETION:
                named = (self.events.get(event_id) for event_id in event.tag_values("e"))
                self.erase(*(other for other in named if other and other.pubkey == event.pubkey))
            if push and self.pushing:
                self.push(event)

    def erase(self, *events):
        """Forget events, as a relay does that keeps custom kinds for only a few days."""
        for event in events:
            del self.events[event.id]
            for index in _indexes_of(event):
                self._indexes[index] = [row for row in self._indexes[index] if row[2].id != event.id]

    def push(self, event):
        """Send an event to its present subscribers without storing or checking it."""
        subscribers = [
            (client, name)
            for client in self.clients
            for name, filters in client.subscriptions.items()
            if self._may_read(client, event) and any(matches(wanted, event) for wanted in filters)
        ]
        if subscribers and self.push_delay_s:
            self._unpushed.append((subscribers, event))
            asyncio.get_running_loop().call_later(self.push_delay_s, self._push_oldest)
        else:
            self._push_to(subscribers, event)

    def _push_oldest(self):
        """Timers of one instant fire in any order, but pushes keep theirs."""
        self._push_to(*self._unpushed.popleft())

    def _push_to(self, subscribers, event):
        for client, name in subscribers:
            if client in self.clients and name in client.subscriptions:
                self._say(client, "EVENT", name, msgspec.to_builtins(event))

    def of_kind(self, kind):
        return [event for event in self.events.values() if event.kind == kind]

    def send_raw(self, text):
        for client in self.clients:
            client.send(text)

    def go_silent(self):
        """The connections that are open stay open, and carry nothing."""
        for client in self.clients:
            client.silent = True

    def close_subscriptions(self):
        for client in self.clients:
            for name in client.subscriptions:
                self._say(client, "CLOSED", name, "ERROR: error: shutting down")
            client.subscriptions.clear()

    def hang_up(self):
        for client in list(self.clients):
            client.hang_up()
        self.clients.clear()

    def attach(self, send, hang_up):
        client = Client(send, hang_up)
        client.silent = self.is_mute
        self.clients.add(client)
        if self.hides_dms or self.hides_app_data:
            self._say(client, "AUTH", str(id(client)))
        return client

    def handle(self, client, text):
        if client.silent:
            return
        if len(text.encode()) > MAX_FRAME_BYTES:
            self.clients.discard(client)
            client.hang_up()
            return
        match json.loads(text):
            case ["REQ", name, *filters]:
                self._request(client, name, filters)
            case ["CLOSE", name]:
                client.subscriptions.pop(name, None)
            case ["EVENT", value]:
                self._say(client, "OK", value["id"], *self._take(client, value))
            case ["AUTH", value] if self.fail_auth:
                self._say(client, "OK", value["id"], False, "error: relay needs serviceUrl to be configured")
            case ["AUTH", value]:
                verify(event := parse(value))
                self.sign_ins.append(event)
                if good := event.kind == 22242 and event.tag("challenge") == str(id(client)):
                    client.pubkey = event.pubkey
                self._say(client, "OK", event.id, good, "")

    def _request(self, client, name, filters):
        self.requests.append(filters)
        if self.notice_only:
            return self._say(client, "NOTICE", "ERROR: bad req: try later")
        if refusal := self._why_closed(client, filters):
            if "auth-required" in refusal:
                self._say(client, "AUTH", str(id(client)))
            return self._say(client, "CLOSED", name, refusal)
        is_read = filters[0].get("limit") not in (0, 1)  # Not a subscription or a probe.
        if self.lie and is_read and self.lie(Request(self, client, name, filters[0])):
            return None
        for wanted in filters:
            for event, text in self._page(wanted):
                if self._may_read(client, event) and not self._has_expired(event):
                    self.served += 1
                    client.send(f'["EVENT",{json.dumps(name)},{text}]')
        if (
            self.hints_at_auth
            and client.pubkey is None
            and any(DM in each.get("kinds", ()) for each in filters)
        ):
            self._say(client, "AUTH", str(id(client)))
            self._say(client, "EOSE", name, ["auth"])
        elif not (self.no_eose_for_limit_zero and all(wanted.get("limit") == 0 for wanted in filters)):
            self._say(client, "EOSE", name)
        if len(client.subscriptions) >= self.max_subscriptions:
            return self._say(client, "NOTICE", "ERROR: too many concurrent REQs")
        client.subscriptions[name] = filters
        return None

    def _why_closed(self, client, filters):
        fields = [item for wanted in filters for item in wanted.items()]
        if any(len(field) > 2 and field[0] == "#" for field, _ in fields):
            return "ERROR: bad req: unindexed tag filter"
        if any(isinstance(value, list) and len(value) > 1000 for _, value in fields):
            return "ERROR: bad req: total filter items too large"
        if self.checks_geohash and not all(_are_geohashes(value) for field, value in fields if field == "#g"):
            return "invalid: #g filter must be a valid geohash"
        only_dms = self.withhold_dms and all(wanted.get("kinds") == [DM] for wanted in filters)
        if (self.require_auth or only_dms or self.members is not None) and client.pubkey is None:
            return "ERROR: auth-required: sign in first"
        if self.members is not None and client.pubkey not in self.members:
            return "restricted: this relay is for members"
        return None

    def _page(self, wanted):
        """Newest first, and ties in order of arrival."""
        limit = min(wanted.get("limit", self.page_size), self.page_size)
        if self.ignores_limit_zero:
            limit = limit or self.page_size
        if self.exclusive_until and "until" in wanted:
            wanted = {**wanted, "until": wanted["until"] - 1}
        if self.exclusive_since and "since" in wanted:
            wanted = {**wanted, "since": wanted["since"] + 1}
        choices = [
            [self._indexes.get((field, value), []) for value in wanted[field]]
            for field in ("ids", "#g", "authors", "kinds")
            if field in wanted
        ]
        indexes = min(choices, key=lambda lists: sum(map(len, lists)), default=[self._indexes[None]])
        wanted = {field: set(value) if isinstance(value, list) else value for field, value in wanted.items()}
        found = {}
        for rows in indexes:
            start = bisect_left(rows, wanted.get("since", 0), key=lambda row: row[0])
            end = bisect_right(rows, wanted.get("until", 2**62), key=lambda row: row[0])
            newest_first = (rows[at] for at in range(end - 1, start - 1, -1))
            for row in islice((row for row in newest_first if matches(wanted, row[2])), limit):
                found[row[:2]] = row[2:]
        return [found[place] for place in sorted(found, reverse=True)[:limit]]

    def _take(self, client, value):
        try:
            verify(event := parse(value))
        except BadEvent as error:
            return False, f"invalid: {error}"
        self.published.append((self.clock(), event))
        if b"\x7f" in serialise(event.pubkey, event.created_at, event.kind, event.tags, event.content):
            return (
                False,
                "invalid: bad event id",
            )  # strfry escapes U+007F before it hashes, unlike JavaScript.
        if self.require_auth and client.pubkey is None:
            self._say(client, "AUTH", str(id(client)))
            return False, "auth-required: sign in first"
        if not -THREE_YEARS_S <= event.created_at - self.clock() <= 900:
            return False, "invalid: created_at too early or too late"
        if len(json.dumps(value)) > 65_536:
            return False, "invalid: event too large"
        for tag in event.tags:
            if tag[:1] in (["p"], ["e"]) and len(tag[1]) != 64:
                return False, f"invalid: unexpected size for fixed-size tag: {tag[0]}"
        if self.checks_geohash and not _are_geohashes(event.tag_values("g")):
            return False, "invalid: g tag must be a valid geohash"
        if refusal := self.refuse(event):
            return False, refusal
        if committed_work(event) < self.work_bits:
            return False, f"pow: {self.work_bits} bits needed"
        if event.id in self.events:
            return True, "duplicate: have this event"
        if not self.swallow(event):
            self.add(msgspec.structs.replace(event, sig=value["sig"]))  # In whichever case it came.
        return True, ""

    def _has_expired(self, event):
        expiration = event.tag("expiration") or ""
        return expiration.isdecimal() and int(expiration) <= self.clock()

    def _may_read(self, client, event):
        if event.kind == DM and (self.withhold_dms or self.hides_dms or self.hints_at_auth):
            return client.pubkey is not None and client.pubkey in (event.pubkey, event.tag("p"))
        return not (self.hides_app_data and event.kind == APP_DATA) or client.pubkey == event.pubkey

    def _say(self, client, *frame):
        if not client.silent and (self.sends_ok or frame[0] != "OK"):
            client.send(json.dumps(frame))

    async def listen(self):
        """Serve on loopback. After `stop`, this comes back on the same port with the same events."""
        app = web.Application()
        app.router.add_get(self.path, self._websocket)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        self._port = self._port or free_port()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self.url = f"ws://127.0.0.1:{self._port}" + ("" if self.path == "/" else self.path)
        return self

    async def stop(self):
        self.hang_up()
        if self._runner:
            await self._runner.cleanup()
            self._runner = None

    async def __aenter__(self):
        return await self.listen()

    async def __aexit__(self, *_):
        await self.stop()

    async def _websocket(self, request):
        if request.headers.get("Accept") == "application/nostr+json":
            limits = {"max_limit": self.page_size, "max_subscriptions": self.max_subscriptions}
            return web.json_response({"limitation": {**limits, "max_message_length": MAX_FRAME_BYTES}})
        self.handshakes.append((request.raw_path, request.headers.get("Authorization")))
        socket = web.WebSocketResponse(
            max_msg_size=MAX_FRAME_BYTES, compress=False, heartbeat=self.ping_every_s
        )
        await socket.prepare(request)
        transport, outgoing = request.transport, []

        def flush():  # A page is one write, so that the benchmarks measure the arbiter and not this relay.
            if not transport.is_closing():
                transport.write(b"".join(outgoing))
            outgoing.clear()

        def send(text):
            if not outgoing:
                asyncio.get_running_loop().call_soon(flush)
            outgoing.append(_text_frame(text.encode()))

        client = self.attach(send, transport.abort)
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self.handle(client, message.data)
        finally:
            self.clients.discard(client)
        return socket


def _are_geohashes(values):
    return all(re.fullmatch("[0-9b-hjkmnp-z]+", value) for value in values)


def _indexes_of(event):
    tags = [("#g", value) for value in event.tag_values("g")]
    return [None, ("ids", event.id), ("kinds", event.kind), ("authors", event.pubkey), *tags]


def _text_frame(payload):
    """RFC 6455, unmasked."""
    size = len(payload)
    length = (
        bytes([size])
        if size < 126
        else b"\x7e" + size.to_bytes(2)
        if size < 65_536
        else b"\x7f" + size.to_bytes(8)
    )
    return b"\x81" + length + payload


def matches(wanted, event):
    for field, value in (("ids", event.id), ("kinds", event.kind), ("authors", event.pubkey)):
        if field in wanted and value not in wanted[field]:
            return False
    if not wanted.get("since", 0) <= event.created_at <= wanted.get("until", event.created_at):
        return False
    tags = (field for field in wanted if field[0] == "#")
    return all(any(value in wanted[field] for value in event.tag_values(field[1:])) for field in tags)


def with_secrets(url):
    """The relay's URL with `PassWord` in its userinfo and `Secret` in its query."""
    return url.replace("://", "://user:PassWord@") + "/?token=Secret/%2f~,A"
