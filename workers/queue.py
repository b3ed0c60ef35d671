"""The RQ queues, and the sweep that fills them.

The queues are disposable. The store knows when each game is next to be judged, and forgets that only
once its verdict is written, so a lost job is simply queued again.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from rq import Queue, Worker
from rq.serializers import JSONSerializer
from rq.worker import BaseWorker

from workers import ratings
from workers.bus import WAKE_UPS, Bus, BusLost
from workers.store import Store, judging

DISPUTES, GAMES, REVIEWS = "arbiter2-disputes", "arbiter2-games", "arbiter2-reviews"
WORKER_TTL_S = 20
"""An idle RQ worker sends a heartbeat 15 s before this is up."""

_URGENT = "arbiter2:urgent:"
_SWEEP_EVERY_S = 0.05
_RATE_EVERY_S, _RATE_AT_LEAST_EVERY_S = 0.5, 30
_REVISE_EVERY_S = 2  # A job works for 1 s. At the pace above, a long revision would freeze the ladders.
_JOB_TTL_S = 600  # So that the job of a killed worker leaves nothing behind.
_JOB_TIMEOUT_S = 60
_BATCH = 50
_QUEUED_BATCHES = 4  # Enough to keep the workers busy, and so few that none waits out its lease.


class Queues:
    def __init__(self, store: Store, bus: Bus) -> None:
        self._store, self.bus = store, bus
        self._rated_at = self.busy_at = 0.0
        self.connection = bus.redis
        self.disputes = Queue(DISPUTES, self.connection, serializer=JSONSerializer)
        self.games = Queue(GAMES, self.connection, serializer=JSONSerializer)
        self.reviews = Queue(REVIEWS, self.connection, serializer=JSONSerializer)

    def judge_at_once(self, game_refs: list[str], now: float) -> None:
        """For games in which somebody waits for a ruling. The sweep brings the heavy ones, and any lost."""
        with suppress(BusLost):
            urgent = self._without_urgent_job(judging.light_games(self._store, game_refs))
            for start in range(0, len(urgent), _BATCH):
                _enqueue(self.disputes, "judge", urgent[start : start + _BATCH])
            self.bus.send(WAKE_UPS, *urgent[-1:])  # So that the publisher starts on it beside the worker.

    def note_job_begun(self, game_refs: list[str]) -> None:
        self.connection.delete(*(_URGENT + game_ref for game_ref in game_refs))

    def _without_urgent_job(self, game_refs: list[str]) -> list[str]:
        """One job waits for a game at most, however many results a stranger sends."""
        pipeline = self.connection.pipeline(transaction=False)
        for game_ref in game_refs:
            pipeline.set(_URGENT + game_ref, "", nx=True, ex=judging.JOB_LEASE_S)
        return [game_ref for game_ref, is_new in zip(game_refs, pipeline.execute(), strict=True) if is_new]

    def sweep(self, now: float) -> None:
        queued = self.games.count
        while queued < _QUEUED_BATCHES:
            game_refs = judging.take_due_games(self._store, now, _BATCH)
            if not game_refs:
                break
            _enqueue(self.games, "judge", game_refs)
            queued += 1
        # Ratings are for fun, so they give way to judging, though not for ever.
        self.busy_at = now if queued else self.busy_at
        is_calm = now - self.busy_at >= _RATE_EVERY_S
        waited_s = now - self._rated_at
        if waited_s >= (_RATE_EVERY_S if is_calm else _RATE_AT_LEAST_EVERY_S) or (
            waited_s >= _REVISE_EVERY_S and queued <= _QUEUED_BATCHES and ratings.is_in_a_round(self._store)
        ):
            self._rated_at = now
            if ratings.is_due(self._store, now):
                _enqueue(self.games, "rate")

    async def keep_sweeping(self, clock: Callable[[], float]) -> None:
        while True:
            self.sweep(clock())
            await asyncio.sleep(_SWEEP_EVERY_S)

    def live_workers(self) -> list[BaseWorker]:
        """RQ remembers a killed worker for over a minute, so we go by its last heartbeat."""
        now = datetime.now(UTC)
        return [
            worker
            for worker in Worker.all(queue=self.disputes, serializer=JSONSerializer)
            if worker.last_heartbeat and (now - worker.last_heartbeat).total_seconds() < WORKER_TTL_S
        ]


def _enqueue(queue: Queue, job: str, *args: object) -> None:
    queue.enqueue_call(
        f"workers.worker.{job}",
        args,
        ttl=_JOB_TTL_S,
        failure_ttl=_JOB_TTL_S,
        description=job,
        timeout=_JOB_TIMEOUT_S,
    )
