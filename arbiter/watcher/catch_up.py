"""Reading a relay by kind: its whole history once, and from then on what is new.

Events that open a game are read first, then those that join one, then the rest, so that each finds
its game and its players known. `since` goes by dates, which anyone can set, so it never finds a
backdated move. That is why a catch-up also reads every active game again, whole. Its cursor is our
own clock, which no event can poison.

After each reconnection, and then every hour, the read is *deep*: for openings and disputes it goes days
back, since a game that we do not know, or that has gone quiet, is not among the active ones.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from arbiter.watcher.relay_link import JUDGE_DELAY_S, RelayLink
from engine import games
from engine.events import Event, Filter
from workers.store import archive, judging, topics
from workers.store.coverage import Backfill
from workers.store.topics import ACTIVE_S

_MARGIN_S = 900  # For players' slow clocks, and events that took a while to be published.
_DEEP_EVERY_S = 3600
_PAGES_A_CHECKPOINT = 20
_PAGES_AHEAD = 3
_MAX_UNKNOWN = 2000
_AWAIT_PLAY_S = 60  # Or each game would be judged twice: without its moves, and then with them.


class Round(NamedTuple):
    began_at: float
    oldest_gap: int | None
    topics: list[str]
    """What must also be read for the catch-up to be complete."""
    is_deep: bool = True


async def read_by_kind(link: RelayLink) -> Round:
    previous = link.state.caught_up_at
    if previous is None:
        backfill = await _backfill(link)
        gap = backfill.oldest_gap
        in_doubt = [] if gap is None else topics.active(link.store, gap)
        return Round(backfill.began_at, gap, in_doubt + topics.requested(link.store))

    began_at, gaps = link.clock(), []
    previous = min(previous, link.clock.system())  # If the clock was set back, the players' may be right.
    deep_read_at = link.state.deep_read_at or 0
    is_deep = deep_read_at < max(link.state.live_since or 0, began_at - _DEEP_EVERY_S)
    opening, joining, rest = games.STAGES
    reaches_s = [(opening, ACTIVE_S if is_deep else _MARGIN_S), (joining, _MARGIN_S), (rest, _MARGIN_S)]
    unknown = _UnknownGames(link)
    if is_deep:  # A dispute whose match could not be read at the time gets another chance.
        reaches_s.append((games.ALERT_KINDS, ACTIVE_S))
    for kinds, reach_s in reaches_s:
        gaps += await link.pager.read(_since(kinds, previous - reach_s), unknown.keep)
    active = topics.active(link.store, min([previous, *gaps]))
    return Round(began_at, min(gaps, default=None), active + unknown.to_read(), is_deep)


class _UnknownGames:
    """Those that recent events name. Each was asked for when its event came, but a request may be lost."""

    def __init__(self, link: RelayLink) -> None:
        self._link = link
        self._found: dict[bool, dict[str, None]] = {True: {}, False: {}}
        """By whether somebody may be waiting for a ruling."""

    async def keep(self, events: list[Event]) -> None:
        kept = await self._link.keep_new(events)
        named = {
            (event.kind in games.ALERT_KINDS, filing.topic)
            for event in [*kept, *(each for each in events if each.kind in games.ALERT_KINDS)]
            for filing in games.filings(event)[: archive.MAX_ORPHANS_AN_EVENT]
            if games.is_game_ref(filing.topic) and not filing.opens
        }
        known = topics.known(self._link.store, (topic for _, topic in named))
        for is_awaited, topic in sorted(named):
            if topic not in known and len(self._found[is_awaited]) < _MAX_UNKNOWN:
                self._found[is_awaited][topic] = None

    def to_read(self) -> list[str]:
        return list(self._found[True] | self._found[False])


def _since(kinds: Sequence[int], moment: float) -> Filter:
    return {"kinds": kinds, "since": max(int(moment), 0)}


async def _backfill(link: RelayLink) -> Backfill:
    """It resumes from its last checkpoint, so a relay that keeps hanging up is still read to the end."""
    backfill = link.state.backfill = link.state.backfill or Backfill(link.clock())
    while backfill.stage < len(games.STAGES):
        wanted: Filter = {"kinds": games.STAGES[backfill.stage]}
        if backfill.until is not None:
            wanted["until"] = backfill.until
        is_last_stage = backfill.stage == len(games.STAGES) - 1
        judge_in_s = JUDGE_DELAY_S if is_last_stage else _AWAIT_PLAY_S
        gaps, backfill.until = await _read_to_checkpoint(link, wanted, judge_in_s)
        backfill.oldest_gap = min(
            (gap for gap in (*gaps, backfill.oldest_gap) if gap is not None), default=None
        )
        if backfill.until is None:
            backfill.stage += 1
        link.save()
    judging.hasten_backlog(link.store, link.clock.system())
    return backfill


async def _read_to_checkpoint(
    link: RelayLink, wanted: Filter, judge_in_s: float
) -> tuple[list[int], int | None]:
    """The next pages are fetched while one is being verified. All are stored when this returns."""
    room = asyncio.Semaphore(_PAGES_AHEAD)
    async with asyncio.TaskGroup() as storing:

        async def keep_soon(events: list[Event]) -> None:
            await room.acquire()
            keeping = storing.create_task(link.keep(events, is_history=True, judge_in_s=judge_in_s))
            keeping.add_done_callback(lambda _: room.release())

        return await link.pager.read_part(wanted, keep_soon, _PAGES_A_CHECKPOINT)
