"""What we remember of each relay: its last refusal, whether it swallows, and its demand for work."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from arbiter.relay.connection import Receipt, reason_prefix
from arbiter.settings import Settings
from engine.events import Event, committed_work
from engine.evidence import DAY_S
from workers.store import Store, relay_answers
from workers.store.relay_answers import RelayAnswers

DEMAND_LASTS_S = DAY_S
"""A relay never says that it has stopped demanding work, so after this long we try it without."""


def demanded_bits(message: str) -> int:
    """From `pow: 12 bits needed` or `pow: difficulty 8 is less than 12`. It is 0 for any other answer."""
    if reason_prefix(message) != "pow":
        return 0
    numbers = [int(digits) for digits in re.findall(r"(?<![\w-])[0-9]{1,3}\b", message)]
    return max((number for number in numbers if number <= 256), default=0)


def first_with_work(events: Iterable[Event], bits: int) -> Event | None:
    return next((event for event in events if committed_work(event) >= bits), None)


class RelayMemory:
    def __init__(self, store: Store, settings: Settings, clock: Callable[[], float]) -> None:
        self._store, self._settings, self._clock = store, settings, clock
        self._answers = relay_answers.by_relay(store)

    def bits_for(self, url: str) -> int:
        """The work that an event needs before it is sent there.

        A relay that demands more than our limit still gets each ruling, as some demand it only at times.
        """
        answers = self._of(url)
        is_current = self._clock() - answers.work_demanded_at < DEMAND_LASTS_S
        will_meet = is_current and self.will_mine(answers.work_bits)
        return max(self._settings.work_bits, answers.work_bits if will_meet else 0)

    def will_mine(self, bits: int) -> bool:
        return bits <= max(self._settings.max_work_bits, self._settings.work_bits)

    def note_demand(self, url: str, message: str) -> None:
        bits = demanded_bits(message)
        if bits:
            self._save(url, replace(self._of(url), work_bits=bits, work_demanded_at=self._clock()))

    def note_ruling_receipt(self, url: str, receipt: Receipt) -> None:
        if receipt.was_taken:
            self._save(url, replace(self._of(url), is_refusing=False))
            return
        self._save(
            url, replace(self._of(url), is_refusing=True, refusal=receipt.message, refused_at=self._clock())
        )
        self.note_demand(url, receipt.message)

    def note_read_back(self, url: str, *, was_there: bool) -> None:
        self._save(url, replace(self._of(url), swallows=not was_there))

    def _of(self, url: str) -> RelayAnswers:
        return self._answers.get(url) or RelayAnswers()

    def _save(self, url: str, answers: RelayAnswers) -> None:
        if answers != self._of(url):
            self._answers[url] = answers
            relay_answers.save(self._store, url, answers)
