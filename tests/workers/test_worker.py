import json
import subprocess
import time

from engine.gomoku.pipeline import match_key
from tests.support.matches import BLACK_WINS, Match
from tests.support.service import ARBITER
from tests.support.waiting import eventually
from workers.queue import Queues
from workers.store import archive, verdicts


async def test_a_worker_outlives_a_failing_job_and_leaves_no_job_behind(store):
    match, queues = Match(BLACK_WINS, start=time.time() - 1000), Queues(store)
    archive.file(store, [(event, None) for event in match.events], time.time())
    queues.disputes.enqueue_call("workers.worker.judge", ("too", "many"))
    queues.judge_at_once([match_key(match.id)])

    with subprocess.Popen([*ARBITER, "worker", "--redis", store.url], stderr=subprocess.PIPE) as worker:
        try:
            stored = await eventually(lambda: verdicts.get(store, match_key(match.id)))
            await eventually(lambda: not store.redis.keys("rq:job:*"))
        finally:
            worker.terminate()
        assert b"a job failed" in worker.stderr.read()
    assert json.loads(stored.json)["outcome"]["result"] == "first"
