"""Trying again after a failure, a little later each time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple, NoReturn


def backoff_s(failures: int, first_s: float, most_s: float) -> float:
    """The wait after this many failures in a row."""
    return float(min(first_s * 2 ** min(failures - 1, 30), most_s))


class Restarts(NamedTuple):
    """How long to wait before something that has ended is started again."""

    first_wait_s: float
    longest_wait_s: float
    steady_after_s: float
    """A run that lasted this long ends the row of failures."""


async def keep_restarting(run: Callable[[], Awaitable[None]], restarts: Restarts) -> NoReturn:
    """Call `run` again whenever it returns. An exception ends the loop, so `run` catches what it expects."""
    clock = asyncio.get_running_loop().time
    failures = 0
    while True:
        began_at = clock()
        await run()
        was_steady = clock() - began_at > restarts.steady_after_s
        failures = 1 if was_steady else failures + 1
        await asyncio.sleep(backoff_s(failures, restarts.first_wait_s, restarts.longest_wait_s))
