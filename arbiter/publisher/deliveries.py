"""Signed rulings on their way: each goes to every relay until that relay takes it or refuses for good."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from arbiter.publisher.case import Cases, decision_of, is_heavy
from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.connection import Receipt
from arbiter.retry import backoff_s
from engine import jsontext
from engine.gomoku.verdict import Verdict
from workers.store import Store, archive, outbox, verdicts
from workers.store.outbox import Delivery, Signed

log = logging.getLogger(__name__)

MAX_REFUSALS = 10
"""For a refusal that names no cause. Silence, rate limits and `error:` are retried for longer."""
GIVE_UP_AFTER_S = 7 * 86_400
_LONGEST_WAIT_S = 300


class Deliveries:
    def __init__(
        self, store: Store, cases: Cases, urls: Sequence[str], spacing_s: float, clock: Callable[[], float]
    ) -> None:
        self._store, self._urls, self._spacing_s, self._clock = store, urls, spacing_s, clock
        self._cases = cases
        self._unsent: dict[str, Signed] = {}
        for ruling in outbox.unsent(store) if urls else ():  # A dry run leaves the outbox as it is.
            self.resume(ruling)

    def add(self, ruling: Signed) -> bool:
        """Store a newly signed ruling. It must not be sent unless this succeeds."""
        ruling.relays = {url: Delivery() for url in self._urls}
        added = outbox.add(self._store, ruling)
        if added:
            self._unsent[ruling.event.id] = ruling
        return added

    def resume(self, ruling: Signed) -> Signed:
        """Take up a ruling that was signed before, for the relays that we have now."""
        if ruling.event.id in self._unsent:
            return self._unsent[ruling.event.id]
        for url in self._urls:
            ruling.relays.setdefault(url, Delivery())
        for url, delivery in ruling.relays.items():
            if delivery.state in ("pending", "dropped"):
                delivery.state = "pending" if url in self._urls else "dropped"
        self._save(ruling)
        return ruling

    def waits_for(self, url: str) -> bool:
        return any(ruling.relays[url].state == "pending" for ruling in self._unsent.values())

    def send_next(self, sender: RelaySender, now: float) -> bool:
        """Use a free slot for the most recently due ruling that this relay lacks, if it still stands."""
        waiting = [ruling for ruling in self._unsent.values() if _is_ready(ruling.relays[sender.url], now)]
        for ruling in sorted(waiting, key=lambda ruling: -ruling.due):
            if self._still_stands(ruling, now):
                self.send(ruling, sender)
                return True
            self._drop(ruling)
        return False

    def send(self, ruling: Signed, sender: RelaySender) -> None:
        sender.send(ruling.event, partial(self._note_receipt, ruling, sender.url))

    def drop_expired(self, now: float) -> None:
        """So that a relay that is gone for good does not make the outbox grow for ever."""
        for ruling in list(self._unsent.values()):
            if now - ruling.event.created_at > GIVE_UP_AFTER_S and _was_accepted(ruling):
                self._drop(ruling)

    def _still_stands(self, ruling: Signed, now: float) -> bool:
        verdict = self._latest_verdict(ruling.game, now)
        return verdict is not None and (
            verdict.ruling == ruling.event.id or decision_of(verdict) == ruling.decision
        )

    def _latest_verdict(self, game_ref: str, now: float) -> Verdict | None:
        """For a heavy match, the workers' will do: we judged it ourselves before we signed."""
        if is_heavy(self._store, game_ref):
            stored = verdicts.get(self._store, game_ref)
            return msgspec.convert(jsontext.loads(stored.json), Verdict) if stored else None
        case = self._cases.open(game_ref, now)
        return case.verdict if case else None

    def _drop(self, ruling: Signed) -> None:
        for delivery in ruling.relays.values():
            if delivery.state == "pending":
                delivery.state = "dropped"
        self._save(ruling)
        log.info("dropped a ruling that is no longer needed", extra={"game": ruling.game})

    def _note_receipt(self, ruling: Signed, url: str, receipt: Receipt | None) -> None:
        now, delivery = self._clock(), ruling.relays[url]
        delivery.attempts += 1
        delivery.message = receipt.message if receipt else "no answer"
        context = {"game": ruling.game, "relay": url, "ruling": ruling.event.id}
        if receipt and receipt.was_taken:
            delivery.state = "accepted"
            archive.file(self._store, [(ruling.event, None)], now, trusted=True)  # Now it is evidence.
            log.info("published a ruling", extra={**context, "says": ruling.event.tag("alt")})
        elif receipt and _is_final(receipt, delivery):
            delivery.state = "refused"
            log.error("the relay refused a ruling for good", extra={**context, "reason": delivery.message})
        else:
            delivery.retry_at = now + backoff_s(delivery.attempts, self._spacing_s, _LONGEST_WAIT_S)
            log.warning("a ruling will be sent again", extra={**context, "reason": delivery.message})
        self._save(ruling)

    def _save(self, ruling: Signed) -> None:
        outbox.update(self._store, ruling)
        if ruling.is_pending:
            self._unsent[ruling.event.id] = ruling
        else:
            self._unsent.pop(ruling.event.id, None)


def _is_ready(delivery: Delivery, now: float) -> bool:
    return delivery.state == "pending" and delivery.retry_at <= now


def _was_accepted(ruling: Signed) -> bool:
    return any(delivery.state == "accepted" for delivery in ruling.relays.values())


def _is_final(receipt: Receipt, delivery: Delivery) -> bool:
    passing = receipt.prefix in ("rate-limited", "error")
    return receipt.is_permanent or (not passing and delivery.attempts >= MAX_REFUSALS)
