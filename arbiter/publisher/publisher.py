"""The publisher's loop. A free slot goes to a signed ruling, else to a new one, else to a notice.

A ruling is signed only when a slot is free for it, so it is judged from the latest evidence and is
never dated before it could be sent. Its date is taken before it is judged and mined, and kept if the
second rolls over meanwhile: a later date would lose to any rival who had been a little quicker.

A match that a rival has settled leaves the queue. But until that ruling's second ends, ours can still win
with a lower id (see `ties`). So the loop also follows the few matches for which it has just been woken.
"""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from arbiter.keys import Key, nonce_search
from arbiter.publisher import miner, reporting
from arbiter.publisher.case import Case, Cases, Draft, decision_of, draft_of, is_heavy
from arbiter.publisher.deliveries import Deliveries
from arbiter.publisher.heavy_matches import HeavyMatches
from arbiter.publisher.notices import Notices
from arbiter.publisher.preparation import Preparation
from arbiter.publisher.readiness import Readiness
from arbiter.publisher.relay_memory import RelayMemory
from arbiter.publisher.relay_sender import RelaySender
from arbiter.publisher.ruling_queue import QueueTurn, RulingQueue
from arbiter.publisher.ties import Ties
from arbiter.relay.socket import Dial, dial_websocket
from arbiter.settings import Settings
from engine.events import Event
from engine.gomoku.protocol import RULING
from workers.bus import ReadRequest
from workers.health import LATE_AFTER_S
from workers.store import Store, StoreLost, outbox, ruling_schedule
from workers.store.judging import HEAVY_REST_S
from workers.store.outbox import Signed
from workers.store.ruling_schedule import Due, Hold

log = logging.getLogger(__name__)

_CASES_A_PASS = 20
_IDLE_S = 1
_MAX_FOLLOWED, _FOLLOW_FOR_S, _FOLLOW_EVERY_S = 3, 1, 0.02
_LOG_A_WAIT_AFTER_S = 2  # Nearly every ruling waits a moment for a worker or a read.
_MAX_LOGGED_WAITS = 10_000
_EXAMINE_AGAIN_MUCH_LATER_S = 60


class Publisher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        signer: Key,
        request_read: Callable[[ReadRequest], None],
        clock: Callable[[], float],
        dial: Dial = dial_websocket,
        confirm_lock: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._settings, self._signer, self._clock = store, settings, signer, clock
        self._request_read, self._confirm_lock = request_read, confirm_lock
        self._woken = asyncio.Event()
        urls = [] if settings.dry_run else settings.dialled_urls
        self._senders = [
            RelaySender(url, signer, settings.spacing_s, self._woken.set, clock, dial) for url in urls
        ]
        self._queue = RulingQueue(store)
        self._cases = Cases(store)
        self._followed: dict[str, float] = {}
        """By match, when we were woken for it."""
        self._logged_waits: dict[str, str] = {}
        self._ties = Ties(signer.pubkey, clock, self._woken.set)
        self._last_pass_at = self._started_at = clock()
        self._renew_readiness()
        self._heavy = HeavyMatches(settings.spacing_s)
        self._tasks = asyncio.TaskGroup()
        self._memory = RelayMemory(store, settings, clock)
        self._deliveries = Deliveries(
            store, self._cases, self._senders, self._memory, signer, clock, self._tasks, confirm_lock
        )
        self._preparation = Preparation(store, settings, signer.pubkey, clock)
        self._notices = Notices(store, settings, signer, self._memory, clock)

    def wake(self, game: str) -> None:
        """Something has changed for this match."""
        self._queue.reopen(game)
        self._follow(game)
        self._woken.set()

    async def run(self) -> None:
        self._store.set_meta("dry_run", "yes" if self._settings.dry_run else None)  # For the pages.
        self._deliveries.resume_all()
        try:
            await self._keep_publishing()
        finally:
            self._ties.stop()

    async def _keep_publishing(self) -> None:
        async with self._tasks as tasks:
            for sender in self._senders:
                tasks.create_task(sender.run())
            tasks.create_task(self._heavy.run(self._rule_on_heavy))
            tasks.create_task(reporting.keep_reporting(self._store, self._clock, self._ties.note_race))
            if self._senders:
                tasks.create_task(self._preparation.run())
                tasks.create_task(self._notices.keep_signing())
            while True:
                self._woken.clear()
                began_at = self._clock()
                self._confirm_lock()
                self._allow_for_clock_step(began_at)
                were_free = self._free()
                self._use_slots(began_at)
                await asyncio.sleep(0)  # The senders go first, even if the wake-ups never stop.
                self._judge_followed()
                await self._rest(began_at, were_free)

    def _renew_readiness(self) -> None:
        self._readiness = Readiness(self._store, self._cases, self._request_read, self._started_at)
        self._heavy_readiness = Readiness(
            self._store, Cases(self._store), self._request_read, self._started_at
        )

    def _allow_for_clock_step(self, now: float) -> None:
        """Readiness asks for reads begun after moments that it remembers, which may now lie ahead."""
        if now < self._last_pass_at:
            self._started_at = min(self._started_at, now)
            self._renew_readiness()
        self._last_pass_at = now

    def _use_slots(self, now: float) -> None:
        sprint = self._ties.take_finished()
        if sprint:  # It keeps its date, unless the helpers were kept waiting for a core.
            self._rule_on(sprint.turn, min(now, sprint.second + 0.999) if now < sprint.second + 2 else now)
        if self._ties.keeps_slot:
            return
        self._deliveries.drop_expired(now, self._settings.max_unsent)
        for sender in self._free():
            self._deliveries.send_next(sender, now)
        if self._heavy.has_claim:
            if self._free():
                self._heavy.offer_slot()
            return
        # With no relay to send to, cases are still examined, so that each says what it waits for.
        if self._free() or not self._is_connected():
            self._rule_on_next(now)
        for sender in [] if self._ties.keeps_slot else self._free():
            if self._notices.has_one_for(sender.url) and not self._ruling_needs(sender, now):
                self._notices.send_next(sender)

    def _follow(self, game: str) -> None:
        self._followed.pop(game, None)
        self._followed[game] = self._clock()
        if len(self._followed) > _MAX_FOLLOWED:
            del self._followed[next(iter(self._followed))]

    def _judge_followed(self) -> None:
        """A dispute wakes us as it arrives, so this also judges it beside its worker and not after."""
        for game, woken_at in reversed(list(self._followed.items())):
            now = self._clock()
            if not 0 <= now - woken_at < _FOLLOW_FOR_S:
                del self._followed[game]
            elif self._free() and not (
                self._woken.is_set() or self._ties.is_sprinting or self._heavy.has_claim
            ):
                due, has_rival = None, False
                with suppress(Exception):  # If it matters, it fails again when the ruling is due.
                    case = None if is_heavy(self._store, game) else self._cases.open(game, now)
                    if case and case.verdict.dispute and (case.verdict.rules_at or math.inf) <= now:
                        due, has_rival = Due(game, case.verdict.dispute.by, int(now)), bool(case.rival_id)
                if due is None:
                    del self._followed[game]
                elif has_rival:
                    self._rule_on(QueueTurn(due, is_for_waiting_longest=False), now)

    async def _rest(self, since: float, were_free: list[RelaySender]) -> None:
        """Until a wake-up, the next slot or the next due time."""
        next_due = ruling_schedule.next_due(self._store, since) or math.inf
        waits_s = [_IDLE_S, next_due - self._clock()]
        waits_s += [sender.free_in_s() for sender in self._senders if sender.free_in_s() > 0]
        if self._followed and self._free():
            waits_s.append(_FOLLOW_EVERY_S)
        if any(sender not in were_free for sender in self._free()):
            waits_s.append(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(max(min(waits_s), 0.001)):
                await self._woken.wait()

    def _rule_on_next(self, now: float) -> None:
        for turn in islice(self._queue.walk(now, self._preparation.ready_at(now)), _CASES_A_PASS):
            if is_heavy(self._store, turn.due.game):
                self._heavy.add(turn)
            elif self._rule_on(turn, self._clock()):
                return
            self._woken.set()  # The walk goes on in the next pass, if it has not ended.

    def _rule_on(self, turn: QueueTurn, now: float) -> bool:
        """Whether the slot is used, or kept for this ruling."""
        with self._containing_faults(turn):
            draft = self._signable(turn, self._examine(self._readiness, turn.due.game, now))
            if draft and self._sign_and_send(turn, draft, may_sprint=True):
                return True
            is_new = now - turn.due.at < _FOLLOW_FOR_S and turn.due.game not in self._followed
            if draft is None and is_new:  # A rival may rule while it waits.
                self._follow(turn.due.game)
        return self._ties.keeps_slot

    async def _rule_on_heavy(self, turn: QueueTurn) -> bool:
        was_signed = False
        with self._containing_faults(turn):
            draft = await self._examine_heavy(turn)
            if draft and not self._free() and self._is_connected():
                await self._heavy.claim_slot()
                draft = await self._examine_heavy(turn)
            was_signed = draft is not None and self._sign_and_send(turn, draft, may_sprint=False)
        self._heavy.has_claim = False
        self._woken.set()
        return was_signed

    async def _examine_heavy(self, turn: QueueTurn) -> Draft | None:
        found = await asyncio.to_thread(self._examine, self._heavy_readiness, turn.due.game, self._clock())
        self._queue.postpone(turn.due.game, HEAVY_REST_S)
        return self._signable(turn, found)

    @contextmanager
    def _containing_faults(self, turn: QueueTurn) -> Iterator[None]:
        """One match that trips a bug of ours must not stop the others' rulings."""
        try:
            yield
        except StoreLost:
            raise
        except Exception:
            log.exception("ruling failed", extra={"game": turn.due.game})
            self._queue.postpone(turn.due.game, _EXAMINE_AGAIN_MUCH_LATER_S)

    def _examine(self, readiness: Readiness, game_ref: str, now: float) -> Draft | Hold | None:
        found = readiness.examine(game_ref, now)
        return draft_of(found, self._settings.public_url) if isinstance(found, Case) else found

    def _signable(self, turn: QueueTurn, found: Draft | Hold | None) -> Draft | None:
        """The draft, unless the ruling must wait. Then the store is told what for."""
        if isinstance(found, Draft):
            obstacle = self._obstacle(found.case)
            if obstacle is None:
                return found
            found = obstacle
            self._queue.postpone(turn.due.game, _EXAMINE_AGAIN_MUCH_LATER_S)
        if found:
            self._hold(turn.due, found)
        return None

    def _hold(self, due: Due, why: Hold) -> None:
        ruling_schedule.hold(self._store, due.game, why)
        if self._logged_waits.get(due.game) == why.reason:
            return
        if (
            why.is_withheld
            or ruling_schedule.waited_s(self._store, due, self._clock()) >= _LOG_A_WAIT_AFTER_S
        ):
            what = "a ruling is withheld" if why.is_withheld else "a ruling waits"
            log.info(what, extra={"game": due.game, "reason" if why.is_withheld else "for": why.reason})
            if len(self._logged_waits) >= _MAX_LOGGED_WAITS:
                self._logged_waits.clear()
            self._logged_waits[due.game] = why.reason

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

    def _sign_and_send(self, turn: QueueTurn, draft: Draft, *, may_sprint: bool) -> bool:
        case = draft.case
        if not self._free():
            self._hold(turn.due, Hold("a connection to a relay"))
            return False
        decision, second = decision_of(case.verdict), case.evidence.now
        assert decision and case.verdict.ruling_due and case.verdict.ruling_due <= second
        if self._clock() < second:  # The clock was set back while the match was judged.
            return False
        event = self._mined(turn, draft, may_sprint=may_sprint)
        if event is None:
            return False
        signed = Signed(case.game, decision, case.verdict.ruling_due, event, {})
        self._confirm_lock()
        if not self._deliveries.add(signed, case.earlier_rulings):
            return False
        for sender in self._free():
            self._deliveries.send(signed, sender)
        self._queue.note_served(turn)
        self._followed.pop(case.game, None)
        self._logged_waits.pop(case.game, None)
        return True

    def _mined(self, turn: QueueTurn, draft: Draft, *, may_sprint: bool) -> Event | None:
        """The ruling, signed. None if it has to be mined for longer, or would not come first."""
        case, tags, content = draft
        second = case.evidence.now
        prepared = self._preparation.nonce_tag(draft, second)
        if prepared:
            event = self._signer.sign(RULING, [*tags, prepared], content, second)
            if case.rival_id is None or event.id < case.rival_id:
                return event
        # The search also meets the small demands for work, so those relays need no copy.
        demands = (self._memory.bits_for(sender.url) for sender in self._senders)
        bits = max([miner.LEAST_BITS, *(bits for bits in demands if bits <= miner.MAX_QUICK_BITS)])
        search = nonce_search(self._signer.pubkey, RULING, tags, content, second, bits)
        nonce_tag = self._ties.nonce_tag(turn, search, second, case.rival_id, may_sprint=may_sprint)
        return self._signer.sign(RULING, [*tags, nonce_tag], content, second) if nonce_tag else None

    def _is_connected(self) -> bool:
        return any(sender.connected for sender in self._senders)

    def _free(self) -> list[RelaySender]:
        is_mining_for = self._deliveries.is_mining_for
        return [sender for sender in self._senders if sender.is_free() and not is_mining_for(sender)]

    def _ruling_needs(self, sender: RelaySender, now: float) -> bool:
        """A ruling that has been stuck for minutes does not keep the notices waiting for ever."""
        soon = next(ruling_schedule.due(self._store, now + self._settings.spacing_s), None)
        is_due = soon is not None and ruling_schedule.waited_s(self._store, soon, now) < LATE_AFTER_S
        return is_due or self._deliveries.waits_for(sender.url)
