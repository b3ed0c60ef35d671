"""One connection to one relay: requests, subscriptions, publishing and NIP-42.

Only EOSE ends a request well. A CLOSED, a lost socket, a long silence or a mere drip of events raises
RelayError, because a relay that says nothing has not said that it has nothing. Events come out
well-formed but not yet verified.

A page can be 500 events of 64 KiB, so it is never held whole. Its events go to the caller's sink a
megabyte at a time, while the socket waits, and only their ids, authors and dates are remembered.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from msgspec import Struct

from arbiter.keys import Key
from arbiter.relay.socket import MAX_FRAME_BYTES, Dial, RelayError, Socket, dial_websocket, quotable
from engine import jsontext
from engine.events import MAX_DATE, BadEvent, Event, Filter, parse
from engine.relay_urls import public_name

log = logging.getLogger(__name__)

ANSWER_TIMEOUT_S = 10.0
MAX_PAGE = 5000
_PIECE_BYTES = 1024 * 1024
_LEAST_BYTES_A_TIMEOUT = 32 * 1024  # 3 KB a second: an answer that comes more slowly is a drip.
_MAX_OPEN_QUERIES = 8  # Some relays allow 20 subscriptions, and drop the next without a clear word.
_AUTH = 22242

Sink = Callable[[list[Event]], Awaitable[None]]


class Refused(RelayError):
    """The relay closed a request or a subscription."""


class Stalling(RelayError):
    """The relay answers, but in a way that could keep a read going for ever."""


class Receipt(NamedTuple):
    """A relay's answer to an event."""

    accepted: bool
    message: str

    @property
    def prefix(self) -> str:
        return reason_prefix(self.message)

    @property
    def was_taken(self) -> bool:
        return self.accepted or self.prefix == "duplicate"

    @property
    def is_permanent(self) -> bool:
        """The same bytes will get the same answer, and relays ban clients that keep retrying."""
        return self.prefix in ("blocked", "invalid", "mute", "pow", "restricted")


class PageEntry(Struct, frozen=True, gc=False):
    """A malformed event has one too, with only its date, so that it cannot hide the events behind it."""

    created_at: int
    id: str | None = None
    pubkey: str | None = None


class Page(NamedTuple):
    entries: list[PageEntry]
    size: int
    """As the relay counts it: events without a date too."""


def reason_prefix(message: str) -> str:
    """NIP-01's machine-readable word, which strfry puts behind `ERROR: `."""
    return message.removeprefix("ERROR: ").partition(":")[0]


class Subscription:
    def __init__(self, name: str, on_event: Callable[[Event], None], sink: Sink | None) -> None:
        self.name = name
        self.on_event, self.sink = on_event, sink
        self.stored: list[Event] = []
        """What came before EOSE, and has not gone to the sink. Without a sink, a megabyte at most."""
        self.stored_bytes = 0
        self.entries: list[PageEntry] = []
        self.stored_count = 0
        """A live event must not count, or it would make a full page look short."""
        self.received_bytes = 0
        self.had_eose = False
        self.error: Exception | None = None
        self.answered = asyncio.Event()
        self.ended = asyncio.Event()

    def fail(self, error: Exception) -> None:
        self.error = error
        self.answered.set()
        self.ended.set()

    async def until_broken(self) -> None:
        """Raise RelayError when the relay or the connection ends it. Return if we do."""
        await self.ended.wait()
        if self.error:
            raise self.error


class Connection:
    def __init__(
        self, url: str, socket: Socket, key: Key, clock: Callable[[], float], timeout_s: float
    ) -> None:
        self.url, self._dialled_url = public_name(url), url
        self.lost: RelayError | None = None
        self.after_each_frame: Callable[[int], Awaitable[None]] | None = None
        """Gets the frame's size, and lets a reader that has fallen behind pause the socket."""
        self.is_paused = False
        """No frame is read, because a sink is taking a piece of a page."""
        self._full: Subscription | None = None
        self._socket, self._key, self._clock, self._timeout_s = socket, key, clock, timeout_s
        self._names = (f"s{number}" for number in itertools.count())
        self._subscriptions: dict[str, Subscription] = {}
        self._receipts: dict[str, asyncio.Future[Receipt | None]] = {}
        self._query_slots = asyncio.Semaphore(_MAX_OPEN_QUERIES)
        self._challenge: str | None = None
        self._answered_challenge: str | None = None
        self._sign_in_receipt: Receipt | None = None
        self._challenged = asyncio.Event()
        self._authenticating = asyncio.Lock()
        self._notice = ""
        self._ended = asyncio.Event()

    async def query(self, wanted: Filter, sink: Sink | None = None) -> Page:
        """One page of stored events. The sink has had them all when this returns."""
        async with self._query_slots:
            subscription = await self._subscribe([wanted], lambda _: None, sink, sign_in=True)
            await self.unsubscribe(subscription)
        if sink and subscription.stored:
            await sink(subscription.stored)
        return Page(subscription.entries, subscription.stored_count)

    async def subscribe(
        self, filters: Sequence[Filter], on_event: Callable[[Event], None], *, sign_in: bool = True
    ) -> Subscription:
        """Return at EOSE. `on_event` gets only what comes after it."""
        return await self._subscribe(filters, on_event, None, sign_in=sign_in)

    async def _subscribe(
        self,
        filters: Sequence[Filter],
        on_event: Callable[[Event], None],
        sink: Sink | None,
        *,
        sign_in: bool,
    ) -> Subscription:
        try:
            return await self._request(filters, Subscription(next(self._names), on_event, sink))
        except Refused as refusal:
            may_sign_in = sign_in and reason_prefix(str(refusal)) == "auth-required"
            receipt = await self._authenticate() if may_sign_in else None
            if receipt is None:
                raise
            if not receipt.accepted:
                raise Refused(_after_failed_sign_in(str(refusal), receipt)) from None
        return await self._request(filters, Subscription(next(self._names), on_event, sink))

    async def unsubscribe(self, subscription: Subscription) -> None:
        subscription.ended.set()
        if self._subscriptions.pop(subscription.name, None):
            with suppress(RelayError):
                await self._send(["CLOSE", subscription.name])

    async def publish(self, event: Event) -> Receipt:
        """Send an event once. After `auth-required` we try to sign in, and the caller may send it again."""
        receipt = await self._offer("EVENT", event)
        if not receipt.accepted and receipt.prefix == "auth-required":
            sign_in = await self._authenticate()
            if sign_in and not sign_in.accepted:
                return Receipt(False, _after_failed_sign_in(receipt.message, sign_in))
        return receipt

    async def until_lost(self) -> None:
        """Raise RelayError when the connection is lost."""
        await self._ended.wait()
        raise self.lost or RelayError

    async def listen(self) -> None:
        """Hand out frames until the connection is lost."""
        try:
            while True:
                text = await self._socket.receive()
                self._dispatch(text)
                if self._full:
                    await self._hand_over(self._full)
                if self.after_each_frame:
                    await self.after_each_frame(len(text))
        except RelayError as error:
            self.lost = error
            self._ended.set()
            for subscription in self._subscriptions.values():
                subscription.fail(error)
            for receipt in self._receipts.values():
                if not receipt.done():
                    receipt.set_result(None)

    async def _hand_over(self, subscription: Subscription) -> None:
        assert subscription.sink
        piece = subscription.stored
        subscription.stored, subscription.stored_bytes = [], 0
        self._full, self.is_paused = None, True
        try:
            await subscription.sink(piece)
        except Exception as error:  # It belongs to whoever asked, and the connection carries on.
            self._subscriptions.pop(subscription.name, None)
            subscription.fail(error)
        finally:
            self.is_paused = False

    async def _request(self, filters: Sequence[Filter], subscription: Subscription) -> Subscription:
        self._subscriptions[subscription.name] = subscription
        try:
            await self._send(["REQ", subscription.name, *filters])
            await self._await_eose(subscription)
        except BaseException:
            await self.unsubscribe(subscription)
            raise
        return subscription

    async def _await_eose(self, subscription: Subscription) -> None:
        while not subscription.answered.is_set():
            bytes_before = subscription.received_bytes
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout_s):
                    await subscription.answered.wait()
            if subscription.answered.is_set() or self.is_paused:
                continue
            new_bytes = subscription.received_bytes - bytes_before
            if new_bytes == 0:
                raise self._silence()
            if bytes_before and new_bytes < _LEAST_BYTES_A_TIMEOUT:  # The first wait may have begun late.
                raise Stalling("the relay drips events, and does not finish its answer")
        if subscription.error and not subscription.had_eose:  # Some relays close a finished request.
            raise subscription.error

    async def _offer(self, verb: str, event: Event) -> Receipt:
        answer: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
        self._receipts[event.id] = answer
        try:
            await self._send([verb, event])
            async with asyncio.timeout(self._timeout_s):
                receipt = await answer
        except TimeoutError:
            raise self._silence() from None
        finally:
            self._receipts.pop(event.id, None)
        if receipt is None:
            raise RelayError("the connection was lost before the relay answered")
        return receipt

    async def _authenticate(self) -> Receipt | None:
        """The relay's answer to our sign-in, or None if it has sent no challenge.

        NIP-42, only when the relay insists: signing in tells it who we are.
        """
        async with self._authenticating:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):  # The challenge may follow the refusal.
                    await self._challenged.wait()
            challenge = self._challenge
            if challenge is not None and challenge != self._answered_challenge:
                tags = [["relay", self.url], ["challenge", challenge]]
                event = self._key.sign(_AUTH, tags, "", int(self._clock()))
                self._sign_in_receipt = await self._offer("AUTH", event)
                self._answered_challenge = challenge
            return self._sign_in_receipt

    async def _send(self, frame: list[object]) -> None:
        if self.lost:
            raise self.lost
        try:
            async with asyncio.timeout(self._timeout_s):
                await self._socket.send(jsontext.dumps(frame))
        except TimeoutError:
            raise self._silence() from None

    def _silence(self) -> RelayError:
        notice = f" (its last notice: {self._notice})" if self._notice else ""
        return RelayError(f"no answer in {self._timeout_s:g} s{notice}")

    def _dispatch(self, text: str) -> None:
        try:
            frame = jsontext.loads(text) if len(text) <= MAX_FRAME_BYTES else None
        except jsontext.BadJson:
            frame = None
        match frame:
            case ["EVENT", str(name), value, *_] if name in self._subscriptions:
                self._deliver(self._subscriptions[name], value, len(text))
            case ["EOSE", str(name), *_] if name in self._subscriptions:
                self._subscriptions[name].had_eose = True
                self._subscriptions[name].answered.set()
            case ["CLOSED", str(name), *rest] if name in self._subscriptions:
                self._subscriptions.pop(name).fail(
                    Refused(self._message(rest) or "the relay closed the request")
                )
            case ["OK", str(event_id), bool(accepted), *rest] if event_id in self._receipts:
                if not self._receipts[event_id].done():
                    self._receipts[event_id].set_result(Receipt(accepted, self._message(rest)))
            case ["AUTH", str(challenge), *_]:
                self._challenge = challenge
                self._challenged.set()
            case ["NOTICE", *rest]:
                self._notice = self._message(rest)
                if "too many concurrent" in self._notice:  # strfry has sent EOSE, and will push nothing.
                    raise RelayError(self._notice)
            case _:
                log.debug("%s sent a frame that is malformed, oversized or not awaited", self.url)

    def _message(self, rest: list[Any]) -> str:
        return quotable(rest[0], self._dialled_url) if rest and isinstance(rest[0], str) else ""

    def _deliver(self, subscription: Subscription, value: object, size: int) -> None:
        event = None
        try:
            event = parse(value)
        except BadEvent as error:
            log.debug("%s sent a %s", self.url, error)
        if subscription.had_eose:
            if event:
                subscription.on_event(event)
            return

        subscription.stored_count += 1
        subscription.received_bytes += size
        if subscription.stored_count > MAX_PAGE:
            raise Stalling(f"the relay sent over {MAX_PAGE} events for one request")
        if event is None:
            date = value.get("created_at") if isinstance(value, dict) else None
            if type(date) is int and 0 <= date <= MAX_DATE:
                subscription.entries.append(PageEntry(date))
            return
        subscription.entries.append(PageEntry(event.created_at, event.id, event.pubkey))
        if subscription.stored_bytes < _PIECE_BYTES:
            subscription.stored.append(event)
            subscription.stored_bytes += size
        if subscription.stored_bytes >= _PIECE_BYTES and subscription.sink:
            self._full = subscription


def _after_failed_sign_in(refusal: str, sign_in: Receipt) -> str:
    """The refusal comes first, so that it keeps its prefix."""
    return f"{refusal}; signing in fails with `{sign_in.message or 'no reason given'}`"


@asynccontextmanager
async def connect(
    url: str,
    key: Key | None = None,
    *,
    dial: Dial = dial_websocket,
    clock: Callable[[], float] = time.time,
    timeout_s: float = ANSWER_TIMEOUT_S,
) -> AsyncIterator[Connection]:
    """Without a key, NIP-42 challenges are answered with a throwaway one."""
    async with dial(url) as socket:
        connection = Connection(url, socket, key or Key.generate(), clock, timeout_s)
        listening = asyncio.create_task(connection.listen())
        try:
            yield connection
        finally:
            listening.cancel()
