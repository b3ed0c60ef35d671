"""One relay of a pool. It connects when it is needed, and again when the connection is lost.

A relay that has gone silent, or that stalls, is *left out*: the pool does not ask it while another relay
answers. Meanwhile it is probed in the background, and it is back with its first answer. One that an earlier
command found silent is *presumed silent*: it is asked, and sent our events, but is not waited for until its
first answer.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress

from arbiter.relay.connection import Connection, Receipt, Refused, Silent, Stalling
from arbiter.relay.pacing import Slot
from arbiter.relay.paging import Pager
from arbiter.relay.silences import Silences
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from engine.events import Event
from engine.relay_urls import public_name

_PUBLISH_ATTEMPTS = 3
_FIRST_PROBE_WAIT_S, _LONGEST_PROBE_WAIT_S = 1, 30
_STALL_COSTS_S = 300  # A relay that stalls answers probes all the same.

Connect = Callable[[str], AbstractAsyncContextManager[Connection]]


class PooledRelay:
    def __init__(
        self, url: str, connect: Connect, spacing_s: float, patience_s: float, silences: Silences | None
    ) -> None:
        self.url, self._dialled_url = public_name(url), url
        self.left_out_for: str | None = None
        self._patience_s = patience_s
        """How long it may owe an answer after another relay has finished. A slow one earns more."""
        self._silences = silences
        self._was_silent = bool(silences and silences.is_recent(self.url))
        self.is_presumed_silent = self._was_silent
        self._connect, self._spacing_s = connect, spacing_s
        self._stack = AsyncExitStack()
        self._open: tuple[Connection, Pager] | None = None
        self._connecting, self._publishing = asyncio.Lock(), asyncio.Lock()
        self._slot = Slot()
        self._probing: asyncio.Task[None] | None = None

    @property
    def owed_after(self) -> int | None:
        """While it owes us an answer, how many it has given. The same number twice shows a silence."""
        if self._connecting.locked() or self._open is None:
            return -1
        connection, _ = self._open
        return connection.answers if connection.owes_an_answer else None

    @asynccontextmanager
    async def use(self) -> AsyncIterator[tuple[Connection, Pager]]:
        async with self._connecting:
            if self._open is None or self._open[0].lost:
                await self._stack.aclose()
                connection = await self._stack.enter_async_context(self._connect(self._dialled_url))
                self._open = connection, Pager(connection)
            opened = self._open
        try:
            yield opened
        except RelayError as error:
            if not isinstance(error, Refused):
                opened[0].give_up(error)
            if isinstance(error, Silent | Stalling):
                self.leave_out(str(error), _STALL_COSTS_S if isinstance(error, Stalling) else 0)
            raise
        self._forget_silence()

    def _forget_silence(self) -> None:
        if self._was_silent and self._silences:
            self._was_silent = self.is_presumed_silent = False
            self._silences.forget(self.url)

    def note_silence(self, silent_s: float) -> None:
        """It has owed an answer for this long since another relay finished."""
        if self.is_presumed_silent and self._open and self._open[0].answers:
            self._forget_silence()
        if self.is_presumed_silent:  # The note is not renewed, so that it gets its full time now and then.
            self.leave_out("no answer, as a short while ago")
        elif silent_s >= self._patience_s:
            self.leave_out(f"no answer in {self._patience_s:.0f} s")
            if self._silences:
                self._was_silent = True
                self._silences.note(self.url)

    def leave_out(self, reason: str, at_least_s: float = 0) -> None:
        if self.left_out_for is None:
            self.left_out_for = reason
            self._probing = asyncio.create_task(self._probe_until_back(at_least_s))

    async def _probe_until_back(self, first_wait_s: float) -> None:
        timer, failures = asyncio.get_running_loop().time, 0
        await asyncio.sleep(first_wait_s)
        while self.left_out_for:
            asked_at = timer()
            try:
                async with self.use() as (connection, _):
                    with suppress(Refused):  # A refusal is an answer too.
                        await connection.probe()
            except RelayError:
                self.is_presumed_silent = False  # Now we know.
                failures += 1
                await asyncio.sleep(backoff_s(failures, _FIRST_PROBE_WAIT_S, _LONGEST_PROBE_WAIT_S))
            else:
                self._patience_s = max(self._patience_s, 1.5 * (timer() - asked_at))
                self.left_out_for = None

    async def publish(self, event: Event) -> Receipt:
        async with self._publishing:
            for attempt in range(1, _PUBLISH_ATTEMPTS + 1):
                await self._slot.until_free()
                connection, receipt = None, Receipt(False, "")
                try:
                    async with self.use() as (connection, _):
                        receipt = await connection.publish(event)
                except RelayError as error:
                    receipt = Receipt(False, str(error))
                    if connection is None or (isinstance(error, Silent) and not connection.answers):
                        break  # Only a connection that once worked is worth making again.
                finally:
                    if connection:  # Also if we stop waiting, since the event has gone out.
                        self._slot.block_for((1 if receipt.was_taken else attempt) * self._spacing_s)
                if receipt.was_taken or receipt.is_permanent:
                    break
        return Receipt(receipt.was_taken, receipt.message)

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
            await asyncio.wait([self._probing])
        await self._stack.aclose()
