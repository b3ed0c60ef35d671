import json
import subprocess
import time
from contextlib import contextmanager

import pytest

from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, Match
from tests.support.service import ARBITER
from tests.support.stores import append
from tests.support.waiting import eventually
from workers.queue import Queues
from workers.store import verdicts


@contextmanager
def running_worker(store, bus, *options):
    with subprocess.Popen(
        [*ARBITER, "worker", "--database", store.url, "--redis", bus.url, *options], stderr=subprocess.PIPE
    ) as worker:
        try:
            yield worker
        finally:
            worker.kill()


async def judged(store, queues):
    """The result that a worker finds for a new match."""
    match = Match(BLACK_WINS, start=time.time() - 1000)
    append(store, match.events, time.time())
    queues.judge_at_once([match_ref(match.id)], time.time())
    stored = await eventually(lambda: verdicts.get(store, match_ref(match.id)))
    return json.loads(stored.json)["outcome"]["result"]


def keys_of_jobs(bus):
    """RQ's keys, but for its lists of queues and workers, and the lock on its periodic cleaning."""
    not_of_jobs = (b"rq:queues", b"rq:worker", b"rq:clean_groups")
    return [name for name in bus.redis.keys("rq:*") if not name.startswith(not_of_jobs)]


@pytest.mark.parametrize("options", [[], ["--disputes-only"]], ids=["all jobs", "disputes only"])
async def test_a_worker_outlives_a_failing_job_leaves_no_keys_and_stops_in_the_middle_of_one(
    store, bus, options
):
    queues = Queues(store, bus)
    queues.disputes.enqueue_call("workers.worker.judge", (None,))
    with running_worker(store, bus, *options) as worker:
        assert await judged(store, queues) == "first"
        await eventually(lambda: not keys_of_jobs(bus))

        endless = queues.disputes.enqueue_call("time.sleep", (3600,))
        await eventually(lambda: endless.get_status() == "started")
        worker.terminate()
        assert worker.wait(timeout=30) == 0
        assert b"a job failed" in worker.stderr.read()


async def test_a_worker_comes_back_to_a_redis_that_has_forgotten_it(store, bus):
    with running_worker(store, bus):
        await eventually(lambda: bus.redis.info("clients")["blocked_clients"])
        as_a_restart = bus.redis.pipeline()
        as_a_restart.flushall().client_kill_filter(_type="normal").client_kill_filter(_type="pubsub")
        as_a_restart.execute()

        queues = Queues(store, bus)
        await eventually(queues.live_workers)
        assert await judged(store, queues) == "first"
        await eventually(lambda: len(bus.redis.pubsub_channels()) == 1)


async def test_a_worker_is_counted_again_after_redis_is_emptied_without_dropping_its_connection(store, bus):
    queues = Queues(store, bus)
    with running_worker(store, bus):
        await eventually(lambda: bus.redis.info("clients")["blocked_clients"] and queues.live_workers())
        bus.redis.flushall()
        await eventually(queues.live_workers)
