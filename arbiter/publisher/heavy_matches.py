"""Ruling on matches so large that judging one would hold up the publisher's loop.

They are examined in a thread, one at a time, in the order in which their turns came. The slot that was
free at a match's turn has usually gone to another by then, so one that is ready *claims* the next slot.
The loop leaves that slot alone, and the match is examined again and signed.
"""

import asyncio
from collections.abc import Awaitable, Callable

from arbiter.publisher.ruling_queue import QueueTurn


class HeavyMatches:
    def __init__(self, spacing_s: float) -> None:
        self._spacing_s = spacing_s
        self._turns: asyncio.Queue[QueueTurn] = asyncio.Queue()
        self._in_line: set[str] = set()
        self._slot_is_free = asyncio.Event()
        self.has_claim = False

    def add(self, turn: QueueTurn) -> None:
        if turn.due.game not in self._in_line:
            self._in_line.add(turn.due.game)
            self._turns.put_nowait(turn)

    async def run(self, rule_on: Callable[[QueueTurn], Awaitable[bool]]) -> None:
        """`rule_on` returns whether it used a slot."""
        while True:
            turn = await self._turns.get()
            if await rule_on(turn):
                await asyncio.sleep(1.5 * self._spacing_s)  # The next slot is for the other matches.
            self._in_line.remove(turn.due.game)

    async def claim_slot(self) -> None:
        """The claim stands until `has_claim` is cleared."""
        self.has_claim = True
        self._slot_is_free.clear()
        await self._slot_is_free.wait()

    def offer_slot(self) -> None:
        self._slot_is_free.set()
