"""One connection to one relay: requests, subscriptions, publishing and NIP-42.

Only EOSE ends a request well. A CLOSED, a lost socket, a long silence or a mere drip of events raises
RelayError, because a relay that says nothing has not said that it has nothing. Events come out
well-formed but not yet verified.

We sign in as soon as a relay offers it, since some leave DMs out without a word until then. A request
that crossed with the offer is made again.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from arbiter.keys import Key
from arbiter.relay.socket import MAX_FRAME_BYTES, Dial, RelayError, Socket, dial_websocket, quotable
from arbiter.relay.subscription import Page, Sink, Subscription
from engine import jsontext
from engine.events import Event, Filter
from engine.relay_urls import address, public_name

log = logging.getLogger(__name__)

ANSWER_TIMEOUT_S = 10.0
MAX_PAGE = 5000
_MAX_SENT_BYTES = 128 * 1024  # strfry closes the socket on a larger frame.
_LEAST_BYTES_A_TIMEOUT = 32 * 1024  # 3 KB a second: an answer that comes more slowly is a drip.
_MAX_OPEN_QUERIES = 8  # Some relays allow 20 subscriptions, and drop the next without a clear word.
_AWAIT_OK_S, _AWAIT_UNLIKELY_OK_S = 0.5, 0.02
_AWAIT_SIGN_IN_S = 1
_PROBE: Filter = {"ids": ["0" * 64], "limit": 1}
_AUTH = 22242


class Refused(RelayError):
    """The relay closed a request or a subscription."""


class Silent(RelayError):
    """The relay has not answered in time."""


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


def reason_prefix(message: str) -> str:
    """NIP-01's machine-readable word, which strfry puts behind `ERROR: `."""
    return message.removeprefix("ERROR: ").partition(":")[0]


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
        self.answers = 0
        """How many frames have answered something that we asked."""
        self._socket, self._key, self._clock, self._timeout_s = socket, key, clock, timeout_s
        self._names = (f"s{number}" for number in itertools.count())
        self._subscriptions: dict[str, Subscription] = {}
        self._receipts: dict[str, asyncio.Future[Receipt | None]] = {}
        self._query_slots = asyncio.Semaphore(_MAX_OPEN_QUERIES)
        self._await_ok_s = _AWAIT_OK_S
        self._challenge: str | None = None
        self._answered_challenge: str | None = None
        self._sign_in_receipt: Receipt | None = None
        self._challenged = asyncio.Event()
        self._signing_in = asyncio.Lock()
        self._notice = ""
        self._ended = asyncio.Event()

    @property
    def owes_an_answer(self) -> bool:
        is_asked = self._receipts or not all(each.had_eose for each in self._subscriptions.values())
        return bool(is_asked) and not self.is_paused

    async def query(self, wanted: Filter, sink: Sink | None = None) -> Page:
        """One page of stored events. The sink has had them all when this returns."""
        async with self._query_slots:
            subscription = await self._ask([wanted], None, sink)
            await self.unsubscribe(subscription)
        await subscription.hand_over()
        return subscription.page

    async def probe(self) -> None:
        """Ask for nothing. Frames come in order, so all that was sent before the answer has arrived."""
        await self.query(_PROBE)

    async def serves(self, event: Event) -> bool:
        served: list[Event] = []

        async def keep(events: list[Event]) -> None:
            served.extend(each for each in events if each == event)

        await self.query({"ids": [event.id]}, keep)
        return bool(served)

    async def subscribe(
        self, filters: Sequence[Filter], on_push: Callable[[Event], None], *, sign_in: bool = True
    ) -> Subscription:
        """Return at EOSE. `on_push` gets only what comes after it, and a read must bring the rest.

        We ask for one stored event and ignore it, because `limit: 0` gets a whole page from some relays,
        and no EOSE from others.
        """
        live = [{**wanted, "limit": 1} for wanted in filters]
        return await (self._ask if sign_in else self._request)(live, on_push, None)

    @asynccontextmanager
    async def subscribed(
        self, filters: Sequence[Filter], on_push: Callable[[Event], None]
    ) -> AsyncIterator[Subscription]:
        subscription = await self.subscribe(filters, on_push)
        try:
            yield subscription
        finally:
            await self.unsubscribe(subscription)

    async def unsubscribe(self, subscription: Subscription) -> None:
        subscription.ended.set()
        if self._subscriptions.pop(subscription.name, None):
            with suppress(RelayError):
                await self._send(["CLOSE", subscription.name])

    async def publish(self, event: Event) -> Receipt:
        """Send an event once. After `auth-required` we try to sign in, and the caller may send it again."""
        await self._sign_in_if_offered()
        looking = asyncio.create_task(self._look_for(event))
        try:
            receipt = await self._offer("EVENT", event, self._timeout_s)
        finally:
            looking.cancel()
        if not receipt.accepted and receipt.prefix == "auth-required":
            sign_in = await self._sign_in_on_demand()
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
                subscription = self._dispatch(text)
                if subscription and subscription.has_full_piece:
                    await self._hand_over(subscription)
                if self.after_each_frame:
                    await self.after_each_frame(len(text))
        except RelayError as error:
            self.give_up(error)

    def give_up(self, error: RelayError) -> None:
        """End all that waits on this connection, which a socket that has gone silent would never do."""
        self.lost = self.lost or error
        self._ended.set()
        for subscription in self._subscriptions.values():
            subscription.fail(error)
        for event_id in self._receipts:
            self._settle(event_id, None)

    async def _hand_over(self, subscription: Subscription) -> None:
        self.is_paused = True
        try:
            await subscription.hand_over()
        except Exception as error:  # It belongs to whoever asked, and the connection carries on.
            self._subscriptions.pop(subscription.name, None)
            subscription.fail(error)
        finally:
            self.is_paused = False

    async def _ask(
        self, filters: Sequence[Filter], on_push: Callable[[Event], None] | None, sink: Sink | None
    ) -> Subscription:
        """A request that is made again if we could sign in only after it."""
        await self._sign_in_if_offered()
        answered_before = self._answered_challenge
        try:
            subscription = await self._request(filters, on_push, sink)
        except Refused as refusal:
            is_demand = reason_prefix(str(refusal)) == "auth-required"
            receipt = await self._sign_in_on_demand() if is_demand else None
            if receipt is None:
                raise
            if not receipt.accepted:
                raise Refused(_after_failed_sign_in(str(refusal), receipt)) from None
        else:
            if self._challenge == answered_before:
                return subscription
            await self.unsubscribe(subscription)
            await self._sign_in_if_offered()
        return await self._request(filters, on_push, sink)

    async def _request(
        self, filters: Sequence[Filter], on_push: Callable[[Event], None] | None, sink: Sink | None
    ) -> Subscription:
        subscription = Subscription(next(self._names), on_push, sink)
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

    async def _offer(self, verb: str, event: Event, timeout_s: float) -> Receipt:
        answer: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
        self._receipts[event.id] = answer
        try:
            await self._send([verb, event])
            async with asyncio.timeout(timeout_s):
                receipt = await answer
        except TimeoutError:
            raise self._silence() from None
        finally:
            self._receipts.pop(event.id, None)
        if receipt is None:
            raise RelayError("the connection was lost before the relay answered")
        return receipt

    async def _look_for(self, event: Event) -> None:
        """Some relays and proxies store an event and send no OK. To serve it is as good an answer."""
        with suppress(RelayError):
            for tries in itertools.count():
                await asyncio.sleep(self._await_ok_s * 2**tries)
                if await self.serves(event):
                    self._await_ok_s = _AWAIT_UNLIKELY_OK_S
                    self._settle(event.id, Receipt(True, ""))
                    return

    def _settle(self, event_id: str, receipt: Receipt | None) -> None:
        answer = self._receipts.get(event_id)
        if answer and not answer.done():
            answer.set_result(receipt)

    async def _sign_in_on_demand(self) -> Receipt | None:
        """The relay's answer to our sign-in, or None if it has sent no challenge."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_AWAIT_SIGN_IN_S):  # The challenge may follow the refusal.
                await self._challenged.wait()
        await self._sign_in_if_offered()
        return self._sign_in_receipt

    async def _sign_in_if_offered(self) -> None:
        async with self._signing_in:
            challenge = self._challenge
            if challenge is None or challenge == self._answered_challenge:
                return
            tags = [["relay", address(self._dialled_url)], ["challenge", challenge]]
            event = self._key.sign(_AUTH, tags, "", int(self._clock()))
            try:
                self._sign_in_receipt = await self._offer("AUTH", event, _AWAIT_SIGN_IN_S)
            except Silent:  # Not every relay answers. The next request shows whether it worked.
                self._sign_in_receipt = Receipt(True, "")
            self._answered_challenge = challenge

    async def _send(self, frame: list[object]) -> None:
        if self.lost:
            raise self.lost
        text = jsontext.dumps(frame)
        if len(text.encode()) > _MAX_SENT_BYTES:
            raise Refused(f"invalid: a relay takes at most {_MAX_SENT_BYTES:,} bytes at once")
        try:
            async with asyncio.timeout(self._timeout_s):
                await self._socket.send(text)
        except TimeoutError:
            raise self._silence() from None

    def _silence(self) -> Silent:
        notice = f" (its last notice: {self._notice})" if self._notice else ""
        return Silent(f"no answer in {self._timeout_s:g} s{notice}")

    def _dispatch(self, text: str) -> Subscription | None:
        """Gives the subscription to which the frame brought an event."""
        try:
            frame = jsontext.loads(text) if len(text) <= MAX_FRAME_BYTES else None
        except jsontext.BadJson:
            frame = None
        match frame:
            case ["EVENT", str(name), value, *_] if name in self._subscriptions:
                subscription = self._subscriptions[name]
                self.answers += not subscription.had_eose
                subscription.receive(value, len(text))
                if subscription.stored_count > MAX_PAGE:
                    raise Stalling(f"the relay sent over {MAX_PAGE} events for one request")
                return subscription
            case ["EOSE", str(name), *_] if name in self._subscriptions:
                self.answers += not self._subscriptions[name].had_eose
                self._subscriptions[name].had_eose = True
                self._subscriptions[name].answered.set()
            case ["CLOSED", str(name), *rest] if name in self._subscriptions:
                self.answers += 1
                refusal = Refused(self._message(rest) or "the relay closed the request")
                self._subscriptions.pop(name).fail(refusal)
            case ["OK", str(event_id), bool(accepted), *rest] if event_id in self._receipts:
                self.answers += 1
                self._settle(event_id, Receipt(accepted, self._message(rest)))
            case ["AUTH", str(challenge), *_]:
                self._challenge = challenge
                self._challenged.set()
            case ["NOTICE", *rest]:
                self._notice = self._message(rest)
                if "too many concurrent" in self._notice:  # strfry has sent EOSE, and will push nothing.
                    raise RelayError(self._notice)
            case _:
                log.debug("%s sent a frame that is malformed, oversized or not awaited", self.url)
        return None

    def _message(self, rest: list[Any]) -> str:
        return quotable(rest[0], self._dialled_url) if rest and isinstance(rest[0], str) else ""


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
