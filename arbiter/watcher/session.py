"""Everything that the watcher does on one connection, until it breaks.

The live subscription opens first, with `limit: 0` and no `since`, which would hide backdated moves.
A probe every few seconds shows that the connection is alive. Any failure ends the session, and with it
our claim to an unbroken subscription.
"""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from arbiter.relay.connection import Refused
from arbiter.relay.socket import RelayError
from arbiter.relay.subscription import Subscription
from arbiter.watcher import catch_up
from arbiter.watcher.read_requests import ReadRequests, WaitingTopics
from arbiter.watcher.relay_link import RelayLink
from arbiter.watcher.topic_reader import TopicReader
from engine import games
from engine.events import Event, Filter
from workers.store.coverage import PROBE_EVERY_S, STALLED_AFTER_S

log = logging.getLogger(__name__)

_GATHER_S = 1  # Reads that nobody waits for are gathered into fewer requests.
_MAX_PUSHED_TOPICS = 400
_URGENT_READS_AT_ONCE = 3  # A game that turns out to be large holds up only one of them.


class Session:
    def __init__(self, link: RelayLink, requests: ReadRequests, round_s: float) -> None:
        self._link, self._requests, self._live, self._round_s = link, requests, link.live, round_s
        self._reader = TopicReader(link)
        self._tasks = asyncio.TaskGroup()
        self._subscriptions: dict[str, Subscription] = {}
        self._pushed: dict[str, list[str]] = {}
        self._subscribing = asyncio.Lock()
        self._caught_up = False

    async def run(self) -> None:
        link, state = self._link, self._link.state
        link.connection.after_each_frame = self._live.make_room
        async with self._tasks:
            state.heard_at, state.withheld = link.clock(), {}
            await self._subscribe("broadcast", [{"kinds": games.BROADCAST_KINDS}])
            state.live_since = link.clock()
            self._note_answer()
            self._tasks.create_task(self._keep_probing())
            quick = TopicReader(link, urgent=True, pass_large_to=self._requests.slow)
            lanes = [(quick, self._requests.urgent)] * _URGENT_READS_AT_ONCE
            for reader, waiting in [*lanes, (TopicReader(link, urgent=True), self._requests.slow)]:
                self._tasks.create_task(self._keep_reading(partial(_serve, reader, waiting)))
            self._tasks.create_task(self._keep_reading(self._serve_background))
            self._tasks.create_task(self._keep_reading(self._catch_up))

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
            await self._link.probe()
            if probes * PROBE_EVERY_S >= STALLED_AFTER_S:  # A read that fails would have ended the session.
                self._requests.reads_fail = False
            self._note_answer()

    def _note_answer(self) -> None:
        if not self._requests.reads_fail:
            others_live_since = filter(None, (other.state.live_since for other in self._link.others()))
            self._link.state.note_read(self._link.clock(), min(others_live_since, default=None))
        self._link.save()

    async def _serve_background(self) -> None:
        wanted = await self._requests.background.take()
        await self._follow(wanted, keep_others=True)
        await self._reader.read(wanted)
        await asyncio.sleep(_GATHER_S)

    async def _catch_up(self) -> None:
        link, state = self._link, self._link.state
        began_at, oldest_gap, topics, is_deep = await catch_up.read_by_kind(link)
        await self._follow(topics, keep_others=False)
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
            await self._subscribe("broadcast", [{"kinds": games.BROADCAST_KINDS}])

    async def _follow(self, topics: Iterable[str], *, keep_others: bool) -> None:
        """Subscribe to topics that are pushed on request. Each type goes alone, so that a refusal shows."""
        for prefix, topic_type in games.TOPIC_TYPES.items():
            if not topic_type.pushed:
                continue
            names = [topic.partition("/")[2] for topic in topics if topic.startswith(f"{prefix}/")]
            before = self._pushed.get(prefix, [])
            names = list(dict.fromkeys(before + names if keep_others else names))[-_MAX_PUSHED_TOPICS:]
            if names and names != before and prefix not in self._link.state.withheld:
                self._pushed[prefix] = names
                try:
                    await self._subscribe(prefix, topic_type.filters(names), essential=False)
                except Refused as refusal:
                    self._note_withheld(prefix, refusal)

    async def _subscribe(self, name: str, filters: list[Filter], *, essential: bool = True) -> None:
        """Open a subscription. The one that it replaces stays until its last pushes have come."""
        connection = self._link.connection
        async with self._subscribing:
            subscription = await connection.subscribe(filters, self._on_push, sign_in=essential)
            subscribed_at = self._link.clock()
            self._tasks.create_task(self._watch(name, subscription, essential))
            if name in self._subscriptions:
                await self._link.hear_pushes(stored_before=subscribed_at)
                await connection.unsubscribe(self._subscriptions[name])
            self._subscriptions[name] = subscription

    async def _watch(self, name: str, subscription: Subscription, essential: bool) -> None:
        try:
            await subscription.until_broken()
        except Refused as refusal:
            if essential:
                raise
            self._note_withheld(name, refusal)

    def _note_withheld(self, prefix: str, refusal: Refused) -> None:
        self._link.state.withheld[prefix] = str(refusal)
        self._link.save()
        log.warning(
            "the relay withholds events",
            extra={"relay": self._link.url, "type": prefix, "reason": str(refusal)},
        )

    def _on_push(self, event: Event) -> None:
        self._live.put((event, self._link.seen_by_push()))


async def _serve(reader: TopicReader, waiting: WaitingTopics) -> None:
    await reader.read(await waiting.take())
