"""Mining ahead for rulings that fall due at a known second, when every rival will be ready too.

An early dispute is due 24 hours after the last move. In the minute before, we draft the ruling as it would
be then, and mine a nonce for that draft and that second. Nothing is signed. When the second comes, the
match is judged again, and the nonce is used only if the new draft and its date are the same.

The cost does not grow with the number waiting. Only one ruling fits in a slot, so only one is prepared for
each slot. No second gets more than two searches, and one helper process mines at a time.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from arbiter.keys import nonce_search
from arbiter.mining import NonceSearch
from arbiter.publisher import miner
from arbiter.publisher.case import Cases, Draft, draft_of
from arbiter.settings import Settings
from engine.gomoku.protocol import RULING
from workers.store import Store, StoreLost, ruling_schedule, selecting
from workers.store.ruling_schedule import Due

log = logging.getLogger(__name__)

AHEAD_S = 60
MAX_SEARCHES = 2
"""For one second. A player can change the draft at will, and must not keep us mining."""
_CHECK_EVERY_S = 0.5
_REST_AFTER_DRAFT_S = 5


@dataclass
class _Plan:
    """What is prepared for one slot."""

    due: Due
    version: int = 0
    redraft_at: float = 0
    searches: int = 0
    search: NonceSearch | None = None
    nonce_tag: list[str] | None = None


class Preparation:
    def __init__(self, store: Store, settings: Settings, pubkey: str, clock: Callable[[], float]) -> None:
        self._store, self._settings, self._pubkey, self._clock = store, settings, pubkey, clock
        self._bits = max(settings.prepared_bits, settings.work_bits)
        self._cases = Cases(store)
        self._plans: dict[int, _Plan] = {}
        """By the second."""

    def ready_at(self, now: float) -> list[Due]:
        plan = self._plans.get(int(now))
        return [plan.due] if plan and plan.nonce_tag else []

    def nonce_tag(self, draft: Draft, second: int) -> list[str] | None:
        plan = self._plans.get(second)
        return plan.nonce_tag if plan and plan.search == self._search_for(draft, second) else None

    async def run(self) -> None:
        while True:
            self._plan_slots(self._clock())
            plan = self._most_pressing(self._clock())
            if plan is None:
                await asyncio.sleep(_CHECK_EVERY_S)
                continue
            try:
                await self._prepare(plan)
            except StoreLost:
                raise
            except Exception:  # The ruling still goes out, with the work that any ruling has.
                log.exception("preparing a ruling failed", extra={"game": plan.due.game})
                plan.searches = MAX_SEARCHES

    def _plan_slots(self, now: float) -> None:
        """A match that we watched takes the slot of one that we did not, and keeps its count of searches."""
        spacing_s = self._settings.spacing_s
        plans = {
            second: plan for second, plan in self._plans.items() if 0 <= now - second < max(spacing_s, 1)
        }
        for due in ruling_schedule.upcoming(self._store, now, now + AHEAD_S):
            if all(abs(due.at - second) >= spacing_s for second in plans):
                plan = self._plans.get(due.at, _Plan(due))
                plans[due.at] = plan if plan.due == due else _Plan(due, searches=plan.searches)
        self._plans = plans

    def _most_pressing(self, now: float) -> _Plan | None:
        for second, plan in sorted(self._plans.items()):
            may_search = plan.searches < MAX_SEARCHES and plan.redraft_at <= now < second
            if may_search and plan.version != selecting.size(self._store, plan.due.game).version:
                return plan
        return None

    async def _prepare(self, plan: _Plan) -> None:
        plan.version = selecting.size(self._store, plan.due.game).version
        plan.redraft_at = self._clock() + _REST_AFTER_DRAFT_S
        search = await asyncio.to_thread(self._draft_ahead, plan.due)
        if search is None or search == plan.search:
            return
        plan.search, plan.nonce_tag = search, None
        plan.searches += 1
        with suppress(TimeoutError):
            async with asyncio.timeout(plan.due.at - self._clock()):
                plan.nonce_tag = await miner.nonce_tag(search)

    def _draft_ahead(self, due: Due) -> NonceSearch | None:
        case = self._cases.open(due.game, due.at)
        if case is None or case.verdict.rules_at != due.at:
            return None
        return self._search_for(draft_of(case, self._settings.public_url), due.at)

    def _search_for(self, draft: Draft, second: int) -> NonceSearch:
        return nonce_search(self._pubkey, RULING, draft.tags, draft.content, second, self._bits)
