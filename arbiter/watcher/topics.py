"""Reading particular topics from one relay, and marking each as read once its events are stored.

Topics are read many to a request. If that leaves a gap, the batch is halved until the topic to blame
stands alone. That one is read *narrowly*: only its members' events, and those that could change who
the members are. So strangers' spam makes no gap, and a gap blocks only its own game.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from arbiter.relay.connection import Refused
from arbiter.relay.crowded import only_by
from arbiter.watcher.link import Link
from engine import games
from engine.events import Filter
from engine.game import TopicType
from workers.store import archive, coverage
from workers.store.coverage import TopicInfo
from workers.store.limits import MAX_MESSAGES

log = logging.getLogger(__name__)

BATCH = 100
_PAGES_A_TOPIC, _SPARE_PAGES, _NARROW_PAGES = 2, 20, 1000
_REST_S = 60  # After a gap. Asking again at once would get the same answer, and perhaps a ban.
_CROWDED_REST_S = 900


class TopicReader:
    def __init__(self, link: Link, *, urgent: bool = False) -> None:
        self._link, self._urgent = link, urgent
        self._keep = partial(link.keep, urgent=urgent)
        self._resting: dict[str, tuple[float, int]] = {}
        """By topic, until when to leave it alone, unless its epoch rises."""

    async def read(self, wanted: dict[str, float]) -> None:
        """Read each topic, unless a read of it began after the time that it maps to."""
        by_type = defaultdict(list)
        for topic in wanted:
            by_type[topic.partition("/")[0]].append(topic)
        for prefix, topics in by_type.items():
            for start in range(0, len(topics), BATCH):
                batch = {topic: wanted[topic] for topic in topics[start : start + BATCH]}
                await self._read_type(prefix, self._unread(batch))

    def _unread(self, wanted: dict[str, float]) -> dict[str, TopicInfo]:
        link, now = self._link, self._link.clock()
        self._resting = {topic: rest for topic, rest in self._resting.items() if rest[0] > now}
        unread = {}
        for topic, info in zip(wanted, coverage.topic_infos(link.store, wanted), strict=True):
            read_at = info.read_at.get(link.url, 0)
            after = max(wanted[topic], link.state.live_since or 0)
            if info.crowded and not self._urgent:
                after = min(after, now - _CROWDED_REST_S)
            if read_at < archive.floor_ms(after) and self._resting.get(topic, (0, -1))[1] != info.epoch:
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
                    await self._read_narrowly(topic_type, topic, info)
        except Refused as refusal:
            if topic_type.broadcast:
                raise
            state.withheld[prefix] = str(refusal)  # No ruling depends on these.

    async def _read_batch(self, topic_type: TopicType, topics: dict[str, TopicInfo]) -> None:
        if not topics:
            return
        began_at = self._link.clock()
        max_pages = topic_type.max_pages or _SPARE_PAGES + _PAGES_A_TOPIC * len(topics)
        if await self._read_all(topic_type.filters(_names(topics)), max_pages) or topic_type.max_pages:
            self._mark_read(began_at, topics)
        elif len(topics) > 1:
            items = list(topics.items())
            for half in items[: len(items) // 2], items[len(items) // 2 :]:
                await self._read_batch(topic_type, dict(half))
        elif (topic := next(iter(topics))) and (info := self._info(topic)).known:
            coverage.mark_crowded(self._link.store, topic)
            await self._read_narrowly(topic_type, topic, info)

    async def _read_narrowly(self, topic_type: TopicType, topic: str, info: TopicInfo) -> None:
        link, began_at = self._link, self._link.clock()
        whole = topic_type.filters(_names([topic]))
        authors = [*info.members, *filter(None, [link.store.meta("pubkey")])]
        narrow = only_by(authors, whole)
        if await self._read_all(narrow + self._entry_filters(topic), topic_type.max_pages or _NARROW_PAGES):
            self._mark_read(began_at, {topic: info})
        else:
            self._resting[topic] = link.clock() + _REST_S, info.epoch
            log.warning(
                "a game has more events in one second than can be paged",
                extra={"relay": link.url, "game": topic},
            )

    def _entry_filters(self, topic: str) -> list[Filter]:
        loaded = (
            archive.load(self._link.store, topic, self._link.clock()) if games.is_game_key(topic) else None
        )
        if loaded is None:
            return []
        game, game_id = games.split_key(topic)
        verdict = game.verdict(game_id, loaded.evidence)
        return game.outline(verdict).entry_filters if verdict else []

    async def _read_all(self, filters: list[Filter], max_pages: int) -> bool:
        """One after another, as the event that opens a game makes room for the rest."""
        gaps = [await self._link.pager.read(wanted, self._keep, max_pages) for wanted in filters]
        return not any(gaps)

    def _info(self, topic: str) -> TopicInfo:
        return coverage.topic_infos(self._link.store, [topic])[0]

    def _mark_read(self, began_at: float, topics: dict[str, TopicInfo]) -> None:
        coverage.mark_read(self._link.store, self._link.url, began_at, topics)


def _names(topics: Iterable[str]) -> list[str]:
    return [topic.partition("/")[2] for topic in topics]


class Wanted:
    """Topics that wait for a read, each with the time after which the read must begin."""

    def __init__(self) -> None:
        self._topics: dict[str, float] = {}
        self._any = asyncio.Event()

    def add(self, topic: str, after: float) -> None:
        """Whatever does not fit is read by the next catch-up, or asked for again."""
        if len(self._topics) < MAX_MESSAGES:
            self._topics[topic] = max(after, self._topics.get(topic, 0))
            self._any.set()

    async def take(self) -> dict[str, float]:
        await self._any.wait()
        self._any.clear()
        topics, self._topics = self._topics, {}
        return topics
