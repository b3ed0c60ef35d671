"""The publisher's loop. A free slot goes to a signed ruling, else to a new one, else to a notice.

A ruling is signed only when a slot is free for it, so it is judged from the latest evidence and is
never dated before it could be sent.
"""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from arbiter.keys import Key
from arbiter.publisher.case import Case, Cases, decision_of, is_heavy
from arbiter.publisher.deliveries import Deliveries
from arbiter.publisher.notices import Notices
from arbiter.publisher.readiness import Readiness
from arbiter.publisher.relay_sender import RelaySender
from arbiter.publisher.ruling_queue import RulingQueue
from arbiter.relay.socket import Dial, dial_websocket
from arbiter.settings import Settings
from engine.gomoku import ruling
from engine.gomoku.protocol import RULING
from workers.health import LATE_AFTER_S
from workers.store import Store, StoreLost, outbox, ruling_schedule
from workers.store.limits import HEAVY_REST_S
from workers.store.outbox import Signed
from workers.store.ruling_schedule import Due, Hold

log = logging.getLogger(__name__)

_CASES_A_PASS = 20
_IDLE_S = 1
_EXAMINE_AGAIN_S = 1
_EXAMINE_AGAIN_MUCH_LATER_S = 60


class _Draft(NamedTuple):
    """A ruling that may be signed now."""

    case: Case
    tags: list[list[str]]
    content: str


class Publisher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        key: Key,
        clock: Callable[[], float],
        dial: Dial = dial_websocket,
        confirm_lock: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._settings, self._key, self._clock = store, settings, key, clock
        self._confirm_lock = confirm_lock
        self._woken = asyncio.Event()
        urls = [] if settings.dry_run else settings.relays
        self._senders = [
            RelaySender(url, key, settings.spacing_s, self._woken.set, clock, dial) for url in urls
        ]
        self._queue = RulingQueue(store)
        self._cases = Cases(store)
        self._last_woken_for: str | None = None
        self._readiness = Readiness(store, self._cases, started_at=clock())
        self._heavy_readiness = Readiness(store, Cases(store), started_at=clock())
        self._heavy: asyncio.Queue[Due] = asyncio.Queue(maxsize=1)
        self._deliveries = Deliveries(store, self._cases, urls, settings.spacing_s, clock)
        self._notices = Notices(store, settings, key, clock)

    def wake(self, game: str) -> None:
        """Something has changed for this match."""
        self._queue.reopen(game)
        self._last_woken_for = game
        self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for sender in self._senders:
                tasks.create_task(sender.run())
            tasks.create_task(self._keep_ruling_on_heavy_matches())
            if self._senders:
                tasks.create_task(self._notices.keep_signing())
            while True:
                self._woken.clear()
                began_at = self._clock()
                self._confirm_lock()
                await self._use_slots(began_at)
                await asyncio.sleep(0)  # The senders go first, even if the wake-ups never stop.
                self._judge_ahead(began_at)
                await self._rest(began_at)

    async def _use_slots(self, now: float) -> None:
        self._deliveries.drop_expired(now)
        for sender in self._free(now):
            self._deliveries.send_next(sender, now)
        # With no relay to send to, cases are still examined, so that each says what it waits for.
        if self._free(now) or not any(sender.connected for sender in self._senders):
            await self._rule_on_next(now)
        for sender in self._free(now):
            if self._notices.has_one_for(sender.url) and not self._ruling_needs(sender, now):
                self._notices.send_next(sender)

    def _judge_ahead(self, now: float) -> None:
        """A dispute wakes us as it arrives, so that we judge it beside its worker and not after."""
        game, self._last_woken_for = self._last_woken_for, None
        if game and self._free(now) and not self._woken.is_set() and not is_heavy(self._store, game):
            with suppress(Exception):  # If it matters, it fails again when the ruling is due.
                self._cases.open(game, now)

    async def _rest(self, since: float) -> None:
        """Until a wake-up, the next slot or the next due time."""
        slots = (sender.free_at for sender in self._senders if sender.free_at > since)
        wake_at = min(since + _IDLE_S, ruling_schedule.next_due(self._store, since) or math.inf, *slots)
        with suppress(TimeoutError):
            async with asyncio.timeout(max(wake_at - self._clock(), 0.001)):
                await self._woken.wait()

    async def _rule_on_next(self, now: float) -> None:
        for due in islice(self._queue.candidates(now), _CASES_A_PASS):
            self._queue.postpone(due.game, now + _EXAMINE_AGAIN_S)
            if is_heavy(self._store, due.game):
                with suppress(asyncio.QueueFull):
                    self._heavy.put_nowait(due)
                continue
            with self._containing_faults(due):
                if await self._act_on(due, self._examine(self._readiness, due.game, now), now):
                    return

    async def _keep_ruling_on_heavy_matches(self) -> None:
        """They are examined in a thread, one at a time, so that other matches do not wait for them."""
        while True:
            due = await self._heavy.get()
            with self._containing_faults(due):
                found = await asyncio.to_thread(self._examine, self._heavy_readiness, due.game, self._clock())
                self._queue.postpone(due.game, self._clock() + HEAVY_REST_S)
                await self._act_on(due, found, self._clock())

    @contextmanager
    def _containing_faults(self, due: Due) -> Iterator[None]:
        """One match that trips a bug of ours must not stop the others' rulings."""
        try:
            yield
        except StoreLost:
            raise
        except Exception:
            log.exception("ruling failed", extra={"game": due.game})
            self._queue.postpone(due.game, self._clock() + _EXAMINE_AGAIN_MUCH_LATER_S)

    def _examine(self, readiness: Readiness, game_ref: str, now: float) -> _Draft | Hold | None:
        found = readiness.examine(game_ref, now)
        if not isinstance(found, Case):
            return found
        return _Draft(found, *ruling.draft(found.verdict, found.evidence, self._settings.public_url))

    async def _act_on(self, due: Due, found: _Draft | Hold | None, now: float) -> bool:
        """Returns whether a ruling was signed."""
        if not isinstance(found, _Draft):
            if found:
                ruling_schedule.hold(self._store, due.game, found)
            return False
        obstacle = self._obstacle(found.case)
        if obstacle:
            ruling_schedule.hold(self._store, due.game, obstacle)
            self._queue.postpone(due.game, now + _EXAMINE_AGAIN_MUCH_LATER_S)
        elif not self._free(now):
            ruling_schedule.hold(self._store, due.game, Hold("a connection to a relay"))
        elif await self._sign_and_send(found, now):
            self._queue.note_served(due, now)
            return True
        return False

    def _obstacle(self, case: Case) -> Hold | None:
        """Why a case that is ready gets no new signature."""
        if self._settings.dry_run:
            log.info("dry run: would rule", extra={"game": case.game, "says": case.verdict.summary})
            return Hold("this is a dry run, which does not publish", is_withheld=True)
        decision = decision_of(case.verdict)
        earlier = next(
            (one for one in outbox.signed(self._store, case.game) if one.decision == decision), None
        )
        if earlier is None:
            return None
        answers = self._deliveries.resume(earlier).relays
        refusals = "; ".join(f"{url}: {answer.message}" for url, answer in answers.items() if answer.message)
        return Hold(f"a relay to take our ruling ({refusals or 'no answer yet'})")

    async def _sign_and_send(self, draft: _Draft, now: float) -> bool:
        case, tags, content = draft
        decision, bits = decision_of(case.verdict), self._settings.work_bits
        assert decision and case.verdict.ruling_due
        if bits:
            event = await asyncio.to_thread(self._key.sign, RULING, tags, content, int(now), bits)
        else:
            event = self._key.sign(RULING, tags, content, int(now))
        signed = Signed(case.game, decision, case.verdict.ruling_due, event, {})
        self._confirm_lock()
        if not self._deliveries.add(signed):
            return False
        if bits:  # Mining took time, so the next pass judges the match again before it sends.
            self._woken.set()
        else:
            for sender in self._free(now):
                self._deliveries.send(signed, sender)
        return True

    def _free(self, now: float) -> list[RelaySender]:
        return [sender for sender in self._senders if sender.is_free(now)]

    def _ruling_needs(self, sender: RelaySender, now: float) -> bool:
        """A ruling that has been stuck for minutes does not keep the notices waiting for ever."""
        soon = next(ruling_schedule.due(self._store, now + self._settings.spacing_s), None)
        is_due = soon is not None and ruling_schedule.waited_s(self._store, soon, now) < LATE_AFTER_S
        return is_due or self._deliveries.waits_for(sender.url)
