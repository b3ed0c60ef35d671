"""Mining for the publisher: a little for every ruling, and a lot without holding up the loop.

Rulings of one second tie, and the lowest id wins (G15). An honest rival signs the first id that it gets,
so the lowest of our N ids loses to three rivals 3 times in N + 3. Winning 98 races in 100 needs N = 147.
We try 3,000, which takes about 2 ms and loses one race in a thousand.

hashlib keeps the GIL for inputs this short, so a long search in a thread would slow every ruling. It runs
in a helper process instead, which is started afresh and so has nothing of our memory, least of all the key.
"""

import asyncio
import math
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from arbiter import mining
from arbiter.keys import Key, nonce_search
from arbiter.mining import Attempt, NonceSearch, id_bound
from engine.events import Event

QUICK_TRIES = 3000
LEAST_BITS = 8
"""What a quick search commits to in its `nonce` tag. Its tries all but always bring more."""
MAX_QUICK_BITS = 12
_NICENESS = 5  # The service's other processes have deadlines of milliseconds. So does a sprint.
_SPRINT_LANES = min(os.cpu_count() or 1, 4)


class MiningFailed(Exception):
    """The helper process could not be started, or was killed."""


def quick_nonce_tag(search: NonceSearch) -> list[str]:
    assert search.bits <= MAX_QUICK_BITS
    return search.tag(search.run(QUICK_TRIES))


async def nonce_tag(search: NonceSearch) -> list[str]:
    """Cancelling this ends the search."""
    if search.bits <= MAX_QUICK_BITS:
        return quick_nonce_tag(search)
    found = await _in_helper(search, 0, id_bound(search.bits), math.inf, _NICENESS)
    return search.tag(found.nonce)


async def sprint(search: NonceSearch, bound: str, duration_s: float, round_number: int) -> Attempt:
    """The best that several cores find in this time. An id below `bound` ends it early."""
    stop_at, first_lane = time.monotonic() + duration_s, 1 + round_number * _SPRINT_LANES
    lanes = range(first_lane, first_lane + _SPRINT_LANES)
    helpers = [asyncio.create_task(_in_helper(search, lane, bound, stop_at, 0)) for lane in lanes]
    try:
        await asyncio.wait(helpers, return_when=asyncio.FIRST_COMPLETED)
        found = [helper.result() for helper in helpers if helper.done()]
        return min(found) if min(found).id < bound else min(await asyncio.gather(*helpers))
    finally:
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)


async def _in_helper(search: NonceSearch, lane: int, bound: str, stop_at: float, niceness: int) -> Attempt:
    command = [sys.executable, "-I", "-S", mining.__file__, str(os.getpid())]
    try:
        helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise MiningFailed(f"cannot start a process to mine in: {error.strerror}") from None
    waiter = ThreadPoolExecutor(1)  # The loop's own few threads must stay free.
    try:
        order = pickle.dumps((tuple(search), lane, bound, stop_at, niceness))
        output, _ = await asyncio.get_running_loop().run_in_executor(waiter, helper.communicate, order)
    finally:
        helper.kill()
        waiter.shutdown(wait=False)
    if not output:
        raise MiningFailed(f"the mining process ended with status {helper.returncode}")
    event_id, nonce = output.decode().split()
    return Attempt(event_id, int(nonce))


async def mined_copy(signer: Key, event: Event, created_at: int, bits: int) -> Event:
    """The same words, signed again with this much work."""
    tags = [[str(value) for value in tag] for tag in event.tags if tag[0] != "nonce"]
    search = nonce_search(signer.pubkey, event.kind, tags, event.content, created_at, bits)
    return signer.sign(event.kind, [*tags, await nonce_tag(search)], event.content, created_at)
