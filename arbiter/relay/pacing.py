"""How often one relay may be published to.

A relay has one *slot*. Publishing uses it, and it is free again a spacing after the relay's answer,
as only then do we know that the relay has had the event. If we send at 0.0 s and the answer comes at
0.4 s, the next event goes at 3.4 s.
"""

import asyncio
import math
from collections.abc import Iterable

from arbiter.errors import ArbiterError
from arbiter.relay.urls import is_loopback

SPACING_S = 3.0
"""The protocol's least time between two publishes on one relay."""


def check_pace(spacing_s: float, urls: Iterable[str]) -> None:
    if not 0 <= spacing_s <= SPACING_S:
        raise ArbiterError(f"--pace must be from 0 to {SPACING_S:g} seconds")
    if spacing_s < SPACING_S and not all(map(is_loopback, urls)):
        raise ArbiterError(f"--pace is only for relays on this machine: others ask for {SPACING_S:g} s")


class Slot:
    """It goes by the event loop's monotonic clock, so setting the time of day cannot free or block it."""

    def __init__(self) -> None:
        self._free_at = -math.inf

    def block_for(self, duration_s: float) -> None:
        self._free_at = asyncio.get_running_loop().time() + duration_s

    def free_in_s(self) -> float:
        """Negative if it has been free for that long."""
        return self._free_at - asyncio.get_running_loop().time()

    async def until_free(self) -> None:
        wait_s = self.free_in_s()
        if wait_s > 0:
            await asyncio.sleep(wait_s)
