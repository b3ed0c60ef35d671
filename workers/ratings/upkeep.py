"""The job that keeps the ladders and the feed current.

It works in rounds: take the set of changed games, take them in, and level the ladders. What changes
meanwhile waits for the next round, so a round always ends, and a flood of results makes few replays.
"""

import time
from contextlib import suppress
from itertools import islice

from redis import WatchError

from workers.ratings import intake
from workers.ratings.replay import Replay
from workers.ratings.state import FROM_SCRATCH, Work, commit
from workers.store import Store, redis_keys
from workers.store.ratings import rating_keys

BUDGET_S = 1
UNFINISHED = "ratings"
"""It stands in the set of changed games during a round, so that whoever sees that set calls again."""


def catch_up(store: Store, now: float) -> None:
    """Work for about a second. More is left to do for as long as `redis_keys.CHANGED` is not empty."""
    stop_at = time.monotonic() + BUDGET_S
    with suppress(WatchError):  # Another job is at it.
        while commit(store, _step, now) and time.monotonic() < stop_at:
            pass


def rebuild(store: Store, now: float) -> None:
    """Remake everything from the stored verdicts. Readers keep the old ladders until the new are whole."""
    for step in (_start_over, _step_in_round):
        more = True
        while more:
            with suppress(WatchError):
                more = commit(store, step, now)
    catch_up(store, now)


def _step(work: Work) -> bool:
    return _step_in_round(work) or _next_round(work)


def _step_in_round(work: Work) -> bool:
    return intake.take_in(work) or any(Replay(work, game).step() for game in work.state.ladders)


def _next_round(work: Work) -> bool:
    if set(work.store.redis.srandmember(redis_keys.CHANGED, 2)) - {UNFINISHED}:
        work.writes.rename(redis_keys.CHANGED, rating_keys.TAKEN).srem(rating_keys.TAKEN, UNFINISHED).sadd(
            redis_keys.CHANGED, UNFINISHED
        )
        return True
    if all(progress.is_level for progress in work.state.ladders.values()):
        work.writes.srem(redis_keys.CHANGED, UNFINISHED)
    return False


def _start_over(work: Work) -> bool:
    for game, progress in work.state.ladders.items():
        work.writes.unlink(rating_keys.RESULTS + game, rating_keys.RESULT_ORDER + game)
        progress.mark_stale(FROM_SCRATCH)
    openings = work.store.redis.scan_iter(f"{rating_keys.OPENINGS}*", count=5000)
    while names := list(islice(openings, 1000)):
        work.writes.unlink(*names)
    work.writes.sunionstore(rating_keys.TAKEN, [redis_keys.GAMES]).sadd(redis_keys.CHANGED, UNFINISHED)
    return False
