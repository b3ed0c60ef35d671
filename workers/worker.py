"""A warm RQ worker. It runs jobs in its own process, since forking would cost more than most jobs do.

The queues are disposable: the store records what is still to be done, and a lost job is queued again.
So no job keeps a result or a record of failure, and a worker may stop in the middle of one.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from types import FrameType
from typing import Any, NoReturn

from rq import Queue, SimpleWorker, worker_registration
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from workers import jobs, ratings, reviews
from workers.bus import READ_REQUESTS, WAKE_UPS, Bus, BusLost, ReadRequest
from workers.queue import WORKER_TTL_S, Queues
from workers.store import Store, StoreLost

log = logging.getLogger(__name__)

_REGISTER_EVERY_S = 1

_connections: ContextVar[tuple[Store, Bus, Queues]] = ContextVar("connections")


def judge(game_refs: list[str]) -> None:
    with _logging_failure("judge"):
        store, bus, queues = _connections.get()
        queues.note_job_begun(game_refs)
        began_at = time.time()
        news = jobs.judge_games(store, game_refs, time.time)
        bus.send(WAKE_UPS, *news.due)
        bus.send(READ_REQUESTS, *(ReadRequest(topic, began_at, urgent=False) for topic in news.to_read))


def rate() -> None:
    with _logging_failure("rate"):
        ratings.catch_up(_connections.get()[0], time.time())


def review(game_ref: str) -> None:
    with _logging_failure("review"):
        reviews.make(_connections.get()[0], game_ref)


@contextmanager
def _logging_failure(job: str) -> Iterator[None]:
    """If the exception reached RQ, it would keep the job and its traceback in Redis."""
    try:
        yield
    except (StoreLost, BusLost) as error:
        log.warning("a job could not finish", extra={"job": job, "reason": str(error)})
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
        except BusLost:
            log.warning("lost Redis while waiting for a job")
            raise StopRequested from None


def work(store: Store, bus: Bus, *, disputes_only: bool = False) -> None:
    """Run jobs until Redis goes away. One worker is kept for disputes alone, as RQ does not pre-empt."""
    queues = Queues(store, bus)
    _connections.set((store, bus, queues))
    listened = [queues.disputes] if disputes_only else [queues.disputes, queues.games]
    with nullcontext() if disputes_only else reviews.keeping_reviewer(store, bus, queues.reviews):
        _take_jobs(listened)


def work_on_reviews() -> None:
    """The whole of a reviewer's process."""
    store, bus = reviews.connect_reviewer()
    queues = Queues(store, bus)
    _connections.set((store, bus, queues))
    _take_jobs([queues.reviews], reviews.REVIEWER_IDLE_S)


def _take_jobs(listened: list[Queue], until_idle_s: int | None = None) -> None:
    worker = _Worker(
        [queue.name for queue in listened],
        connection=listened[0].connection,
        queue_class=_Queue,
        serializer=JSONSerializer,
        worker_ttl=WORKER_TTL_S,
        default_result_ttl=0,
    )
    worker.max_connection_wait_time = 2
    try:
        worker.work(logging_level="WARNING", max_idle_time=until_idle_s)
    finally:
        if worker.pubsub_thread:  # RQ leaves it running if Redis is away when the worker ends.
            worker.pubsub_thread.stop()
