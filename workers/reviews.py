"""Gomoku reviews as RQ jobs, which are made on demand and get in the way of nothing else.

RQ cannot interrupt a job, and the search needs a compiler that takes more memory than a worker. So no
worker that judges ever takes a review. It starts a *reviewer* when some are waiting: a worker in a process
of its own, which searches at the lowest priority, and leaves when it has been idle for a while.

Anyone can ask for thousands. The latest request goes first and the oldest are dropped, so a reader who
comes after a flood does not wait behind it. Whoever still wants a review asks again.
"""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from rq import Queue

from engine import jsontext
from engine.gomoku.verdict import Verdict
from workers.bus import Bus, BusLost
from workers.store import Store, reviews, verdicts

log = logging.getLogger(__name__)

JOB = "workers.worker.review"
MAX_WAITING = 2000
REVIEWER_IDLE_S = 120

_ASKED = "arbiter2:review-asked:"
_ASK_EVERY_S = 5
_TTL_S = 600
_LOOK_EVERY_S = 0.25
_REST_AFTER_FAILURE_S = 10
_START_REVIEWER = "from workers.worker import work_on_reviews; work_on_reviews()"

Value = TypeVar("Value")

_asking = threading.Lock()  # So that a stuck Redis holds up only one of the site's threads.


def ask(queue: Queue, game_ref: str, most_waiting: int = MAX_WAITING) -> None:
    """If Redis is down or stuck the request is lost, and a page is still shown."""
    if not _asking.acquire(timeout=0.1):
        return
    try:
        if queue.connection.set(_ASKED + game_ref, "", nx=True, ex=_ASK_EVERY_S):
            # It has no time limit. Nodes bound the job, and a busy machine may give it very little time.
            queue.enqueue_call(JOB, [game_ref], timeout=-1, ttl=_TTL_S, failure_ttl=_TTL_S, at_front=True)
            for job in queue.get_jobs(offset=most_waiting):
                job.delete()
    except BusLost:
        pass
    finally:
        _asking.release()


def make(store: Store, game_ref: str) -> None:
    """Review a match and store that, unless it is done already or the match has no outcome."""
    stored = verdicts.get(store, game_ref)
    match = jsontext.loads_as(stored.json, Verdict) if stored else None
    if not match or not match.outcome or reviews.findings_of(store, match) is not None:
        return
    _in_thread(_give_way, _load_search)
    reviews.put(store, match, _in_thread(_take_idle_time, partial(_search, match)))


def _in_thread(lower_priority: Callable[[], None], work: Callable[[], Value]) -> Value:
    """On Linux a priority is a thread's own. Ours stays, since a ruling may wait for our transaction.

    The thread ends before we go on, or it could be kept off the core while it held the GIL.
    """
    with ThreadPoolExecutor(1, initializer=lower_priority) as thread:
        return thread.submit(work).result()


def _load_search() -> None:
    """The first time, this takes seconds. With idle time alone, it could take minutes."""
    from engine.gomoku.review import reviewer  # Only a reviewer loads numba.

    reviewer.review("", [], None)


def _search(match: Verdict) -> dict[str, str | bytes]:
    from engine.gomoku.review import reviewer

    assert match.outcome
    return reviews.pack(match, reviewer.review(match.id, match.moves, match.outcome.result))


def _give_way() -> None:
    os.nice(10)


def _take_idle_time() -> None:
    os.nice(19)
    if sys.platform == "linux":  # Then whatever wakes up gets the core at once.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


@contextmanager
def keeping_reviewer(store: Store, bus: Bus, queue: Queue) -> Iterator[None]:
    """Meanwhile, a thread starts a reviewer whenever one is needed."""
    stopped = threading.Event()
    threading.Thread(target=_keep_reviewer, args=(store, bus, queue, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _keep_reviewer(store: Store, bus: Bus, queue: Queue, stopped: threading.Event) -> None:
    while not stopped.wait(_LOOK_EVERY_S):
        try:
            if queue.count:
                _run_reviewer(store, bus)
        except BusLost:
            pass
        except (OSError, subprocess.CalledProcessError) as error:
            log.warning("the reviewer failed", extra={"error": str(error)})
            stopped.wait(_REST_AFTER_FAILURE_S)


def _run_reviewer(store: Store, bus: Bus) -> None:
    command = [sys.executable, "-P", "-c", _START_REVIEWER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        print(json.dumps([store.url, bus.url]), file=process.stdin, flush=True)
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, "the reviewer")


def connect_reviewer() -> tuple[Store, Bus]:
    """In the reviewer's process. Its URLs come on standard input, which closes when its worker ends."""
    database, redis = json.loads(sys.stdin.readline())

    def end_with_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=end_with_worker, daemon=True).start()
    return Store(database), Bus(redis)
