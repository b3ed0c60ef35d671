"""Signed rulings on their way: each goes to every relay until that relay has it or refuses for good.

    send --OK true--> read back --it is there--> accepted, and only now evidence
     ^ |                  '--it is not--> send the same bytes again, three times in all
     | |--pow: N--> mine a copy with N bits, while the other relays carry on
     '-'--any other passing refusal, or silence--> wait, a little longer each time

Waits go by the event loop's clock, so that setting the time of day does not stretch them.
"""

import asyncio
import logging
import math
from collections.abc import Callable, Sequence
from functools import partial

from arbiter.keys import Key
from arbiter.publisher import miner
from arbiter.publisher.case import Cases, decision_of, is_heavy, reopened, settling_ruling
from arbiter.publisher.relay_memory import RelayMemory, demanded_bits, first_with_work
from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.connection import Receipt
from arbiter.retry import backoff_s
from engine import jsontext
from engine.events import Event, committed_work
from engine.gomoku.verdict import Verdict
from engine.selection import Held
from workers.store import Store, StoreLost, archive, outbox, verdicts
from workers.store.archive import Occasion
from workers.store.coverage import floor_ms
from workers.store.outbox import Delivery, Signed

log = logging.getLogger(__name__)

MAX_REFUSALS = 10
"""For a refusal that names no cause. The rest are retried for longer."""
MAX_SWALLOWED = 3
SWALLOWED = "it answered OK, and then did not have the ruling"
GIVE_UP_AFTER_S = 7 * 86_400
_LONGEST_WAIT_S = 300


class Deliveries:
    def __init__(
        self,
        store: Store,
        cases: Cases,
        senders: Sequence[RelaySender],
        memory: RelayMemory,
        signer: Key,
        clock: Callable[[], float],
        tasks: asyncio.TaskGroup,
        confirm_lock: Callable[[], None],
    ) -> None:
        self._store, self._cases, self._memory, self._signer = store, cases, memory, signer
        self._clock, self._tasks, self._confirm_lock = clock, tasks, confirm_lock
        self._urls = [sender.url for sender in senders]
        self._unsent: dict[str, Signed] = {}
        self._paused_until: dict[tuple[str, str], float] = {}
        """By a ruling's id and a relay's URL, while that delivery is read back or waits to be tried again."""
        self._mining: dict[tuple[str, int], list[RelaySender]] = {}
        """By a ruling's id and the bits, the relays that wait for that copy."""
        self._is_oldests_turn = dict.fromkeys(self._urls, False)

    def resume_all(self) -> None:
        for ruling in outbox.unsent(self._store) if self._urls else ():  # A dry run leaves the outbox alone.
            self.resume(ruling)

    def add(self, ruling: Signed, place: int) -> bool:
        """Store a newly signed ruling. It must not be sent unless this succeeds."""
        ruling.relays = {url: Delivery() for url in self._urls}
        added = outbox.add(self._store, ruling, place)
        if added:
            self._unsent[ruling.event.id] = ruling
        return added

    def resume(self, ruling: Signed) -> Signed:
        """Take up a ruling that was signed before, for the relays and the limit on work that we have now."""
        if ruling.event.id in self._unsent:
            return self._unsent[ruling.event.id]
        for url in self._urls:
            ruling.relays.setdefault(url, Delivery())
        for url, delivery in ruling.relays.items():
            if delivery.state == "refused" and url in self._urls and self._work_would_help(ruling, url):
                self._memory.note_demand(url, delivery.message)
                delivery.state = "pending"
            if delivery.state in ("pending", "dropped"):
                delivery.state = "pending" if url in self._urls else "dropped"
            if delivery.retry_at > self._clock():
                self._pause(ruling, url, min(delivery.retry_at - self._clock(), _LONGEST_WAIT_S))
        self._save(ruling)
        return ruling

    def waits_for(self, url: str) -> bool:
        return any(ruling.relays[url].state == "pending" for ruling in self._unsent.values())

    def is_mining_for(self, sender: RelaySender) -> bool:
        return any(sender in waiting for waiting in self._mining.values())

    def send_next(self, sender: RelaySender, now: float) -> None:
        """Use a free slot for a ruling that this relay lacks and that still stands.

        The newest and the oldest take turns, as in the ruling queue. One that needs no mining goes first.
        """
        url = sender.url
        waiting = [ruling for ruling in self._unsent.values() if self._is_ready(ruling, url)]
        waiting.sort(key=lambda ruling: ruling.event.created_at, reverse=not self._is_oldests_turn[url])
        waiting.sort(key=lambda ruling: self._event_for(ruling, url) is None)
        for ruling in waiting:
            try:
                still_stands = self._still_stands(ruling, now)
            except StoreLost:
                raise
            except Exception:  # One match that trips a bug of ours must not stop the others' rulings.
                log.exception("judging a signed ruling again failed", extra={"game": ruling.game})
                self._pause(ruling, url, _LONGEST_WAIT_S)
                continue
            if still_stands:
                self.send(ruling, sender)
                return
            self._drop(ruling)

    def send(self, ruling: Signed, sender: RelaySender) -> None:
        """If the relay needs more work than the ruling has, this only starts the mining."""
        event = self._event_for(ruling, sender.url)
        if event:
            sender.send(event, partial(self._note_receipt, ruling, event, sender))
        else:
            self._start_mining(ruling, sender)

    def drop_expired(self, now: float, max_unsent: int) -> None:
        """Give up on the oldest of the rulings that some relay has, and another still lacks."""
        for ruling in sorted(self._unsent.values(), key=lambda ruling: ruling.event.created_at):
            if len(self._unsent) <= max_unsent and now - ruling.event.created_at <= GIVE_UP_AFTER_S:
                return
            if _was_accepted(ruling):
                self._drop(ruling)

    def _is_ready(self, ruling: Signed, url: str) -> bool:
        paused_until = self._paused_until.get((ruling.event.id, url), -math.inf)
        return ruling.relays[url].state == "pending" and paused_until <= asyncio.get_running_loop().time()

    def _event_for(self, ruling: Signed, url: str) -> Event | None:
        return first_with_work(ruling.events, self._memory.bits_for(url))

    def _still_stands(self, ruling: Signed, now: float) -> bool:
        verdict = self._latest_verdict(ruling.game, now)
        if verdict is None:
            return False
        settling = settling_ruling(verdict)
        if settling is None:
            return decision_of(verdict) == ruling.decision
        if any(event.id == settling.id for event in ruling.events):
            return True
        comes_first = any(
            (event.created_at, event.id) < (settling.time, settling.id) for event in ruling.events
        )
        return comes_first and decision_of(reopened(verdict, settling.time)) == ruling.decision

    def _latest_verdict(self, game_ref: str, now: float) -> Verdict | None:
        """For a heavy match, the workers' will do: we judged it ourselves before we signed."""
        if is_heavy(self._store, game_ref):
            stored = verdicts.get(self._store, game_ref)
            return jsontext.loads_as(stored.json, Verdict) if stored else None
        case = self._cases.open(game_ref, now)
        return case.verdict if case else None

    def _drop(self, ruling: Signed) -> None:
        for delivery in ruling.relays.values():
            if delivery.state == "pending":
                delivery.state = "dropped"
        self._save(ruling)
        log.info("dropped a ruling that is no longer needed", extra={"game": ruling.game})

    def _note_receipt(
        self, ruling: Signed, event: Event, sender: RelaySender, receipt: Receipt | None
    ) -> None:
        url, delivery = sender.url, ruling.relays[sender.url]
        delivery.attempts += 1
        delivery.message = receipt.message if receipt else "no answer"
        delivery.event_id = event.id
        if receipt:
            self._memory.note_ruling_receipt(url, receipt)
        if receipt and receipt.was_taken:
            log.info("published a ruling", extra={**_context(ruling, url), "says": event.tag("alt")})
            self._is_oldests_turn[url] = not self._is_oldests_turn[url]
            self._pause(ruling, url, math.inf)
            self._tasks.create_task(self._read_back(ruling, event, sender))
        elif self._work_would_help(ruling, url):
            log.info("a relay demands work", extra=_context(ruling, url))
            if self._event_for(ruling, url) is None:
                self._start_mining(ruling, sender)
        elif receipt and _is_final(receipt, delivery):
            delivery.state = "refused"
            log.error("the relay refused a ruling for good", extra=_context(ruling, url))
        else:
            self._retry_later(ruling, sender)
        self._save(ruling)

    def _retry_later(self, ruling: Signed, sender: RelaySender) -> None:
        delivery = ruling.relays[sender.url]
        wait_s = backoff_s(delivery.attempts, sender.spacing_s, _LONGEST_WAIT_S)
        delivery.retry_at = self._clock() + wait_s
        self._pause(ruling, sender.url, wait_s)
        log.warning("a ruling will be sent again", extra=_context(ruling, sender.url))

    def _pause(self, ruling: Signed, url: str, for_s: float) -> None:
        self._paused_until[ruling.event.id, url] = asyncio.get_running_loop().time() + for_s

    async def _read_back(self, ruling: Signed, event: Event, sender: RelaySender) -> None:
        is_there = await sender.read_back(event)
        url, delivery = sender.url, ruling.relays[sender.url]
        self._pause(ruling, url, 0)
        if is_there is not None:
            self._memory.note_read_back(url, was_there=is_there)
        if is_there:
            delivery.state = "accepted"
            now = self._clock()
            archive.append(self._store, [Held(event, None, floor_ms(now))], now, Occasion())
        elif is_there is None:  # It becomes evidence when the watcher finds it.
            delivery.state, delivery.message = "accepted", "it answered OK, but would not be read"
            log.warning("cannot read a ruling back", extra=_context(ruling, url))
        else:
            delivery.swallowed += 1
            delivery.message = SWALLOWED
            if delivery.swallowed >= MAX_SWALLOWED:
                delivery.state = "refused"
            log.error("the relay swallowed a ruling", extra=_context(ruling, url))
        self._save(ruling)

    def _work_would_help(self, ruling: Signed, url: str) -> bool:
        """Whether the relay's last answer demands more work than it was sent, and no more than we give."""
        bits = demanded_bits(ruling.relays[url].message)
        return bits > committed_work(ruling.sent_to(url)) and self._memory.will_mine(bits)

    def _start_mining(self, ruling: Signed, sender: RelaySender) -> None:
        """A relay waits for one copy at a time, and shares it only with relays that demand the same."""
        bits = self._memory.bits_for(sender.url)
        waiting = self._mining.setdefault((ruling.event.id, bits), [])
        waiting.append(sender)
        if len(waiting) == 1:
            self._tasks.create_task(self._mine(ruling, bits))

    async def _mine(self, ruling: Signed, bits: int) -> None:
        waiting = self._mining[ruling.event.id, bits]
        date = max(int(self._clock()), ruling.event.created_at)  # An earlier date may be before it was due.
        try:
            ruling.copies.append(await miner.mined_copy(self._signer, ruling.event, date, bits))
        except miner.MiningFailed as error:
            for sender in waiting:
                ruling.relays[sender.url].attempts += 1
                ruling.relays[sender.url].message = str(error)
                self._retry_later(ruling, sender)
        self._save(ruling, has_new_copy=True)
        for sender in self._mining.pop((ruling.event.id, bits)):
            sender.on_change()

    def _save(self, ruling: Signed, *, has_new_copy: bool = False) -> None:
        self._confirm_lock()  # Mining and reading back take long, and a successor's record must stand.
        outbox.update(self._store, ruling, has_new_copy=has_new_copy)
        if ruling.is_pending:
            self._unsent[ruling.event.id] = ruling
            return
        self._unsent.pop(ruling.event.id, None)
        for url in ruling.relays:
            self._paused_until.pop((ruling.event.id, url), None)


def _context(ruling: Signed, url: str) -> dict[str, str]:
    context = {"game": ruling.game, "relay": url, "ruling": ruling.sent_to(url).id}
    reason = ruling.relays[url].message
    return {**context, "reason": reason} if reason else context


def _was_accepted(ruling: Signed) -> bool:
    return any(delivery.state == "accepted" for delivery in ruling.relays.values())


def _is_final(receipt: Receipt, delivery: Delivery) -> bool:
    passing = receipt.prefix in ("rate-limited", "error")
    return receipt.is_permanent or (not passing and delivery.attempts >= MAX_REFUSALS)
