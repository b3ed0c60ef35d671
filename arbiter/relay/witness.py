"""When an event reached a relay, as far as we can tell by listening. Rules W1 to W6 rest on these times.

The watcher and the players witness with this same code, so that a player sees what the referee sees.

| The event                          | `seen`                              | `arrived` |
| ---------------------------------- | ----------------------------------- | --------- |
| was pushed                         | now, less the usual delay of a push | none      |
| was pushed after a silence         | the last answered probe             | now       |
| came in a read                     | that relay's previous complete read | now       |
| came in a first read, or backfill  | none                                | now       |

A relay answers a request at once, but pushes an event some time after it stored it: strfry takes about
100 ms. So the answer to a later request can overtake a push. Say that a move is stored at 5.00, and we
send a probe at 5.05. Its EOSE is here at 5.06, and the move at 5.11. The probe therefore proves only
that we have heard what was stored some time before it was sent.
"""

import asyncio
import math
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from arbiter.relay.connection import Connection
from arbiter.relay.pool import RESUBSCRIBES, RelayPool
from arbiter.relay.pooled import PooledRelay
from arbiter.relay.socket import RelayError
from arbiter.retry import keep_restarting
from engine.events import Event, Filter, is_genuine

PROBE_EVERY_S = 10
_PROBE_SLACK_S = 3
_USUAL_PUSH_DELAY_S, _LONGEST_PUSH_DELAY_S = 0.1, 0.25
_CHECK_PUSHES_EVERY_S = 0.025
_RATE_WHILE_AHEAD = 0.1


class Sighting(NamedTuple):
    seen: float | None
    """The last moment at which the relay was known not to have the event."""
    arrived: float | None
    """When it reached us, unless that is its `seen`."""


class SteadyClock:
    """The time of day, except that it never goes back and never repeats.

    When the system's clock is set back, this one runs at a tenth of the speed until the other catches up.
    `not_before` is the latest time that an earlier run gave out.
    """

    def __init__(self, clock: Callable[[], float], not_before: float = 0) -> None:
        self.system, self._last = clock, not_before
        self._last_reading = clock()
        self._lock = threading.Lock()

    def __call__(self) -> float:
        with self._lock:
            reading = self.system()
            crawled = self._last + _RATE_WHILE_AHEAD * (reading - self._last_reading)
            self._last = max(reading, crawled, math.nextafter(self._last, math.inf))
            self._last_reading = reading
            return self._last


async def _nothing_to_flush() -> None:
    pass


class RelayWitness:
    """For one connection, and made just before it subscribes. `flush` waits until its pushes are kept."""

    def __init__(
        self,
        connection: Connection,
        clock: Callable[[], float],
        flush: Callable[[], Awaitable[None]] = _nothing_to_flush,
    ) -> None:
        self._connection, self._clock, self._flush = connection, clock, flush
        self.heard_at = clock()
        """We have kept the pushes of all that the relay took before this."""

    def sight_push(self) -> Sighting:
        now = self._clock()
        if now - self.heard_at > PROBE_EVERY_S + _PROBE_SLACK_S:  # It may have waited since the last probe.
            return Sighting(self.heard_at, now)
        return Sighting(max(now - _USUAL_PUSH_DELAY_S, self.heard_at), None)

    async def let_pushes_come(
        self, ids: Collection[str], held_ids: Callable[[list[str]], Collection[str]]
    ) -> None:
        """Call it before sighting these events from a read. It takes no longer than their pushes do.

        A read that overtook a push would give a new event a much older `seen`, and a rewrite of the move
        before it would then pass (W2).
        """
        awaited = set(ids)
        for _ in range(round(_LONGEST_PUSH_DELAY_S / _CHECK_PUSHES_EVERY_S)):
            awaited.difference_update(held_ids(list(awaited)) if awaited else ())
            if not awaited or self._connection.is_paused:
                break
            await asyncio.sleep(_CHECK_PUSHES_EVERY_S)
        await self._flush()

    async def probe(self) -> None:
        heard_at = self._clock() - _LONGEST_PUSH_DELAY_S
        await self._connection.probe()
        await self._flush()
        self.heard_at = max(self.heard_at, heard_at)

    async def hear_pushes(self, stored_before: float) -> None:
        """Wait until we have kept the pushes of all that the relay had by then."""
        if self.heard_at < stored_before:
            await asyncio.sleep(max(stored_before + _LONGEST_PUSH_DELAY_S - self._clock(), 0))
            await self.probe()


OnSighting = Callable[[Event, Sighting], None]
"""The event is verified. It may come again, and then its first sighting stands."""


class Witness:
    """A pool's relays, witnessed for a player."""

    def __init__(self, relays: RelayPool, clock: Callable[[], float], not_before: float = 0) -> None:
        self.clock = SteadyClock(clock, not_before)
        self._relays = relays
        self._subscribed: dict[str, RelayWitness] = {}

    async def follow(
        self, filters: Sequence[Filter], on_push: OnSighting, on_subscribed: Callable[[], None] = lambda: None
    ) -> None:
        """As `RelayPool.follow`, with sightings."""
        follow = partial(self._follow_until_broken, filters, on_push, on_subscribed)
        await asyncio.gather(
            *(keep_restarting(partial(follow, relay), RESUBSCRIBES) for relay in self._relays.members)
        )

    def reading(
        self, read_at: Mapping[str, float], on_read: OnSighting, holds: Callable[[str], bool]
    ) -> RelayPool:
        """The pool, with reads that sight each event whose id the caller does not hold.

        `read_at` gives, by relay, when the previous complete read of the same events began.
        """

        def held_ids(ids: list[str]) -> list[str]:
            return list(filter(holds, ids))

        async def sight(url: str, events: list[Event]) -> None:
            if url in read_at and url in self._subscribed:
                await self._subscribed[url].let_pushes_come([event.id for event in events], held_ids)
            sighting = Sighting(read_at.get(url), self.clock())
            for event in events:
                if not holds(event.id):
                    on_read(event, sighting)

        return self._relays.telling(sight)

    async def hear_pushes(self) -> None:
        """One round trip, after which all that the subscribed relays had pushed has been passed on."""
        subscribed = dict(self._subscribed)

        async def probe(relay: PooledRelay) -> None:
            async with relay.use():
                await subscribed[relay.url].probe()

        await self._relays.only(subscribed).ask_each(probe)

    async def _follow_until_broken(
        self,
        filters: Sequence[Filter],
        on_push: OnSighting,
        on_subscribed: Callable[[], None],
        relay: PooledRelay,
    ) -> None:
        def pass_on(event: Event) -> None:
            sighting = witness.sight_push()
            if is_genuine(event):
                on_push(event, sighting)

        with suppress(RelayError):
            async with relay.use() as (connection, _):
                witness = RelayWitness(connection, self.clock)
                async with connection.subscribed(filters, pass_on) as live:
                    self._subscribed[relay.url] = witness
                    try:
                        on_subscribed()
                        while not await live.ends_within(PROBE_EVERY_S):
                            await witness.probe()
                    finally:
                        self._subscribed.pop(relay.url, None)
