"""NIP-13 proof of work: trying nonces until an event's id is low enough.

An id is the SHA-256 of the serialised event. The nonce tag goes last, so all that comes before the
nonce (the *head*) is hashed once, and each try costs only the nonce and the content (the *tail*):

    [0,"<pubkey>",1800000000,4426,[["g","…"],["nonce","    4711    ","20"]],"<content>"]

This file is also a program, which the publisher runs for a long search. It must therefore import only
the standard library. It reads a `NonceSearch` and its limits as a pickled tuple, with no secret, and prints
its best `Attempt`.
"""

import hashlib
import itertools
import os
import pickle
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

_BATCH = 1000
_BATCHES_A_LANE = 10**9


class Attempt(NamedTuple):
    id: str
    nonce: int


def id_bound(bits: int) -> str:
    """An id that is lower than this has so many leading zero bits."""
    return f"{min(2 ** (256 - bits), 2**256 - 1):064x}"


class NonceSearch(NamedTuple):
    head: bytes
    tail: bytes
    bits: int
    """The leading zero bits that the id must have."""

    def tag(self, nonce: int) -> list[str]:
        return ["nonce", str(nonce), str(self.bits)]

    def run(self, least_tries: int = 0) -> int:
        """The nonce with the lowest id, once that has enough bits and so many have been tried."""
        return self.best_of(least_tries).nonce

    def best_of(self, least_tries: int) -> Attempt:
        bound, batches = id_bound(self.bits), enumerate(self.batches(), 1)
        return next(best for count, best in batches if best.id < bound and count * _BATCH >= least_tries)

    def batches(self, lane: int = 0) -> Iterator[Attempt]:
        """After each thousand tries, the lowest id so far. No two lanes try the same nonce."""
        after_head = hashlib.sha256(self.head)
        endings = [b"%03d%b" % (units, self.tail) for units in range(_BATCH)]
        lowest_id, best_nonce = b"\xff" * 33, 0
        for thousands in itertools.count(lane * _BATCHES_A_LANE + 1):
            start = after_head.copy()
            start.update(b"%d" % thousands)
            for ending in endings:
                attempt = start.copy()
                attempt.update(ending)
                event_id = attempt.digest()
                if event_id < lowest_id:
                    lowest_id, best_nonce = event_id, thousands * _BATCH + int(ending[:3])
            yield Attempt(lowest_id.hex(), best_nonce)


def _main() -> None:
    parent = int(sys.argv[1])
    search, lane, bound, stop_at, niceness = pickle.load(sys.stdin.buffer)
    os.nice(niceness)
    for best in NonceSearch(*search).batches(lane):
        if best.id < bound or time.monotonic() >= stop_at:
            sys.stdout.write(f"{best.id} {best.nonce}")
            return
        if os.getppid() != parent:  # It was killed, and nobody wants the answer.
            return


if __name__ == "__main__":
    _main()
