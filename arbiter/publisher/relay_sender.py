"""One relay's connection for publishing, and its slot: one event at a time, with the spacing between."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from arbiter.errors import first_of
from arbiter.keys import Key
from arbiter.relay.connection import ANSWER_TIMEOUT_S, Connection, Receipt, Refused, connect
from arbiter.relay.pacing import Slot
from arbiter.relay.socket import Dial, RelayError
from arbiter.retry import Restarts, backoff_s, keep_restarting
from engine.events import Event
from engine.relay_urls import public_name

log = logging.getLogger(__name__)

_PROBE_EVERY_S = 20  # So that a dead connection is found before a ruling needs it.
_RECONNECTS = Restarts(first_wait_s=0.5, longest_wait_s=16, steady_after_s=30)
_READ_BACK_AFTER_S = (1, 2, 4, 8)
"""The wait before each try. The first lets a relay finish storing, and keeps clear of the race."""
_LONGEST_RATE_LIMIT_WAIT_S = 120

OnReceipt = Callable[[Receipt | None], None]
"""Gets None if the relay never answered."""


class _Outgoing(NamedTuple):
    event: Event
    on_receipt: OnReceipt


class RelaySender:
    """It has no queue: the publisher chooses what to `send` only once the sender `is_free`."""

    def __init__(
        self,
        url: str,
        signer: Key,
        spacing_s: float,
        on_change: Callable[[], None],
        clock: Callable[[], float],
        dial: Dial,
    ) -> None:
        self.url, self.spacing_s, self.on_change = public_name(url), spacing_s, on_change
        self._dialled_url, self._signer = url, signer
        self._connection: Connection | None = None
        self._slot = Slot()
        self._clock, self._dial = clock, dial
        self._outgoing: _Outgoing | None = None
        self._has_outgoing = asyncio.Event()
        self._rate_limits = 0
        self._last_failure: str | None = None

    @property
    def connected(self) -> bool:
        return self._connection is not None

    def free_in_s(self) -> float:
        return self._slot.free_in_s()

    def is_free(self) -> bool:
        return self.connected and self._outgoing is None and self.free_in_s() <= 0

    def send(self, event: Event, on_receipt: OnReceipt) -> None:
        self._outgoing = _Outgoing(event, on_receipt)
        self._has_outgoing.set()

    async def read_back(self, event: Event) -> bool | None:
        """Whether the relay serves an event that it said it took, or None if it would not be read."""
        for wait_s in _READ_BACK_AFTER_S:
            await asyncio.sleep(wait_s)
            if self._connection:
                with suppress(RelayError, TimeoutError):
                    async with asyncio.timeout(ANSWER_TIMEOUT_S):
                        return await self._connection.serves(event)
        return None

    async def run(self) -> None:
        self._slot.block_for(self.spacing_s)  # An earlier publisher may have used it just now.
        await keep_restarting(self._connect_and_serve, _RECONNECTS)

    async def _connect_and_serve(self) -> None:
        try:
            async with connect(
                self._dialled_url, self._signer, dial=self._dial, clock=self._clock
            ) as connection:
                await self._serve(connection)
        except* RelayError as errors:
            reason = str(first_of(errors))
            if reason != self._last_failure:
                log.warning("cannot publish; reconnecting", extra={"relay": self.url, "reason": reason})
            self._last_failure = reason

    async def _serve(self, connection: Connection) -> None:
        self._connection = connection
        self.on_change()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(connection.until_lost())
                tasks.create_task(_keep_probing(connection))
                while True:
                    await self._has_outgoing.wait()
                    assert self._outgoing
                    await self._slot.until_free()
                    self._finish(await connection.publish(self._outgoing.event))
        finally:
            self._connection = None
            if self._outgoing:
                self._finish(None)

    def _finish(self, receipt: Receipt | None) -> None:
        """Block the slot for a spacing, which doubles with each `rate-limited` in a row."""
        assert self._outgoing
        on_receipt = self._outgoing.on_receipt
        self._outgoing = None
        self._has_outgoing.clear()
        if receipt and receipt.prefix == "rate-limited":
            self._rate_limits += 1
        elif receipt and receipt.was_taken:
            self._rate_limits = 0
        self._slot.block_for(backoff_s(self._rate_limits + 1, self.spacing_s, _LONGEST_RATE_LIMIT_WAIT_S))
        on_receipt(receipt)
        self.on_change()


async def _keep_probing(connection: Connection) -> None:
    """The first probe also signs in, if the relay offers that, so that a ruling need not."""
    while True:
        with suppress(Refused):  # A refusal is an answer too.
            await connection.probe()
        await asyncio.sleep(_PROBE_EVERY_S)
