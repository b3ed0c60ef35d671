"""Reading particular topics from one relay, and marking each as read once its events are stored.

Topics are read many to a request. If that leaves a gap, the batch is halved until the topic to blame
stands alone. That one is *crowded* from then on, and is read *narrowly*: only its members' events, and
the strangers' events that could change who the members are. So a stranger's junk makes no gap, and a gap
blocks only its own game.

A narrow read can still meet a second with more events than a page holds. That is no gap in these cases:
- The relay has pushed us the whole game, over a subscription that is still unbroken.
- The second holds strangers who try to join, and an earlier complete read shows that they came too late.
- The page proves nothing, or another relay returns that second whole: see `dense_seconds`.
"""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from arbiter.relay.connection import Refused
from arbiter.relay.crowded import only_by
from arbiter.watcher import dense_seconds
from arbiter.watcher.read_requests import WaitingTopics
from arbiter.watcher.relay_link import RelayLink, Rest
from engine import games
from engine.events import Filter
from engine.game import NarrowRead, TopicType
from workers.store import archive, coverage, own_keys
from workers.store.coverage import TopicInfo
from workers.store.records import floor_ms

log = logging.getLogger(__name__)

BATCH = 100
_PAGES_A_TOPIC, _SPARE_PAGES, _NARROW_PAGES = 2, 20, 1000
_REST_S = 60  # After a gap. Asking again at once would get the same answer, and perhaps a ban.
_REST_A_SECOND_READ_S, _LONGEST_REST_S = 10, 900
"""A large topic that no ruling waits for gets a tenth of the time at most."""


class _Unread(NamedTuple):
    """What a narrow read may have missed."""

    dense: list[Filter]
    """Parts of seconds that fill a page."""
    was_cut_off: bool
    """The pages ran out, or could not be followed."""


class TopicReader:
    def __init__(
        self, link: RelayLink, *, urgent: bool = False, pass_large_to: WaitingTopics | None = None
    ) -> None:
        self._link, self._urgent, self._pass_large_to = link, urgent, pass_large_to
        self._keep = partial(link.keep, urgent=urgent, by_name=True)
        self._reading: set[str] = set()
        self._large_resting: dict[str, Rest] = {}

    async def read(self, wanted: dict[str, float]) -> None:
        """Read each topic, unless a read of it began after the time that it maps to."""
        by_type = defaultdict(list)
        for topic in wanted:
            by_type[topic.partition("/")[0]].append(topic)
        for prefix, topics in by_type.items():
            for start in range(0, len(topics), BATCH):
                unread = self._unread({topic: wanted[topic] for topic in topics[start : start + BATCH]})
                self._reading.update(unread)
                began_at = self._link.clock()
                try:
                    await self._read_type(prefix, unread)
                finally:
                    self._reading.difference_update(unread)
                self._rest_large_topics(unread, began_at)

    def _rest_large_topics(self, topics: dict[str, TopicInfo], began_at: float) -> None:
        """The rest ends with the session, since a reconnection may have missed a move."""
        now = self._link.clock()
        rest_s = min(_REST_A_SECOND_READ_S * (now - began_at), _LONGEST_REST_S)
        for topic, info in topics.items():
            if info.is_slow_to_read and not self._urgent:
                self._large_resting[topic] = Rest(now + rest_s, info.epoch)

    def _unread(self, wanted: dict[str, float]) -> dict[str, TopicInfo]:
        link, now = self._link, self._link.clock()
        link.resting = {topic: rest for topic, rest in link.resting.items() if rest.until > now}
        self._large_resting = {topic: rest for topic, rest in self._large_resting.items() if rest.until > now}
        unread = {}
        for topic, info in zip(wanted, coverage.topic_infos(link.store, wanted), strict=True):
            after = max(wanted[topic], link.state.live_since or 0)
            rest = link.resting.get(topic) or self._large_resting.get(topic)
            is_resting = rest is not None and rest.epoch == info.epoch
            if is_resting or topic in self._reading or info.own_read_at(link.url) >= floor_ms(after):
                continue
            if info.is_slow_to_read and self._pass_large_to:
                self._pass_large_to.add(topic, wanted[topic])
            else:
                unread[topic] = info
        return unread

    async def _read_type(self, prefix: str, topics: dict[str, TopicInfo]) -> None:
        topic_type, state = games.TOPIC_TYPES[prefix], self._link.state
        if topic_type.pushed and prefix in state.withheld:
            return
        try:
            await self._read_batch(
                topic_type, {topic: info for topic, info in topics.items() if not info.crowded}
            )
            for topic, info in topics.items():
                if info.crowded:
                    await self._read_narrowly(topic_type, topic)
        except Refused as refusal:
            if topic_type.broadcast:
                raise
            state.withheld[prefix] = str(refusal)  # No ruling depends on these.

    async def _read_batch(self, topic_type: TopicType, topics: dict[str, TopicInfo]) -> None:
        if not topics:
            return
        link, began_at = self._link, self._link.clock()
        max_pages = topic_type.max_pages or _SPARE_PAGES + _PAGES_A_TOPIC * len(topics)
        is_whole = await self._read_all(topic_type.filters(_names(topics)), max_pages)
        if is_whole or topic_type.max_pages:
            coverage.mark_read(link.store, link.url, began_at, topics)
        elif len(topics) > 1:
            items = list(topics.items())
            for half in items[: len(items) // 2], items[len(items) // 2 :]:
                await self._read_batch(topic_type, dict(half))
        else:
            (topic,) = topics
            coverage.mark_crowded(link.store, topic)
            await self._read_narrowly(topic_type, topic)

    async def _read_narrowly(self, topic_type: TopicType, topic: str) -> None:
        link, began_at = self._link, self._link.clock()
        (info,) = coverage.topic_infos(link.store, [topic])
        if not info.known:
            return
        plan = await self._narrow_plan(topic, info)
        entries = _Unread([], False)
        if plan.entry_filters and info.last_read_at(link.url, link.state) <= plan.entry_closes_at:
            plan, entries = await self._read_entries(topic, info, plan)

        authors = [*plan.members, *filter(None, [link.store.meta("pubkey")])]
        filters = only_by(authors, topic_type.filters(_names([topic])))
        acts = await self._read_around_gaps(filters, topic_type.max_pages or _NARROW_PAGES)
        former_pubkeys = own_keys.former(link.store)
        if former_pubkeys:  # One may have leaked, so they get one page, and a gap in it holds up nothing.
            await self._read_all(only_by(former_pubkeys, topic_type.filters(_names([topic]))), 1)
        unread = _Unread(acts.dense + entries.dense, acts.was_cut_off or entries.was_cut_off)
        finding = await self._examine(topic, unread, began_at)
        if finding == "harmless":
            coverage.mark_read(link.store, link.url, began_at, {topic: info})
            return
        if finding == "dense":
            coverage.mark_dense(link.store, link.url, began_at, topic, info)
        link.resting[topic] = Rest(link.clock() + _REST_S, info.epoch)
        log.warning("a game has more events than can be paged", extra={"relay": link.url, "game": topic})

    async def _examine(self, topic: str, unread: _Unread, began_at: float) -> dense_seconds.Finding:
        link = self._link
        if not unread.dense and not unread.was_cut_off:
            return "harmless"
        await link.hear_pushes(stored_before=began_at)
        (latest,) = coverage.topic_infos(link.store, [topic])
        if coverage.was_heard_whole(latest, link.url, link.state):
            return "harmless"
        worst: dense_seconds.Finding = "cut-off" if unread.was_cut_off else "harmless"
        for second in unread.dense:
            finding = await dense_seconds.examine(link, second)
            if finding == "dense":
                return finding
            if finding == "cut-off":
                worst = finding
        return worst

    async def _read_entries(
        self, topic: str, info: TopicInfo, plan: NarrowRead
    ) -> tuple[NarrowRead, _Unread]:
        """What they bring may narrow the plan, and then a second outside the new plan does not matter."""
        unread = await self._read_around_gaps(plan.entry_filters, _NARROW_PAGES)
        plan = await self._narrow_plan(topic, info)
        last_date = max((wanted.get("until", math.inf) for wanted in plan.entry_filters), default=-math.inf)
        return plan, unread._replace(dense=[each for each in unread.dense if each["until"] <= last_date])

    async def _read_around_gaps(self, filters: Sequence[Filter], max_pages: int) -> _Unread:
        dense: list[Filter] = []
        was_cut_off = False
        for wanted in filters:
            gaps, rest = await self._link.pager.read_part(wanted, self._keep, max_pages, dense)
            was_cut_off |= bool(gaps) or rest is not None
        return _Unread(dense, was_cut_off)

    async def _narrow_plan(self, topic: str, info: TopicInfo) -> NarrowRead:
        link, narrow_read = self._link, games.topic_type(topic).narrow_read
        if narrow_read is None:
            return NarrowRead(info.members)

        def plan() -> NarrowRead:
            loaded = archive.load(link.store, topic, link.clock())
            if loaded is None:
                return NarrowRead(info.members)
            found = narrow_read(games.topic_name(topic), loaded.evidence)
            return found if link.store.policy().witness else found._replace(entry_closes_at=math.inf)

        return await asyncio.to_thread(plan)  # The game may be heavy.

    async def _read_all(self, filters: Sequence[Filter], max_pages: int) -> bool:
        """One after another, as the event that opens a game makes room for the rest."""
        gaps = [await self._link.pager.read(wanted, self._keep, max_pages) for wanted in filters]
        return not any(gaps)


def _names(topics: Iterable[str]) -> list[str]:
    return [games.topic_name(topic) for topic in topics]
