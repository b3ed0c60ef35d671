"""Mining for the publisher: a little for every ruling, and a lot without holding up the loop.

Rulings of one second tie, and the lowest id wins (G15). An honest rival signs the first id that it gets,
so the lowest of our N ids loses to three rivals 3 times in N + 3. Winning 98 races in 100 needs N = 147.
We try 3,000, which takes about 2 ms and loses one race in a thousand.

hashlib keeps the GIL for inputs this short, so a long search in a thread would slow every ruling. It runs
in a helper process instead, which is started afresh and so has nothing of our memory, least of all the key.
"""

import asyncio
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from arbiter import mining
from arbiter.keys import Key, nonce_search
from arbiter.mining import NonceSearch
from engine.events import Event

QUICK_TRIES = 3000
LEAST_BITS = 8
"""What a quick search commits to in its `nonce` tag. Its tries all but always bring more."""
MAX_QUICK_BITS = 12


class MiningFailed(Exception):
    """The helper process could not be started, or was killed."""


def quick_nonce_tag(search: NonceSearch) -> list[str]:
    assert search.bits <= MAX_QUICK_BITS
    return search.tag(search.run(QUICK_TRIES))


async def nonce_tag(search: NonceSearch) -> list[str]:
    """Cancelling this ends the search."""
    if search.bits <= MAX_QUICK_BITS:
        return quick_nonce_tag(search)
    command = [sys.executable, "-I", "-S", mining.__file__, str(os.getpid())]
    try:
        helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise MiningFailed(f"cannot start a process to mine in: {error.strerror}") from None
    waiter = ThreadPoolExecutor(1)  # The loop's own few threads must stay free.
    try:
        output, _ = await asyncio.get_running_loop().run_in_executor(
            waiter, helper.communicate, pickle.dumps(tuple(search))
        )
    finally:
        helper.kill()
        waiter.shutdown(wait=False)
    if not output:
        raise MiningFailed(f"the mining process ended with status {helper.returncode}")
    return search.tag(int(output))


async def mined_copy(signer: Key, event: Event, created_at: int, bits: int) -> Event:
    """The same words, signed again with this much work."""
    tags = [[str(value) for value in tag] for tag in event.tags if tag[0] != "nonce"]
    search = nonce_search(signer.pubkey, event.kind, tags, event.content, created_at, bits)
    return signer.sign(event.kind, [*tags, await nonce_tag(search)], event.content, created_at)
