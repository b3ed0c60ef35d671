"""A warm RQ worker. It runs jobs in its own process, since forking would cost more than most jobs do.

The queues are disposable: the store records what is still to be done, and a lost job is queued again.
So no job keeps a result or a record of failure, and a worker may stop in the middle of one.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, NoReturn

from rq import Queue, SimpleWorker, worker_registration
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from workers import jobs, ratings
from workers.queue import WORKER_TTL_S, Queues
from workers.store import Store, Unreachable

log = logging.getLogger(__name__)

_REGISTER_EVERY_S = 1

_store: ContextVar[Store] = ContextVar("store")


def judge(game_refs: list[str]) -> None:
    with _logging_failure("judge"):
        jobs.judge_games(_store.get(), game_refs, time.time)


def rate() -> None:
    with _logging_failure("rate"):
        ratings.catch_up(_store.get(), time.time())


@contextmanager
def _logging_failure(job: str) -> Iterator[None]:
    """If the exception reached RQ, it would keep the job and its traceback in Redis."""
    try:
        yield
    except Unreachable:
        log.warning("lost Redis during a job", extra={"job": job})
    except Exception:
        log.exception("a job failed", extra={"job": job})


class _Worker(SimpleWorker):
    _registered_at = 0.0

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """RQ registers a worker only once, so a Redis that has been emptied would never count it again."""
        super().heartbeat(timeout, pipeline)
        if time.monotonic() - self._registered_at >= _REGISTER_EVERY_S:
            worker_registration.register(self, pipeline)
            self._registered_at = time.monotonic()

    def request_stop(self, signum: int, frame: FrameType | None) -> NoReturn:
        """On SIGTERM or SIGINT. RQ would first finish the job in hand, and catches whatever a job raises."""
        os._exit(0)


class _Queue(Queue):
    @classmethod
    def dequeue_any(cls, *args: Any, **kwargs: Any) -> Any:
        """RQ would wait for Redis and carry on, though a Redis that restarted may not know this worker."""
        try:
            return super().dequeue_any(*args, **kwargs)
        except Unreachable:
            log.warning("lost Redis while waiting for a job")
            raise StopRequested from None


def work(store: Store, *, disputes_only: bool = False) -> None:
    """Run jobs until Redis goes away. One worker is kept for disputes alone, as RQ does not pre-empt."""
    _store.set(store)
    queues = Queues(store)
    listened = [queues.disputes] if disputes_only else [queues.disputes, queues.games]
    worker = _Worker(
        [queue.name for queue in listened],
        connection=queues.connection,
        queue_class=_Queue,
        serializer=JSONSerializer,
        worker_ttl=WORKER_TTL_S,
        default_result_ttl=0,
    )
    worker.max_connection_wait_time = 2
    try:
        worker.work(logging_level="WARNING")
    finally:
        if worker.pubsub_thread:  # RQ leaves it running if Redis is away when the worker ends.
            worker.pubsub_thread.stop()
