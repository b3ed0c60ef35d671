"""A warm RQ worker. It runs jobs in its own process, since forking would cost more than most jobs do."""

import time
from contextvars import ContextVar

from rq import SimpleWorker
from rq.serializers import JSONSerializer

from workers import jobs, ratings
from workers.queue import WORKER_TTL_S, Queues
from workers.store import Store

_store: ContextVar[Store] = ContextVar("store")


def judge(games: list[str]) -> None:
    jobs.judge_games(_store.get(), games, time.time)


def rate() -> None:
    ratings.catch_up(_store.get(), time.time())


class _Worker(SimpleWorker):
    def _install_signal_handlers(self) -> None:
        """RQ would finish the job in hand first. A lost job heals itself, so stopping at once is safe."""


def work(store: Store, *, disputes_only: bool = False) -> None:
    """Run jobs until Redis goes away. One worker is kept for disputes alone, as RQ does not pre-empt."""
    _store.set(store)
    queues = Queues(store)
    listened = [queues.disputes] if disputes_only else [queues.disputes, queues.games]
    worker = _Worker(
        listened, connection=queues.connection, serializer=JSONSerializer, worker_ttl=WORKER_TTL_S
    )
    worker.max_connection_wait_time = 2
    worker.work(logging_level="WARNING")
