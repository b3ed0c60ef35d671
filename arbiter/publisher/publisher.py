"""The publisher's loop. A free slot goes to a signed ruling, else to a new one, else to a notice.

A ruling is signed only when a slot is free for it, so it is judged from the latest evidence and is
never dated before it could be sent.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from redis import RedisError

from arbiter.keys import Key
from arbiter.publisher.case import Case, Cases
from arbiter.publisher.clearance import Clearance, Hold
from arbiter.publisher.deliveries import Deliveries
from arbiter.publisher.docket import Docket
from arbiter.publisher.notices import Notices
from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.socket import Dial, dial_websocket
from arbiter.settings import Settings
from engine.gomoku import ruling
from engine.gomoku.protocol import RULING
from workers.health import LATE_AFTER_S
from workers.store import Store, outbox
from workers.store.outbox import Due, Signed

log = logging.getLogger(__name__)

_CASES_A_PASS = 20
_IDLE_S = 1
_LOOK_AGAIN_S = 1
_LOOK_AGAIN_MUCH_LATER_S = 60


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
        self._bell = asyncio.Event()
        urls = [] if settings.dry_run else settings.relays
        self._couriers = [
            RelaySender(url, key, settings.spacing_s, self._bell.set, clock, dial) for url in urls
        ]
        self._docket = Docket(store)
        self._cases = Cases(store)
        self._last_rung: str | None = None
        self._clearance = Clearance(store, self._cases, started_at=clock())
        self._deliveries = Deliveries(store, self._cases, urls, settings.spacing_s, clock)
        self._notices = Notices(store, settings, key, clock)

    def ring(self, game: str) -> None:
        """Something has changed for this match."""
        self._docket.reopen(game)
        self._last_rung = game
        self._bell.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for courier in self._couriers:
                tasks.create_task(courier.run())
            if self._couriers:
                tasks.create_task(self._notices.keep_signing())
            while True:
                self._bell.clear()
                began_at = self._clock()
                self._confirm_lock()
                await self._use_slots(began_at)
                await asyncio.sleep(0)  # The couriers go first, even if the bell never stops.
                self._judge_ahead(began_at)
                await self._rest(began_at)

    async def _use_slots(self, now: float) -> None:
        self._deliveries.drop_expired(now)
        for courier in self._free(now):
            self._deliveries.send_next(courier, now)
        # With no relay to send to, cases are still examined, so that each says what it waits for.
        if self._free(now) or not any(courier.connected for courier in self._couriers):
            await self._rule_on_next(now)
        for courier in self._free(now):
            if self._notices.has_one_for(courier.url) and not self._ruling_needs(courier, now):
                self._notices.send_next(courier)

    def _judge_ahead(self, now: float) -> None:
        """A dispute rings as it arrives, so that we judge it beside its worker and not after."""
        game, self._last_rung = self._last_rung, None
        if game and self._free(now) and not self._bell.is_set():
            with suppress(Exception):  # If it matters, it fails again when the ruling is due.
                self._cases.open(game, now)

    async def _rest(self, since: float) -> None:
        """Until the bell, the next slot or the next due time."""
        slots = (courier.free_at for courier in self._couriers if courier.free_at > since)
        wake_at = min(since + _IDLE_S, outbox.next_due(self._store, since) or math.inf, *slots)
        with suppress(TimeoutError):
            async with asyncio.timeout(max(wake_at - self._clock(), 0.001)):
                await self._bell.wait()

    async def _rule_on_next(self, now: float) -> None:
        for due in islice(self._docket.candidates(now), _CASES_A_PASS):
            self._docket.postpone(due.game, now + _LOOK_AGAIN_S)
            try:
                if await self._rule_on(due, now):
                    self._docket.note_served(due, now)
                    return
            except RedisError:
                raise
            except Exception:  # One match that trips a bug of ours must not stop the others' rulings.
                log.exception("ruling failed", extra={"game": due.game})
                self._docket.postpone(due.game, now + _LOOK_AGAIN_MUCH_LATER_S)

    async def _rule_on(self, due: Due, now: float) -> bool:
        found = self._clearance.examine(due.game, now)
        if isinstance(found, Hold):
            outbox.hold(self._store, due.game, *found)
        elif found and (obstacle := self._obstacle(found, now)):
            outbox.hold(self._store, due.game, obstacle)
            self._docket.postpone(due.game, now + _LOOK_AGAIN_MUCH_LATER_S)
        elif found and self._free(now):
            return await self._sign_and_send(found, now)
        elif found:
            outbox.hold(self._store, due.game, "a connection to a relay")
        return False

    def _obstacle(self, case: Case, now: float) -> str | None:
        """Why a cleared case gets no new signature."""
        if self._settings.dry_run:
            log.info("dry run: would rule", extra={"game": case.game, "says": case.verdict.summary})
            return f"{outbox.FOR_GOOD}this is a dry run, which does not publish"
        decision = outbox.decision_of(case.verdict)
        earlier = next(
            (one for one in outbox.signed(self._store, case.game) if one.decision == decision), None
        )
        if earlier is None:
            return None
        answers = self._deliveries.resume(earlier).relays
        refusals = "; ".join(f"{url}: {answer.message}" for url, answer in answers.items() if answer.message)
        return f"a relay to take our ruling ({refusals or 'no answer yet'})"

    async def _sign_and_send(self, case: Case, now: float) -> bool:
        tags, content = ruling.draft(case.verdict, case.evidence, self._settings.public_url)
        decision = outbox.decision_of(case.verdict)
        assert decision and case.verdict.ruling_due
        if bits := self._settings.work_bits:
            event = await asyncio.to_thread(self._key.sign, RULING, tags, content, int(now), bits)
        else:
            event = self._key.sign(RULING, tags, content, int(now))
        signed = Signed(case.game, decision, case.verdict.ruling_due, event, {})
        self._confirm_lock()
        if not self._deliveries.add(signed):
            return False
        if bits:  # Mining took time, so the next pass judges the match again before it sends.
            self._bell.set()
        else:
            for courier in self._free(now):
                self._deliveries.send(signed, courier)
        return True

    def _free(self, now: float) -> list[RelaySender]:
        return [courier for courier in self._couriers if courier.is_free(now)]

    def _ruling_needs(self, courier: RelaySender, now: float) -> bool:
        """A ruling that has been stuck for minutes does not keep the notices waiting for ever."""
        soon = next(outbox.due(self._store, now + self._settings.spacing_s), None)
        is_due = soon is not None and outbox.waited_s(self._store, soon, now) < LATE_AFTER_S
        return is_due or self._deliveries.waits_for(courier.url)
