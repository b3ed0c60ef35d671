"""Winning a tie. Rulings of one second tie, and the lowest id wins (G13, G15).

Every ruling gets a quick search, which beats rivals that do not mine. A *sprint* is a longer search, in
helper processes, while the ruling's second runs. There are two reasons for one:

- A rival's correct ruling is already there, with a lower id. We mine until the second ends, and send ours
  only if it is lower. Any other ruling may take the slot meanwhile.
- Rivals have mined in recent races. A relay takes one ruling from us in 3 s, so we cannot answer theirs after
  sending ours. We therefore mine first, and keep the slot. That costs under a second, and not the date.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

from arbiter.mining import Attempt, NonceSearch, id_bound
from arbiter.publisher import miner
from arbiter.publisher.ruling_queue import QueueTurn
from engine.gomoku.verdict import Verdict

log = logging.getLogger(__name__)

_RACES_REMEMBERED = 20
_MINED_BITS = 11  # One id in 2,000 has so many by luck.
_LEAD_BITS = 5
_LEAST_SPRINT_S = 0.4
"""Before any rival has ruled. A dispute that comes as its second ends would otherwise be all but lost."""
_SHORTEST_USEFUL_S = 0.05  # Starting the helpers takes about half of that.
_TIME_TO_SEND_S = 0.02
_REST_S = 3  # Between sprints against rulings that are there. Anyone can make those, to keep us mining.


@dataclass
class Sprint:
    turn: QueueTurn
    second: int
    search: NonceSearch
    best: Attempt
    keeps_slot: bool
    round_number: int


class Ties:
    def __init__(self, pubkey: str, clock: Callable[[], float], on_finished: Callable[[], None]) -> None:
        self._pubkey, self._clock, self._on_finished = pubkey, clock, on_finished
        self._rivals_bits: dict[str, int] = {}
        """By recent race, the most leading zero bits of a rival's correct ruling."""
        self._last: Sprint | None = None
        self._running: asyncio.Task[None] | None = None
        self._rests_until = -math.inf

    def note_race(self, verdict: Verdict) -> None:
        ids = [each.id for each in verdict.rulings if each.grade == "right" and each.author != self._pubkey]
        self._rivals_bits[verdict.id] = 256 - int(min(ids, default="f" * 64), 16).bit_length()
        if len(self._rivals_bits) > _RACES_REMEMBERED:
            del self._rivals_bits[next(iter(self._rivals_bits))]

    @property
    def is_sprinting(self) -> bool:
        return self._running is not None

    @property
    def keeps_slot(self) -> bool:
        return self.is_sprinting and self._last is not None and self._last.keeps_slot

    def take_finished(self) -> Sprint | None:
        if self._running is None or not self._running.done():
            return None
        finished, self._running = self._running, None
        finished.result()
        return self._last

    def stop(self) -> None:
        if self._running:
            self._running.cancel()
            self._running = None

    def nonce_tag(
        self, turn: QueueTurn, search: NonceSearch, second: int, rival_id: str | None, *, may_sprint: bool
    ) -> list[str] | None:
        """The tag to sign with now. None if a sprint has to come first, or the rival cannot be beaten."""
        last = self._last
        has_sprinted = (
            last is not None and last.turn.due.game == turn.due.game and abs(second - last.second) <= 2
        )
        best = last.best if last and last.search == search else search.best_of(miner.QUICK_TRIES)
        is_beaten = rival_id is not None and rival_id < best.id
        bound = min(
            filter(None, [rival_id, None if has_sprinted else self._bound_for_miners()]), default=None
        )
        if bound is None or best.id < bound:
            return search.tag(best.nonce)

        duration_s = second + 1 - _TIME_TO_SEND_S - self._clock()
        if rival_id is None:
            duration_s = max(duration_s, _LEAST_SPRINT_S)
        moment = asyncio.get_running_loop().time()
        must_rest = is_beaten and (self.is_sprinting or (moment < self._rests_until and not has_sprinted))
        if not may_sprint or must_rest or duration_s < _SHORTEST_USEFUL_S:
            return None if is_beaten else search.tag(best.nonce)
        if is_beaten:
            self._rests_until = moment + _REST_S
        self.stop()
        round_number = last.round_number + 1 if last and last.search == search else 0
        self._last = Sprint(turn, second, search, best, not is_beaten, round_number)
        self._running = asyncio.create_task(_run(self._last, bound, duration_s))
        self._running.add_done_callback(lambda _: self._on_finished())
        return None

    def _bound_for_miners(self) -> str | None:
        bits = max(self._rivals_bits.values(), default=0)
        return id_bound(min(bits + _LEAD_BITS, 256)) if bits >= _MINED_BITS else None


async def _run(sprint: Sprint, bound: str, duration_s: float) -> None:
    try:
        found = await miner.sprint(sprint.search, bound, duration_s, sprint.round_number)
    except miner.MiningFailed as error:
        log.warning("cannot mine for a race", extra={"reason": str(error)})
    else:
        sprint.best = min(sprint.best, found)
