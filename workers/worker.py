"""A warm RQ worker. It runs jobs in its own process, since forking would cost more than most jobs do."""

import logging
import time
from contextvars import ContextVar

import redis
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import JobTimeoutException

from workers import jobs, ratings
from workers.queue import WORKER_TTL_S, Queues
from workers.store import Store

log = logging.getLogger(__name__)

JOB_TIMEOUT_S = 60
_BEAT_EVERY_S = 4.9  # Just under the time for which an idle worker waits for a job.
_store: ContextVar[Store] = ContextVar("store")


def judge(games: list[str]) -> None:
    jobs.judge_games(_store.get(), games, time.time)


def rate() -> None:
    ratings.catch_up(_store.get(), time.time())


class _Worker(SimpleWorker):
    """RQ's record of a running job takes longer to write than a match to judge. The looks are our record."""

    def execute_job(self, job: Job, queue: Queue) -> None:
        try:
            with self.death_penalty_class(JOB_TIMEOUT_S, JobTimeoutException):
                job.perform()
        except (redis.ConnectionError, redis.TimeoutError):
            log.warning("lost Redis during a job")
            raise StopRequested from None
        except Exception:
            log.exception("a job failed", extra={"job": job.description})
        with self.connection.pipeline() as pipeline:
            pipeline.lrem(queue.intermediate_queue_key, 1, job.id)
            pipeline.delete(job.key)
            pipeline.execute()

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """RQ would send three for each job, one of them before it begins."""
        if self.last_heartbeat is None or abs(time.time() - self.last_heartbeat.timestamp()) >= _BEAT_EVERY_S:
            super().heartbeat(timeout, pipeline)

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
