"""Reading particular topics from one relay, and marking each as read once its events are stored.

Topics are read many to a request. If that leaves a gap, the batch is halved until the topic to blame
stands alone. That one is *crowded* from then on, and is read *narrowly*: only its members' events, and
the strangers' events that could change who the members are. So a stranger's junk makes no gap, and a gap
blocks only its own game.

A narrow read can still meet a second with more events than a page holds. If they are a player's, the proof
says so, and the publisher decides what that means. It is no gap in these cases:
- The relay has pushed us the whole game, over a subscription that is still unbroken.
- The page proves nothing, or another relay returns that second whole: see `dense_seconds`.
- The second holds strangers who try to join. The relay hides the rest of them from the players too, and one
  that would have taken the seat could as well have done so openly.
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
from arbiter.watcher.relay_link import RelayLink
from arbiter.watcher.requested import note_refusal
from engine import games
from engine.events import Filter
from engine.game import NarrowRead, TopicType
from workers.store import coverage, ruling_schedule, selecting, topics, verdicts
from workers.store.coverage import TopicInfo, floor_ms

log = logging.getLogger(__name__)

BATCH = 100
_PAGES_A_TOPIC, _SPARE_PAGES = 2, 20
_MAX_MEMBERS = 1000  # A relay takes no larger request.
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
        self._reading: set[str] = set()
        self._keep = partial(link.keep, urgent=urgent, asked_for=self._reading)
        self._large_resting: dict[str, float] = {}

    async def read(self, wanted: dict[str, float]) -> None:
        """Read each topic, unless a read of it began after the time that it maps to."""
        by_type = defaultdict(list)
        for topic in wanted:
            by_type[topic.partition("/")[0]].append(topic)
        for prefix, names in by_type.items():
            for start in range(0, len(names), BATCH):
                unread = self._unread({topic: wanted[topic] for topic in names[start : start + BATCH]})
                self._reading.update(unread)
                began_at = self._link.clock()
                try:
                    await self._read_type(prefix, unread)
                finally:
                    self._reading.difference_update(unread)
                self._rest_large_topics(unread, began_at)

    def _rest_large_topics(self, infos: dict[str, TopicInfo], began_at: float) -> None:
        """The rest ends with the session, since a reconnection may have missed a move."""
        now = self._link.clock()
        rest_s = min(_REST_A_SECOND_READ_S * (now - began_at), _LONGEST_REST_S)
        for topic, info in infos.items():
            if info.is_slow_to_read and not self._urgent:
                self._large_resting[topic] = now + rest_s

    def _unread(self, wanted: dict[str, float]) -> dict[str, TopicInfo]:
        link, now = self._link, self._link.clock()
        link.resting = {topic: until for topic, until in link.resting.items() if until > now}
        self._large_resting = {topic: until for topic, until in self._large_resting.items() if until > now}
        unread = {}
        for topic, info in coverage.topic_infos(link.store, wanted).items():
            if topic in link.resting or topic in self._large_resting or topic in self._reading:
                continue
            members = self._members(topic) if info.is_crowded else []
            after = max(wanted[topic], link.state.live_since or 0)
            if info.own_read_at(link.url, members) >= floor_ms(after):
                continue
            # Asking again at once would meet the same dense second, and perhaps a ban.
            if info.own_read_at(link.url, members, excused=members) >= max(floor_ms(after), now - _REST_S):
                continue
            if info.is_slow_to_read and self._pass_large_to:
                self._pass_large_to.add(topic, wanted[topic])
            else:
                unread[topic] = info
        return unread

    def _members(self, topic: str) -> list[str]:
        """By the last verdicts of the games that read the topic."""
        store = self._link.store
        known = topics.known(store, [topic]).values()
        game_refs = [game_ref for each in known for game_ref in topics.readers_of(store, each).values()]
        return verdicts.members(store, game_refs)[:_MAX_MEMBERS]

    async def _read_type(self, prefix: str, infos: dict[str, TopicInfo]) -> None:
        topic_type = games.TOPIC_TYPES[prefix]
        if prefix in self._link.refused:
            return
        try:
            await self._read_batch(
                topic_type, [topic for topic, info in infos.items() if not info.is_crowded]
            )
            for topic, info in infos.items():
                if info.is_crowded:
                    await self._read_narrowly(topic_type, topic)
        except Refused as refusal:
            if topic_type.broadcast:
                raise
            note_refusal(self._link, prefix, refusal)

    async def _read_batch(self, topic_type: TopicType, batch: list[str]) -> None:
        if not batch:
            return
        link, began_at = self._link, self._link.clock()
        max_pages = topic_type.max_pages or _SPARE_PAGES + _PAGES_A_TOPIC * len(batch)
        is_whole = await self._read_all(topic_type.filters(_names(batch)), max_pages)
        if is_whole or topic_type.max_pages:
            self._mark(began_at, batch, [coverage.EVERYTHING])
        elif len(batch) > 1:
            await self._read_batch(topic_type, batch[: len(batch) // 2])
            await self._read_batch(topic_type, batch[len(batch) // 2 :])
        else:
            topics.mark_crowded(link.store, batch[0])
            await self._read_narrowly(topic_type, batch[0])

    def _mark(self, began_at: float, batch: list[str], scopes: list[str]) -> None:
        link = self._link
        if batch[0].partition("/")[0] in link.state.withheld:  # Its silence proves nothing.
            return
        with link.store.writing():
            coverage.mark(link.store, link.url, began_at, batch, scopes)
            link.save()  # A later watcher's clock starts after this read, whatever the system's says.
        for game_ref in ruling_schedule.scheduled(link.store, batch):
            link.wake_publisher(game_ref)

    async def _read_narrowly(self, topic_type: TopicType, topic: str) -> None:
        link, began_at = self._link, self._link.clock()
        info = coverage.topic_infos(link.store, [topic])[topic]
        if not info.is_known:
            return
        plan, scopes, was_cut_off = await self._narrow_plan(topic), [], False
        joined_read_at = max(
            info.own_read_at(link.url), info.history_at(link.state), info.proof(link.url, coverage.JOINING)
        )
        if plan.entry_filters and joined_read_at <= plan.entry_closes_at:
            entries = await self._read_around_gaps(plan.entry_filters, link.settings.max_pages)
            scopes = [] if entries.dense or entries.was_cut_off else [coverage.JOINING]
            asked, plan = plan.entry_filters, await self._narrow_plan(topic)
            # If all those pages left the seat alone, they came too late, and so would the rest. If not, the
            # next read goes on below the new holder.
            was_cut_off = entries.was_cut_off and plan.entry_filters != asked

        authors = [*plan.members, *filter(None, [link.store.meta("pubkey")])]
        filters = only_by(authors, topic_type.filters(_names([topic])))
        acts = await self._read_around_gaps(filters, topic_type.max_pages or link.settings.max_pages)
        former_pubkeys = link.store.former_pubkeys()
        if former_pubkeys:  # One may have leaked, so they get one page, and a gap in it holds up nothing.
            await self._read_all(only_by(former_pubkeys, topic_type.filters(_names([topic]))), 1)
        unread = _Unread(acts.dense, acts.was_cut_off or was_cut_off)
        dense = await self._dense_signers(topic, plan.members, unread, began_at)
        if dense is None:
            link.resting[topic] = link.clock() + _REST_S
        else:
            scopes += [coverage.all_but_a_dense_second(key) if key in dense else key for key in plan.members]
            self._mark(began_at, [topic], scopes)
        if dense is None or dense:
            log.warning("a game has more events than can be paged", extra={"relay": link.url, "game": topic})

    async def _dense_signers(
        self, topic: str, members: Sequence[str], unread: _Unread, began_at: float
    ) -> set[str] | None:
        """The keys with a second that may hide their events, or None if the relay did not finish the read."""
        link = self._link
        if not unread.dense and not unread.was_cut_off:
            return set()
        await link.witness.hear_pushes(stored_before=began_at)
        if coverage.was_heard_whole(
            coverage.topic_infos(link.store, [topic])[topic], link.url, link.state, members
        ):
            return set()
        if unread.was_cut_off:
            return None
        dense: set[str] = set()
        for second in unread.dense:
            signers = second.get("authors", members)
            if dense.issuperset(signers):
                continue
            finding = await dense_seconds.examine(link, topic, second)
            if finding == "cut-off":
                return None
            dense.update(signers if finding == "dense" else ())
        return dense

    async def _read_around_gaps(self, filters: Sequence[Filter], max_pages: int) -> _Unread:
        dense: list[Filter] = []
        was_cut_off = False
        for wanted in filters:
            gaps, rest = await self._link.pager.read_part(wanted, self._keep, max_pages, dense)
            was_cut_off |= bool(gaps) or rest is not None
        return _Unread(dense, was_cut_off)

    async def _narrow_plan(self, topic: str) -> NarrowRead:
        link, narrow_read = self._link, games.topic_type(topic).narrow_read
        if narrow_read is None:
            return NarrowRead(self._members(topic))

        def plan() -> NarrowRead:
            evidence = selecting.topic_evidence(link.store, topic, link.clock())
            found = narrow_read(games.topic_name(topic), evidence)
            return found if link.store.policy().witness else found._replace(entry_closes_at=math.inf)

        return await asyncio.to_thread(plan)  # The game may be heavy.

    async def _read_all(self, filters: Sequence[Filter], max_pages: int) -> bool:
        """One after another, as the event that opens a game makes room for the rest."""
        gaps = [await self._link.pager.read(wanted, self._keep, max_pages) for wanted in filters]
        return not any(gaps)


def _names(batch: Iterable[str]) -> list[str]:
    return [games.topic_name(topic) for topic in batch]
