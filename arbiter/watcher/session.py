"""Everything that the watcher does on one connection, until it breaks.

The live subscription opens first, with no `since`, which would hide backdated moves.
A probe every few seconds shows that the connection is alive. Any failure ends the session, and with it
our claim to an unbroken subscription.
"""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from arbiter.relay.connection import Refused
from arbiter.relay.socket import RelayError
from arbiter.relay.subscription import Subscription
from arbiter.relay.witness import PROBE_EVERY_S
from arbiter.watcher import catch_up
from arbiter.watcher.read_requests import ReadRequests, WaitingTopics
from arbiter.watcher.relay_link import RelayLink
from arbiter.watcher.requested import RequestedTopics, note_refusal
from arbiter.watcher.topic_reader import TopicReader
from engine import games
from engine.events import Filter
from workers.store.coverage import STALLED_AFTER_S

log = logging.getLogger(__name__)

_GATHER_S = 1  # Reads that nobody waits for are gathered into fewer requests.
_BROADCAST = "broadcast"
_URGENT_READS_AT_ONCE = 3  # A game that turns out to be large holds up only one of them.


class Session:
    def __init__(self, link: RelayLink, requests: ReadRequests, round_s: float) -> None:
        self._link, self._requests, self._live, self._round_s = link, requests, link.live, round_s
        self._reader = TopicReader(link)
        self._tasks = asyncio.TaskGroup()
        self._subscriptions: dict[str, Subscription] = {}
        self._requested = RequestedTopics(link, self._subscribe)
        self._subscribing = asyncio.Lock()
        self._caught_up = False

    async def run(self) -> None:
        link, state = self._link, self._link.state
        link.connection.after_each_frame = self._live.make_room
        async with self._tasks:
            state.withheld = {}
            await self._subscribe(_BROADCAST, [{"kinds": games.BROADCAST_KINDS}])
            state.live_since = link.clock()
            self._note_answer()
            self._tasks.create_task(self._keep_probing())
            quick = TopicReader(link, urgent=True, pass_large_to=self._requests.slow)
            lanes = [(quick, self._requests.urgent)] * _URGENT_READS_AT_ONCE
            for reader, waiting in [*lanes, (TopicReader(link, urgent=True), self._requests.slow)]:
                self._tasks.create_task(self._keep_reading(partial(_serve, reader, waiting)))
            self._tasks.create_task(self._keep_reading(self._serve_background))
            self._tasks.create_task(self._keep_reading(self._catch_up))
            self._tasks.create_task(self._requested.keep_asking_again(self._reader.read))

    async def _keep_reading(self, read: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                await read()
        except (RelayError, ExceptionGroup):
            self._requests.reads_fail = True
            raise

    async def _keep_probing(self) -> None:
        for probes in itertools.count(1):
            await asyncio.sleep(PROBE_EVERY_S)
            await self._link.witness.probe()
            if probes * PROBE_EVERY_S >= STALLED_AFTER_S:  # A read that fails would have ended the session.
                self._requests.reads_fail = False
            self._note_answer()

    def _note_answer(self) -> None:
        if not self._requests.reads_fail:
            others_live_since = filter(None, (other.state.live_since for other in self._link.others()))
            self._link.state.note_read(self._link.clock.system(), min(others_live_since, default=None))
        self._link.save()

    async def _serve_background(self) -> None:
        wanted = await self._requests.background.take()
        await self._requested.follow(wanted, keep_others=True)
        await self._reader.read(wanted)
        await asyncio.sleep(_GATHER_S)

    async def _catch_up(self) -> None:
        link, state = self._link, self._link.state
        began_at, oldest_gap, topics, is_deep = await catch_up.read_by_kind(link)
        await self._requested.follow(topics, keep_others=False)
        await self._reader.read(dict.fromkeys(topics, began_at))
        if oldest_gap is None:
            state.history_at = began_at if state.backfill else state.history_at
            state.gapless_at = began_at
            state.deep_read_at = began_at if is_deep else state.deep_read_at
        state.caught_up_at, state.backfill, state.error = began_at, None, None
        self._requests.reads_fail = False
        self._note_answer()
        if not self._caught_up:
            log.info("caught up", extra={"relay": link.url})
        self._caught_up = True
        if began_at >= (state.live_since or 0):  # A resumed backfill has not read what came in between.
            await asyncio.sleep(self._round_s)
            # A relay may stop pushing to a subscription without a word, so we do not keep one for long.
            await self._subscribe(_BROADCAST, [{"kinds": games.BROADCAST_KINDS}])

    async def _subscribe(self, name: str, filters: list[Filter]) -> None:
        """Open a subscription. The one that it replaces stays until its last pushes have come."""
        link = self._link
        async with self._subscribing:
            # After a sign-in, a relay that withholds DMs would no longer say so.
            sign_in = name == _BROADCAST or name in link.state.withheld
            subscription = await link.connection.subscribe(filters, link.on_push, sign_in=sign_in)
            subscribed_at = link.clock()
            self._tasks.create_task(self._watch(name, subscription))
            if name in self._subscriptions:
                await link.witness.hear_pushes(stored_before=subscribed_at)
                await link.connection.unsubscribe(self._subscriptions[name])
            self._subscriptions[name] = subscription

    async def _watch(self, name: str, subscription: Subscription) -> None:
        try:
            await subscription.until_broken()
        except Refused as refusal:
            if name == _BROADCAST:
                raise
            note_refusal(self._link, name, refusal)


async def _serve(reader: TopicReader, waiting: WaitingTopics) -> None:
    await reader.read(await waiting.take())
