"""NIP-13 proof of work: trying nonces until an event's id is low enough.

An id is the SHA-256 of the serialised event. The nonce tag goes last, so all that comes before the
nonce (the *head*) is hashed once, and each try costs only the nonce and the content (the *tail*):

    [0,"<pubkey>",1800000000,4426,[["g","…"],["nonce","    4711    ","20"]],"<content>"]

This file is also a program, which the publisher runs for a long search. It must therefore import only
the standard library. It reads a `NonceSearch` as a pickled tuple, with no secret, and prints the nonce.
"""

import hashlib
import itertools
import os
import pickle
import sys
from collections.abc import Iterator
from typing import NamedTuple

_BATCH = 1000


class NonceSearch(NamedTuple):
    head: bytes
    tail: bytes
    bits: int
    """The leading zero bits that the id must have."""

    def tag(self, nonce: int) -> list[str]:
        return ["nonce", str(nonce), str(self.bits)]

    def run(self, least_tries: int = 0) -> int:
        """The nonce with the lowest id, once that has enough bits and so many have been tried."""
        return next(nonce for nonce in self.batches(least_tries) if nonce is not None)

    def batches(self, least_tries: int = 0) -> Iterator[int | None]:
        """After each thousand tries, the answer if there is one yet."""
        after_head = hashlib.sha256(self.head)
        endings = [b"%03d%b" % (units, self.tail) for units in range(_BATCH)]
        highest_id = (2 ** (256 - self.bits) - 1).to_bytes(32)
        lowest_id, best_nonce = b"\xff" * 33, 0
        for thousands in itertools.count(1):
            start = after_head.copy()
            start.update(b"%d" % thousands)
            for ending in endings:
                attempt = start.copy()
                attempt.update(ending)
                event_id = attempt.digest()
                if event_id < lowest_id:
                    lowest_id, best_nonce = event_id, thousands * _BATCH + int(ending[:3])
            is_done = lowest_id <= highest_id and thousands * _BATCH >= least_tries
            yield best_nonce if is_done else None


def _main() -> None:
    os.nice(5)  # The service's other processes have deadlines of milliseconds.
    parent = int(sys.argv[1])
    for nonce in NonceSearch(*pickle.load(sys.stdin.buffer)).batches():
        if nonce is not None:
            sys.stdout.write(str(nonce))
            return
        if os.getppid() != parent:  # It was killed, and nobody wants the answer.
            return


if __name__ == "__main__":
    _main()
